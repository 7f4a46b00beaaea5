"""HL7 v2: results (ORU), documents (MDM), and the diagnoses, procedures, allergies and drugs of any message."""

import datetime as dt
from collections.abc import Iterator
from dataclasses import replace

from patients.importers.dates import standard_timestamp
from patients.importers.kinds import kind_of
from patients.importers.people import SSN, Person
from patients.importers.rows import Entry, Kind, Lineage, Original, Rejection, Row, at_line
from patients.importers.standards.hl7_results import VOID, result_lines
from patients.importers.standards.hl7_segments import Message, Segment, Value, messages

# OBR-25: how settled a report is, and what its text must say of that.
_STATUSES = {
    "C": (3, "Corrected report"),
    "M": (2, "Corrected report, not final"),
    "F": (2, ""),
    "P": (1, "Preliminary report"),
    "A": (1, "Partial report"),
    "R": (1, "Report not yet verified"),
    "I": (0, "Results pending"),
    "S": (0, "Results pending"),
    "O": (0, "Ordered"),
    "X": (0, "Order cancelled"),
}
_UNSIGNED = {"DI": "Dictated", "DO": "Documented", "IP": "In progress", "IN": "Incomplete", "PA": "Pre-authenticated"}
_DEPARTMENTS = dict.fromkeys(("SP", "CP", "PAT"), Kind.PATHOLOGY) | dict.fromkeys(
    ("RAD", "CT", "NMR", "RUS", "NMS"), Kind.IMAGING
)
_DOCUMENT_TYPES = {
    "AR": "Autopsy report",
    "CN": "Consultation",
    "DI": "Diagnostic imaging",
    "DS": "Discharge summary",
    "ED": "Emergency department report",
    "HP": "History and physical examination",
    "OP": "Operative report",
    "PN": "Procedure note",
    "PR": "Progress note",
    "SP": "Surgical pathology",
    "TS": "Transfer summary",
}
# A segment's source and kind, and the fields of its words and of its date.
_FACTS = {
    "DG1": ("Diagnosis", Kind.CODES, (3, 4), 5),
    "PRB": ("Problem", Kind.CODES, (3, 14), 2),
    "PR1": ("Procedure", Kind.PROCEDURE, (3, 4), 5),
    "AL1": ("Allergy", Kind.CODES, (3, 4, 5), 6),
    "IAM": ("Allergy", Kind.CODES, (3, 4, 5), 11),
    "RXA": ("Medication administered", Kind.MEDICATION, (5, 6, 7, 9), 3),
    "RXE": ("Prescription", Kind.MEDICATION, (2, 3, 5, 7), 32),
    "RXO": ("Prescription", Kind.MEDICATION, (1, 2, 4, 7), 99),
    "RXD": ("Medication dispensed", Kind.MEDICATION, (2, 4, 5), 3),
}
_NOT_GIVEN = {"RE": "refused", "NA": "not given", "PA": "partly given"}
_STOPPED_ORDERS = dict.fromkeys(("CA", "OC", "CR"), "cancelled") | dict.fromkeys(("DC", "OD", "DR"), "discontinued")
_ADDENDA, _REPLACEMENTS, _CANCELLATION = ("T05", "T06"), ("T09", "T10"), "T11"


def read(name: str, text: str) -> Iterator[Row | Rejection]:
    for message in messages(text):
        if isinstance(message, int):
            yield Rejection(at_line(name, message), "The segments here have no readable MSH segment before them.")
            continue
        where = at_line(name, message.line)
        patients = _split(message.segments, "PID")[1:]
        if message.first("MRG").name:
            yield Rejection(where, "The message merges two patients or changes an identifier. That is not applied.")
        elif not patients and message.first("MSH")[9].part(1) != "ACK":
            yield Rejection(where, "The message has no PID segment to name its patient.")
        else:
            original = Original(message.text.encode(errors="replace"), "x-application/hl7-v2+er7")
            for segments in patients:
                yield _person(segments[0]).row(where, _entries(message, segments), None if patients[1:] else original)


def _split(segments: list[Segment], name: str) -> list[list[Segment]]:
    """What comes before the first segment of that name, and then a group for each."""
    groups: list[list[Segment]] = [[]]
    for segment in segments:
        if segment.name == name:
            groups.append([])
        groups[-1].append(segment)
    return groups


def _person(pid: Segment) -> Person:
    listed = sorted(pid.all(3), key=lambda value: value.part(5) not in ("MR", "MRN"))
    pairs = [(_issuer(value), value.part(1)) for value in (*listed, pid[2], *pid.all(4))]
    name = min(pid.all(5), key=lambda value: value.part(7) not in ("", "L"))
    full_name = " ".join((name.part(2), name.part(3), name.part(1, 1)))
    return Person.of([*pairs, (SSN, pid[19].part(1))], full_name, pid[7].part(1))


def _issuer(identifier: Value) -> str:
    if identifier.part(5) in ("SS", "HETU"):
        return identifier.part(5)
    return identifier.part(4, 2) or identifier.part(4, 1)


def _entries(message: Message, segments: list[Segment]) -> Iterator[Entry]:
    header = message.first("MSH")
    if header[9].part(1) == "MDM" and message.first("TXA").name:
        yield from _document(message, segments)
    else:
        before, *reports = _split(segments, "OBR")
        date, time = _when(Message(0, [header, *before]).first("OBX")[14], message.first("EVN")[2], header[7])
        yield from _written(before, Entry("", "Observations", Kind.CODES, date, time), [])
        for report in reports:
            yield from _report(header, report)
    yield from _facts(header, segments)


