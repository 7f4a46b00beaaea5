from django.db import models

from qa.answers.models import Job


class SentForm(models.Model):
    """The question that one sending of a form has asked."""

    digest = models.CharField(max_length=64, unique=True)
    job = models.ForeignKey(Job, models.CASCADE, null=True, related_name="+")
