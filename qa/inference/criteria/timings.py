"""Washouts and dates, from the course's events. That none was found is never sure: the record may lack it."""

import datetime as dt
from dataclasses import replace

from ccqa_core.messages import Message, joined
from qa.catalog.criteria.computations import Timing
from qa.catalog.criteria.laboratory import stored
from qa.catalog.partial_dates import first_day, last_day
from qa.catalog.vocabulary import Vocabulary
from qa.inference.course.events import TAKEN, Event, EventKind, Status
from qa.inference.criteria.results import Facts, Result

_DONE = (*TAKEN, Status.PRESENT)
_UNTOLD = (Status.UNCLEAR, Status.SUSPECTED)
_A_DAY = dt.timedelta(days=1)


def check(timing: Timing, facts: Facts) -> Result:
    told = [each for each in facts.events if each.status in (*_DONE, *_UNTOLD)]
    own = [each for each in told if _is_of(each, timing.subject, facts.vocabulary)]
    # "Chemotherapy" may have been a taxane.
    vague = [each for each in told if each not in own and _may_be_of(each, timing.subject, facts.vocabulary)]
    boundary = timing.boundary(facts.today)
    places = [(each, _is_in(each, timing, boundary, facts.today)) for each in own]
    places += [(each, None) for each in vague if _is_in(each, timing, boundary, facts.today) is not False]
    if inside := [each for each, is_in in places if is_in]:
        results = [_found(each, timing, boundary, facts.today) for each in inside]
        result = max(zip(results, inside, strict=True), key=lambda pair: (pair[0].sure, _last(pair[1], facts.today)))[0]
    elif unsettled := [each for each, is_in in places if is_in is None]:
        account = joined(_told(unsettled[-1]), "What is known of it does not settle this.")
        result = Result(timing, None, account, quotes=unsettled[-1].quotes[-1:])
    elif own:
        nearest = own[0] if timing.relation == "before" else max(own, key=lambda each: _last(each, facts.today))
        result = Result(timing, False, joined(_told(nearest), "No other was found."), quotes=nearest.quotes[-1:])
    else:
        result = Result(timing, None, "None was found among the events of the course.")
    return replace(result, holds=not result.holds) if timing.none and result.holds is not None else result


def _is_of(event: Event, subject: str, vocabulary: Vocabulary) -> bool:
    kind, term = stored("words")["events"].get(subject, {}), vocabulary.named(event.name)
    if event.kind not in (EventKind.TREATMENT, EventKind.DISEASE):
        return False
    by_code = bool(term and term.code.startswith(tuple(kind.get("codes", ()))))
    return by_code or event.name in (subject, *kind.get("names", ())) or event.group in kind.get("groups", ())


def _may_be_of(event: Event, subject: str, vocabulary: Vocabulary) -> bool:
    named, wanted = vocabulary.named(event.name), vocabulary.named(subject)
    return bool(named and wanted and named.general and named.group == wanted.group)


def _is_in(event: Event, timing: Timing, boundary: dt.date, today: dt.date) -> bool | None:
    """What goes on, by the record's last word, is taken to go on today."""
    if timing.relation == "before":
        earliest, latest = _first(event, today)
        is_in = True if latest < boundary else False if earliest >= boundary else None
    else:
        earliest, latest = _last(event, today)
        is_in = True if event.ongoing or earliest >= boundary else False if latest < boundary else None
    return None if is_in and event.status in _UNTOLD else is_in


def _first(event: Event, today: dt.date) -> tuple[dt.date, dt.date]:
    """The days between which it began."""
    if event.start and not event.start_inferred:
        return first_day(event.start), min(last_day(event.start), today)
    earliest = first_day(event.start) if event.start else dt.date.min
    return earliest, last_day(event.first_seen) if event.first_seen else today


def _last(event: Event, today: dt.date) -> tuple[dt.date, dt.date]:
    """The days between which it last took place."""
    if event.end:
        return first_day(event.end), min(last_day(event.end), today)
    earliest, latest = _first(event, today)
    if event.kind == EventKind.DISEASE or event.group == "operation":
        return earliest, latest
    if event.ongoing:
        is_taken = event.last_seen and event.status != Status.HELD
        return max(earliest, first_day(event.last_seen)) if is_taken else earliest, today
    return earliest, max(latest, last_day(event.last_seen)) if event.last_seen else today


def _found(event: Event, timing: Timing, boundary: dt.date, today: dt.date) -> Result:
    earliest, latest = _last(event, today)
    is_stated = bool(event.end or event.ongoing) or not event.start_inferred
    # A period's last day is outside it by "at least 4 weeks since", and inside by "within 4 weeks".
    first = boundary + _A_DAY if timing.relation == "within" else boundary
    is_dated = timing.relation == "before" or (is_stated and earliest >= first)
    clears = ""
    if timing.relation == "within" and not event.ongoing:
        clears = Message("From {day} it is outside the period.", day=latest + timing.length + _A_DAY)
    sure = event.confirmed and is_dated and event.status != Status.PRESCRIBED
    return Result(timing, True, joined(_told(event), clears), sure, event.quotes[-1:])


def _told(event: Event) -> str:
    if event.ongoing:
        when = Message("{name}: still going on by {day}.", name=event.name, day=event.last_seen or event.by or "?")
    elif event.end:
        when = Message("{name}: ended {day}.", name=event.name, day=event.end)
    elif event.start:
        when = Message("{name}: {day}.", name=event.name, day=event.start)
    else:
        when = Message("{what}, undated.", what=event.name)
    return joined(when, "" if event.confirmed else "The event is not confirmed.")