def _report(header: Segment, segments: list[Segment]) -> list[Entry]:
    order, results = segments[0], [segment for segment in segments if segment.name == "OBX"]
    states = {result[11].part(1) for result in results}
    status = "C" if "C" in states else order[25].part(1) or ("P" if "P" in states else "F")
    rank, heading = _STATUSES.get(status, _STATUSES["F"])
    number = order[3].part(1) or order[2].part(1)
    series = (f"hl7 {number} {order[4].part(1)} {order[26].raw}",) if number else ()
    # One final report never replaces another: the later may be an addendum, sent under the same number.
    sent = "" if status == "F" else f"{order[22].part(1)[:14]:0<14} {header[7].part(1)[:14]:0<14}"
    retracted = bool(states) and states <= set(VOID)
    lineage = Lineage(series=series, revision=f"{9 if retracted else rank} {sent}", parts=_parts(results))

    source = order[4].words or "Report"
    labels = " ".join(result[3].words for result in results)
    kind = _DEPARTMENTS.get(order[24].part(1)) or kind_of(source, Kind.NOTE)
    if kind_of(labels) is Kind.PATHOLOGY:
        kind = Kind.PATHOLOGY
    date, time = _when(order[7], *(result[14] for result in results[:1]), order[22], header[7])
    about = Entry("", source, kind, date, time, lineage=lineage)
    if retracted:
        return [replace(about, text="Withdrawn by its sender.", lineage=replace(lineage, retracted=True))]
    return _written(segments, about, [heading, *_order_lines(segments)])


def _parts(results: list[Segment]) -> tuple[str, ...]:
    """A correction may carry only the results that changed, and then the rest of the earlier report must stay."""
    return tuple(sorted({result[3].part(1) or result[3].part(2) for result in results}))


def _order_lines(segments: list[Segment]) -> Iterator[str]:
    for segment in segments:
        if segment.name == "OBR":
            fields = {"Clinical information": segment.all(13), "Reason": segment.all(31)}
            yield from _labelled({label: [v.words for v in values] for label, values in fields.items()})
        elif segment.name == "SPM":
            sites = [value.words for number in (4, 8, 9) for value in segment.all(number)]
            yield from _labelled({"Specimen": [*sites, segment[14].text]})


def _labelled(fields: dict[str, list[str]]) -> Iterator[str]:
    return (f"{label}: {', '.join(filter(None, words))}" for label, words in fields.items() if any(words))


def _document(message: Message, segments: list[Segment]) -> list[Entry]:
    header, txa = message.first("MSH"), message.first("TXA")
    event = header[9].part(2)
    own, parent = (tuple(f"hl7 {n}" for n in [txa[f].part(1) or txa[f].part(3)] if n) for f in (12, 13))
    retracted = event == _CANCELLATION or txa[19].part(1) == "CA"
    # A first notice starts a series, and an edit or a change of status continues it.
    stage = 0 if event in ("T01", "T02") else 1
    lineage = Lineage(
        names=() if event in _ADDENDA and own == parent else own,
        replaces=own if retracted else parent if event in _REPLACEMENTS else (),
        series=() if event in _ADDENDA else own,
        revision=f"{9 if retracted else stage} {header[7].part(1)[:14]:0<14}",
        retracted=retracted,
    )
    source = txa[2].part(2) or _DOCUMENT_TYPES.get(txa[2].part(1), txa[2].part(1)) or "Document"
    date, time = _when(txa[4], txa[6], txa[7], header[7])
    about = Entry("", source, kind_of(source), date, time, lineage=lineage)
    if retracted:
        return [replace(about, text="Withdrawn by its sender.")]
    unsigned = _UNSIGNED.get(txa[17].part(1))
    heading = ["Addendum" if event in _ADDENDA else "", f"{unsigned}, not signed" if unsigned else "", txa[25].text]
    studies = _labelled({"Study": [segment[4].words for segment in segments if segment.name == "OBR"]})
    return _written(segments, about, [*heading, *studies, *_order_lines(segments)])


def _written(segments: list[Segment], about: Entry, heading: list[str]) -> list[Entry]:
    lines, attached = result_lines(segments, about)
    heading = [line for line in dict.fromkeys(heading) if line.strip()]
    if lines:
        return [replace(about, text="\n".join([*heading, *lines])), *attached]
    if attached:
        return [entry if entry.unread else replace(entry, text="\n".join([*heading, entry.text])) for entry in attached]
    # A notice with no content must not take the place of a report that has some.
    clinical = any(": " in line for line in heading)
    return [replace(about, text="\n".join(heading), lineage=None)] if clinical else []


def _facts(header: Segment, segments: list[Segment]) -> Iterator[Entry]:
    order_state = ""
    for segment in segments:
        if segment.name == "ORC":
            order_state = _STOPPED_ORDERS.get(segment[1].part(1), "")
        if segment.name not in _FACTS:
            continue
        source, kind, fields, when = _FACTS[segment.name]
        words = dict.fromkeys(value.words for number in fields for value in segment.all(number))
        if text := ", ".join(filter(None, words)):
            state = _NOT_GIVEN.get(segment[20].part(1), "") if segment.name == "RXA" else ""
            state = state or (order_state if kind is Kind.MEDICATION else "")
            date, _ = _when(segment[when], header[7])
            yield Entry(f"{source}{f' ({state})' if state else ''}: {text}", source, kind, date)


def _when(*candidates: Value) -> tuple[dt.date | None, dt.time | None]:
    stamps = (standard_timestamp(value.part(1)) for value in candidates)
    return next((stamp for stamp in stamps if stamp[0]), (None, None))
