"""Events, lines and standings in the page's language. As filters, they read the same wherever they are shown."""

import re
from typing import Any

from django import template
from django.utils.formats import get_format
from django.utils.text import capfirst
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, pgettext_lazy

from qa.chart.formats import partial_day
from qa.chart.overview.standard_facts import Details
from qa.chart.presenters import page_language
from qa.facts.course import Course, site_vocabulary
from qa.inference.course.events import ALLERGY, DIAGNOSIS, SPREAD, Event, EventKind, Status
from qa.inference.course.lines import Gap, Line

register = template.Library()

KINDS = {
    EventKind.TREATMENT: gettext_lazy("Treatment"),
    EventKind.DISEASE: gettext_lazy("Disease"),
    EventKind.RESULT: gettext_lazy("Result"),
    EventKind.TOXICITY: gettext_lazy("Side effect or allergy"),
}
STATUSES = {
    Status.GIVEN: gettext_lazy("Given"),
    Status.HELD: gettext_lazy("On hold"),
    Status.STOPPED: pgettext_lazy("a treatment", "Stopped"),
    Status.PRESCRIBED: gettext_lazy("Prescribed"),
    Status.PLANNED: gettext_lazy("Only planned"),
    Status.REFUSED: pgettext_lazy("a treatment", "Refused"),
    Status.PRESENT: pgettext_lazy("a finding", "Found"),
    Status.SUSPECTED: gettext_lazy("Suspected"),
    Status.ABSENT: gettext_lazy("Said to be absent"),
    Status.UNCLEAR: gettext_lazy("Mentioned, and not understood"),
}
VALUES = {
    "positive": gettext_lazy("positive"),
    "negative": gettext_lazy("negative"),
    "equivocal": gettext_lazy("equivocal"),
    "low": pgettext_lazy("HER2", "low"),
}
_GAPS = {
    Gap.START: gettext_lazy("its start is not known"),
    Gap.END: gettext_lazy("its end is not known"),
    Gap.INTENT: gettext_lazy("its intent is not known"),
    Gap.REASON: gettext_lazy("why it ended is not known"),
    Gap.ORDER: gettext_lazy("an undated line may change its number"),
    Gap.UNSURE: gettext_lazy("the model is unsure of a drug"),
}


@register.filter
def term_name(name: str) -> str:
    """One that the vocabulary lacks stays as a person typed it."""
    vocabulary, language = site_vocabulary(), page_language()
    if term := vocabulary.named(name):
        return term.label(language)
    site = vocabulary.named(name.removesuffix(" metastasis")) if language == "fi" else None
    return site.fi if site else name


@register.filter
def event_name(event: Event) -> str:
    if event.name == DIAGNOSIS:
        return _("Diagnosis")
    if event.status == Status.ABSENT and event.name in (SPREAD, ALLERGY):
        return _("No distant metastases") if event.name == SPREAD else _("No known allergies")
    if event.group == ALLERGY:
        cause = event.name.partition(": ")[2]
        return _("Allergy: %(cause)s") % {"cause": cause} if cause else _("An allergy, to what is not clear")
    return capfirst(" ".join(filter(None, [term_name(event.name), event_value(event)])))


@register.filter
def event_value(event: Event) -> str:
    if not event.value:
        return ""
    if event.kind == EventKind.TOXICITY:
        return _("grade %(grade)s") % {"grade": event.value}
    if event.value in VALUES:
        return f"{VALUES[event.value]} ({event.figure})" if event.figure else str(VALUES[event.value])
    is_number = re.fullmatch(r"[<>]?\d+\.\d+", event.value)
    value = event.value.replace(".", get_format("DECIMAL_SEPARATOR")) if is_number else event.value
    return f"{value} {event.figure}".strip()


@register.filter
def event_status(event: Event) -> str:
    return _("Going on") if event.ongoing and event.status == Status.GIVEN else str(STATUSES[event.status])


@register.filter
def caveat(event: Event) -> str:
    """Its status, where its name alone would read as a thing that was given or found."""
    is_in_name = event.status == Status.ABSENT and event.name in (SPREAD, ALLERGY)
    return "" if is_in_name or event.status in (Status.GIVEN, Status.PRESENT) else event_status(event)


@register.filter
def event_dates(event: Event) -> str:
    """A date that is only inferred, or only a bound, says so."""
    if event.start:
        start = partial_day(event.start)
        start = _("about %(date)s") % {"date": start} if event.start_inferred else start
    elif told := event.first_seen or event.planned_on:
        start = (_("by %(date)s") if event.first_seen else _("noted %(date)s")) % {"date": partial_day(told)}
    else:
        start = _("date not known")
    return f"{start} – {partial_day(event.end)}" if event.end else start


@register.filter
def quote_to_open(quotes: list[dict[str, Any]], newest: object = False) -> dict[str, Any] | None:
    return quotes[-1 if newest else 0] if quotes else None


@register.filter
def line_name(line: Line) -> str:
    if line.number:
        return _("Line %(number)s") % {"number": line.number}
    return capfirst(term_name(line.intent)) if line.intent else _("Intent not known")


@register.filter
def line_start(line: Line) -> str:
    start = partial_day(line.start) if line.start else ""
    is_inferred = start and any(each.start_inferred for each in line.drugs if each.start == line.start)
    return _("about %(date)s") % {"date": start} if is_inferred else start


@register.filter
def line_gaps(line: Line) -> str:
    return ", ".join(str(_GAPS[gap]) for gap in line.gaps)


@register.filter
def drug_names(drugs: list[Event]) -> str:
    return capfirst(" + ".join(term_name(drug.name) for drug in drugs))


def one_line(course: Course, details: Details) -> str:
    """For a list. It holds only what is not in doubt, and claims no absence."""
    parts = [
        ", ".join([row.name, *(each.in_sentence for each in details.get(row.number, ()))])
        for row in course.tumours.listed
    ]
    sites = [each for each in course.spread.events if each.status == Status.PRESENT and each.sure]
    if sites and course.spread.sure:
        parts.append(capfirst(", ".join(term_name(each.name) for each in sites)))
    if course.therapy.sure:
        held = any(each.status == Status.HELD for each in course.therapy.events)
        parts.append(drug_names(course.therapy.events) + f" ({str(STATUSES[Status.HELD]).lower()})" * held)
    return " · ".join(parts)
