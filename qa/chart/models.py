from django.db import models
from django.utils import timezone

from patients.models import Patient, User
from qa.answers.models import Job


class SentForm(models.Model):
    """The question that one sending of a form has asked."""

    digest = models.CharField(max_length=64, unique=True)
    job = models.ForeignKey(Job, models.CASCADE, null=True, related_name="+")


class Visit(models.Model):
    """When a person last opened a patient's overview, and on which version of the record; and the visit before."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    patient = models.ForeignKey(Patient, models.CASCADE, related_name="visits")
    at = models.DateTimeField()
    version = models.PositiveIntegerField()
    before_at = models.DateTimeField(null=True)
    before_version = models.PositiveIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "patient"], name="one_visit_a_user_and_patient")]


class BoardQuestion(models.Model):
    """What the tumour board is asked about a patient."""

    patient = models.OneToOneField(Patient, models.CASCADE, related_name="+")
    text = models.TextField()
    asked_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    asked_at = models.DateTimeField(default=timezone.now)

    @property
    def stamp(self) -> str:
        return self.asked_at.isoformat()


class Pin(models.Model):
    """An answer that stands on the patient's tumour-board sheet."""

    job = models.OneToOneField(Job, models.CASCADE, related_name="pin")
    pinned_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    pinned_at = models.DateTimeField(default=timezone.now)
