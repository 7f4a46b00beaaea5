"""The text of one report or document, from its OBX, NTE and SPM segments, and where each observation stands in it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from patients.importers.rows import Entry, Kind, LabResult
from patients.importers.standards.hl7v2.attached import attached, is_attached
from patients.importers.standards.hl7v2.segments import Segment, when
from patients.importers.standards.hl7v2.values import PROSE, label_of, result_of, specimen_numbers
from patients.importers.standards.states import State
from patients.importers.text import normalise

_Observation = tuple[str, str, int, int]

_UNSETTLED = {"P": "preliminary", "R": "not verified", "S": "partial"}
_REMARKS = _UNSETTLED | {"I": "pending", "X": "no result obtained", "N": "not asked"}


class Line(NamedTuple):
    """`key` and `state` are those of the observation that the line tells of, if any."""

    label: str
    value: str
    key: str = ""
    state: str = ""
    result: LabResult | None = None

    def __str__(self) -> str:
        return f"{self.label}: {self.value}".rstrip() if self.label else self.value


def key_of(segment: Segment) -> str:
    """A correction replaces what was sent under the same OBX-3 and OBX-4."""
    return f"{segment[3].part(1) or segment[3].part(2) or segment[3].part(4) or '?'} {segment[4].text}".strip()


def is_void(segment: Segment) -> bool:
    """Two quotes are the null that deletes a value."""
    return segment[11].code in ("D", "W") or (segment[11].code == "C" and segment[5].raw == '""')


def context(label: str, words: list[str]) -> list[Line]:
    value = ", ".join(dict.fromkeys(filter(None, words)))
    return [Line(label, value, f"({label})", State.CONTEXT)] if value else []


def specimen_words(segment: Segment) -> list[str]:
    refused = [f"rejected: {words}" for words in segment.words(21)]
    kind, condition = ([each.part(2) for each in segment.all(number)] for number in (5, 24))
    described = [each.text for each in segment.all(14)]
    return [*segment.words(4), *kind, *segment.words(8, 9), *described, *refused, *condition]


def entries_of(segments: list[Segment], about: Entry, status: str, heading: list[Line], state: str = "") -> list[Entry]:
    """`status` is said of the attachments too. With the `state` of a report, lineages list their observations."""
    files: list[tuple[Segment, Entry]] = []
    runs = list(_runs(segments))
    for run in runs:
        if run[0].name == "OBX" and is_attached(run[0]) and not is_void(run[0]):
            files += [(run[0], entry) for entry in attached(run, about)]
    lines = list(_lines([run[0] for run in runs], about, state))
    heading = [line for line in dict.fromkeys([Line("", status), *heading]) if line.value.strip()]
    voids: list[_Observation] = [
        (key_of(each), State.WITHDRAWN, 0, 0) for each in segments if each.name == "OBX" and is_void(each)
    ]

    entries = [_entry(about, [*heading, *lines], voids, state)] if lines else []
    for segment, entry in files:
        remark = "" if status else _UNSETTLED.get(segment[11].code, "").capitalize()
        above = [*heading[: bool(status)]] if lines else heading
        if not entry.unread:
            entry = replace(entry, text="\n".join(filter(None, [remark, *map(str, above), entry.text])))
        told = [(line.key, line.state, 0, 0) for line in above if line.key]
        entries.append(_listing(entry, [(key_of(segment), _state(segment, state), 0, 0), *told, *voids], state))
    return entries


def _entry(about: Entry, lines: list[Line], voids: list[_Observation], state: str) -> Entry:
    # The places must hold in the text as it is stored.
    texts = [normalise(str(line)) for line in lines]
    texts[0] = texts[0].lstrip()
    found: list[_Observation] = []
    # Each further segment of an observation is listed with no place, since its state counts too.
    further: list[_Observation] = []
    start = 0
    for line, text in zip(lines, texts, strict=True):
        end = start + len(text)
        if found and not line.label and found[-1][0] == line.key and found[-1][3] == start - 1:
            found[-1] = (*found[-1][:3], end)
            further += [(line.key, line.state, 0, 0)] if line.result else []
        elif line.key:
            found.append((line.key, line.state, max(start, end - len(normalise(line.value))), end))
        start = end + 1
    results = tuple(line.result for line in lines if line.result and about.kind is Kind.LABORATORY)
    return _listing(replace(about, text="\n".join(texts), results=results), [*found, *further, *voids], state)


def _listing(entry: Entry, observations: list[_Observation], state: str) -> Entry:
    if not (entry.lineage and state):
        return entry
    # An observation of several lines is as settled as its most settled one. Withdrawn and given anew, it is corrected.
    states = defaultdict(set)
    for key, own, _, _ in observations:
        states[key].add(State(own))
    states |= {key: {State.CORRECTED} for key, each in states.items() if len(each) > 1 and State.WITHDRAWN in each}
    listed = tuple(
        (key, str(max(states[key], key=list(State).index)), start, end) for key, _, start, end in observations
    )
    return replace(entry, lineage=replace(entry.lineage, observations=listed) if listed else None)


def _runs(segments: list[Segment]) -> Iterator[list[Segment]]:
    """Each segment alone, except those over which one observation's attachment is cut."""
    run: list[Segment] = []
    for segment in segments:
        alike = run and all(run[0][field].raw == segment[field].raw for field in (0, 2, 3, 11))
        if alike and segment.name == "OBX" and is_attached(run[0]):
            run.append(segment)
        else:
            yield from [run] if run else []
            run = [segment]
    yield from [run] if run else []


