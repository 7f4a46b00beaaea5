"""HL7 v2: results (ORU, OUL), documents (MDM), and the diagnoses, procedures, allergies and drugs of any message."""

from collections.abc import Iterator

from patients.importers.documents import attachments
from patients.importers.people import SSN, Person
from patients.importers.rows import Entry, Original, Rejection, Row, at_line
from patients.importers.standards.hl7v2.documents import document
from patients.importers.standards.hl7v2.facts import facts, without_their_comments
from patients.importers.standards.hl7v2.reports import reports
from patients.importers.standards.hl7v2.segments import Message, Segment, Value, messages, split, when


def read(name: str, text: str) -> Iterator[Row | Rejection]:
    for message in messages(text):
        if isinstance(message, int):
            yield Rejection(at_line(name, message), "The segments here have no readable MSH segment before them.")
            continue
        where = at_line(name, message.line)
        patients = split(message.segments, "PID")[1:]
        if message.first("MRG").name:
            yield Rejection(where, "The message merges two patients or changes an identifier. That is not applied.")
        elif not patients and message.first("MSH")[9].part(1) != "ACK":
            yield Rejection(where, "The message has no PID segment to name its patient.")
        else:
            original = Original(message.text.encode(errors="replace"), "x-application/hl7-v2+er7")
            for segments in patients:
                entries = _entries(message, segments)
                yield _person(segments[0]).row(where, entries, None if patients[1:] else original)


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
    is_document = header[9].code in ("MDM", "DOC") and message.first("TXA").name
    yield from (document if is_document else reports)(message, without_their_comments(segments))
    yield from facts(header, segments)
    if segments[-1].name == "DSC" and segments[-1][1].raw:
        about = Entry("", "Message", date=when(header[7])[0])
        problem = "The message goes on in another, which does not follow it in this file."
        yield attachments.unread(problem, message.text.encode(errors="replace"), about)
