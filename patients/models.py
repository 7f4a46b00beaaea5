import unicodedata
import uuid
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NoReturn

from django.contrib.auth.models import AbstractUser
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from ccqa_core.tasks import Task
from patients.importers.rows import Kind
from patients.importers.text import loose_key
from patients.roles import Role

DEFAULT_SOURCE = "hospital"
DEFAULT_UNIT = "General"


def fold_unit_name(name: str) -> str:
    """Not left to the database: SQLite knows the case of ASCII only. Ä stays another letter than A."""
    return " ".join(unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", name).casefold()).split())


class CareUnit(models.Model):
    name = models.CharField(max_length=100, unique=True)
    folded_name = models.TextField(editable=False, default="")
    # Above 0 only for names that an earlier release let differ by case alone. Joining them would widen access.
    twin = models.PositiveIntegerField(editable=False, default=0)
    # Settings and scripts may still use these. Each belongs to the unit that had it last.
    former_names = models.JSONField(editable=False, default=list)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["folded_name", "twin"], name="one_unit_a_folded_name")]

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.folded_name = fold_unit_name(self.name)
        super().save(*args, **kwargs)


class User(AbstractUser):
    """A user's roles are the groups of those names."""

    units = models.ManyToManyField(CareUnit, related_name="members", blank=True)
    # An administrator has seen it.
    must_change_password = models.BooleanField(default=False)

    @cached_property
    def roles(self) -> list[Role]:
        names = {group.name for group in self.groups.all()}
        return [role for role in Role if role in names]

    def has_role(self, roles: Iterable[Role]) -> bool:
        return self.is_active and not set(roles).isdisjoint(self.roles)


class Patient(models.Model):
    """Reach patients through `patients.access`, which checks and audits."""

    public_id = models.UUIDField(default=uuid.uuid4, unique=True, editable=False)
    source = models.CharField(max_length=100)
    identifier = models.CharField(max_length=200, db_index=True)
    # The identifier as `loose_key` folds it, by which a near match is found.
    loose_key = models.CharField(max_length=200, db_index=True, default="", editable=False)
    # Who gave the identifier, where the file says so.
    issuer = models.CharField(max_length=200, blank=True)
    name = models.CharField(max_length=200, blank=True)
    # Every other name that an import has given, since notes may use any of them.
    other_names = models.JSONField(default=list)
    birth_date = models.DateField(null=True)
    synthetic = models.BooleanField(default=False)
    units = models.ManyToManyField(CareUnit, related_name="patients")
    # Set once this one has been found to be the same person as another, who then holds the record.
    merged_into = models.ForeignKey("self", models.CASCADE, null=True, related_name="merged")
    # SQLite ignores case in ASCII only, so "ä" would not find "Ä".
    search_text = models.TextField(editable=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "identifier"], name="one_patient_an_identifier")]

    def save(self, *args: Any, **kwargs: Any) -> None:
        born = self.birth_date
        dates = f"{born} {born.day}.{born.month}.{born.year} {born:%d.%m.%Y}" if born else ""
        self.search_text = f"{self.name} {self.identifier} {dates}".casefold()
        self.loose_key = loose_key(self.identifier)
        super().save(*args, **kwargs)

    @property
    def age(self) -> int | None:
        if (born := self.birth_date) is None:
            return None
        today = timezone.localdate()
        return today.year - born.year - ((today.month, today.day) < (born.month, born.day))

    def current_version(self) -> "RecordVersion":
        return self.versions.latest("number")


class Alias(models.Model):
    """An identifier by which a source has known the patient. Two people may share one."""

    patient = models.ForeignKey(Patient, models.CASCADE, related_name="aliases")
    source = models.CharField(max_length=100)
    issuer = models.CharField(max_length=200, blank=True)
    value = models.CharField(max_length=200, db_index=True)


class RecordVersion(models.Model):
    """The record as one import left it. It never changes, so an answer can always show what it rested on."""

    patient = models.ForeignKey(Patient, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    birth_date = models.DateField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["patient", "number"], name="one_version_a_number")]


class Original(models.Model):
    """A file, an attachment or a message as it came."""

    patient = models.ForeignKey(Patient, models.CASCADE, related_name="originals")
    sha256 = models.CharField(max_length=64)
    media_type = models.CharField(max_length=100)
    size = models.PositiveBigIntegerField()
    # Each is the fields of a `patients.importers.rows.Word`.
    words = models.JSONField(default=list)
    data = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["patient", "sha256"], name="one_original_a_content")]


