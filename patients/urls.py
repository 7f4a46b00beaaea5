from django.urls import path

from patients import document_views, views

urlpatterns = [
    path("import/", views.upload, name="import"),
    path("import/preview/", views.preview, name="import-preview"),
    path("import/<uuid:run_id>/", views.import_result, name="import-result"),
    path("patients/<uuid:patient_id>/documents/<int:document_id>/", document_views.document, name="document"),
    path("patients/<uuid:patient_id>/documents/removed/", document_views.removed_documents, name="removed-documents"),
]
