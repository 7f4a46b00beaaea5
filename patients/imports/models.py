from django.db import models

from ccqa_core.message_fields import MessageField
from patients.models import ImportRun, Patient


class UploadPiece(models.Model):
    """Of a file that waits for a worker, which may be on another host. It is deleted when the import ends."""

    run = models.ForeignKey(ImportRun, models.CASCADE, related_name="pieces")
    file = models.PositiveIntegerField()
    name = models.TextField()
    size = models.PositiveBigIntegerField()
    data = models.BinaryField()

    class Meta:
        indexes = [models.Index(fields=["run", "file"])]


class ImportedPatient(models.Model):
    """What an import did to a patient, for its report and for undoing it."""

    run = models.ForeignKey(ImportRun, models.CASCADE, related_name="imported")
    patient = models.ForeignKey(Patient, models.CASCADE, related_name="imported")
    new = models.BooleanField(default=False)
    documents = models.PositiveIntegerField(default=0)
    # The version of the record that it made.
    version = models.PositiveIntegerField(null=True)
    # It gave the import's care unit a record that the unit could not see before.
    shared = models.BooleanField(default=False)
    # The patient's details that it changed, each with its value before and after.
    details = models.JSONField(default=dict)
    aliases = models.JSONField(default=list)


class NearMatch(models.Model):
    """Rows whose identifier is nearly a stored patient's. They are in no record until someone decides."""

    class Decision(models.TextChoices):
        SAME = "same"
        DIFFERENT = "different"
        LEAVE_OUT = "leave_out"

    run = models.ForeignKey(ImportRun, models.CASCADE, related_name="near_matches")
    patient = models.ForeignKey(Patient, models.CASCADE, related_name="near_matches")
    identifier = models.CharField(max_length=200)
    name = models.CharField(max_length=200, blank=True)
    birth_date = models.DateField(null=True)
    row_count = models.PositiveIntegerField()
    # As JSON, which `patients.imports.near_matches` writes.
    rows = models.TextField()
    decision = models.CharField(max_length=10, choices=Decision, blank=True)
    decided_by = models.ForeignKey("patients.User", models.PROTECT, null=True, related_name="+")


class ImportNote(models.Model):
    """A place in a file, and what went amiss there."""

    class Kind(models.TextChoices):
        REJECTED = "rejected"
        UNREAD = "unread"
        KEPT_APART = "kept_apart"
        FILED_TWICE = "filed_twice"

    run = models.ForeignKey(ImportRun, models.CASCADE, related_name="notes")
    kind = models.CharField(max_length=20, choices=Kind)
    where = MessageField()
    reason = MessageField()
    # The same for reasons that differ only in their numbers.
    cause = models.CharField(max_length=16)
    # Made in reading the files, which a resumed import does again.
    of_reading = models.BooleanField(default=False)
    near_match = models.ForeignKey(NearMatch, models.SET_NULL, null=True, related_name="notes")

    class Meta:
        indexes = [models.Index(fields=["run", "kind", "cause"])]


class FeedFile(models.Model):
    """A file of the watched folder that has been taken, known by a digest of its path, size and time."""

    digest = models.CharField(max_length=64, unique=True)


class FeedLook(models.Model):
    """The one row says when a worker last looked in the watched folder."""

    at = models.DateTimeField(auto_now=True)
    problem = models.CharField(max_length=200, blank=True)
