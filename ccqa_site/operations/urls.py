from django.urls import path

from ccqa_site.operations import probes, status
from ccqa_site.operations.backup import key_page

urlpatterns = [
    path("status/", status.status_page, name="status"),
    path("status/backup-key/", key_page.backup_key, name="backup-key"),
    path("healthz", probes.healthz, name="healthz"),
    path("readyz", probes.readyz, name="readyz"),
    path("metrics", probes.metrics, name="metrics"),
]
