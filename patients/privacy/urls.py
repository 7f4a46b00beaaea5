from django.urls import path

from patients.privacy import views

_patient = "privacy/<uuid:patient_id>/"

urlpatterns = [
    path("privacy/", views.start, name="privacy"),
    path(_patient, views.patient_page, name="privacy-patient"),
    path(_patient + "export/", views.export, name="privacy-export"),
    path(_patient + "erase/", views.erase, name="privacy-erase"),
    path(_patient + "erased/", views.erased, name="privacy-erased"),
    path(_patient + "readmit/", views.readmit, name="privacy-readmit"),
]
