"""One FHIR resource as entries of a record: its attachments, and a line of its coded facts."""

import datetime as dt
import re
from collections.abc import Iterator
from dataclasses import replace

from patients.importers.dates import standard_timestamp
from patients.importers.kinds import kind_of
from patients.importers.rows import Entry, Kind
from patients.importers.standards.fhir import results, statuses
from patients.importers.standards.fhir.attached import attached_entries
from patients.importers.standards.fhir.parsing import Json, Located, at, string
from patients.importers.standards.fhir.references import References
from patients.importers.standards.fhir.versions import lineage_of, relations
from patients.importers.standards.fhir.wording import Wording, concept, joined, label, narrative
from patients.importers.text import words_in

# Billing, staff and plumbing, and what is read only through the resources that refer to it.
_UNCLINICAL = frozenset(
    words_in(
        "Account Appointment AppointmentResponse AuditEvent Binary CapabilityStatement CareTeam ChargeItem Claim "
        "ClaimResponse CodeSystem Consent Contract Coverage CoverageEligibilityRequest CoverageEligibilityResponse "
        "DeviceDefinition Endpoint ExplanationOfBenefit Group HealthcareService InsurancePlan Invoice Library "
        "Location Medication MessageHeader OperationOutcome Organization OrganizationAffiliation Parameters Person "
        "Practitioner PractitionerRole Provenance Questionnaire RelatedPerson ResearchStudy ResearchSubject "
        "Schedule Slot StructureDefinition Substance SupplyDelivery ValueSet"
    )
)
_CLINICAL_IF_OWNED = ("Device", "Specimen")
_SOURCES = {
    "AllergyIntolerance": ("Allergy or intolerance", Kind.CODES),
    "Condition": ("Diagnosis", Kind.CODES),
    "FamilyMemberHistory": ("Family history, of a relative", Kind.CODES),
    "ImagingStudy": ("Imaging study", Kind.IMAGING),
    "Immunization": ("Immunization", Kind.MEDICATION),
    "MedicationAdministration": ("Medication administered", Kind.MEDICATION),
    "MedicationDispense": ("Medication dispensed", Kind.MEDICATION),
    "MedicationOrder": ("Prescription", Kind.MEDICATION),
    "MedicationRequest": ("Prescription", Kind.MEDICATION),
    "MedicationStatement": ("Medication", Kind.MEDICATION),
    "Procedure": ("Procedure", Kind.PROCEDURE),
    "ServiceRequest": ("Requested service", Kind.CODES),
}
_NAMELESS = ("FamilyMemberHistory", "ImagingStudy")
_REPORTS = ("DiagnosticReport", "DocumentReference", "Composition", "Media", "Communication")
_DATES = [
    path.split(".")
    for path in words_in(
        "effectiveDateTime effectiveInstant effectivePeriod.start performedDateTime performedPeriod.start "
        "occurrenceDateTime occurrencePeriod.start onsetDateTime onsetPeriod.start authoredOn dateWritten date "
        "created context.period.start period.start started whenHandedOver collection.collectedDateTime recordedDate "
        "dateRecorded assertedDate dateAsserted authored sent createdDateTime start issued "
        "content.attachment.creation indexed dateTime whenPrepared effectivePeriod.end performedPeriod.end "
        "occurrencePeriod.end occurenceDateTime occurencePeriod.start period.end"
    )
]
# A DocumentReference's `date` is only when it was filed.
_DOCUMENT_DATES = [
    path.split(".")
    for path in words_in("context.period.start period.start context.period.end content.attachment.creation created")
]
_DATE_LABELS = ("effective", "performed", "occurrence", "period", "recorded date")
_TOLD_ELSEWHERE = frozenset(
    {*statuses.KEYS, "text", "category", "class", "section", "result", "hasMember", "derivedFrom"}
)
# A category mostly only files a fact, but these say that it is not the patient's own or present one.
_NOT_PRESENT = re.compile(r"famil|past |history of|ruled? out|differential|suspect", re.IGNORECASE)
_POINTER = re.compile(r"(?:see|refer to|katso|ks|se)\b", re.IGNORECASE)
_FINDINGS = ("conclusion", "section", "payload", "component", "hasMember", "dataAbsentReason")


