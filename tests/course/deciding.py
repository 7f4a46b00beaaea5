"""People's decisions on events, without the page."""

from qa.review.event_decisions import Action, EventDecision, decide, state_of
from tests.course.helpers import row_named


def decided(actor, patient, action, name, /, **values):
    row = row_named(patient, name)
    decide(actor, patient.public_id, EventDecision(Action(action), {row.number: state_of(row)}, values))


def added(actor, patient, kind, name, group, status, **values):
    blank = {"start": "", "end": "", "ongoing": False, "value": "", "intent": ""}
    fields = blank | {"kind": kind, "name": name, "group": group, "status": status} | values
    decide(actor, patient.public_id, EventDecision(Action.ADD, values=fields))
