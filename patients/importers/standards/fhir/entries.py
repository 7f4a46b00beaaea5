"""One FHIR resource as entries of a record: its attachments, and a line of its coded facts."""

import datetime as dt
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from patients.importers.dates import standard_timestamp
from patients.importers.documents import attachments
from patients.importers.kinds import kind_of
from patients.importers.rows import Entry, Kind, Lineage
from patients.importers.standards.fhir.parsing import Json, Located, at, string
from patients.importers.standards.fhir.references import References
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
_REPORTS = ("DiagnosticReport", "DocumentReference", "Composition", "Media", "Communication")
_DATES = [
    path.split(".")
    for path in words_in(
        "effectiveDateTime effectiveInstant effectivePeriod.start performedDateTime performedPeriod.start "
        "occurrenceDateTime occurrencePeriod.start onsetDateTime onsetPeriod.start authoredOn dateWritten date "
        "created context.period.start period.start started whenHandedOver collection.collectedDateTime recordedDate "
        "dateRecorded assertedDate dateAsserted authored sent createdDateTime start issued "
        "content.attachment.creation indexed dateTime whenPrepared"
    )
]
_DATE_LABELS = ("effective", "performed", "occurrence", "period", "recorded date")
_STATUSES = ("status", "docStatus", "clinicalStatus", "verificationStatus", "intent")
# Exports mark every note but the newest as superseded, so only `relatesTo` shows that one was replaced.
_ORDINARY = frozenset({"final", "completed", "confirmed", "finished", "current", "superseded", "order", "available"})
_RANKS = {"final": 1, "amended": 2, "corrected": 2, "appended": 2, "entered-in-error": 9}
_TOLD_ELSEWHERE = frozenset({*_STATUSES, "text", "category", "class", "section", "result", "hasMember", "derivedFrom"})


def is_clinical(resource: Json) -> bool:
    kind = string(resource, "resourceType")
    if kind in _CLINICAL_IF_OWNED:
        return bool(at(resource, "subject") or at(resource, "patient"))
    return kind not in _UNCLINICAL


def entries_of(located: Located, references: References) -> list[Entry]:
    resource = located.resource
    if located.type == "Patient":
        return list(_about_patient(resource))
    wording = Wording(resource, references)
    naming, name = wording.name_of(resource)
    dated = ((path, stamp) for path in _DATES if (stamp := standard_timestamp(string(resource, *path)))[0])
    path, (date, time) = next(dated, (["", ""], (None, None)))
    statuses = [status for key in _STATUSES if (status := _status(resource, key))]
    source, kind = _source(located, naming, name)
    about = Entry("", source, kind, date, time, lineage=_lineage(located, name, date, statuses))

    remark = ", ".join(status for status in dict.fromkeys(statuses) if status not in _ORDINARY)
    without = {naming, path[0] if len(path) == 1 else ""}
    head, *details = _facts(resource, wording, source if located.type not in _REPORTS else "", remark, without)
    details = [each for each in details if not (date and _only_dates(each, date))]
    details += _results_elsewhere(resource, references)
    for inner in at(resource, "contained"):
        if is_clinical(inner) and string(inner, "resourceType") not in ("Patient", ""):
            states = ", ".join(filter(None, {_status(inner, key) for key in _STATUSES} - _ORDINARY))
            details.append("\n" + joined(_facts(inner, wording, label(inner["resourceType"]), states, set())))
    details += [f"\n{line}" for line in _sections(resource)]

    attached = _attached(wording, about, references)
    if remark:
        attached = [entry if entry.unread else replace(entry, text=f"({remark})\n{entry.text}") for entry in attached]
    results = (references.resolve(string(each, "reference"), resource) for each in at(resource, "result"))
    says_little = not (details or attached or wording.value_of(resource) or any(results))
    if string(resource, "text", "status") == "additional" or (says_little and (located.type in _REPORTS or not name)):
        details += [f"\n{text}" for text in [narrative(resource.get("text"))] if text]
    if located.type in _REPORTS and not details and attached:
        return attached
    if located.type in _REPORTS and not details and kind is Kind.NOTE:
        # Only the name of a panel, whose results are resources of their own.
        about = replace(about, kind=Kind.CODES)
    return [replace(about, text=joined([head, *details])), *attached]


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


def _results_elsewhere(resource: Json, references: References) -> list[str]:
    """Of a result that is not at hand, a report still has the words that it shows for it."""
    absent = (each for each in at(resource, "result") if not references.resolve(string(each, "reference"), resource))
    return [f"result: {display}" for each in absent if (display := string(each, "display"))]