def is_clinical(resource: Json) -> bool:
    kind = string(resource, "resourceType")
    if kind in _CLINICAL_IF_OWNED:
        return bool(at(resource, "subject") or at(resource, "patient"))
    return kind not in _UNCLINICAL


def entries_of(located: Located, references: References, wholes: list[Json]) -> list[Entry]:
    """`wholes` are the panels and reports that list an Observation among their results."""
    resource, is_report = located.resource, located.type in _REPORTS
    if located.type == "Patient":
        return list(_about_patient(resource))
    wording = Wording(resource, references)
    naming, name = wording.name_of(resource)
    path, date, time = _when([resource, *wholes])
    source, kind = _source(located, naming, name)
    if located.type == "Observation":
        kind = results.observation_kind(resource, wholes, Wording(resource, references))
    about = Entry("", source, kind, date, time, lineage=lineage_of(located, name, date, is_report, bool(wholes)))

    remark = ", ".join(filter(None, [statuses.remark(resource), "addendum" if relations(resource, "appends") else ""]))
    without = {naming, path[0] if len(path) == 1 else ""}
    without |= {"date", "created"} if located.type == "DocumentReference" and date else set()
    head, *details = _facts(resource, wording, "" if is_report else source, remark, without)
    details = [each for each in details if not (date and _only_dates(each, date))]
    details += _told_by_others(resource, references, [each for each in wholes if _qualifies(each, name, kind)])
    details += _contained(resource, wording)
    details += [f"\n{line}" for line in _sections(resource, wording)]

    attached = attached_entries(wording, about, references)
    if warning := ", ".join(filter(None, [remark, *wording.modifiers(resource)])):
        attached = [each if each.unread else replace(each, text=f"({warning})\n{each.text}") for each in attached]
    if _needs_narrative(located, references, bool(attached), name, details):
        details += [f"\n{text}" for text in [narrative(resource.get("text"))] if text]
    if is_report and not details and attached:
        return attached
    if is_report and not details and kind in (Kind.NOTE, Kind.LABORATORY):
        # Only the name of a panel, whose results are resources of their own.
        about = replace(about, kind=Kind.CODES)
    if about.kind is Kind.LABORATORY:
        about = replace(about, results=tuple(results.results_of(resource, Wording(resource, references))))
        about = replace(about, source=(wholes and _whole(wholes[0], references)) or source)
    return [replace(about, text=joined([head, *details])), *attached]


def _when(resources: list[Json]) -> tuple[list[str], dt.date | None, dt.time | None]:
    """A result with no time of its own has that of its report, rather than the time of its issue."""
    resource, *wholes = resources
    paths = _DOCUMENT_DATES + _DATES if string(resource, "resourceType") == "DocumentReference" else _DATES
    inherits = wholes and not any(key.startswith("effective") for key in resource)
    for holder in [*wholes, resource] if inherits else [resource]:
        for path in paths:
            date, time = standard_timestamp(string(holder, *path))
            if date:
                return path, date, time
    return ["", ""], None, None


def _needs_narrative(
    located: Located, references: References, has_attachments: bool, name: str, details: list[str]
) -> bool:
    """A narrative mostly repeats the elements, but may be the only place for the finding."""
    resource = located.resource
    if string(resource, "text", "status") in ("additional", "extensions"):
        return True
    if not has_attachments and _POINTER.match(string(resource, "valueString") or string(resource, "conclusion")):
        return True
    if has_attachments or any(key.startswith("value") or key in _FINDINGS for key in resource):
        return False
    if located.type in (*_REPORTS, "Observation"):
        return not any(references.resolve(string(each, "reference"), resource) for each in at(resource, "result"))
    return not name and (not details or (located.type in _SOURCES and located.type not in _NAMELESS))


def _qualifies(whole: Json, name: str, kind: Kind) -> bool:
    """Whether a result's text must name its report. A laboratory's panel is the entry's source instead."""
    says_more = concept(whole.get("code")) not in name or whole.keys() & {"bodySite", "specimen"}
    return bool(statuses.denial(whole) or (says_more and kind is not Kind.LABORATORY))


