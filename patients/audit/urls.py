from django.urls import path

from patients.audit import views
from patients.audit.widenings import views as widening_views

urlpatterns = [
    path("oversight/log/", views.find_patient, name="access-log"),
    path("oversight/log/patients/<uuid:patient_id>/", views.patient_log, name="patient-log"),
    path("oversight/log/users/", views.user_log, name="user-log"),
    path("oversight/log/refusals/", views.refusals, name="refusal-log"),
    path("oversight/log/changes/", views.access_changes, name="change-log"),
    path("oversight/log/imports/", widening_views.widened_access, name="widened-access"),
    path("oversight/log/integrity/", views.verify, name="log-integrity"),
]
