import uuid

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from ccqa_core.message_fields import MessagesJSONField
from ccqa_core.tasks import Task
from patients.models import Patient, User
from qa.answers.models import LanguageModel


class Inquiry(Task):
    """One question, plan or query typed as SQL, and what came of it. It never changes: an edit is a new inquiry."""

    # It ended with no query.
    DECLINED = "declined"
    # Ways to a query, besides a question and typed SQL: a plan from the form, and SQL that the model is to write.
    PLAN, WRITTEN = "plan", "written"
    UNSTARTED = {"progress": ""}

    public_id = models.UUIDField(default=uuid.uuid4, unique=True, editable=False)
    asked_by = models.ForeignKey(User, models.PROTECT, null=True)
    question = models.TextField(blank=True)
    # Rows of the asker's own patients, rather than aggregates over everyone.
    patient_level = models.BooleanField(default=False)
    # The model that is to write the query. With none, a person wrote it.
    model = models.ForeignKey(LanguageModel, models.PROTECT, null=True)
    way = models.CharField(max_length=10, blank=True)
    # By term, the concepts that the analyst chose for it.
    overrides = models.JSONField(default=dict)

    status = models.CharField(
        max_length=10,
        choices=[*Task.Status.choices, (DECLINED, _("Not answered"))],
        default=Task.Status.QUEUED,
        db_index=True,
    )
    progress = models.CharField(max_length=200, blank=True)

    sql = models.TextField(blank=True)
    dialect = models.CharField(max_length=10, blank=True)
    # How the query came about: its plan, its reading in words, links, sources and attempts.
    working = MessagesJSONField(default=dict)
    failed_stage = models.CharField(max_length=10, blank=True)

    columns = models.JSONField(default=list)
    # None until there is a result, and once it has been discarded.
    rows = models.JSONField(null=True)
    truncated = models.BooleanField(default=False)
    hidden = models.BooleanField(default=False)
    # The standard deviation of a count's noise, in patients.
    noise = models.FloatField(default=0)
    backing = models.JSONField(default=list)
    # The asker's patients whom the result rests on. Unless `traced`, all that it might rest on.
    patients = models.ManyToManyField(Patient, related_name="inquiries")
    traced = models.BooleanField(default=False)
    # How many of the asker's patients the OMOP database has.
    population = models.PositiveIntegerField(default=0)
    # The query joins answers to the database, which lacks some of the patients who have answers.
    unmatched = models.BooleanField(default=False)


class Doubt(models.Model):
    """A flag on an inquiry, for another analyst to look into."""

    inquiry = models.ForeignKey(Inquiry, models.CASCADE, related_name="doubts")
    raised_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    reason = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)
    settled_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    # Whether the query was found wrong.
    upheld = models.BooleanField(default=False)
    comment = models.TextField(blank=True)


class Example(models.Model):
    """A question with the query that an analyst has checked for it. Later questions retrieve it."""

    inquiry = models.OneToOneField(Inquiry, models.CASCADE, related_name="example")
    question = models.TextField()
    saved_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
