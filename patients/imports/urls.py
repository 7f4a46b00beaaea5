from django.urls import path

from patients.imports import views

urlpatterns = [
    path("import/", views.upload, name="import"),
    path("import/preview/", views.preview, name="import-preview"),
    path("import/<uuid:run_id>/", views.import_result, name="import-result"),
]
