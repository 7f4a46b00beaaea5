"""Tumours, metastases, the disease's status, side effects and allergies."""

from qa.catalog.sites import sites
from qa.chart.fhir import Json
from qa.chart.mcode.elements import ANY_CANCER, HL7, LOINC, SNOMED, Subject, concept, profile
from qa.inference.course.events import ALLERGY, SPREAD, Event, Status

# SNOMED CT. A site that joins several organs, such as "ovary or tube", has no code of its own.
_PRIMARIES = {
    "breast": "254837009",
    "lung": "363358000",
    "prostate": "399068003",
    "kidney": "363518003",
    "cervix": "363354003",
    "testis": "363449006",
    "oesophagus": "363402007",
    "stomach": "363349007",
    "liver": "93870000",
    "pancreas": "363418001",
    "thyroid": "363478007",
    "brain": "428061005",
}
_METASTASES = {
    "bone": "94222008",
    "liver": "94381002",
    "lung": "94391008",
    "brain": "94225005",
    "pleura": "94493005",
    "adrenal": "94161006",
}
_ANY_METASTASIS, _NO_KNOWN_ALLERGY = "128462008", "716186003"
_SIDES = {"left": "7771000", "right": "24028007"}
_TRENDS = {
    "progression": "271299001",
    "recurrence": "271299001",
    "response": "268910001",
    "stable disease": "359746009",
    "no evidence of disease": "281900007",
}
# Unlike an item of a problem list, it needs no clinical status, which is not known.
_CONCERN = concept("http://hl7.org/fhir/us/core/CodeSystem/condition-category", "health-concern")
_NOT_PRESENT = {Status.SUSPECTED: "provisional", Status.ABSENT: "refuted"}


def disease(subject: Subject, event: Event) -> Json:
    if tumour := subject.course.tumours.numbered(event.tumour):
        code = concept(SNOMED, _PRIMARIES.get(tumour.site, ANY_CANCER), f"primary cancer: {tumour.primary.place()}")
        side = concept(SNOMED, _SIDES.get(tumour.side), tumour.side)
        laterality = tumour.side and {"url": profile("laterality-qualifier"), "valueCodeableConcept": side}
        site = {"extension": [laterality], "text": sites()[tumour.site].names["en"]}
        return _condition(subject, event, code, "primary-cancer-condition") | {"bodySite": [site]}
    if event.group in ("site", "spread"):
        return _metastasis(subject, event)
    if event.group == "status":
        return _status(subject, event)
    return _condition(subject, event, {"text": event.name})


def toxicity(subject: Subject, event: Event) -> Json:
    if event.group == ALLERGY:
        return _allergy(subject, event)
    grade = {"severity": {"text": event.value and f"grade {event.value}"}}
    return _condition(subject, event, {"text": event.name}) | grade


def _condition(subject: Subject, event: Event, code: Json, follows: str = "", *extensions: Json | None) -> Json:
    """What is only suspected, or denied, has no profile, so that no search for the profile counts it."""
    is_present = event.status == Status.PRESENT
    verification = _NOT_PRESENT.get(event.status, "confirmed" if event.confirmed else "unconfirmed")
    return subject.resource("Condition", event, follows if is_present else "", *extensions) | {
        "verificationStatus": concept(f"{HL7}/condition-ver-status", verification),
        "category": [_CONCERN],
        "code": code,
        "onsetDateTime" if is_present else "recordedDate": event.start,
    }


def _metastasis(subject: Subject, event: Event) -> Json:
    site = "" if event.name == SPREAD else event.name.removesuffix(" metastasis")
    code = concept(SNOMED, _METASTASES.get(site, _ANY_METASTASIS), event.name)
    primary = subject.only_tumour
    related = primary and {
        "url": "http://hl7.org/fhir/StructureDefinition/condition-related",
        "valueReference": primary,
    }
    return _condition(subject, event, code, "secondary-cancer-condition", related) | {
        "bodySite": [site and {"text": site}]
    }


def _status(subject: Subject, event: Event) -> Json:
    code = concept(LOINC, "97509-4", "cancer disease status")
    if event.status != Status.PRESENT:
        value = {"text": f"{event.name}: {event.status}"}
        return subject.observation(event, code) | {"valueCodeableConcept": value}
    return subject.observation(event, code, "cancer-disease-status") | {
        "focus": [subject.only_tumour],
        "valueCodeableConcept": concept(SNOMED, _TRENDS.get(event.name), event.name),
    }


def _allergy(subject: Subject, event: Event) -> Json:
    cause, is_denied = event.name.partition(": ")[2], event.status == Status.ABSENT
    verification = "confirmed" if event.confirmed and event.status != Status.SUSPECTED else "unconfirmed"
    if is_denied and cause:
        verification = "refuted"
    none = concept(SNOMED, _NO_KNOWN_ALLERGY, "no known allergy")
    return subject.resource("AllergyIntolerance", event) | {
        "clinicalStatus": concept(
            f"{HL7}/allergyintolerance-clinical", "inactive" if is_denied and cause else "active"
        ),
        "verificationStatus": concept(f"{HL7}/allergyintolerance-verification", verification),
        "code": none if is_denied and not cause else {"text": cause or "an allergy whose cause is not known"},
        "recordedDate" if is_denied else "onsetDateTime": event.start,
    }
