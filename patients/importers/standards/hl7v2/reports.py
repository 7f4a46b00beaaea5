"""The reports of a result or an order message: one for each OBR."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from patients.importers.documents.markup.tree import number
from patients.importers.kinds import kind_of
from patients.importers.rows import Entry, Kind, Lineage
from patients.importers.standards import laboratory
from patients.importers.standards.hl7v2.results import Line, context, entries_of, is_void, key_of, specimen_words
from patients.importers.standards.hl7v2.segments import Message, Segment, revision, split, when
from patients.importers.standards.hl7v2.values import label_of, result_of
from patients.importers.standards.states import EXCERPT, State

# OBR-25: how settled a report is, what its text must say of that, and the state of its results.
_STATUSES = {
    "C": (3, "Corrected report", State.CORRECTED),
    "M": (2, "Corrected report, not final", State.CORRECTED),
    "F": (2, "", State.FINAL),
    "P": (1, "Preliminary report", State.PRELIMINARY),
    "A": (1, "Partial report", State.PRELIMINARY),
    "R": (1, "Report not yet verified", State.PRELIMINARY),
    "I": (0, "Results pending", State.PENDING),
    "S": (0, "Results pending", State.PENDING),
    "N": (0, "Results pending", State.PENDING),
    "O": (0, "Ordered", State.PENDING),
    "X": (0, "Order cancelled", State.NOTICE),
}
_ORDERS = ("ORM", "OML", "OMG", "OMI")
_CANCELLING = ("CA", "OC", "CR")


def reports(message: Message, segments: list[Segment]) -> Iterator[Entry]:
    header = message.first("MSH")
    loose, groups = _orders(segments)
    for day in _by_day(loose):
        date, time = when(*(each[14] for each in _results(day)[:1]), message.first("EVN")[2], header[7])
        specimens = [each for each in day if each.name == "SPM"]
        heading = context("Specimen", specimen_words(specimens[0])) if len(specimens) == 1 else []
        yield from entries_of(day, Entry("", "Observations", _kind(day, Kind.CODES), date, time), "", heading)

    series = [_series(group) for group in groups]
    traits = [_traits(group) for group in groups]
    sharing, alike, seen = Counter(series), Counter(zip(series, traits, strict=True)), Counter[tuple[str, ...]]()
    last = 0
    for group, own, marks in zip(groups, series, traits, strict=True):
        seen[own] += 1
        # Gaps in OBX-1, which may count on from the order before, show that only some lines are sent again.
        numbers = [number(each[1].text) for each in _results(group)]
        if any(after > before + 1 for before, after in pairwise([last, *numbers])):
            marks += (EXCERPT,)
        last = numbers[-1] if numbers else last
        # Two orders of one message are two reports, even where only their places tell them apart.
        if sharing[own] > 1 and (alike[own, marks] > 1 or "specimen" not in dict(marks)):
            marks += (("place", str(seen[own])),)
        yield from _report(header, group, Lineage(series=own, traits=marks))


def order_lines(segments: list[Segment]) -> Iterator[Line]:
    specimens = [each for each in segments if each.name == "SPM"]
    sited = any(each.words(8, 9) for each in specimens)
    for order in (each for each in segments if each.name == "OBR"):
        yield from context("Clinical information", [value.prose for value in order.all(13)])
        yield from context("Reason", order.words(31))
        if not sited:
            yield from context("Specimen", _source_words(order, bool(specimens)))
        yield from context("Procedure", order.words(45, 46, 47) and order.words(44, 45, 46, 47))
        yield from context("Collector's comment", order.words(39))
        yield from context("Follows the result", [order[26].part(3)])
    if len(specimens) == 1:
        yield from context("Specimen", specimen_words(specimens[0]))


def _orders(segments: list[Segment]) -> tuple[list[Segment], list[list[Segment]]]:
    """The segments that belong to no OBR, and those of each."""
    loose, *groups = split(segments, "OBR")
    if not groups:
        return loose, []
    # An ORC opens its order, except in OUL, where it follows the OBR. There a specimen comes before all its orders.
    orc_leads, spm_leads = (any(each.name == name for each in loose) for name in ("ORC", "SPM"))
    opening = {name for name, leads in (("ORC", orc_leads), ("SPM", spm_leads)) if leads}
    specimen: list[Segment] = []
    orders: list[list[Segment]] = []
    for before in [loose, *groups[:-1]]:
        cut = next((n for n, each in enumerate(before) if each.name in opening), len(before))
        moved = before[cut:]
        del before[cut:]
        own = []
        if any(each.name == "SPM" for each in moved) and spm_leads:
            specimen = [each for each in moved if each.name != "ORC"]
            own = [each for each in moved if each.name == "ORC"]
        elif before is not loose and any(each.name in ("OBX", "SPM") for each in moved):
            before += moved
        else:
            own = moved
        orders.append([*specimen, *own])
    return loose, [[*first, *group] for first, group in zip(orders, groups, strict=True)]


def _first(segments: list[Segment], name: str) -> Segment:
    return Message(0, segments).first(name)


def _results(segments: list[Segment]) -> list[Segment]:
    return [each for each in segments if each.name == "OBX"]


def _by_day(segments: list[Segment]) -> list[list[Segment]]:
    """An entry has one date, so results of several days are parted. What comes before them all goes with each."""
    common, *results = split(segments, "OBX")
    days: dict[object, list[Segment]] = {}
    day = when(*(result[0][14] for result in results))[0]
    for result in results:
        day = when(result[0][14])[0] or day
        days.setdefault(day, list(common)).extend(result)
    return list(days.values()) if len(days) > 1 else [segments]


def _series(group: list[Segment]) -> tuple[str, ...]:
    order, common = _first(group, "OBR"), _first(group, "ORC")
    number = order[3].part(1) or common[3].part(1) or order[2].part(1) or common[2].part(1)
    return (f"hl7 {number} {order[4].part(1)} {order[26].raw}",) if number else ()


def _traits(group: list[Segment]) -> tuple[tuple[str, str], ...]:
    """A number may be used again: by another laboratory, on another day, or for another specimen."""
    order = _first(group, "OBR")
    date, time = when(order[7])
    traits = [("filler", order[3].part(2) or order[3].part(3)), ("placer", order[2].part(1))]
    traits += [("day", str(date or "")), ("time", f"{time:%H%M}" if time and (time.hour or time.minute) else "")]
    for specimen in (each for each in group if each.name == "SPM"):
        numbers = [number for part in (1, 2) if (number := specimen[2].part(part, 1))]
        # Parts of one case may all bear its number.
        numbers = [number for number in numbers if number not in (order[2].part(1), order[3].part(1))]
        traits += [("specimen", each) for each in numbers or [" ".join(specimen.words(8, 9))]]
    traits.append(("source", " ".join(_source_words(order, True))))
    return tuple((name, value) for name, value in traits if value)


def _source_words(order: Segment, site_only: bool) -> list[str]:
    """OBR-15 has a coded kind of specimen, additives, free text, a site and its modifier."""
    source = order[15]
    kind, site, side = (source.part(number, 2) or source.part(number, 1) for number in (1, 4, 5))
    if site_only and not (site or side):
        return []
    # Some senders give one coded value instead, whose third component is then the coding system.
    coded = source.part(2) and " " not in source.part(3)
    words = [source.part(2)] if coded and not site else [kind, source.part(3), site, side]
    # That it is tissue goes without saying.
    return [] if source.code == "TISS" and (coded or not source.part(3)) and not (site or side) else words


def _kind(segments: list[Segment], otherwise: Kind, section: str = "", name: str = "") -> Kind:
    labels = [each[3].words for each in _results(segments)]
    kind = laboratory.SECTIONS.get(section)
    if kind_of(" ".join(labels)) is Kind.PATHOLOGY:
        return Kind.PATHOLOGY
    if kind in (Kind.PATHOLOGY, Kind.IMAGING):
        return kind
    results = [result_of(each) for each in _results(segments) if each[2].code != "ED"]
    measured = any(laboratory.is_laboratory_unit(each.unit) for each in results)
    sampled = any(each.name == "SPM" or (each.name == "OBR" and each[15].part(1)) for each in segments)
    named = kind_of(name, otherwise)
    if kind is Kind.LABORATORY or (kind is None and named is otherwise and (measured or sampled)):
        found = laboratory.laboratory_or_pathology(name, *labels, *(each.value for each in results))
        # Prose on a specimen may be anything, and pathology must not be folded away with the blood counts.
        is_prose = any(each[2].code in ("TX", "FT", "ED") for each in _results(segments))
        return found if kind or measured or found is Kind.PATHOLOGY or not is_prose else named
    return named


def _status(header: Segment, group: list[Segment]) -> str:
    common, stated = _first(group, "ORC"), _first(group, "OBR")[25].code
    states = {each[11].code for each in _results(group)}
    if common[1].code in _CANCELLING or (common[5].code == "CA" and not stated):
        return "X"
    if states & {"C", "A"}:
        return "M" if stated in ("M", "P", "R") else "C"
    return stated or ("O" if header[9].code in _ORDERS else "P" if "P" in states else "F")


def _report(header: Segment, group: list[Segment], lineage: Lineage) -> list[Entry]:
    order, results = _first(group, "OBR"), _results(group)
    rank, status, state = _STATUSES.get(_status(header, group), _STATUSES["F"])
    retracted = bool(results) and all(map(is_void, results))
    lineage = replace(lineage, revision=revision(9 if retracted else rank, header, order[22]), retracted=retracted)
    source = order[4].words or "Report"
    collected = [each[17] for each in group if each.name == "SPM"]
    observed, reported = [order[7], *(each[14] for each in results[:1])], [order[22], header[7]]
    # The day on which the specimen was taken counts before that of the report.
    taken_earlier = collected[:1] if when(*collected[:1])[0] != when(*reported)[0] else []
    date, time = when(*observed, *taken_earlier, *reported)
    about = Entry("", source, _kind(group, Kind.NOTE, order[24].code, source), date, time, lineage=lineage)
    heading = list(order_lines(group))

    if retracted:
        names = ", ".join(dict.fromkeys(label_of(each) or each[3].part(1) for each in results))
        comments = [value.text for each in group if each.name == "NTE" for value in each.all(3)]
        gone = tuple((key_of(each), str(State.WITHDRAWN), 0, 0) for each in results)
        text = "\n".join([f"Withdrawn by its sender: {names}", *comments])
        return [replace(about, text=text, lineage=replace(lineage, observations=gone))]
    if not lineage.series:
        about = replace(about, lineage=None)
    # One analyte on several days is a series of measurements. Otherwise OBX-14 is often only the day of analysis.
    measured = {(each[3].raw, date) for each in results if (date := when(each[14])[0])}
    is_series = about.kind is Kind.LABORATORY and len(measured) > len(dict(measured))
    days = _by_day(group) if is_series else [group]
    entries = []
    for day in days:
        if len(days) > 1:
            own_date, own_time = when(*(each[14] for each in _results(day)), order[7], header[7])
            own = about.lineage and replace(lineage, traits=(*lineage.traits, ("observed", str(own_date))))
            about = replace(about, date=own_date, time=own_time, lineage=own)
        entries += entries_of(day, about, status, heading, state)
    if entries or not (heading or state is State.NOTICE):
        return entries
    # A notice with no results takes the place of none.
    return [replace(about, text="\n".join(filter(None, [status, *map(str, heading)])), lineage=None)]
