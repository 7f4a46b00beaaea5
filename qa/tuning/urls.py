from django.urls import path

from qa.tuning import views

urlpatterns = [
    path("tuning/", views.tuning_list, name="tuning"),
    path("tuning/new/", views.new_tuning, name="new-tuning"),
    path("tuning/<int:number>/", views.tuning_page, name="one-tuning"),
    path("tuning/<int:number>/cancel/", views.cancel, name="cancel-tuning"),
]