class Document(models.Model):
    """A text, once. Its listings say where it stood, and from which version on."""

    patient = models.ForeignKey(Patient, models.CASCADE, related_name="documents")
    date = models.DateField(null=True)
    kind = models.CharField(max_length=20, default=Kind.NOTE.value)
    text = models.TextField()
    # Something that was in a file but gave no text, such as a scan. `text` then says what it was.
    unread = models.BooleanField(default=False)
    # The first version of the record that no longer holds it.
    until_version = models.PositiveIntegerField(null=True)
    run = models.ForeignKey("ImportRun", models.SET_NULL, null=True, related_name="+")
    # The file, and the place in it.
    origin = models.CharField(max_length=300, blank=True)
    # What its senders have said of its versions, as `patients.imports.record.lineage` writes it.
    lineages = models.JSONField(default=list)
    original = models.ForeignKey(Original, models.SET_NULL, null=True, related_name="documents")
    # Some of the text was recognised in a picture.
    ocr = models.BooleanField(default=False)
    # Each holds the fields of a `patients.importers.rows.LabResult`.
    results = models.JSONField(default=list)
    # A digest of the file's content and the place in it, by which another reading of that place is known.
    place = models.BigIntegerField(null=True, db_index=True)
    # Where the latest other file had it, as each cumulative extract does.
    last_place = models.BigIntegerField(null=True)
    # The ids of later imports that brought it too, so that undoing one of them leaves it.
    repeated_in = models.JSONField(default=list)

    class Meta:
        # Few are out of the record, and every page asks which.
        indexes = [
            models.Index(
                fields=["patient", "until_version"],
                condition=models.Q(until_version__isnull=False),
                name="documents_out_of_record",
            )
        ]


class DocumentChange(models.Model):
    """A document left the record, or came back. With no user, an import or a command did it."""

    class Action(models.TextChoices):
        SUPERSEDED = "superseded", _("Superseded")
        WITHDRAWN = "withdrawn", _("Withdrawn")
        RESTORED = "restored", _("Restored")
        REREAD = "reread", _("Read again")
        UNDONE = "undone", _("Undone")
        REDATED = "redated", _("Date changed")

    document = models.ForeignKey(Document, models.CASCADE, related_name="changes")
    action = models.CharField(max_length=20, choices=Action)
    at = models.DateTimeField(default=timezone.now)
    user = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    # Empty where the sender's file said so.
    reason = models.CharField(max_length=300, blank=True)
    # The correction, or the copy that a restore put in the record.
    successor = models.ForeignKey(Document, models.SET_NULL, null=True, related_name="predecessors")


class Listing(models.Model):
    document = models.ForeignKey(Document, models.CASCADE, related_name="listings")
    source = models.CharField(max_length=100)
    time = models.TimeField(null=True)
    since_version = models.PositiveIntegerField()


class Grant(models.Model):
    """Access to one patient for an assigned task. Meanwhile the holder sees no answers or labels about them."""

    user = models.ForeignKey(User, models.CASCADE, related_name="grants")
    patient = models.ForeignKey(Patient, models.CASCADE, related_name="grants")
    task = models.CharField(max_length=100, db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "patient", "task"], name="one_grant_a_task")]


class EmergencyAccess(models.Model):
    """Opens one patient's chart to one clinician for a while. It outlives the patient, to be reviewed."""

    user = models.ForeignKey(User, models.PROTECT, related_name="emergencies")
    patient = models.ForeignKey(Patient, models.SET_NULL, null=True, related_name="emergencies")
    patient_public_id = models.UUIDField(db_index=True)
    reason = models.CharField(max_length=300, blank=True)
    opened_at = models.DateTimeField(default=timezone.now)
    # Brought forward when it is ended early.
    ends_at = models.DateTimeField()
    ended_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    # By an administrator or a command.
    revoked = models.BooleanField(default=False)
    justified = models.BooleanField(null=True)
    review_note = models.CharField(max_length=300, blank=True)
    reviewed_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    reviewed_at = models.DateTimeField(null=True)
    # The holder's earlier access to the patient was taken away, so this one opens nothing until a colleague confirms.
    needs_colleague = models.BooleanField(default=False)
    confirmed_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")

    @property
    def is_unconfirmed(self) -> bool:
        return self.needs_colleague and self.confirmed_by_id is None

    @property
    def in_force(self) -> bool:
        return self.ends_at > timezone.now()


