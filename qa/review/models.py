from django.db import models
from django.utils import timezone

from patients.models import RecordVersion, User
from qa.answers.models import Answer


class Flag(models.Model):
    """A doubt about an answer: a person's, or the system's own."""

    answer = models.ForeignKey(Answer, models.CASCADE, related_name="flags")
    raised_by = models.ForeignKey(User, models.PROTECT, null=True)
    # "person", or the code of the answer's review reason.
    cause = models.CharField(max_length=30)
    reason = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)


class GoldLabel(models.Model):
    """The true answer for one version of a record. A change adds a row, so that every earlier one stays."""

    class Origin(models.TextChoices):
        IMPORT = "import"
        SYNTHETIC = "synthetic"

    version = models.ForeignKey(RecordVersion, models.CASCADE, related_name="labels")
    question_set = models.CharField(max_length=100)
    key = models.CharField(max_length=20)
    value = models.CharField(max_length=100)
    origin = models.CharField(max_length=20, choices=Origin)
    current = models.BooleanField(default=True)
    created_by = models.ForeignKey(User, models.PROTECT, null=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["version", "question_set", "key"],
                condition=models.Q(current=True),
                name="one_current_label",
            )
        ]
