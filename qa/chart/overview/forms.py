from typing import Any

from django import forms
from django.utils import timezone
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from qa.catalog.partial_dates import is_after
from qa.catalog.values import date_in
from qa.catalog.vocabulary import Term
from qa.chart.overview.words import VALUES
from qa.facts.course import site_vocabulary
from qa.inference.course.events import ALLERGY, SPREAD, TAKEN, EventKind, Status
from qa.review.event_decisions import Action, EventDecision

_TABLES = {
    EventKind.TREATMENT: ("drugs", "procedures"),
    EventKind.DISEASE: ("findings",),
    EventKind.RESULT: ("results",),
    EventKind.TOXICITY: ("toxicities",),
}
_OF_A_TREATMENT = (*TAKEN, Status.PLANNED, Status.REFUSED)
_OF_A_FINDING = (Status.PRESENT, Status.SUSPECTED, Status.ABSENT)
# For a name that the vocabulary lacks. A trial's drug is then a line of therapy like any other.
_OTHER = {
    EventKind.TREATMENT: "drug",
    EventKind.DISEASE: "finding",
    EventKind.RESULT: "",
    EventKind.TOXICITY: "serious",
}


def statuses_of(kind: str) -> tuple[Status, ...]:
    return {"treatment": _OF_A_TREATMENT, "result": (Status.PRESENT,)}.get(kind, _OF_A_FINDING)


class EventForm(forms.Form):
    """Each `shown` is an event's number and its state, parted by a colon."""

    action = forms.ChoiceField(choices=[(each.value, each.value) for each in Action])
    kind = forms.ChoiceField(required=False, choices=[(each.value, each.value) for each in EventKind])
    name = forms.CharField(required=False, max_length=100)
    status = forms.CharField(required=False)
    start = forms.CharField(required=False, max_length=40)
    end = forms.CharField(required=False, max_length=40)
    ongoing = forms.BooleanField(required=False)
    value = forms.CharField(required=False, max_length=40)
    intent = forms.ChoiceField(
        required=False, choices=[(each, each) for each in ("neoadjuvant", "adjuvant", "palliative")]
    )

    def decision(self) -> EventDecision:
        pairs = [each.partition(":") for each in self.data.getlist("shown")]  # type: ignore[attr-defined]
        if not self.is_valid() or not all(number.isdecimal() and len(number) < 9 for number, *_rest in pairs):
            raise Refusal(_("The form could not be read. Reload the page and try again."))
        action, shown = Action(self.cleaned_data["action"]), {int(number): state for number, _colon, state in pairs}
        if action in (Action.CONFIRM, Action.REJECT):
            return EventDecision(action, shown)
        return EventDecision(action, dict(list(shown.items())[: action == Action.CORRECT]), self._values())

    def _values(self) -> dict[str, Any]:
        data = self.cleaned_data
        if not (data["kind"] and data["name"]):
            raise Refusal(_("Name the event."))
        kind, status = EventKind(data["kind"]), data["status"]
        if status not in statuses_of(kind):
            raise Refusal(_("Choose the event's status."))
        start, end = (_date(data[name], may_be_ahead=status == Status.PLANNED) for name in ("start", "end"))
        if is_after(start, end):
            raise Refusal(_("The event ends before it starts."))
        if end and data["ongoing"]:
            raise Refusal(_("An event that has an end does not go on. Clear one of the two."))
        name, group = _named(kind, " ".join(data["name"].split()))
        values = {str(label).casefold(): value for value, label in VALUES.items()}
        value = values.get(data["value"].casefold(), data["value"].replace(",", "."))
        if kind == EventKind.RESULT and not value:
            raise Refusal(_("Give the result."))
        ongoing = status == Status.HELD or (data["ongoing"] and status in (Status.GIVEN, Status.PRESCRIBED))
        fields = {"start": start, "end": end, "ongoing": ongoing and not end, "value": value, "intent": data["intent"]}
        return {"kind": kind.value, "name": name, "group": group, "status": status, **fields}


def _date(written: str, may_be_ahead: bool) -> str:
    date, today = date_in(written) or "", timezone.localdate().isoformat()
    if written and (date < "1900" or (is_after(date, today) and not may_be_ahead)):
        raise Refusal(_("Give a date as a past year, month or day, such as 2019, 2019-03 or 2019-03-14."))
    return date


def _named(kind: EventKind, typed: str) -> tuple[str, str]:
    """A brand or a Finnish name becomes the vocabulary's own, so that lines and counts know it."""
    matches = site_vocabulary().matches(typed)
    whole = [each.term for each in matches if each.span == (0, len(typed))]
    if kind == EventKind.TOXICITY and matches and matches[0].term.group == ALLERGY:
        cause = typed[matches[0].span[1] :].strip(" :").removeprefix("to ").lower()
        return f"{ALLERGY}: {cause}" if cause else ALLERGY, ALLERGY
    sites = [each.term for each in matches if each.term.group == "site"]
    if kind == EventKind.DISEASE and sites and _tells_of_spread(typed, [each.term for each in matches]):
        return f"{sites[0].name} metastasis", "site"
    if own := [
        term for term in whole if term.table in _TABLES[kind] and term.group not in ("site", "lesion", "intent")
    ]:
        return own[0].name, own[0].group
    if kind == EventKind.TREATMENT and any(term.parts for term in whole):
        raise Refusal(_("That is a regimen. Give each of its drugs as an event of its own."))
    return typed, _OTHER[kind]


def _tells_of_spread(typed: str, terms: list[Term]) -> bool:
    spread = site_vocabulary().named(SPREAD)
    return spread is not None and (spread in terms or spread.is_within(typed))
