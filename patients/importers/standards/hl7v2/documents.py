"""The document of an MDM message."""

from dataclasses import replace

from patients.importers.kinds import kind_of
from patients.importers.rows import Entry, Lineage
from patients.importers.standards.hl7v2.reports import order_lines
from patients.importers.standards.hl7v2.results import Line, context, entries_of, is_void
from patients.importers.standards.hl7v2.segments import Message, Segment, revision, when

_UNSIGNED = {"DI": "Dictated", "DO": "Documented", "IP": "In progress", "IN": "Incomplete", "PA": "Pre-authenticated"}
_UNAVAILABLE = {"OB": "Obsolete: its sender has replaced it", "UN": "Not released for patient care"}
_TYPES = {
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
_ADDENDA, _REPLACEMENTS, _CANCELLATION = ("T05", "T06"), ("T09", "T10"), "T11"


def document(message: Message, segments: list[Segment]) -> list[Entry]:
    header, txa = message.first("MSH"), message.first("TXA")
    event = header[9].part(2) or message.first("EVN")[1].code
    own, parent = (tuple(f"hl7 {n}" for n in [txa[f].part(1) or txa[f].part(3)] if n) for f in (12, 13))
    results = [each for each in segments if each.name == "OBX"]
    retracted = event == _CANCELLATION or txa[19].code == "CA" or bool(results and all(map(is_void, results)))
    # A first notice starts a series, and an edit or a change of status continues it.
    stage = 0 if event in ("T01", "T02") else 1
    # An addendum under its parent's number is no version of it, and one with its own number can be edited.
    alone = event in _ADDENDA and parent in (own, ())
    lineage = Lineage(
        names=() if event in _ADDENDA and own == parent else own,
        replaces=own if retracted else parent if event in _REPLACEMENTS else (),
        series=() if alone else own,
        revision=revision(9 if retracted else stage, header),
        retracted=retracted,
        # Two departments may both have a document 1. A replacement may come from another system than its parent.
        traits=() if event in _REPLACEMENTS else (("system", txa[12].part(2)),),
    )
    source = txa[2].part(2) or _TYPES.get(txa[2].part(1), txa[2].part(1)) or "Document"
    date, time = when(txa[4], txa[6], txa[7], header[7])
    about = Entry("", source, kind_of(source), date, time, lineage=lineage)
    if retracted:
        return [replace(about, text="Withdrawn by its sender.")]

    unsigned = _UNSIGNED.get(txa[17].code)
    remarks = ["Addendum" if event in _ADDENDA else "", f"{unsigned}, not signed" if unsigned else ""]
    status = "\n".join(filter(None, [*remarks, _UNAVAILABLE.get(txa[19].code, "")]))
    heading = [
        Line("", txa[25].text),
        *context("Reason for the change", [txa[21].text]),
        *context("Study", [each[4].words for each in segments if each.name == "OBR"]),
        *order_lines(segments),
    ]
    # A notice with no content must not take the place of a document that has some.
    if not any(each[5].raw for each in results):
        if event in _REPLACEMENTS or txa[19].code == "OB":
            notice = Lineage(series=own, revision=revision(0, header)) if event in _REPLACEMENTS else None
            text = "Its sender has replaced a document of this type. The new text is not in this message."
            return [replace(about, text=text, lineage=notice if own != parent else None)]
        about = replace(about, lineage=None)
    if (entries := entries_of(segments, about, status, heading)) or not heading[1:]:
        return entries
    return [replace(about, text="\n".join(filter(None, [status, *map(str, heading)])), lineage=None)]
