from typing import Any

from django.db import models
from django.utils import timezone

from qa.answers.models import Answer, Calibrator


class Draw(models.Model):
    """An answer of daily use that chance picked for a person to check. Only these test a calibrator's promise."""

    class Verdict(models.TextChoices):
        RIGHT = "right"
        WRONG = "wrong"
        # It can no longer be told, as when its document has been withdrawn.
        LAPSED = "lapsed"

    answer = models.OneToOneField(Answer, models.CASCADE, related_name="draw")
    # The answer's, so that one question's latest draws are found by an index.
    calibrator = models.ForeignKey(Calibrator, models.CASCADE, related_name="+")
    key = models.CharField(max_length=20, blank=True)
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

    class Meta:
        indexes = [
            models.Index(fields=["calibrator", "key", "id"], condition=condition, name=f"draws_{name}")
            for name, condition in [
                ("accepted", models.Q(accepted=True)),
                ("of_findings", models.Q(finding=True)),
                ("waiting", models.Q(verdict="")),
            ]
        ]

    @classmethod
    def of(cls, answer: Answer, **fields: Any) -> "Draw":
        return cls(answer=answer, calibrator_id=answer.calibrator_id, key=answer.job.key, **fields)

    @classmethod
    def awaiting_review(cls) -> models.QuerySet["Draw"]:
        return cls.objects.filter(verdict="", for_judge=False)
