from django.urls import path

from patients.search import views

urlpatterns = [path("search/", views.search, name="search")]
