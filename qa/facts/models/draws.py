from django.db import models
from django.utils import timezone

from qa.answers.models import Answer


class Draw(models.Model):
    """An answer of daily use that chance picked for a person to check. Only these test a calibrator's promise."""

    class Verdict(models.TextChoices):
        RIGHT = "right"
        WRONG = "wrong"
        # It can no longer be told, as when its document has been withdrawn.
        LAPSED = "lapsed"

    answer = models.OneToOneField(Answer, models.CASCADE, related_name="draw")
    # One that was not is drawn only to count the findings, of which false all-clears are a share.
    accepted = models.BooleanField(default=True)
    # It is in a curator's sample, and so goes to a blind judge rather than to review.
    for_judge = models.BooleanField(default=False)
    # Of the record's newest dated entry.
    record_date = models.DateField(null=True)
    verdict = models.CharField(max_length=10, choices=Verdict, blank=True)
    # Whether the verified value is a finding, and whether the answer was an all-clear against it.
    finding = models.BooleanField(default=False)
    missed = models.BooleanField(default=False)
    drawn_at = models.DateTimeField(default=timezone.now)
    checked_at = models.DateTimeField(null=True)

    @classmethod
    def awaiting_review(cls) -> models.QuerySet["Draw"]:
        return cls.objects.filter(verdict="", for_judge=False)