class SentForm(models.Model):
    """A form that has made a password, a token or recovery codes, and must not make more if it is sent again."""

    digest = models.CharField(max_length=64, unique=True)
    at = models.DateTimeField(default=timezone.now)


class ImportRun(Task):
    """It is queued again for each later piece of work on it. Its counts change with each patient that is stored."""

    class Work(models.TextChoices):
        # The files are with the command or the request that began it, so no worker can take it up.
        AT_HAND = "at_hand"
        UPLOADED = "uploaded"
        DECISIONS = "decisions"
        UNDO = "undo"

    MAX_CRASHES = 3
    KEPT_CRASHING = "The import stopped three times at the same place. A file may need more memory than there is."

    public_id = models.UUIDField(default=uuid.uuid4, unique=True, editable=False)
    user = models.ForeignKey(User, models.PROTECT, null=True)
    work = models.CharField(max_length=10, choices=Work, default=Work.AT_HAND)
    files = models.JSONField(default=list)
    from_feed = models.BooleanField(default=False)
    source = models.CharField(max_length=100, blank=True)
    unit = models.ForeignKey(CareUnit, models.PROTECT, null=True, related_name="+")
    # A `patients.imports.choices.Choices`, until the files are read.
    choices = models.JSONField(default=dict)
    rows_read = models.PositiveIntegerField(default=0)
    # Rows are stored in groups, one for each identifier. There are none until all are read.
    groups = models.PositiveIntegerField(default=0)
    groups_done = models.PositiveIntegerField(default=0)
    patients = models.PositiveIntegerField(default=0)
    added = models.PositiveIntegerField(default=0)
    unchanged = models.PositiveIntegerField(default=0)
    documents = models.PositiveIntegerField(default=0)
    superseded = models.PositiveIntegerField(default=0)
    withdrawn = models.PositiveIntegerField(default=0)
    # Every row was dealt with.
    finished = models.BooleanField(default=False)
    undone_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    undo_reason = models.CharField(max_length=300, blank=True)

    @property
    def is_undone(self) -> bool:
        return self.work == self.Work.UNDO and self.status == self.Status.DONE

    @property
    def rejected(self) -> list[dict[str, str]]:
        return self._notes("rejected")

    @property
    def unread(self) -> list[dict[str, str]]:
        return self._notes("unread")

    @property
    def kept_apart(self) -> list[dict[str, str]]:
        return self._notes("kept_apart")

    @property
    def filed_twice(self) -> list[dict[str, str]]:
        return self._notes("filed_twice")

    def _notes(self, kind: str) -> list[dict[str, str]]:
        notes = self.notes.filter(kind=kind).order_by("pk").values_list("where", "reason")
        return [{"where": where, "reason": reason} for where, reason in notes]


class AppendOnly(models.QuerySet["AuditEvent"]):
    def update(self, **fields: Any) -> NoReturn:
        raise TypeError("The audit log cannot be changed.")

    def delete(self) -> NoReturn:
        raise TypeError("The audit log cannot be changed.")


class AuditEvent(models.Model):
    """Holds plain ids rather than keys, so that it outlives the user and the patient. `patients.audit` writes it.

    SQLite drops a table's triggers when a migration alters it: such a migration must end with `guards.install`.
    """

    at = models.DateTimeField(default=timezone.now)
    # Empty for someone who was not signed in.
    username = models.CharField(max_length=150, blank=True)
    user_id = models.BigIntegerField(null=True)
    address = models.CharField(max_length=64, blank=True)
    channel = models.CharField(max_length=20, blank=True)
    token = models.CharField(max_length=64, blank=True)
    action = models.CharField(max_length=40)
    allowed = models.BooleanField(default=True)
    basis = models.CharField(max_length=40, blank=True)
    patient_id = models.UUIDField(null=True)
    subject = models.CharField(max_length=100, blank=True)
    # See `patients.audit.chain`.
    signature = models.CharField(max_length=64, blank=True)
    position = models.BigIntegerField(null=True, unique=True)
    link = models.CharField(max_length=64, blank=True)

    objects = AppendOnly.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["patient_id", "at"]),
            models.Index(fields=["username", "at"]),
            models.Index(fields=["at"], condition=models.Q(allowed=False), name="audit_refusals"),
            models.Index(fields=["action", "at"]),
        ]

    def save(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("The audit log cannot be changed.")

    def delete(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("The audit log cannot be changed.")