def _state(segment: Segment, report: str) -> str:
    status = segment[11].code
    if status in ("C", "A"):
        return State.CORRECTED
    if status in _UNSETTLED:
        return State.PRELIMINARY
    if status in ("X", "I", "N", "O") or (status == "B" and report == State.CORRECTED):
        return State.NOTICE if status != "I" else State.PENDING
    return report


def _lines(segments: list[Segment], about: Entry, state: str) -> Iterator[Line]:
    results = [each for each in segments if each.name == "OBX" and not is_void(each) and not is_attached(each)]
    # Where a sender marks the results that changed, the others in a corrected report replace nothing.
    if state == State.CORRECTED and any(
        each.name == "OBX" and each[11].code in ("C", "A", "D", "W") for each in segments
    ):
        state = State.FINAL
    specimens = sum(each.name == "SPM" for each in segments)
    numbered = specimen_numbers(results, specimens > 1)
    days = {when(each[14])[0] for each in results} - {None}
    # A comment is on the result before it. One on an unfinished report is not kept for its own sake.
    general = Line("", "", "(comment)", State.CONTEXT if state in (State.FINAL, State.CORRECTED) else State.PENDING)
    last, owner = ("", ""), general
    for segment in segments:
        if segment.name == "NTE":
            for value in filter(str.strip, map(str.rstrip, segment.lines(3))):
                yield owner._replace(value=value)
            last = ("", "")
        elif segment.name == "SPM" and specimens > 1:
            number = segment[1].text if numbered else ""
            yield from context(f"Specimen ({number})" if number else "Specimen", specimen_words(segment))
            last, owner = ("", ""), general
        elif segment.name == "OBX" and is_void(segment):
            owner = Line(f"Comment on a withdrawn result ({label_of(segment) or segment[3].part(1)})", "")
        elif segment.name == "OBX" and not is_attached(segment):
            label, group = label_of(segment), segment[4].text.strip()
            if (label, group) in numbered:
                label = f"{label} ({group})".strip()
            remark = _REMARKS.get(segment[11].code, "")
            carries_on = (label, remark) == last and segment[2].code in PROSE and label.casefold() != "header"
            carries_on = carries_on and not (segment[17].raw or segment[20].raw)
            line = _line(segment, "" if carries_on else label, state, about.kind, len(days) > 1)
            yield from [line] if str(line).strip() else []
            last, owner = (label, remark), Line("", "", key_of(segment), line.state or _state(segment, state))


def _line(segment: Segment, label: str, report: str, kind: Kind, dated: bool) -> Line:
    result, key, state = result_of(segment), key_of(segment), _state(segment, report)
    if label.casefold() == "header":
        return Line("", f"{result.value.rstrip(': ')}:")
    if result.value == "SECTION":
        return Line(label, "")
    remark = _REMARKS.get(segment[11].code, "")
    if not result.value and segment[11].code == "U":
        return Line(label, "the preliminary result is now final, unchanged", key, State.NOTICE)
    if not result.value:
        # An empty line of prose may be the first of its section.
        missing = remark or ("" if segment[2].code in ("TX", "FT") else "no value")
        if result.flag and not remark:
            return Line(label, result.flag, key, state, result)
        return Line(label, missing if label else "", key if missing else "", State.PENDING if missing else "")
    method = segment[17].part(2) if kind is not Kind.LABORATORY else ""
    asides = [result.flag, result.reference and f"reference {result.reference}", remark if label else ""]
    asides += [f"site {words}" for words in segment.words(20)] + [method and f"method {method}"]
    asides += [str(day) for day in [when(segment[14])[0]] if day and dated]
    aside = "; ".join(filter(None, asides))
    return Line(label, " ".join(filter(None, (result.value, result.unit, aside and f"({aside})"))), key, state, result)
