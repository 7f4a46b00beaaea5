from django.urls import path

from patients.oversight import emergency_views, log_views

urlpatterns = [
    path("emergency/", emergency_views.emergency, name="emergency"),
    path("emergency/<uuid:patient_id>/end/", emergency_views.end, name="end-emergency"),
    path("oversight/emergencies/", emergency_views.reviews, name="emergency-reviews"),
    path("oversight/emergencies/<int:emergency_id>/", emergency_views.review, name="emergency-review"),
    path("oversight/log/", log_views.find_patient, name="access-log"),
    path("oversight/log/patients/<uuid:patient_id>/", log_views.patient_log, name="patient-log"),
    path("oversight/log/users/", log_views.user_log, name="user-log"),
    path("oversight/log/refusals/", log_views.refusals, name="refusal-log"),
    path("oversight/log/changes/", log_views.access_changes, name="change-log"),
    path("oversight/log/integrity/", log_views.verify, name="log-integrity"),
]
