import uuid

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from ccqa_core.message_fields import MessageField
from ccqa_core.stored_messages import localised
from patients.models import User
from qa.answers.models import Answer

PERSON = "person"


class Claimable(models.Model):
    """An item of a queue that one person at a time works on."""

    public_id = models.UUIDField(default=uuid.uuid4, unique=True, editable=False)
    claimed_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    claimed_until = models.DateTimeField(null=True)
    closed_at = models.DateTimeField(null=True)

    class Meta:
        abstract = True

    @property
    def is_claimed(self) -> bool:
        return self.claimed_until is not None and self.claimed_until > timezone.now()


class Case(Claimable):
    """An answer in the review queue. A flag on an answer that was reviewed before opens a new case."""

    class Urgency(models.IntegerChoices):
        AUTOMATIC = 0, _("Doubtful")
        CONTRADICTION = 1, _("Contradiction")
        DISPUTED = 2, _("Flagged")
        URGENT = 3, _("Urgent")

    answer = models.ForeignKey(Answer, models.CASCADE, related_name="cases")
    urgency = models.SmallIntegerField(choices=Urgency)
    opened_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["answer"], condition=models.Q(closed_at=None), name="one_open_case")
        ]


class Flag(models.Model):
    """A doubt about an answer: a person's, or the system's own."""

    case = models.ForeignKey(Case, models.CASCADE, related_name="flags")
    raised_by = models.ForeignKey(User, models.PROTECT, null=True)
    # "person", or the code of the answer's review reason.
    cause = models.CharField(max_length=30)
    reason = MessageField()
    created_at = models.DateTimeField(default=timezone.now)

    @property
    def shown_reason(self) -> str:
        """A person's words stay as they were written."""
        return self.reason if self.cause == PERSON else localised(self.reason)
