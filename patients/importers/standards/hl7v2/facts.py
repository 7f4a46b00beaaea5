"""The diagnoses, problems, procedures, allergies and drugs of any message, each as a line."""

from collections.abc import Iterator
from typing import NamedTuple

from patients.importers.dates import standard_timestamp
from patients.importers.rows import Entry, Kind, Lineage
from patients.importers.standards.hl7v2.segments import Segment, Value, revision, when
from patients.importers.standards.states import State
from patients.importers.text import normalise


class _Fields(NamedTuple):
    """Where a segment has its words, its date, its action code and its own identifier. 99 stands for nowhere."""

    source: str
    kind: Kind
    words: tuple[int, ...]
    date: int
    action: int = 99
    identifier: int = 99


_FACTS = {
    "DG1": _Fields("Diagnosis", Kind.CODES, (3, 4), 5, 21, 20),
    "PRB": _Fields("Problem", Kind.CODES, (3, 14), 2, 1, 4),
    "PR1": _Fields("Procedure", Kind.PROCEDURE, (3, 4, 16), 5, 20, 19),
    "AL1": _Fields("Allergy", Kind.CODES, (3, 4, 5), 6),
    "IAM": _Fields("Allergy", Kind.CODES, (3, 4, 5), 11, 6, 7),
    "RXA": _Fields("Medication administered", Kind.MEDICATION, (5, 6, 7, 9, 18, 19), 3, 21),
    "RXE": _Fields("Prescription", Kind.MEDICATION, (2, 3, 5, 7, 21, 27), 32),
    "RXO": _Fields("Prescription", Kind.MEDICATION, (1, 2, 4, 6, 7, 20), 99),
    "RXG": _Fields("Medication to be given", Kind.MEDICATION, (4, 5, 7, 9), 99),
    "RXD": _Fields("Medication dispensed", Kind.MEDICATION, (2, 4, 5, 9), 3),
    "PV2": _Fields("Reason for the visit", Kind.CODES, (3, 12), 99),
}
# Segments that say more of the fact before them.
_DETAILS = {"RXR": ("route", (1, 2)), "RXC": ("with", (2, 3, 4)), "TQ1": ("timing", (3, 10, 11)), "NTE": ("note", (3,))}
# A problem's own date is only when it was listed.
_OF_PROBLEM = {7: "established", 16: "onset", 17: "onset", 9: "resolved", 20: "probability"}
# By segment and field: codes that qualify a fact. Another code is given in its own words, unless it is listed as "".
_QUALIFIERS: dict[tuple[str, int], dict[str, str]] = {
    ("DG1", 6): {"W": "working diagnosis", "A": "", "F": ""},
    ("PRB", 10): {},
    ("PRB", 13): {"C": ""},
    ("PRB", 19): {},
    ("PRB", 28): {"EVN": "", "RSK": "a risk", "GOL": "goal", "EXP": "expected"},
    ("IAM", 17): {"U": "unconfirmed", "P": "pending", "S": "suspected", "I": "inactive", "E": "erroneous", "C": ""}
    | {"D": "doubt raised"},
    ("RXA", 20): {"RE": "refused", "NA": "not given", "PA": "partly given", "CP": ""},
}
_STOPPED_ORDERS = (
    dict.fromkeys(("CA", "OC", "CR"), "cancelled")
    | dict.fromkeys(("DC", "OD", "DR"), "discontinued")
    | dict.fromkeys(("HD", "OH", "HR"), "on hold")
    | dict.fromkeys(("RP", "RU", "RQ"), "replaced")
    | dict.fromkeys(("UA", "ER"), "not accepted")
)
_SENTENCE = 5
_ACTIONS = dict.fromkeys(("D", "DE"), State.WITHDRAWN) | dict.fromkeys(("U", "UP", "CO"), State.CORRECTED)


def without_their_comments(segments: list[Segment]) -> list[Segment]:
    """A fact's NTE segments are told with it."""
    told = {id(each) for group in _groups(segments) if group[0].name in _FACTS for each in group}
    return [each for each in segments if id(each) not in told]


def facts(header: Segment, segments: list[Segment]) -> Iterator[Entry]:
    order_state, timing = "", list[Segment]()
    visit = next((each[19].part(1) for each in segments if each.name == "PV1"), "")
    for segment, *details in _groups(segments):
        if segment.name == "PID" and (segment[29].raw or segment[30].code == "Y"):
            date = when(segment[29])[0]
            yield Entry(
                f"Died: {date}" if date else "Died, on a date that is not recorded", "Patient", Kind.CODES, date
            )
        elif segment.name == "ORC":
            order_state = _STOPPED_ORDERS.get(segment[1].code) or _STOPPED_ORDERS.get(segment[5].code, "")
            order_state = ": ".join([order_state, *segment.words(16)]) if order_state else ""
            timing = [each for each in details if each.name == "TQ1"]
        elif segment.name.startswith("Z"):
            yield from _local(header, segment)
        elif segment.name in _FACTS:
            is_order = segment.name in ("RXO", "RXE") and all(each.name != "TQ1" for each in details)
            yield from _fact(header, segment, [*details, *timing] if is_order else details, order_state, visit)


