from django.urls import path

from patients.search import views

urlpatterns = [
    path("patients/", views.patient_list, name="patients"),
    path("search/", views.search, name="search"),
]
