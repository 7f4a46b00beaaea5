"""A patient's course in sentences. Code words them from the facts, and no model writes any."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from django.utils.formats import number_format
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from qa.catalog.partial_dates import is_after
from qa.chart.board.citing import Sentence
from qa.chart.formats import partial_day
from qa.chart.overview import words
from qa.chart.overview.figures import specimens_of
from qa.chart.overview.standard_facts import Details, StandardFact
from qa.chart.presenters import page_language
from qa.facts.course import Course
from qa.facts.fact import Quote
from qa.inference.course.events import ALLERGY, NO_DRUGS, TAKEN, Event, EventKind, Status
from qa.inference.course.lines import Gap, Line, metastases
from qa.inference.course.standing import Standing

UNSURE = "\u00a0(?)"
_GRAVE = ("3", "4", "5")


def diagnosis(course: Course, details: Details) -> Iterator[Sentence]:
    for event in course.events:
        if tumour := course.tumours.numbered(event.tumour):
            date = partial_day(tumour.diagnosed) if tumour.diagnosed else _("date not known")
            text = _("Primary tumour: %(place)s, %(date)s.")
            yield _sentence(text % {"place": tumour.primary.place(page_language()), "date": date}, [event])
            if own := details.get(tumour.number):
                told = ", ".join(_marked(each.in_sentence, each.sure) for each in own)
                yield _sentence(_("Histology and stage: %(facts)s.") % {"facts": told}, own)
    found = _found(course)
    for first, cells in specimens_of(found)[1]:
        results = [each for cell in cells for each in cell]
        yield _labelled(_("Receptors, %(date)s") % {"date": words.event_dates(first)}, _names(results), results)
    if genes := [each for each in found if each.group == "gene"]:
        yield _labelled(_("Genomics"), _names(genes), genes)


def history(course: Course) -> Iterator[Sentence]:
    """The earliest first, and what has no date last."""
    dated = [(line.place, _line(line, course.lines[:at])) for at, line in enumerate(course.lines)]
    reasons = {line.reason.number for line in course.lines if line.reason}
    local = [each for each in course.events if each.group in NO_DRUGS and each.status in TAKEN]
    worse = [each for each in _found(course) if each.name in ("recurrence", "progression")]
    together = defaultdict(list)
    for event in (*local, *(each for each in worse if each.number not in reasons), *metastases(course.events)):
        together[event.by, event.kind, words.event_dates(event)].append(event)
    for (date, _kind, told), events in together.items():
        dated.append((date, _sentence(f"{capfirst(_names(events))}, {told}.", events)))
    return (sentence for _date, sentence in sorted(dated, key=lambda each: (not each[0], each[0])))


def present(course: Course) -> Iterator[Sentence]:
    yield _standing(_("Current therapy"), course.therapy, course.doubts["therapy"])
    yield _standing(_("Disease status"), course.status, course.doubts["status"])
    yield _standing(_("Distant metastases"), course.spread, course.doubts["spread"])
    found, since = _found(course), max((line.place for line in course.lines), default="")
    lately = [each for each in course.events if not is_after(since, each.last_seen or each.planned_on)]
    tests = {each.name: each for each in found if each.group in ("performance", "marker")}
    told = [*course.doubts["status"], *course.doubts["spread"], *course.allergies.events]
    groups = [
        (_("Suspected"), [each for each in lately if each.status == Status.SUSPECTED and each not in told]),
        (_("Only planned"), [each for each in lately if each.status == Status.PLANNED]),
        (_("Refused treatment"), [each for each in course.events if each.status == Status.REFUSED]),
        (_("Latest results"), list(tests.values())),
        (_("Serious side effects"), [each for each in found if _is_serious(each)]),
    ]
    for label, events in groups:
        if events:
            yield _labelled(label, "; ".join(map(_with_dates, events)), events)
    for dose in course.doses:
        if dose.total is None:
            amount = _("not known, as not every dose is stated")
        else:
            amount = f"{number_format(round(dose.total))} {dose.unit}"
            amount += ", " + _("if the planned dose was kept to") if dose.as_planned else ""
        label = _("Cumulative %(name)s:") % {"name": words.term_name(dose.name)}
        amount = _marked(amount, all(each.sure for each in dose.courses))
        yield Sentence(f"{label} {amount}.", [quote for each in dose.courses for quote in each.quotes[:2]])
    yield _standing(_("Allergies"), course.allergies, [], _allergy)


def _line(line: Line, earlier: Sequence[Line]) -> Sentence:
    """It is confirmed only with all that it is derived from. Its number rests on the lines before it."""
    start, counted = words.line_start(line), [line, *(each for each in earlier if line.number and each.number)]
    grounds = [event for each in counted for event in (*each.drugs, *each.inputs)]
    parts = [
        " + ".join(_marked(_as_prescribed(each), each.sure) for each in line.drugs),
        _("start %(date)s") % {"date": start} if start else _("start not known"),
        _end(line),
    ]
    if line.reason:
        parts.append(_("reason: %(reason)s") % {"reason": _marked(_name(line.reason), line.reason.sure)})
    name = _marked(words.line_name(line), Gap.ORDER not in line.gaps)
    turns = [each for each in line.drugs if each.status in (Status.HELD, Status.STOPPED)]
    begun = _labelled(name, ", ".join(parts), [*line.drugs, *filter(None, [line.reason])])
    quotes = begun.quotes + [quote for each in turns for quote in each.quotes[-1:]]
    return Sentence(begun.text, quotes, begun.confirmed and all(each.confirmed for each in grounds))


def _end(line: Line) -> str:
    if line.ongoing:
        return (_("On hold") if line.held else _("Going on")).lower()
    if not line.end:
        return _("end not known")
    return (_("ended by %(date)s") if line.end_inferred else _("end %(date)s")) % {"date": partial_day(line.end)}


def _standing(
    label: str, standing: Standing, doubts: Sequence[Event], name: Callable[[Event], str] | None = None
) -> Sentence:
    """It cites each event's newest passage. Silence is said to be silence."""
    text = ", ".join(_marked((name or _with_status)(each), each.sure and standing.sure) for each in standing.events)
    if standing.events and standing.as_of:
        text += ", " + _("as of %(day)s") % {"day": partial_day(standing.as_of)}
    if doubts:
        text = "; ".join(filter(None, [text, f"{_('Not settled:').lower()} {', '.join(map(_in_doubt, doubts))}"]))
    told = [*standing.events, *doubts]
    quotes = [quote for each in told for quote in each.quotes[-1:]]
    is_confirmed = bool(standing.events) and standing.sure and all(each.confirmed for each in told)
    return Sentence(f"{label}: {text or _('Not found in the record').lower()}.", quotes, is_confirmed)