def _local(header: Segment, segment: Segment) -> Iterator[Entry]:
    """What a sender's own segment means is not known, but a sentence in it is meant for a reader."""
    lines = (line.strip() for number in range(1, len(segment.fields)) for line in segment.lines(number))
    if sentences := [line for line in lines if len(line.split()) >= _SENTENCE and "^" not in line]:
        yield Entry(normalise("\n".join(sentences)), f"Segment {segment.name}", date=when(header[7])[0])


def _groups(segments: list[Segment]) -> list[list[Segment]]:
    groups: list[list[Segment]] = []
    for segment in segments:
        if groups and segment.name in _DETAILS:
            groups[-1].append(segment)
        else:
            groups.append([segment])
    return groups


def _fact(header: Segment, segment: Segment, details: list[Segment], order_state: str, visit: str) -> Iterator[Entry]:
    fields = _FACTS[segment.name]
    if not (words := ", ".join(dict.fromkeys(_words(segment, fields.words)))):
        words = segment[fields.identifier].part(1)
    if not words:
        return
    told = [(_DETAILS[each.name][0], ", ".join(_words(each, _DETAILS[each.name][1]))) for each in details]
    if segment.name == "RXE":
        told.append(("timing", _timing(segment[1])))
    elif segment.name == "RXA" and (end := when(segment[4])[0]) and end != when(segment[3])[0]:
        told.append(("until", str(end)))
    for number, name in _OF_PROBLEM.items() if segment.name == "PRB" else ():
        told.append((name, str(when(segment[number])[0] or segment[number].text)))
    words = "; ".join([words, *(f"{name}: {value}" for name, value in told if value)])

    state = _ACTIONS.get(segment[fields.action].code, State.FINAL)
    remarks = ["deleted by its sender" if state is State.WITHDRAWN else ""]
    remarks += ["inactive" if segment[fields.action].code == "X" and segment.name == "IAM" else ""]
    remarks += [
        known.get(segment[field].code, segment[field].part(2))
        for (name, field), known in _QUALIFIERS.items()
        if name == segment.name
    ]
    remarks += [order_state if fields.kind is Kind.MEDICATION else ""]
    remark = ", ".join(filter(None, remarks))
    text = normalise(f"{fields.source}{f' ({remark})' if remark else ''}: {words}")

    lineage = None
    if fields.action != 99:
        identifier, own_date = segment[fields.identifier].part(1), when(segment[fields.date])
        # With no identifier, only the same code at the same time is the same fact.
        name = identifier or f"{segment[fields.words[0]].part(1) or words} {own_date[0]} {own_date[1]}"
        rank = list(State).index(state)
        # A problem outlasts its visit, but other facts may be numbered anew at each.
        occasion = () if segment.name in ("PRB", "IAM") else (("visit", visit), ("day", str(own_date[0] or "")))
        lineage = Lineage(
            series=(f"hl7 {segment.name} {name}",),
            revision=revision(rank, header),
            traits=(("system", segment[fields.identifier].part(2)), *occasion),
            observations=((segment.name, str(state), 0, 0),),
        )
    yield Entry(text, fields.source, fields.kind, when(segment[fields.date], header[7])[0], lineage=lineage)


def _timing(value: Value) -> str:
    """As it was sent before there was a TQ1 segment."""
    days = ((word, standard_timestamp(value.part(number))[0]) for word, number in (("from", 4), ("to", 5)))
    words = [value.part(2, 1), value.part(3), *(f"{word} {day}" for word, day in days if day)]
    return ", ".join(filter(None, [*words, value.part(7), value.part(8)]))


def _words(segment: Segment, fields: tuple[int, ...]) -> Iterator[str]:
    for number in fields:
        for value in segment.all(number):
            words = value.text.strip() if segment.name == "NTE" else value.prose
            if segment.name == "TQ1" and number == 3:
                words = value.part(1, 2) or value.part(1, 1)
            # A dose may be a range, whose upper end has a field of its own.
            if (segment.name, number) in (("RXE", 3), ("RXO", 2), ("RXG", 5)) and segment[number + 1].text:
                words = f"{words}-{segment[number + 1].text}"
            if words:
                yield words
