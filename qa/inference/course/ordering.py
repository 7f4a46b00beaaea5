"""Puts what one entry tells of a treatment in the order in which it happened."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from qa.catalog.partial_dates import MONTH, is_after
from qa.inference.course.events import Says, Told
from qa.inference.course.joining import SAME_START

# The last of these has the last word.
_ORDER = [
    Says.EARLIER,
    Says.PRESCRIBED,
    Says.NOW,
    Says.ONGOING,
    Says.HELD,
    Says.STOPPED,
    Says.PLANNED,
    Says.REFUSED,
    Says.UNCLEAR,
]
_GOING = (Says.NOW, Says.ONGOING)


def in_order(told: Sequence[Told]) -> Iterator[Told]:
    """`told` is of one name, in the record's order."""
    for _, entry in groupby(told, key=lambda each: each.passage.entry.document_id):
        yield from _of_entry(list(entry))


def _of_entry(told: list[Told]) -> list[Told]:
    going = [each for each in told if each.mention.says == Says.ONGOING and not each.copied]
    named_as = {each.mention.regimen for each in going}
    told = sorted((each for each in told if not _is_outlasted(each, named_as)), key=_rank)
    stops = [each for each in told if each.mention.says in (Says.HELD, Says.STOPPED)]
    if not stops:
        return told
    anew = [replace(each, anew=True) for each in told if _starts_after(each, stops[-1])][:1]
    if not anew and not all(is_after(each.on, each.ended, SAME_START) for each in stops):
        return told
    later = [*anew, *going]
    moved = {each.passage.start for each in later}
    done = [each for each in told if _rank(each) <= _rank(stops[-1])]
    kept = [each for each in done if each.passage.start not in moved or each.mention.says not in _GOING]
    return [*kept, *later, *told[len(done) :]]


def _rank(told: Told) -> int:
    return _ORDER.index(told.mention.says)


def _is_outlasted(told: Told, named_as: set[str]) -> bool:
    """ "Stop FOLFOX, continue 5-FU" stops only the oxaliplatin."""
    regimen = told.mention.regimen
    return told.mention.says in (Says.HELD, Says.STOPPED) and bool(regimen and named_as) and regimen not in named_as


def _starts_after(told: Told, stop: Told) -> bool:
    """By their dates, by a change of regimen, or else by the order of the sentences."""
    if told.mention.says != Says.NOW or told.copied or is_after(stop.ended, told.began):
        return False
    if is_after(told.began, stop.ended):
        return True
    is_switch = bool(stop.mention.regimen) and stop.mention.regimen != told.mention.regimen
    is_recent = not is_after(told.on[:MONTH], told.began)
    return is_recent and (is_switch or told.passage.start > stop.passage.start)
