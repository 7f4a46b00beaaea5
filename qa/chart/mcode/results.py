"""Receptors, genes, markers, scores and performance status."""

import re

from qa.chart.fhir import Json
from qa.chart.mcode.elements import HL7, LOINC, Subject, concept, term_concept
from qa.facts.course import site_vocabulary
from qa.inference.course.events import Event

_SCALES = {"ECOG": "ecog-performance-status", "Karnofsky": "karnofsky-performance-status"}
# The vocabulary has these among the genes, but none is a variant of one gene.
_NO_VARIANTS = ("MSI", "dMMR", "HRD", "MGMT methylation", "1p/19q codeletion")
_NO_MARKERS = ("LVEF",)
# LOINC's answers.
_ANSWERS = {"positive": "LA6576-8", "negative": "LA6577-6"}
_PRESENCE = {"positive": "LA9633-4", "negative": "LA9634-2"}
_NUMBER = re.compile(r"(?P<comparator>[<>]=?)?\s?(?P<number>[0-9]{1,12}(?:\.[0-9]{1,12})?)")
_LABORATORY = concept(f"{HL7}/observation-category", "laboratory")
_SURVEY = concept(f"{HL7}/observation-category", "survey")
_GENETICS = concept(f"{HL7}/v2-0074", "GE")


def result(subject: Subject, event: Event) -> Json:
    code = term_concept(LOINC, event.name)
    if event.name in _SCALES and re.fullmatch("[0-9]{1,3}", event.value):
        scored = {"category": [_SURVEY], "valueInteger": int(event.value)}
        return subject.observation(event, code, _SCALES[event.name]) | scored
    if event.group == "gene" and event.name not in _NO_VARIANTS and event.value in _PRESENCE:
        return _variant(subject, event)
    if event.group in ("receptor", "gene", "marker", "score") and event.name not in _NO_MARKERS:
        return subject.observation(event, code, "tumor-marker-test") | {"category": [_LABORATORY]} | _value(event)
    return subject.observation(event, code) | _value(event)


def _variant(subject: Subject, event: Event) -> Json:
    gene = {"text": event.name.removesuffix(" mutation")}
    return subject.observation(event, concept(LOINC, "69548-6", "genetic variant assessment"), "genomic-variant") | {
        "category": [_LABORATORY, _GENETICS],
        "valueCodeableConcept": concept(LOINC, _PRESENCE[event.value], event.value),
        "component": [{"code": concept(LOINC, "48018-6", "gene studied"), "valueCodeableConcept": gene}],
    }


def _value(event: Event) -> Json:
    if not (found := _NUMBER.fullmatch(event.value)):
        return {"valueCodeableConcept": concept(LOINC, _ANSWERS.get(event.value), event.value)}
    # Laboratories differ, so a marker has a unit only if its result gave one.
    term = site_vocabulary().named(event.name)
    unit = event.figure if event.group == "marker" else term.unit if term else ""
    number = float(found["number"]) if "." in found["number"] else int(found["number"])
    return {"valueQuantity": {"value": number, "comparator": found["comparator"], "unit": unit}}
