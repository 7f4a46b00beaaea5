import re
from typing import Any

from django import forms
from django.utils import timezone
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from qa.catalog.partial_dates import is_after
from qa.catalog.values import date_in
from qa.catalog.vocabulary import Term
from qa.chart.overview.words import VALUES
from qa.chart.presenters import page_language
from qa.facts.course import site_vocabulary
from qa.inference.course.events import ALLERGY, SPREAD, TAKEN, EventKind, Status
from qa.review.event_decisions import Action, EventDecision

MAX_NAME = 100
_ALLERGY = re.compile(r"(?:allerg|hypersensitiv|yliherk)\w*(?: reaction)?(?: to\b)?")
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


def intents() -> list[str]:
    return [term.name for term in site_vocabulary().of_group("intent")]


class EventForm(forms.Form):
    """Each `shown` is an event's number and its state, parted by a colon."""

    action = forms.ChoiceField(choices=[(each.value, each.value) for each in Action])
    kind = forms.ChoiceField(required=False, choices=[(each.value, each.value) for each in EventKind])
    name = forms.CharField(required=False, max_length=MAX_NAME)
    status = forms.CharField(required=False)
    start = forms.CharField(required=False, max_length=40)
    end = forms.CharField(required=False, max_length=40)
    ongoing = forms.BooleanField(required=False)
    value = forms.CharField(required=False, max_length=40)
    intent = forms.ChoiceField(required=False, choices=lambda: [(each, each) for each in intents()])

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
        typed = " ".join(data["name"].split())
        denials = {_("No known allergies").casefold(): ALLERGY, _("No distant metastases").casefold(): SPREAD}
        if typed.casefold() in denials and Status.ABSENT in statuses_of(kind):
            typed, status = denials[typed.casefold()], Status.ABSENT.value
        name, group = named(kind, typed)
        values = {str(label).casefold(): value for value, label in VALUES.items()}
        value = values.get(data["value"].casefold(), _as_number(data["value"]))
        if kind == EventKind.RESULT and not value:
            raise Refusal(_("Give the result."))
        ongoing = status == Status.HELD or (data["ongoing"] and status in (Status.GIVEN, Status.PRESCRIBED))
        fields = {"start": start, "end": end, "ongoing": ongoing and not end, "value": value, "intent": data["intent"]}
        return {"kind": kind.value, "name": name, "group": group, "status": status, **fields}


def _as_number(typed: str) -> str:
    """A comma is a decimal one, except in an English 1,200. Other text stays as it was typed."""
    if page_language() != "fi" and re.fullmatch(r"[<>]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?", typed):
        return typed.replace(",", "")
    return typed.replace(",", ".") if re.fullmatch(r"[<>]?\d+,\d+", typed) else typed


def _date(written: str, may_be_ahead: bool) -> str:
    date, today = date_in(written) or "", timezone.localdate().isoformat()
    if written and (not "1900" <= date < "2200" or (is_after(date, today) and not may_be_ahead)):
        raise Refusal(_("Give a date as a past year, month or day, such as 2019, 2019-03 or 2019-03-14."))
    return date


def named(kind: EventKind, typed: str) -> tuple[str, str]:
    """Its name and group. A brand or a Finnish name becomes the vocabulary's own, so that lines and counts know it."""
    matches = site_vocabulary().matches(typed)
    terms = list(dict.fromkeys(each.term for each in matches))
    whole = [each.term for each in matches if each.span == (0, len(typed))]
    if kind == EventKind.TOXICITY and (cause := _allergen(typed.lower(), terms, whole)) is not None:
        return f"{ALLERGY}: {cause}"[:MAX_NAME] if cause else ALLERGY, ALLERGY
    sites = [term for term in terms if term.group == "site"]
    exact = [term for term in site_vocabulary().of_group("site") if typed in (f"{term.name} metastasis", term.fi)]
    if kind == EventKind.DISEASE and (exact or (sites and _tells_of_spread(typed, terms))):
        sites = exact or sites
        if len(sites) > 1:
            raise Refusal(_("Give each site of metastasis as an event of its own."))
        return f"{sites[0].name} metastasis", "site"
    own = [term for term in whole if term.table in _TABLES[kind] and term.group not in ("site", "lesion", "intent")]
    if term := min(own, key=lambda term: typed not in (term.name, term.fi), default=None):
        return term.name, term.group
    drugs = [term for term in terms if term.table == "drugs" and not term.general]
    if kind == EventKind.TREATMENT and (len(drugs) > 1 or any(term.parts for term in whole)):
        raise Refusal(_("That is a regimen. Give each of its drugs as an event of its own."))
    return typed, _OTHER[kind]


def _allergen(typed: str, terms: list[Term], whole: list[Term]) -> str | None:
    """What stands beside the word for an allergy, or is joined to it. None if it is no allergy."""
    cause, count = _ALLERGY.subn(" ", typed, count=1)
    if count and all(term.group == ALLERGY for term in whole):
        return " ".join(cause.split()).strip(" :-")
    return ("" if whole else typed) if any(term.group == ALLERGY for term in terms) else None


def _tells_of_spread(typed: str, terms: list[Term]) -> bool:
    spread = site_vocabulary().named(SPREAD)
    return spread is not None and (spread in terms or spread.is_within(typed))
