from django.urls import path

from patients.records import document_views

urlpatterns = [
    path("patients/<uuid:patient_id>/documents/<int:document_id>/", document_views.document, name="document"),
    path("patients/<uuid:patient_id>/documents/removed/", document_views.removed_documents, name="removed-documents"),
]
