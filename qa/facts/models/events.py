from dataclasses import replace
from typing import Any

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from patients.models import Document, Patient, User
from qa.inference.course.events import Event, Status

# What a person vouches for. The first four go on changing after they have, as a side effect's grade does.
CHANGING = ("status", "end", "ongoing", "value")
VOUCHED = (*CHANGING, "kind", "name", "group", "start", "intent")
# At most the score of an event on which the record and a person differ, or that has lost a passage.
DOUBTED = 0.5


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
    # The record has told of it since, and not as the person did.
    reopened = models.BooleanField(default=False)
    # The person vouched for it with no passage, so it outlasts every document.
    stands_alone = models.BooleanField(default=False)
    # The day on which a person said that it goes on, where that had not been shown.
    going_on = models.DateField(null=True)
    decided_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    decided_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=timezone.now)
    # When what is shown of it last changed.
    changed_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["patient", "number"], name="one_event_a_number")]

    @property
    def event(self) -> Event:
        """A person's word holds until the record tells otherwise, as of a stop. That is then unconfirmed."""
        if self.state != self.State.CONFIRMED:
            found = self._event(self.decided | self.found)
            return doubted(found) if self.decided and self.state == self.State.PROPOSED else found
        if not self.reopened:
            return self.as_decided
        has_turned = any(self.found[name] != (self.found_then or self.decided)[name] for name in CHANGING)
        if not has_turned or self.found["status"] == Status.UNCLEAR:
            return doubted(self.as_decided)
        own = (name for name in VOUCHED if name not in CHANGING and self.decided[name] != self.found_then.get(name))
        return self._event(self.found | {name: self.decided[name] for name in own})

    @property
    def as_decided(self) -> Event:
        event = self._event(self.found | self.decided)
        # A marker's figure is its unit. Another's gave the result, which may have been corrected.
        keeps_figure = event.group == "marker" or event.value == self.found.get("value")
        seen = max(event.last_seen, event.start, str(self.going_on or ""))
        return replace(event, confirmed=True, last_seen=seen, figure=event.figure if keeps_figure else "")

    def _event(self, fields: dict[str, Any]) -> Event:
        is_inferred = fields.get("start_inferred", False) and fields["start"] == self.found["start"]
        return Event.from_dict({"chance": 1.0} | fields | {"number": self.number, "start_inferred": is_inferred})


def doubted(event: Event) -> Event:
    return replace(event, confirmed=False, chance=min(event.chance, DOUBTED))
