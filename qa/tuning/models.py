import datetime as dt
from pathlib import Path

from django.conf import settings
from django.db import models
from django.utils.translation import gettext_lazy as _

from ccqa_core.tasks import Task
from patients.models import User
from qa.answers.models import Calibrator, LanguageModel, stored_set
from qa.catalog.question_sets import QuestionSet
from qa.review.models import GoldLabel

# CCQA_TUNE_FOLDER may hold other folders too, and those are never removed.
FOLDER_PREFIX = "ccqa-tuning-"


class Tuning(Task):
    """The making of one tuned model."""

    class Stage(models.TextChoices):
        LOADING = "loading", _("Loading the model")
        READING = "reading", _("Reading the records")
        FOLD = "fold", _("Learning, with a third of the patients set aside")
        CURVE = "curve", _("Learning from fewer patients, for the learning curve")
        FINAL = "final", _("Learning from all the patients")
        GIVING_WAY = "giving_way", _("Paused for clinicians' questions")

    # It is renewed at the pace of a job's.
    LEASE = max(dt.timedelta(seconds=30), Task.LEASE)
    # Since the last checkpoint.
    MAX_CRASHES = 3
    KEPT_CRASHING = "Tuning stopped three times at the same place. The model may need more memory than there is."

    name = models.CharField(max_length=100)
    base = models.ForeignKey(LanguageModel, models.PROTECT, related_name="+")
    recipe = models.CharField(max_length=100)
    question_set = models.CharField(max_length=100)
    set_digest = models.CharField(max_length=20)
    max_epochs = models.PositiveSmallIntegerField()
    # Labels that are not learnt from, counted by reason.
    left_out = models.JSONField(default=dict)
    records_too_long = models.PositiveIntegerField(default=0)
    created_by = models.ForeignKey(User, models.PROTECT, null=True)

    stage = models.CharField(max_length=12, choices=Stage, default=Stage.LOADING)
    progress = models.FloatField(default=0)
    seconds_left = models.FloatField(null=True)

    # By epoch of the first round: {"epoch", "training", "set_aside"}. Epoch 0 is the base model.
    losses = models.JSONField(default=list)
    # The epochs after which that loss was lowest, and for which the later rounds learn.
    epochs = models.PositiveSmallIntegerField(default=0)
    # On the first round's patients set aside: {"patients", "questions": {key: {"right", "n"}}}.
    curve = models.JSONField(default=list)
    # device, seconds, processor_seconds, peak_memory_mb, disk_mb.
    resources = models.JSONField(default=dict)
    model = models.OneToOneField(LanguageModel, models.PROTECT, null=True, related_name="tuning")
    calibrator = models.ForeignKey(Calibrator, models.PROTECT, null=True, related_name="+")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["name"], condition=models.Q(status__in=["queued", "running"]), name="one_pending_tuning_a_name"
            )
        ]

    @property
    def questions(self) -> QuestionSet:
        return stored_set(self.set_digest)

    @property
    def folder(self) -> Path:
        """Holds the records as the model has read them, which are patient data, and the checkpoint."""
        return settings.CCQA_TUNE_FOLDER / f"{FOLDER_PREFIX}{self.pk}"


class Taught(models.Model):
    """One version of a gold label that a tuning learns from."""

    tuning = models.ForeignKey(Tuning, models.CASCADE, related_name="taught")
    label = models.ForeignKey(GoldLabel, models.CASCADE, related_name="+")
    # As it was at the start, so that a tuning that is taken up again sets the same patients aside.
    picked = models.BooleanField(default=False)
    # An Observation, by an adapter that had this patient set aside.
    scores = models.JSONField(null=True)