def _contained(resource: Json, wording: Wording) -> Iterator[str]:
    for inner in at(resource, "contained"):
        if is_clinical(inner) and string(inner, "resourceType") not in ("Patient", ""):
            kind = inner["resourceType"]
            source = _SOURCES[kind][0] if kind == "FamilyMemberHistory" else label(kind)
            yield "\n" + joined(_facts(inner, wording, source, statuses.remark(inner), set()))


def _whole(whole: Json, references: References) -> str:
    return results.whole_words(whole, Wording(whole, references))


def _facts(resource: Json, wording: Wording, source: str, remark: str, without: set[str]) -> list[str]:
    naming, name = wording.name_of(resource)
    value = wording.value_of(resource)
    words = (name, value) if value or source.casefold() == "observation" else (source, name)
    first, *rest = [each for each in words if each] or [label(string(resource, "resourceType")).capitalize()]
    head = ": ".join([f"{first} ({remark})" if remark else first, *rest])
    values = {key for key in resource if key.startswith("value")}
    return [head, *wording.fields(resource, _TOLD_ELSEWHERE | values | without | {naming})]


def _only_dates(detail: str, date: dt.date) -> bool:
    """Whether a detail only repeats the entry's own date."""
    name, _, words = detail.partition(": ")
    return name in _DATE_LABELS and words in (str(date), f"start: {date}")


def _told_by_others(resource: Json, references: References, wholes: list[Json]) -> Iterator[str]:
    """Of a result that is not at hand, a report still has the words that it shows for it."""
    for member in at(resource, "result") + at(resource, "hasMember"):
        if (display := string(member, "display")) and not references.resolve(string(member, "reference"), resource):
            yield f"result: {display}"
    yield from (f"category: {words}" for words in map(concept, at(resource, "category")) if _NOT_PRESENT.search(words))
    yield from (
        f"section: {title}" for title in references.sections.get(id(resource), ()) if _NOT_PRESENT.search(title)
    )
    if events := ", ".join(filter(None, map(concept, at(resource, "context", "event")))):
        yield f"event: {events}"
    focus = {string(each, "reference") for each in at(resource, "focus")} - {string(resource, "subject", "reference")}
    if any(each.startswith(("Patient/", "RelatedPerson/")) for each in focus):
        yield "about another person"
    # Most stays end at home, which is not worth a word.
    outcome = at(resource, "hospitalization", "dischargeDisposition")
    if outcome and string(outcome, "coding", "code") not in ("home", "01"):
        yield f"discharge: {concept(outcome)}"
    told = [_whole(whole, references) for whole in wholes]
    if string(resource, "resourceType") == "Observation":
        told.append(Wording(resource, references).of(resource.get("partOf")))
    if told := list(filter(None, told)):
        yield f"part of: {', '.join(dict.fromkeys(told))}"


def _source(located: Located, naming: str, name: str) -> tuple[str, Kind]:
    resource = located.resource
    if located.type in _REPORTS:
        first_name = string(resource, naming, "text") or string(resource, naming, "coding", "display")
        source = first_name or string(resource, "title") or label(located.type).capitalize()
        return source, results.report_kind(resource, name)
    source, kind = _SOURCES.get(located.type, (label(located.type).capitalize(), Kind.CODES))
    if kind is Kind.PROCEDURE and kind_of(name) in (Kind.RADIOTHERAPY, Kind.OPERATION, Kind.IMAGING):
        kind = kind_of(name)
    return source, kind


def _sections(parent: Json, wording: Wording) -> Iterator[str]:
    for section in at(parent, "section"):
        title = string(section, "title") or concept(section.get("code"))
        if other := string(section, "focus", "display") or (at(section, "focus") and "someone or something else"):
            title = f"{title} (about {other})"
        # Only the section's title may say that its entries are ruled out, or of the past.
        text = narrative(section.get("text")) or wording.of(section.get("entry")) or concept(section.get("emptyReason"))
        if lines := [line for line in (text, *_sections(section, wording)) if line]:
            yield from [f"{title}:", *lines] if title else lines


def _about_patient(patient: Json) -> Iterator[Entry]:
    if died := string(patient, "deceasedDateTime"):
        yield Entry(f"Died: {died[:10]}", "Patient", Kind.CODES, standard_timestamp(died)[0])
    elif patient.get("deceasedBoolean") is True:
        yield Entry("Died, on a date that is not recorded", "Patient", Kind.CODES)
