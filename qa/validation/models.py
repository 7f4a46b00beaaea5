from django.db import models
from django.utils import timezone

from patients.audit import SYSTEM, Actor
from patients.models import Patient, User
from qa.answers.models import Calibrator, Job, LanguageModel
from qa.answers.sets import current_set
from qa.catalog.question_sets import QuestionSet
from qa.evaluation.models import Run
from qa.review.models import GoldLabel, Project


class Validation(models.Model):
    """A plan to certify some questions for one model. Its patients and its looks are fixed before any result."""

    model = models.ForeignKey(LanguageModel, models.PROTECT, related_name="+")
    question_set = models.CharField(max_length=100)
    keys = models.JSONField()
    source = models.CharField(max_length=100, blank=True)
    # Only patients with a listed tumour of the set's sites. Otherwise also those whose tumours are not known.
    listed_only = models.BooleanField(default=False)
    # The first look takes those who have labels already, in place of a random sample.
    labelled_first = models.BooleanField(default=False)
    synthetic = models.BooleanField()
    batch = models.PositiveIntegerField()
    # At most so many until the draw, which may find patients for fewer.
    planned_looks = models.PositiveSmallIntegerField()
    # How many could have been drawn. Null until the draw.
    population = models.PositiveIntegerField(null=True)
    max_error = models.FloatField()
    # Of all its looks together.
    error_confidence = models.FloatField()
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True)

    @property
    def questions(self) -> QuestionSet:
        return current_set(self.question_set)

    @property
    def live_keys(self) -> list[str]:
        """Without any that have been removed from the set since."""
        questions = self.questions.questions
        return [key for key in self.keys if key in questions]

    @property
    def look_confidence(self) -> float:
        """Each look may give a false certificate, so they share the chance that the site allows."""
        return 1 - (1 - self.error_confidence) / self.planned_looks

    @property
    def subject(self) -> str:
        """Names it in the audit log."""
        return f"validation {self.pk}"

    @property
    def latest_look(self) -> "Look":
        return self.looks.exclude(stage=Look.Stage.PLANNED).latest("number")


class Look(models.Model):
    """One batch of patients, and the test of the questions on it together with all earlier ones."""

    class Stage(models.TextChoices):
        PLANNED = "planned"
        STARTING = "starting"
        LABELLING = "labelling"
        PUBLISHING = "publishing"
        RUN = "run"

    validation = models.ForeignKey(Validation, models.CASCADE, related_name="looks")
    number = models.PositiveSmallIntegerField()
    stage = models.CharField(max_length=10, choices=Stage, default=Stage.PLANNED)
    # As drawn. Some may have been erased since.
    size = models.PositiveIntegerField(default=0)
    annotators = models.ManyToManyField(User, related_name="+")
    project = models.OneToOneField(Project, models.SET_NULL, null=True, related_name="+")
    run = models.OneToOneField(Run, models.SET_NULL, null=True, related_name="look")
    # Who asked for its latest step, which is taken in their name.
    asked_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    asked_from = models.CharField(max_length=64, blank=True)

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["validation", "number"], name="one_look_a_number")]

    @property
    def actor(self) -> Actor:
        return Actor(self.asked_by, self.asked_from) if self.asked_by else SYSTEM

    @property
    def calibrator(self) -> Calibrator | None:
        """The one that was planned. Others may be fitted on its run, at other limits or later."""
        limits = {"max_error": self.validation.max_error, "error_confidence": self.validation.look_confidence}
        return self.run.calibrators.filter(**limits).defer("outcomes").order_by("pk").first() if self.run else None

    @classmethod
    def tested_by(cls, calibrator: Calibrator, run: Run | None) -> "Look | None":
        look = cls.objects.filter(run=run).first() if run else None
        return look if look and look.calibrator == calibrator else None

    @property
    def jobs(self) -> models.QuerySet[Job]:
        return self.run.jobs if self.run else Job.objects.filter(asked_ahead__look=self)


class DrawnPatient(models.Model):
    look = models.ForeignKey(Look, models.CASCADE, related_name="draws")
    patient = models.ForeignKey(Patient, models.CASCADE, related_name="draws")


class AskedAhead(models.Model):
    """A question that the model answers while the annotators work."""

    look = models.ForeignKey(Look, models.CASCADE, related_name="+")
    job = models.OneToOneField(Job, models.CASCADE, related_name="asked_ahead")


class LabelCheck(models.Model):
    """That a curator has looked again at a label which the model disputes. A mended label is a newer gold label."""

    label = models.OneToOneField(GoldLabel, models.CASCADE, related_name="+")
    checked_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    checked_at = models.DateTimeField(default=timezone.now)
