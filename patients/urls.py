from django.urls import path

from patients import views

urlpatterns = [
    path("import/", views.upload, name="import"),
    path("import/<uuid:run_id>/", views.import_result, name="import-result"),
]