def _in_doubt(event: Event) -> str:
    return _with_status(event) if event.status == Status.SUSPECTED else _name(event) + UNSURE


def _sentence(text: str, grounds: Sequence[Event | StandardFact]) -> Sentence:
    quotes = [quote for each in grounds for quote in _passages(each)]
    return Sentence(text, quotes, all(each.confirmed for each in grounds))


def _passages(ground: Event | StandardFact) -> list[Quote]:
    """A derived value cites each input. An event cites the first passage after its plan or its suspicion."""
    if isinstance(ground, StandardFact):
        return ground.quotes if ground.fact.derived else ground.quotes[:1]
    as_a_fact = [quote for quote in ground.quotes if not is_after(ground.first_seen, quote["date"] or "")]
    return (as_a_fact or ground.quotes)[:1]


def _labelled(label: str, text: str, events: Sequence[Event]) -> Sentence:
    return _sentence(f"{label}: {text}.", events)


def _found(course: Course) -> list[Event]:
    return [each for each in course.events if each.status == Status.PRESENT]


def _is_serious(event: Event) -> bool:
    is_side_effect = event.kind == EventKind.TOXICITY and event.group != ALLERGY
    return is_side_effect and (event.group == "serious" or event.value[-1:] in _GRAVE)


def _marked(text: str, sure: bool) -> str:
    return text if sure else text + UNSURE


def _name(event: Event) -> str:
    """As it stands within a sentence, where only an abbreviation keeps its capital."""
    name = words.event_name(event)
    return name if words.term_name(event.name)[:1].isupper() else name[:1].lower() + name[1:]


def _names(events: Sequence[Event]) -> str:
    return ", ".join(_marked(_name(each), each.sure) for each in events)


def _with_dates(event: Event) -> str:
    return f"{_marked(_name(event), event.sure)}, {words.event_dates(event)}"


def _with_status(event: Event) -> str:
    return f"{_name(event)} ({caveat.lower()})" if (caveat := words.caveat(event)) else _name(event)


def _as_prescribed(drug: Event) -> str:
    return _with_status(drug) if drug.status == Status.PRESCRIBED else _name(drug)


def _allergy(event: Event) -> str:
    cause = event.name.partition(": ")[2]
    return cause if cause and not words.caveat(event) else _with_status(event)
