from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

MAX_REASON = 300


class PrivacyRequest(models.Model):
    """An export, an erasure or a readmission. It holds nothing that names the patient, and outlives them."""

    class Kind(models.TextChoices):
        EXPORT = "export", pgettext_lazy("privacy request", "Export")
        ERASURE = "erasure", _("Erasure")
        READMISSION = "readmit", _("Imports allowed again")

    kind = models.CharField(max_length=10, choices=Kind, db_index=True)
    patient_id = models.UUIDField(db_index=True)
    at = models.DateTimeField(default=timezone.now)
    username = models.CharField(max_length=150)
    reason = models.CharField(max_length=MAX_REASON)
    # How many rows were exported or erased, by the holding's name.
    counts = models.JSONField(default=dict)
    # Of an erasure: whether the database's files and the cohort database have been cleared of what it deleted.
    wiped = models.BooleanField(default=False)


class Fingerprint(models.Model):
    """A keyed hash of one of an erased patient's identifiers, by which the access log and imports know them."""

    erasure = models.ForeignKey(PrivacyRequest, models.CASCADE, related_name="fingerprints")
    source = models.CharField(max_length=100)
    issuer = models.CharField(max_length=200, blank=True, default="")
    # The record was filed under it. The others are aliases, which two people may share.
    own = models.BooleanField(default=True)
    digest = models.CharField(max_length=64, db_index=True)
    # Of the identifier as `loose_key` folds it, and of that with the birth date. Older erasures have neither.
    near = models.CharField(max_length=64, blank=True, default="", db_index=True)
    born = models.CharField(max_length=64, blank=True, default="")
