from django.db import models
from django.utils import timezone

from patients.models import Patient, User

MAX_REASON = 300


class Merge(models.Model):
    """`other` keeps its own versions, answers and care units, so that this can be undone."""

    kept = models.ForeignKey(Patient, models.CASCADE, related_name="merges")
    other = models.ForeignKey(Patient, models.CASCADE, related_name="+")
    at = models.DateTimeField(default=timezone.now)
    user = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    reason = models.CharField(max_length=MAX_REASON)
    # The version of the kept record that it made.
    version = models.PositiveIntegerField()
    # Each holds the fields of a `patients.duplicates.transfer.Link`.
    links = models.JSONField(default=list)
    # What else the kept patient gained: names, a birth date, and the keys of aliases, units and merged patients.
    gained = models.JSONField(default=dict)
    undone_at = models.DateTimeField(null=True)
    undone_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    undo_reason = models.CharField(max_length=MAX_REASON, blank=True)
    # The keys of the documents that left the kept record when it was undone.
    taken_out = models.JSONField(default=list)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["other"], condition=models.Q(undone_at=None), name="merged_away_once")
        ]
