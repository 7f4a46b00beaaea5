import uuid

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from ccqa_core.stored_messages import localised
from patients.models import RecordVersion, User
from qa.answers.models import stored_set
from qa.catalog.question_sets import QuestionSet
from qa.catalog.questions import NOT_APPLICABLE, Question, squeeze
from qa.facts.models import Tumour
from qa.review.models.gold import GoldLabel

TASK_PREFIX = "annotation project "


class Project(models.Model):
    """Patients and questions to label, at frozen versions of both."""

    class Design(models.TextChoices):
        SINGLE = "single", _("One pass, with a sample labelled twice")
        PANEL = "panel", _("Several annotators")
        REPEAT = "repeat", _("One annotator, two blind rounds")

    name = models.CharField(max_length=100)
    set_digest = models.CharField(max_length=20)
    design = models.CharField(max_length=10, choices=Design)
    gap_days = models.PositiveIntegerField(default=0)
    # In one pass, how many patients in a hundred are labelled twice.
    doubled_percent = models.PositiveSmallIntegerField(default=100)
    # The questions and the people that patients who are added later get.
    keys = models.JSONField(default=list)
    annotators = models.ManyToManyField(User, related_name="+")
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    closed_at = models.DateTimeField(null=True)

    @property
    def questions(self) -> QuestionSet:
        return stored_set(self.set_digest)

    @property
    def task_name(self) -> str:
        """Names the project in access grants and the audit log."""
        return f"{TASK_PREFIX}{self.pk}"


class ProjectItem(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="items")
    version = models.ForeignKey(RecordVersion, models.CASCADE, related_name="+")
    key = models.CharField(max_length=20)
    # Of a patient with several tumours, the number of the one that it is about.
    tumour = models.PositiveSmallIntegerField(default=0)
    # A curator's word on a disagreement. Without it the item is left out.
    settled_value = models.CharField(max_length=500, blank=True)
    settled_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    example = models.BooleanField(default=False)
    # What was last published from it, so that publishing again does not undo a label mended since.
    published_value = models.CharField(max_length=500, blank=True)
    published_example = models.BooleanField(default=False)
    # The label that this item made, as against one that was there already.
    label = models.ForeignKey(GoldLabel, models.SET_NULL, null=True, related_name="+")

    class Meta:
        indexes = [models.Index(fields=["project", "version", "tumour"], name="items_of_a_tumour")]

    @property
    def question(self) -> Question:
        return self.project.questions.question(self.key)

    @property
    def about(self) -> Tumour | None:
        return (
            Tumour.objects.filter(patient=self.version.patient_id, number=self.tumour).first() if self.tumour else None
        )

    def label_meant(self, typed: str) -> str:
        if not any(squeeze(typed) == squeeze(option) for option in self.question.options):
            # Not a dash, which a pathologist would type for a negative result.
            typed = {"?": self.question.silent_option, "n/a": NOT_APPLICABLE}.get(squeeze(typed)) or typed
        if squeeze(typed) in (squeeze(NOT_APPLICABLE), squeeze(localised(NOT_APPLICABLE))):
            return NOT_APPLICABLE
        return self.project.questions.option_meant(self.key, typed)


class Task(models.Model):
    """One annotator's label for one item in one round."""

    public_id = models.UUIDField(default=uuid.uuid4, unique=True, editable=False)
    item = models.ForeignKey(ProjectItem, models.CASCADE, related_name="tasks")
    annotator = models.ForeignKey(User, models.PROTECT, related_name="tasks")
    round = models.PositiveSmallIntegerField(default=1)
    # Null for a second round until the first is saved.
    opens_at = models.DateTimeField(null=True)
    value = models.CharField(max_length=500, blank=True)
    quote = models.JSONField(null=True)
    saved_at = models.DateTimeField(null=True)
    # What was typed and marked on a form that has not been saved. Only its annotator sees it.
    draft = models.JSONField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["item", "annotator", "round"], name="one_task_a_round")]
