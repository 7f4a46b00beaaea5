"""These hold figures only, and nothing that leads to a patient."""

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from ccqa_core.message_fields import MessageField
from patients.models import User
from qa.answers.models import LanguageModel
from qa.evaluation.models import Run


class Switch(models.Model):
    """One change of the model in use."""

    class Kind(models.TextChoices):
        PROMOTED = "promoted", _("Promoted after a comparison")
        CHOSEN = "chosen", _("Chosen by command")
        WENT_BACK = "went_back", _("Went back")

    kind = models.CharField(max_length=10, choices=Kind)
    model = models.ForeignKey(LanguageModel, models.PROTECT, related_name="+")
    previous = models.ForeignKey(LanguageModel, models.PROTECT, null=True, related_name="+")
    # The figures as they stood, since later labels and calibrators change what the same runs say.
    comparison = models.JSONField(null=True)
    undoes = models.OneToOneField("self", models.PROTECT, null=True, related_name="undone_by")
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)


class Recalibration(models.Model):
    """A run that a candidate is to be calibrated on. Its patients are kept out of the comparison meanwhile."""

    run = models.OneToOneField(Run, models.CASCADE, related_name="+")
    ended = models.BooleanField(default=False)
    failure = MessageField(blank=True)


class Curve(models.Model):
    """A learning curve, kept because its fits take too long for every view of the page."""

    model = models.ForeignKey(LanguageModel, models.CASCADE, related_name="+")
    question_set = models.CharField(max_length=100)
    figures = models.JSONField()
    created_at = models.DateTimeField(default=timezone.now)
