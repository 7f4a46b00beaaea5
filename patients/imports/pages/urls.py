from django.urls import path

from patients.imports.pages import views

urlpatterns = [
    path("import/", views.upload, name="import"),
    path("import/preview/", views.preview, name="import-preview"),
    path("import/<uuid:run_id>/", views.result, name="import-result"),
    path("import/<uuid:run_id>/progress/", views.progress, name="import-progress"),
    path("import/<uuid:run_id>/cancel/", views.cancel, name="import-cancel"),
    path("import/<uuid:run_id>/decide/", views.decide, name="import-decide"),
    path("import/<uuid:run_id>/undo/", views.undo_import, name="import-undo"),
]
