"""Words for the OBX and NTE segments of one HL7 v2 report."""

from collections import defaultdict
from dataclasses import dataclass, field

from patients.importers.dates import standard_timestamp
from patients.importers.documents import attachments
from patients.importers.rows import Entry
from patients.importers.standards.hl7_segments import Segment, Value

VOID = ("D", "W")

_PROSE = ("TX", "FT", "ST", "")
_CODED = ("CE", "CWE", "CNE", "CF")
_UNSETTLED = {"P": "preliminary", "R": "not verified", "S": "partial", "I": "pending", "X": "no result obtained"}
_FLAGS = {"H": "high", "L": "low", "HH": "critically high", "LL": "critically low", "A": "abnormal", "N": ""}
_PDF_START = "JVBER"


@dataclass
class _Result:
    """Consecutive OBX segments of one observation: long text is sent a line to a segment."""

    segment: Segment
    values: list[Value] = field(default_factory=list)

    @property
    def label(self) -> str:
        words = self.segment[3].words.rstrip(": ")
        # A code with no name says nothing before words, but a number needs any label that it can get.
        nameless = words == self.segment[3].part(1) and self.segment[3].part(3) and not any(map(str.isalpha, words))
        return "" if nameless and self.type in _PROSE + _CODED else words

    @property
    def type(self) -> str:
        return self.segment[2].part(1).upper()

    @property
    def group(self) -> str:
        return self.segment[4].text.strip()


def result_lines(segments: list[Segment], about: Entry) -> tuple[list[str], list[Entry]]:
    """The report's lines, and the entries of the documents attached to it."""
    results = _results(segments)
    specimens = _specimen_numbers([each for each in results if each.segment.name == "OBX"])
    lines: list[str] = []
    attached: list[Entry] = []
    last = None
    for result in results:
        segment = result.segment
        if segment.name == "NTE":
            lines += [value.text for value in segment.all(3)]
            last = None
        elif result.type == "ED":
            attached += _attached(result.values, about)
        elif result.type in _PROSE and _is_rtf(result.values):
            source = "".join(value.text for value in result.values)
            attached += attachments.read_document(source.encode(errors="replace"), about)
        elif result.type == "RP":
            attached += [attachments.link(value.raw, about) for value in result.values if value.raw]
        else:
            label = result.label
            if label and (label, result.group) in specimens:
                label = f"{label} ({result.group})"
            carries_on = label == last and result.type in _PROSE and label.casefold() != "header"
            lines.append(_line(result, "" if carries_on else label))
            last = label
    return [line.rstrip() for line in lines if line.strip()], attached


def _results(segments: list[Segment]) -> list[_Result]:
    results: list[_Result] = []
    for segment in segments:
        if segment.name == "NTE":
            results.append(_Result(segment))
        elif segment.name == "OBX" and segment[11].part(1) not in VOID:
            result = _Result(segment, segment.all(5))
            before = results[-1] if results and results[-1].segment.name == "OBX" else None
            if before and _continues(before, result):
                before.values += result.values
            else:
                results.append(result)
    return results


def _continues(before: _Result, result: _Result) -> bool:
    if (before.type, before.segment[3].raw) != (result.type, result.segment[3].raw):
        return False
    return result.type == "ED" or (result.type in _PROSE and _is_rtf(before.values))


def _is_rtf(values: list[Value]) -> bool:
    return values[0].text.startswith("{\\rtf")


def _specimen_numbers(results: list[_Result]) -> set[tuple[str, str]]:
    """OBX-4 is shown where it ties a specimen's findings together, and not where it only counts lines."""
    groups, labels = defaultdict(set), defaultdict(set)
    for result in results:
        if result.group.isalnum() and len(result.group) <= 2:
            groups[result.label].add(result.group)
            labels[result.group].add(result.label)
    return {
        (label, group)
        for label, own in groups.items()
        for group in own
        if len(own) > 1 and len(labels[group]) > 1 and label.casefold() != "header"
    }


def _line(result: _Result, label: str) -> str:
    segment = result.segment
    if result.type in _PROSE:
        value = "\n".join(each.text for each in result.values).strip()
    else:
        value = ", ".join(filter(None, (_typed(each, result.type) for each in result.values)))
    if label.casefold() == "header":
        return f"{value.rstrip(': ')}:"
    if value == "SECTION":
        return f"{label}:"
    status = _UNSETTLED.get(segment[11].part(1), "")
    if not value:
        # An empty line of prose may be the first of its section.
        missing = "" if result.type in ("TX", "FT") else status or "no value"
        return f"{label}: {missing}" if label else ""
    unit = segment[6].part(1) or segment[6].part(2)
    flag = _FLAGS.get(segment[8].part(1), segment[8].words)
    usual = segment[7].text.strip()
    asides = "; ".join(filter(None, (flag, usual and f"reference {usual}", status if label else "")))
    return " ".join(filter(None, (label and f"{label}:", value, unit, asides and f"({asides})")))


def _typed(value: Value, value_type: str) -> str:
    if value_type in _CODED:
        return value.words
    if value_type in ("DT", "TS", "DTM"):
        return str(standard_timestamp(value.part(1))[0] or value.text)
    if value_type == "SN":
        return "".join(value.part(number) for number in range(1, 5))
    if value_type == "NR":
        return f"{value.part(1)}-{value.part(2)}"
    return " ".join(value.text.replace(value.encoding.component, " ").split())


def _attached(values: list[Value], about: Entry) -> list[Entry]:
    documents: list[tuple[Value, list[str]]] = []
    for value in values:
        # Some senders leave out a component, or give the data alone.
        content = value.part(5) or (value.part(4) if len(value.part(4)) > 10 else "")
        content = content or ("" if value.encoding.component in value.raw else value.text)
        # A long PDF is cut over several segments.
        if documents and documents[-1][1][0].startswith(_PDF_START) and not content.startswith(_PDF_START):
            documents[-1][1].append(content)
        elif content:
            documents.append((value, [content]))
    return [entry for value, pieces in documents for entry in _decoded(value, "".join(pieces), about)]


def _decoded(value: Value, content: str, about: Entry) -> list[Entry]:
    media_type = "text/html" if "html" in value.part(3).lower() else ""
    match value.part(4).upper():
        case "A":
            return attachments.read_document(content.encode(errors="replace"), about, media_type)
        case "HEX":
            try:
                return attachments.read_document(bytes.fromhex(content), about, media_type)
            except ValueError:
                return [
                    attachments.unread("The attachment is not valid hex.", value.raw.encode(errors="replace"), about)
                ]
    return attachments.read_base64(content, about, media_type)
