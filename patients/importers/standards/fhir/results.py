"""Observations and diagnostic reports: whether they are the laboratory's, and which report a result is of."""

from collections.abc import Iterator

from patients.importers.kinds import kind_of
from patients.importers.rows import Kind, LabResult
from patients.importers.standards import laboratory
from patients.importers.standards.fhir.parsing import Json, at, string
from patients.importers.standards.fhir.statuses import denial
from patients.importers.standards.fhir.wording import Wording, concept

_LABORATORY = frozenset({"laboratory", "26436-6", "11502-2", "108252007"})


def section_of(resource: Json) -> Kind | None:
    """By its category's codes. NOTE stands for any other than these three."""
    codes = [code for code in at(resource, "category", "coding", "code") if isinstance(code, str)]
    kinds = {Kind.LABORATORY if code in _LABORATORY else laboratory.SECTIONS.get(code) for code in codes}
    known = next((kind for kind in (Kind.PATHOLOGY, Kind.IMAGING, Kind.LABORATORY) if kind in kinds), None)
    return known or (
        Kind.NOTE if any("observation-category" in str(each) for each in at(resource, "category")) else None
    )


def report_kind(report: Json, name: str) -> Kind:
    section, categories = section_of(report), " ".join(map(concept, at(report, "category")))
    kind = section if section is Kind.PATHOLOGY else kind_of(name, kind_of(categories))
    if kind is not Kind.NOTE or section in (None, Kind.NOTE):
        return kind
    said = [concept(code) for code in at(report, "contained", "code") + at(report, "conclusionCode")]
    found = laboratory.laboratory_or_pathology(name, string(report, "conclusion"), *said)
    return found if section is Kind.LABORATORY else Kind.IMAGING


def observation_kind(observation: Json, wholes: list[Json], wording: Wording) -> Kind:
    reports = [each for each in wholes if string(each, "resourceType") == "DiagnosticReport"]
    kinds = {report_kind(each, concept(each.get("code"))) for each in reports}
    if Kind.PATHOLOGY in kinds:
        return Kind.PATHOLOGY
    section = section_of(observation)
    if section is None and Kind.IMAGING not in kinds:
        units = (each.unit for each in results_of(observation, wording))
        is_laboratory = Kind.LABORATORY in kinds or any(map(laboratory.is_laboratory_unit, units))
    else:
        is_laboratory = section is Kind.LABORATORY
    if not is_laboratory:
        return Kind.PATHOLOGY if section is Kind.PATHOLOGY else Kind.CODES
    # A stage may be clinical, whatever its category.
    if "stage" in concept(observation.get("code")).lower():
        return Kind.CODES
    parts = [observation, *at(observation, "component"), *wholes]
    return laboratory.laboratory_or_pathology(
        *(concept(each.get("code")) for each in parts), wording.value_of(observation)
    )


def results_of(resource: Json, wording: Wording) -> Iterator[LabResult]:
    contained = [each for each in at(resource, "contained") if string(each, "resourceType") == "Observation"]
    for observation in (each for each in (resource, *contained) if not denial(each)):
        for part in (observation, *at(observation, "component")):
            if not (value := wording.value_of(part)):
                continue
            unit = string(part, "valueQuantity", "unit") or string(part, "valueQuantity", "code")
            flags = [
                laboratory.FLAGS.get(string(each, "coding", "code"), concept(each))
                for each in at(part, "interpretation")
            ]
            ranges = [
                string(each, "text") or wording.of({end: each[end] for end in ("low", "high") if end in each})
                for each in at(part, "referenceRange")
            ]
            yield LabResult(
                wording.of(part.get("code")),
                value.removesuffix(f" {unit}"),
                unit if value.endswith(f" {unit}") else "",
                "; ".join(filter(None, ranges)),
                ", ".join(filter(None, flags)),
            )


def whole_words(whole: Json, wording: Wording) -> str:
    """What a report or a panel says of all its results: its name, and the site and specimen that they are from."""
    words = [concept(whole.get("code")), wording.of(whole.get("bodySite")), wording.of(whole.get("specimen"))]
    text = ", ".join(dict.fromkeys(filter(None, words)))
    return f"{text} ({denial(whole)})".strip() if denial(whole) else text
