import json
import uuid
from functools import cached_property
from typing import Any

from django.db import models
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from ccqa_core.message_fields import MessagesJSONField
from ccqa_core.messages import unpacked
from ccqa_core.tasks import Task
from patients.models import Patient, User
from qa.answers.models import Answer, Calibrator, Job, LanguageModel, stored_set
from qa.answers.queue.jobs import live_workers
from qa.catalog.question_sets import QuestionSet
from qa.catalog.recipes import Variant
from qa.facts.models import Claimable
from qa.review.models import GoldLabel, Project


class Run(models.Model):
    """One model, asked one way, against gold labels. Its state is that of its jobs."""

    model = models.ForeignKey(LanguageModel, models.PROTECT)
    recipe = models.CharField(max_length=100)
    variant = models.JSONField()
    question_set = models.CharField(max_length=100)
    set_digest = models.CharField(max_length=20)
    with_example = models.BooleanField(default=False)
    # Labels that were not asked about, counted by reason.
    left_out = models.JSONField(default=dict)
    max_error = models.FloatField(null=True)  # for its calibration, in place of the site's
    error_confidence = models.FloatField(null=True)  # likewise, where several calibrations share the site's
    # A validation's run is never graded again: labels that are mended where the model disputes them flatter it.
    keeps_labels = models.BooleanField(default=False)
    calibrators = models.ManyToManyField(Calibrator, related_name="runs")
    created_by = models.ForeignKey(User, models.PROTECT, null=True)
    created_at = models.DateTimeField(default=timezone.now)

    @property
    def jobs(self) -> QuerySet[Job]:
        return Job.objects.filter(item__run=self)

    @property
    def questions(self) -> QuestionSet:
        return stored_set(self.set_digest)

    @property
    def description(self) -> str:
        variant = Variant.from_dict(self.variant)
        parts = [
            _("recipe %(name)s") % {"name": self.recipe},
            _("free text") if variant.free_text else _("multiple choice"),
            _("wording %(number)s") % {"number": variant.wordings[0]} if len(variant.wordings) == 1 else "",
            _("with guidance") if variant.guidance else "",
            _("with a worked example") if self.with_example else "",
            _("scorer %(name)s") % {"name": variant.scorer} if variant.scorer else "",
            _("set %(name)s, version %(number)s") % {"name": self.question_set, "number": self.questions.number},
        ]
        return ", ".join(str(part) for part in parts if part)


class FollowUp(Task):
    """A step that is taken once every question of a run has ended."""

    class Step(models.TextChoices):
        ADJUDICATE = "adjudicate", _("Send to be judged")
        CALIBRATE = "calibrate", _("Calibrate")
        REGRADE = "regrade", _("Grade with the new labels")
        VOUCH = "vouch", _("End the model's trial")

    run = models.ForeignKey(Run, models.CASCADE, related_name="follow_ups")
    step = models.CharField(max_length=20, choices=Step)
    # Who asked for it on the run's page, and from which address. Nobody, if it was planned with the run.
    asked_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    asked_from = models.CharField(max_length=64, blank=True)


class Item(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="items")
    job = models.OneToOneField(Job, models.CASCADE, related_name="item")
    label = models.ForeignKey(GoldLabel, models.CASCADE, related_name="+")


class Computation(Task):
    """The working out of a report or a comparison, and then its figures. See `qa.evaluation.computations`."""

    KEPT_CRASHING = "The work stopped twice. It may need more memory than there is."

    public_id = models.UUIDField(default=uuid.uuid4, unique=True, editable=False)
    kind = models.CharField(max_length=40)
    arguments = models.CharField(max_length=400)
    # That of whoever asked first, for a refusal.
    language = models.CharField(max_length=8)
    # Of the inputs that it was made from.
    stamp = models.CharField(max_length=64, blank=True)
    # JSON as text: PostgreSQL's own JSON type would lose the order of the questions.
    result = models.TextField(blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["kind", "arguments"],
                condition=models.Q(status__in=["queued", "running"]),
                name="one_pending_computation",
            )
        ]

    @property
    def ready(self) -> bool:
        return self.status == self.Status.DONE

    @property
    def unattended(self) -> bool:
        return self.status == self.Status.QUEUED and not live_workers().exists()

    @cached_property
    def figures(self) -> dict[str, Any]:
        return unpacked(json.loads(self.result))


