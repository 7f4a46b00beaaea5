from django.db import models

from patients.models import User
from qa.facts.models import Verification


class Notice(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="notices")
    verification = models.ForeignKey(Verification, models.CASCADE)
    # What the user had been shown. The same as the verified value, where their flag was not upheld.
    seen_value = models.TextField()
    read_at = models.DateTimeField(null=True)
