from django.db import models

from patients.models import Patient


class StoredOutline(models.Model):
    """Where each of a long record's entries stands, in every version up to `through`. It holds none of their text."""

    patient = models.OneToOneField(Patient, models.CASCADE, primary_key=True, related_name="+")
    through = models.PositiveIntegerField()
    # An array of `patients.records.outline.LISTING`, and the kinds and sources that it gives by number.
    listings = models.BinaryField()
    names = models.JSONField()
