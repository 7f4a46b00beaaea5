from django.urls import path

from patients.duplicates import views

urlpatterns = [
    path("patients/duplicates/", views.duplicates, name="duplicates"),
    path("patients/duplicates/<uuid:patient_id>/<uuid:other_id>/", views.compare, name="merge-patients"),
    path("patients/duplicates/<uuid:patient_id>/<uuid:other_id>/merge/", views.merge, name="merge"),
]
