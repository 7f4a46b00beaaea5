from django.urls import path

from qa.evaluation.views import language_models

urlpatterns = [path("models/", language_models.model_list, name="models")]