class GradedItem(models.Model):
    """An item as one report graded it."""

    computation = models.ForeignKey(Computation, models.CASCADE, related_name="graded")
    item = models.ForeignKey(Item, models.CASCADE, related_name="+")
    key = models.CharField(max_length=20)
    truth = models.TextField()
    value = models.TextField(blank=True)
    right = models.BooleanField()
    failed = models.BooleanField()
    confidence = models.FloatField(null=True)
    calibrated = models.BooleanField()
    accepted = models.BooleanField()
    # A false all-clear.
    cleared = models.BooleanField()
    # Whether it is in the figures.
    counted = models.BooleanField()
    model_value = models.TextField(blank=True)
    model_confidence = models.FloatField(null=True)
    characters = models.PositiveIntegerField()


class QuestionRun(models.Model):
    """Free questions with known answers, put to one model. Its state is that of its jobs."""

    model = models.ForeignKey(LanguageModel, models.PROTECT)
    recipe = models.CharField(max_length=100)
    # [{"where", "reason"}] of the lines that were not asked.
    rejected = MessagesJSONField(default=list)
    created_by = models.ForeignKey(User, models.PROTECT, null=True)
    created_at = models.DateTimeField(default=timezone.now)

    @property
    def jobs(self) -> QuerySet[Job]:
        return Job.objects.filter(question_item__run=self)


class QuestionItem(models.Model):
    run = models.ForeignKey(QuestionRun, models.CASCADE, related_name="items")
    job = models.OneToOneField(Job, models.CASCADE, related_name="question_item")
    # All that a right answer holds, and the passages of which its quote may be any.
    expected = models.JSONField()
    evidence = models.JSONField(default=list)


class Pick(models.Model):
    """A patient who was sent to be labelled because a model was unsure of them, and so is no random sample."""

    patient = models.OneToOneField(Patient, models.CASCADE, related_name="pick")
    model = models.ForeignKey(LanguageModel, models.PROTECT, related_name="+")
    project = models.ForeignKey(Project, models.SET_NULL, null=True, related_name="picks")
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)


class Adjudication(models.Model):
    """Answers for a blind judge: a run's errors with right answers mixed in, or a random sample of daily use."""

    run = models.OneToOneField(Run, models.CASCADE, null=True, related_name="adjudication")
    model = models.ForeignKey(LanguageModel, models.PROTECT)
    # What the judgements were drawn from: the run's items, or the answers of the period.
    population = models.PositiveIntegerField()
    # Answers of daily use that could not be drawn, counted by reason.
    left_out = models.JSONField(default=dict)
    created_by = models.ForeignKey(User, models.PROTECT, null=True)
    created_at = models.DateTimeField(default=timezone.now)


class Judgement(Claimable):
    class Verdict(models.TextChoices):
        CORRECT = "correct", pgettext_lazy("verdict", "Correct")
        INSIGNIFICANT = "insignificant", _("Clinically insignificant error")
        SIGNIFICANT = "significant", _("Clinically significant error")
        CANNOT_JUDGE = "cannot_judge", _("Cannot judge")

    adjudication = models.ForeignKey(Adjudication, models.CASCADE, related_name="judgements")
    answer = models.ForeignKey(Answer, models.CASCADE, related_name="judgements")
    # What is judged: the answer as it was shown, or the reply to the wording that went wrong.
    value = models.TextField()
    shown = models.TextField()
    graded_wrong = models.BooleanField(default=False)
    split_pair = models.BooleanField(default=False)
    verdict = models.CharField(max_length=20, choices=Verdict, blank=True)
    comment = models.TextField(blank=True)
