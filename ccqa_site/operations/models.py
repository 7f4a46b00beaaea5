from django.db import models
from django.utils import timezone


class Backup(models.Model):
    """A backup that was written whole."""

    taken_at = models.DateTimeField(default=timezone.now)
    size = models.BigIntegerField()


class Tally(models.Model):
    """A running total that every process adds to, so that any one of them can report the whole site."""

    name = models.CharField(max_length=50)
    # The values of the metric's labels, with spaces between.
    labels = models.CharField(max_length=200)
    # For a histogram: the upper bound of a bucket, or "sum".
    part = models.CharField(max_length=20)
    value = models.FloatField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["name", "labels", "part"], name="one_tally")]
