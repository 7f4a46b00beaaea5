from django.urls import path

from ccqa_site.operations import probes, status

urlpatterns = [
    path("status/", status.status_page, name="status"),
    path("healthz", probes.healthz, name="healthz"),
    path("readyz", probes.readyz, name="readyz"),
    path("metrics", probes.metrics, name="metrics"),
]
