from django.db import models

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
