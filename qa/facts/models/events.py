from typing import Any

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from patients.models import Document, Patient, User
from qa.inference.course.events import Event

# What a person vouches for. The first three go on changing after they have.
CHANGING = ("status", "end", "ongoing")
VOUCHED = (*CHANGING, "kind", "name", "group", "start", "value", "intent")


class EntryReading(models.Model):
    """What a model made of one entry. It is kept, so that a new note costs only itself."""

    document = models.OneToOneField(Document, models.CASCADE, related_name="reading")
    # Of the model, the prompts, the vocabulary, and the entry's date and sources.
    signature = models.CharField(max_length=20)
    mentions = models.JSONField()
    # The model's verdicts by a digest of their prompts, which spare it a sentence that is copied forward.
    verdicts = models.JSONField()


class CourseEvent(models.Model):
    """An event as the model found it, and what a person has said of it."""

    class State(models.TextChoices):
        PROPOSED = "proposed", _("Not confirmed")
        CONFIRMED = "confirmed", _("Confirmed")
        REJECTED = "rejected", _("Rejected")
        LAPSED = "lapsed", _("No longer found")

    patient = models.ForeignKey(Patient, models.CASCADE, related_name="events")
    number = models.PositiveIntegerField()
    # As the model found it, by which the next search knows it whatever a person has changed.
    kind = models.CharField(max_length=10)
    name = models.CharField(max_length=100)
    state = models.CharField(max_length=10, choices=State, default=State.PROPOSED)
    # The fields of an `Event`. Empty for one that a person added.
    found = models.JSONField(default=dict)
    # A person's values, and the model's at that time.
    decided = models.JSONField(default=dict)
    found_then = models.JSONField(default=dict)
    decided_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    decided_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=timezone.now)
    # When what is shown of it last changed.
    changed_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["patient", "number"], name="one_event_a_number")]

    @property
    def event(self) -> Event:
        """A person's word holds until the record tells of a later turn, such as a stop. That is then unconfirmed."""
        if self.state != self.State.CONFIRMED:
            return Event.from_dict({"chance": 1.0} | self.decided | self.found | {"number": self.number})
        fields: dict[str, Any] = {"chance": 1.0} | self.found | self.decided | {"number": self.number}
        if self.found and fields["value"] != self.found["value"]:
            fields["figure"] = ""  # it gave the result that was corrected
        if self.found and any(self.found[name] != self.found_then[name] for name in CHANGING):
            return Event.from_dict(fields | {name: self.found[name] for name in CHANGING})
        # That a therapy goes on is as of the record's last word, or of the day that a person said so.
        is_theirs = fields["ongoing"] and not self.found_then.get("ongoing")
        day = timezone.localdate(self.decided_at).isoformat() if is_theirs else ""
        seen = max(fields.get("last_seen", ""), fields["start"], day)
        return Event.from_dict(fields | {"confirmed": True, "start_inferred": False, "last_seen": seen})
