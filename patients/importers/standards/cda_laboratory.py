"""The laboratory results among a CDA document's structured entries, as an entry for each panel and time."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from patients.importers.dates import standard_timestamp
from patients.importers.documents.markup import Element, tag, text_of
from patients.importers.rows import Entry, Kind, LabResult
from patients.importers.standards import laboratory
from patients.importers.standards.cda_entries import is_plain_fact
from patients.importers.standards.cda_values import Narrative, relative, words

# LOINC's sections and panels of the laboratory as a whole, chemistry, blood, clotting, serology and microbes.
_SECTIONS = frozenset({"26436-6", "11502-2", "18719-5", "18723-7", "18720-3", "18727-8", "18725-2", "18729-4"})
_VITAL_SIGNS = "8716-3"


def laboratory_entries(sections: list[Element], about: Entry, narrative: Narrative) -> Iterator[Entry]:
    for section in (inner for each in sections for inner in each.iter("{*}section")):
        around = [section, *section.iterancestors("{*}section")]
        codes = {code.get("code") for each in around for code in each.iterfind("{*}code")}
        if _VITAL_SIGNS in codes or any(map(relative, around)):
            continue
        for entry in section.iterfind("{*}entry"):
            yield from _panel(entry, not codes.isdisjoint(_SECTIONS), about, narrative)


def _panel(entry: Element, is_laboratory: bool, about: Entry, narrative: Narrative) -> Iterator[Entry]:
    name = words(entry.find(".//{*}organizer/{*}code"), narrative)
    found = defaultdict(list)
    for observation in entry.iter("{*}observation"):
        around = [observation, *(each for each in observation.iterancestors() if tag(each) in ("organizer", "act"))]
        # An observation within another statement only qualifies it.
        inner = next(observation.iterancestors("{*}observation", "{*}substanceAdministration", "{*}supply"), None)
        if inner is None and all(map(is_plain_fact, around)) and (result := _result(observation, narrative)):
            stamps = (each.find(f"{{*}}effectiveTime{end}") for each in around for end in ("", "/{*}low"))
            times = (standard_timestamp(each.get("value", "")) for each in stamps if each is not None)
            found[next((time for time in times if time[0]), (about.date, about.time))].append(result)
    results = [result for each in found.values() for result in each]
    if not (is_laboratory or any(laboratory.is_laboratory_unit(each.unit) for each in results)):
        return
    said = [text for each in results for text in (each.analyte, each.value)]
    if laboratory.laboratory_or_pathology(name, *said) is Kind.LABORATORY:
        for (date, time), own in found.items():
            text, source = "\n".join(each.line for each in own), name or "Laboratory results"
            yield replace(
                about, text=text, source=source, kind=Kind.LABORATORY, date=date, time=time, results=tuple(own)
            )


def _result(observation: Element, narrative: Narrative) -> LabResult | None:
    code, value = observation.find("{*}code"), observation.find("{*}value")
    analyte, stated = words(code, narrative), words(value, narrative)
    if code is None or value is None or not stated:
        return None
    unit = next((each.get("unit", "") for each in value.iter() if stated.endswith(f" {each.get('unit')}")), "")
    flags = [
        laboratory.FLAGS.get(each.get("code", ""), words(each, narrative))
        for each in observation.iterfind("{*}interpretationCode")
    ]
    ranges = [
        text_of(each.find("{*}text")) or words(each.find("{*}value"), narrative)
        for each in observation.iterfind("{*}referenceRange/{*}observationRange")
    ]
    reference, flag = "; ".join(filter(None, ranges)), ", ".join(filter(None, flags))
    if unit and stated.count(f" {unit}") == 1:
        return LabResult(analyte or code.get("code", ""), stated.removesuffix(f" {unit}"), unit, reference, flag)
    return LabResult(analyte or code.get("code", ""), stated, "", reference, flag)
