import uuid

from django.db import models
from django.utils import timezone


class Backup(models.Model):
    """A backup that was written whole."""

    taken_at = models.DateTimeField(default=timezone.now)
    size = models.BigIntegerField()


class BackupKey(models.Model):
    """The public half of a key. Backups are for the one that was chosen last."""

    public = models.CharField(max_length=100, unique=True)
    chosen_at = models.DateTimeField(default=timezone.now)
    # When someone last showed that they have the secret half.
    confirmed_at = models.DateTimeField(null=True)
    confirmed_by = models.CharField(max_length=150, blank=True)


class Removal(models.Model):
    """Something that was taken away, by opaque ids and keyed hashes. Hosts copy these to files, for a restore."""

    class Kind(models.TextChoices):
        ERASURE = "erasure", "erasures"
        READMISSION = "readmission", "erased patients let in again"
        DOCUMENT = "document", "withdrawn documents"
        DOCUMENT_BACK = "document_back", "documents put back"
        UNIT_PATIENT = "unit_patient", "patients removed from care units"
        ACCOUNT = "account", "disabled users"
        PASSWORD = "password", "changed passwords"
        SIGN_ON = "sign_on", "changes of single sign-on"
        SECOND_FACTOR = "second_factor", "removed second factors"
        RECOVERY_CODES = "recovery_codes", "ended recovery codes"
        ROLE = "role", "roles taken away"
        MEMBER = "member", "members removed from care units"
        TASK = "task", "ended tasks"
        TOKEN = "token", "revoked tokens"
        REFUSAL = "refusal", "refusals by the sign-on provider"
        EMERGENCY = "emergency", "emergency accesses taken away"
        BACKUP_KEY = "backup_key", "replaced backup keys"
        # These take nothing away. They tell a restore whether it has all the lists, and recent ones.
        LIST = "list", "lists begun"
        LIST_MOVED = "list_moved", "lists moved"
        BACKUP = "backup", "backups"
        RESTORE = "restore", "restores"

    public_id = models.UUIDField(default=uuid.uuid4, unique=True)
    at = models.DateTimeField(default=timezone.now)
    kind = models.CharField(max_length=20, db_index=True)
    facts = models.JSONField(default=dict)


class Tally(models.Model):
    """A running total that every process adds to, so that any one of them can report the whole site."""

    name = models.CharField(max_length=50)
    # The values of the metric's labels, with spaces between.
    labels = models.CharField(max_length=200)
    # For a histogram: the upper bound of a bucket, or "sum".
    part = models.CharField(max_length=20)
    value = models.FloatField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["name", "labels", "part"], name="one_tally")]
