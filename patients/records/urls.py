from django.urls import path

from patients.records import document_views, import_views

urlpatterns = [
    path("import/", import_views.upload, name="import"),
    path("import/preview/", import_views.preview, name="import-preview"),
    path("import/<uuid:run_id>/", import_views.import_result, name="import-result"),
    path("patients/<uuid:patient_id>/documents/<int:document_id>/", document_views.document, name="document"),
    path("patients/<uuid:patient_id>/documents/removed/", document_views.removed_documents, name="removed-documents"),
]
