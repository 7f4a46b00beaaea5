import uuid
from typing import TYPE_CHECKING

from django.db import models
from django.urls import reverse
from django.utils import timezone

from ccqa_core.message_fields import MessageField
from patients.models import Patient, RecordVersion, User
from qa.answers.calibrators import acceptance_revoked
from qa.answers.models import Calibrator, Job, SetVersion
from qa.catalog.question_sets import QuestionSet
from qa.catalog.questions import Question
from qa.facts.models import Tumour

if TYPE_CHECKING:
    from qa.registry.models.columns import Column

_NO_SET = QuestionSet("", 0, "", {})


class Batch(models.Model):
    """Patients whose answers are worked out ahead: a registry table, a clinic's list, or a screen for a trial."""

    class Kind(models.TextChoices):
        TABLE = "table"
        CLINIC = "clinic"
        SCREEN = "screen"

    public_id = models.UUIDField(default=uuid.uuid4, unique=True, editable=False)
    kind = models.CharField(max_length=10, choices=Kind)
    name = models.CharField(max_length=100)
    # A table keeps the version of the set that it was made with. It may have only columns of its own.
    set_version = models.ForeignKey(SetVersion, models.PROTECT, null=True, related_name="+")
    keys = models.JSONField(default=list)
    # Whether the set's doubtful answers go to the review queue. Those of a table's own columns never do.
    queues_doubts = models.BooleanField(default=True)
    # Raised when its columns or its criteria change, so that no patient is asked by the old ones after that.
    revision = models.PositiveIntegerField(default=0)
    day = models.DateField(null=True)
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    # Whoever last started it. Each patient is asked about in their name, with the access that they then have.
    run_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    run_from = models.CharField(max_length=64, blank=True)
    cancelled = models.BooleanField(default=False)

    def get_absolute_url(self) -> str:
        return reverse(self.kind, args=[self.public_id])

    @property
    def subject(self) -> str:
        """For the audit log, which takes no text that a user has typed."""
        return f"{self.kind} {self.pk}"

    @property
    def question_set(self) -> QuestionSet:
        """With no set, an empty one."""
        return self.set_version.question_set if self.set_version else _NO_SET

    @property
    def running_columns(self) -> list["Column"]:
        return list(self.columns.filter(draft=False).order_by("number"))

    @property
    def questions(self) -> list[Question]:
        """The set's, and then its own."""
        return [*map(self.question_set.question, self.keys), *(each.question for each in self.running_columns)]


class Row(models.Model):
    class State(models.TextChoices):
        WAITING = "waiting"  # for its turn to be put in the queue
        ASKED = "asked"
        DONE = "done"
        FAILED = "failed"
        STOPPED = "stopped"

    PENDING = (State.WAITING, State.ASKED)

    batch = models.ForeignKey(Batch, models.CASCADE, related_name="rows")
    patient = models.ForeignKey(Patient, models.CASCADE, related_name="+")
    state = models.CharField(max_length=10, choices=State, default=State.WAITING)
    # Why the patient could not be asked about. A job that fails has its own message.
    failure = MessageField(blank=True)
    version = models.ForeignKey(RecordVersion, models.SET_NULL, null=True, related_name="+")
    jobs = models.ManyToManyField(Job, related_name="batch_rows")
    # The numbers of the tumours that were asked about one by one, a line each, and the revision of their list then.
    tumours = models.JSONField(default=list)
    tumours_revision = models.PositiveIntegerField(default=0)
    # Whether the record seemed to tell of more than one cancer when it was asked.
    several_cancers = models.BooleanField(default=False)
    asked_at = models.DateTimeField(null=True)
    # Only to sort, filter and count by: see `row_index`. Whatever is shown comes from the resolver.
    cells = models.JSONField(default=dict)
    unsure = models.BooleanField(default=False)
    indexed_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["batch", "patient"], name="one_row_a_patient")]
        indexes = [
            models.Index(fields=["state", "batch", "id"]),
            models.Index(fields=["batch"], condition=models.Q(indexed_at=None), name="rows_to_index"),
        ]

    @property
    def is_pending(self) -> bool:
        return self.state in self.PENDING


class SignOff(models.Model):
    """What a person vouched for. Whether it still holds is worked out from this, and never stored."""

    row = models.ForeignKey(Row, models.CASCADE, related_name="sign_offs")
    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    version = models.ForeignKey(RecordVersion, models.CASCADE, related_name="+")
    # Of the row's line that was signed.
    tumour = models.PositiveSmallIntegerField(default=0)
    # By question key.
    answers = models.JSONField()
    created_at = models.DateTimeField(default=timezone.now)
    # When it was withdrawn, or the row was signed off anew.
    ended_at = models.DateTimeField(null=True)
    withdrawn_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["row", "tumour"], condition=models.Q(ended_at=None), name="one_sign_off_a_line"
            )
        ]


def record_is_newer(than: str = "version") -> models.Exists:
    """For a query of rows or sign-offs."""
    later = RecordVersion.objects.filter(
        patient=models.OuterRef(f"{than}__patient"), number__gt=models.OuterRef(f"{than}__number")
    )
    return models.Exists(later)


def tumours_have_changed(row: str = "") -> models.Exists:
    """For a query of rows, or with "row__" of sign-offs."""
    patient, revision = models.OuterRef(f"{row}patient"), models.OuterRef(f"{row}tumours_revision")
    return models.Exists(Tumour.objects.filter(patient=patient, revision__gt=revision))


def calibrator_is_withdrawn(row: str = "pk") -> models.Exists:
    """For a query of rows or sign-offs. It may be withdrawn from one question only."""
    # As a list, so that with none the database is asked nothing.
    withdrawn = list(Calibrator.objects.filter(in_use=False).values_list("pk", flat=True))
    doubted = models.Q(answer__calibrator__in=withdrawn) | acceptance_revoked()
    return models.Exists(Job.objects.filter(doubted, batch_rows=models.OuterRef(row)))