def _source(located: Located, naming: str, name: str) -> tuple[str, Kind]:
    resource = located.resource
    categories = " ".join(map(concept, at(resource, "category")))
    if located.type in _REPORTS:
        first_name = string(resource, naming, "text") or string(resource, naming, "coding", "display")
        is_pathology = {"PAT", "SP", "CP"} & {code for code in at(resource, "category", "coding", "code") if code}
        kind = Kind.PATHOLOGY if is_pathology else kind_of(name, kind_of(categories))
        return first_name or string(resource, "title") or label(located.type).capitalize(), kind
    source, kind = _SOURCES.get(located.type, (label(located.type).capitalize(), Kind.CODES))
    if kind is Kind.PROCEDURE and kind_of(name) in (Kind.RADIOTHERAPY, Kind.OPERATION, Kind.IMAGING):
        kind = kind_of(name)
    return source, kind


def _status(resource: Json, key: str) -> str:
    status = string(resource, key) or string(resource, key, "coding", "code") or string(resource, key, "text")
    return status.lower()


def _sections(parent: Json) -> Iterator[str]:
    for section in at(parent, "section"):
        title = string(section, "title") or concept(section.get("code"))
        if lines := [line for line in (narrative(section.get("text")), *_sections(section)) if line]:
            yield from [f"{title}:", *lines] if title else lines


def _attached(wording: Wording, about: Entry, references: References) -> list[Entry]:
    entries, links = [], []
    for attachment in wording.attachments:
        address = string(attachment, "url")
        holder = attachment if "data" in attachment else references.resolve(address, wording.resource) or {}
        data, media_type = string(holder, "data") or string(holder, "content"), string(holder, "contentType")
        if address.startswith("data:") and ";base64," in address:
            media_type, _, data = address.removeprefix("data:").partition(";base64,")
        if data:
            entries += attachments.read_base64(data, about, media_type)
        elif address:
            links.append(attachments.link(address, about))
        else:
            links.append(attachments.unread("The attachment has no content.", repr(attachment).encode(), about))
    # A report's attachments are one document in several forms, so a link beside its text adds nothing.
    return list(dict.fromkeys(entries if any(not entry.unread for entry in entries) else entries + links))


def _about_patient(patient: Json) -> Iterator[Entry]:
    if died := string(patient, "deceasedDateTime"):
        yield Entry(f"Died: {died[:10]}", "Patient", Kind.CODES, standard_timestamp(died)[0])
    elif patient.get("deceasedBoolean") is True:
        yield Entry("Died, on a date that is not recorded", "Patient", Kind.CODES)


def _lineage(located: Located, name: str, date: dt.date | None, statuses: list[str]) -> Lineage:
    resource = located.resource
    identifiers = at(resource, "masterIdentifier") + at(resource, "identifier")
    own = [located.address, located.full_url if located.full_url.startswith("urn:") else ""]
    replaced = [
        each for each in at(resource, "relatesTo") if "replaces" in (_status(each, "code"), _status(each, "type"))
    ]
    targets = at(replaced, "target") + at(replaced, "targetReference") + at(replaced, "resourceReference")
    replaces = ["/".join(string(each, "reference").partition("/_history/")[0].split("/")[-2:]) for each in targets]
    replaces += map(_identifier, at(targets, "identifier") + at(replaced, "targetIdentifier"))
    retracted = "entered-in-error" in statuses
    rank = max((_RANKS.get(status, 0) for status in statuses), default=0)
    updated, issued = _instant(string(resource, "meta", "lastUpdated")), _instant(string(resource, "issued"))
    return Lineage(
        names=tuple(filter(None, own + [_identifier(each) for each in identifiers if located.type in _REPORTS])),
        replaces=tuple(filter(None, own if retracted else replaces)),
        # Two servers may both have an Observation/1, so the same id must come with the same name or the same day.
        series=tuple(f"{located.address} {each}" for each in (name[:60], date) if each and located.address),
        revision=f"{updated} {string(resource, 'meta', 'versionId'):0>12} {rank} {issued}",
        retracted=retracted,
    )


def _identifier(identifier: Json) -> str:
    return f"{string(identifier, 'system')}|{value}" if (value := string(identifier, "value")) else ""


def _instant(text: str) -> str:
    """In an order that sorts."""
    with suppress(ValueError, OverflowError):
        moment = dt.datetime.fromisoformat(text)
        return f"{moment.astimezone(dt.UTC) if moment.tzinfo else moment:%Y%m%d%H%M%S%f}"
    return "0"
