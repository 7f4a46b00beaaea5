from django.urls import path

from patients.records import document_views
from patients.records.originals import views as original_views

_document = "patients/<uuid:patient_id>/documents/<int:document_id>/"

urlpatterns = [
    path(_document, document_views.document, name="document"),
    path(_document + "date/", document_views.date_document, name="date-document"),
    path(_document + "original/", original_views.original, name="original"),
    path(_document + "original/<int:page>/", original_views.page_picture, name="original-page"),
    path(_document + "original/file/", original_views.download, name="original-file"),
    path("patients/<uuid:patient_id>/documents/removed/", document_views.removed_documents, name="removed-documents"),
]
