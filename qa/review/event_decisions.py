"""A clinician or a reviewer confirms, corrects, rejects or adds the events of a patient's course."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients import access
from patients.audit import Actor
from patients.models import Patient
from patients.roles import VERIFIES
from qa.answers.locks import lock_answers
from qa.catalog import data
from qa.facts.course import course_of
from qa.facts.models import CourseEvent
from qa.facts.models.events import VOUCHED
from qa.inference.course.events import Event, Status

MAX_ADDED = 500


class Action(StrEnum):
    CONFIRM = "confirm"
    CORRECT = "correct"
    REJECT = "reject"
    ADD = "add"


@dataclass(frozen=True)
class EventDecision:
    action: Action
    # By its number, how each event stood when it was shown. Several can be confirmed at once.
    shown: Mapping[int, str] = field(default_factory=dict)
    # The `VOUCHED` fields, to correct or add.
    values: Mapping[str, Any] = field(default_factory=dict)


def state_of(row: CourseEvent) -> str:
    return data.fingerprint([row.state, _vouched(row.event)])


def decide(actor: Actor, patient_id: UUID, decision: EventDecision) -> None:
    action = f"{decision.action}_event"
    access.require_role(actor, VERIFIES, action, patient_id)
    patient = access.open_patient(actor, patient_id, action, subject=_subject(decision.shown))
    if not access.may_read(actor, patient):
        access.refuse(actor, action, patient_id)
    with transaction.atomic():
        lock_answers(patient.current_version().pk)
        rows, course = {row.number: row for row in patient.events.select_for_update()}, course_of(patient)
        if decision.action == Action.ADD:
            _add(actor, patient, rows, decision.values)
        for number, state in decision.shown.items():
            if number not in rows:
                raise Refusal(_("The patient has no event %(number)s.") % {"number": number})
            _change(actor, rows[number], course.event_of(rows[number]), state, decision)


def _change(actor: Actor, row: CourseEvent, event: Event, shown: str, decision: EventDecision) -> None:
    """A person decides on `event`, as the page shows it: a drug that a later line has overtaken does not go on."""
    state = CourseEvent.State.REJECTED if decision.action == Action.REJECT else CourseEvent.State.CONFIRMED
    values = _vouched(event) | dict(decision.values)
    is_unchanged = values == _vouched(event) or (values == row.decided and shown != state_of(row))
    if row.state == state and is_unchanged and (event.confirmed or decision.action == Action.REJECT):
        return  # a form that was sent twice
    if shown != state_of(row):
        raise Refusal(_("Nothing was saved: the event has changed since it was shown. Read it again."))
    if state == CourseEvent.State.CONFIRMED and values["status"] == Status.UNCLEAR:
        raise Refusal(_("Choose the event's status."))
    if values != _vouched(event) or CourseEvent.State.REJECTED in (state, row.state):
        row.changed_at = timezone.now()
    if row.found_then or not row.decided:  # the model proposed it
        is_overtaken = row.event.ongoing and not event.ongoing
        row.found_then = {name: row.found[name] for name in VOUCHED} | ({"ongoing": False} if is_overtaken else {})
    if not values["ongoing"]:
        row.going_on = None
    elif not event.ongoing and not values["status"] == event.status == Status.HELD:
        row.going_on = timezone.localdate()
    row.state, row.decided, row.reopened = state, values, False
    row.stands_alone |= not event.quotes
    row.decided_by, row.decided_at = actor.user, timezone.now()
    row.save()


def _add(actor: Actor, patient: Patient, rows: Mapping[int, CourseEvent], values: Mapping[str, Any]) -> None:
    if any(row.state == CourseEvent.State.CONFIRMED and row.decided == values for row in rows.values()):
        return  # a form that was sent twice
    if sum(not row.found for row in rows.values()) >= MAX_ADDED:
        raise Refusal(_("At most %(most)s events can be added to a patient.") % {"most": MAX_ADDED})
    patient.events.create(
        number=max(rows, default=0) + 1,
        kind=values["kind"],
        name=values["name"],
        state=CourseEvent.State.CONFIRMED,
        decided=dict(values),
        stands_alone=True,
        going_on=timezone.localdate() if values["ongoing"] else None,
        decided_by=actor.user,
        decided_at=(now := timezone.now()),
        changed_at=now,
    )


def _vouched(event: Event) -> dict[str, Any]:
    return {name: getattr(event, name) for name in VOUCHED}


def _subject(numbers: Collection[int]) -> str:
    return f"event {next(iter(numbers))}" if len(numbers) == 1 else f"{len(numbers) or 1} events"
