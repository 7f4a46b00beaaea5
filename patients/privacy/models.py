from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

MAX_REASON = 300


class PrivacyRequest(models.Model):
    """An export or an erasure. It holds nothing that names the patient, and outlives them."""

    class Kind(models.TextChoices):
        EXPORT = "export", pgettext_lazy("privacy request", "Export")
        ERASURE = "erasure", _("Erasure")

    kind = models.CharField(max_length=10, choices=Kind, db_index=True)
    patient_id = models.UUIDField(db_index=True)
    at = models.DateTimeField(default=timezone.now)
    username = models.CharField(max_length=150)
    reason = models.CharField(max_length=MAX_REASON)
    # How many rows were exported or erased, by the holding's name.
    counts = models.JSONField(default=dict)
    # Of an erasure: whether the database's files have been cleared of what it deleted.
    wiped = models.BooleanField(default=False)


class Fingerprint(models.Model):
    """A keyed hash of one of an erased patient's identifiers, by which their access log is still found."""

    erasure = models.ForeignKey(PrivacyRequest, models.CASCADE, related_name="fingerprints")
    source = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, db_index=True)
