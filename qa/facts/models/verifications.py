from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from patients.models import User
from qa.answers.models import Answer


class Verification(models.Model):
    """A person's word on an answer. The answer itself never changes, and nor does an earlier verification."""

    class Significance(models.TextChoices):
        INSIGNIFICANT = "insignificant", _("Clinically insignificant")
        SIGNIFICANT = "significant", _("Clinically significant")

    answer = models.ForeignKey(Answer, models.CASCADE, related_name="verifications")
    reviewer = models.ForeignKey(User, models.PROTECT)
    value = models.TextField()
    # Empty where the answer was confirmed.
    significance = models.CharField(max_length=20, choices=Significance, blank=True)
    quote = models.JSONField(null=True)
    comment = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)


class ShownAnswer(models.Model):
    """That a user was shown this value for this answer, on a page or in an export."""

    answer = models.ForeignKey(Answer, models.CASCADE, related_name="shown_to")
    user = models.ForeignKey(User, models.CASCADE)
    # The verification that was shown in place of the model's answer.
    verification = models.ForeignKey(Verification, models.CASCADE, null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["answer", "user", "verification"], name="one_sighting"),
            models.UniqueConstraint(
                fields=["answer", "user"], condition=models.Q(verification=None), name="one_sighting_of_the_model"
            ),
        ]
