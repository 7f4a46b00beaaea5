"""A patient's tumours and events as a FHIR R4 Bundle that follows mCODE."""

import json
from uuid import UUID

from django.utils import timezone
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients import access
from patients.audit import Actor
from patients.models import Patient
from qa.answers.models import Job
from qa.chart.fhir import TEST_DATA, Json, entry, identifier, pruned
from qa.chart.mcode import findings, results, treatments
from qa.chart.mcode.elements import UNKNOWN, Subject, profile
from qa.facts.course import Course, course_of
from qa.inference.course.events import ALLERGY, SPREAD, Event, EventKind, Status

MEDIA_TYPE = "application/fhir+json"

_WRITERS = {
    EventKind.TREATMENT: treatments.treatment,
    EventKind.DISEASE: findings.disease,
    EventKind.RESULT: results.result,
    EventKind.TOXICITY: findings.toxicity,
}


class NotWorkedOut(Refusal):
    """Another system would take what the bundle lacks for what did not happen."""


def export_course(actor: Actor, patient_id: UUID) -> Json:
    patient = access.open_patient(actor, patient_id, "export_course")
    if not patient.current_version().jobs.filter(purpose=Job.Purpose.COURSE, status=Job.Status.DONE).exists():
        raise NotWorkedOut(_("The course has not been worked out for the record as it now is. Have that done first."))
    return bundle(patient, course_of(patient))


def bundle(patient: Patient, course: Course) -> Json:
    subject = Subject(patient, course)
    resources = [_WRITERS[event.kind](subject, event) for event in course.events if _is_exported(event, course)]
    return {
        "resourceType": "Bundle",
        "meta": pruned({"profile": [profile("patient-bundle")], "security": [patient.synthetic and TEST_DATA]}),
        "type": "collection",
        "timestamp": timezone.localtime().isoformat(timespec="seconds"),
        "entry": [entry(each) for each in (_patient(patient), *resources)],
    }


def as_file(exported: Json) -> bytes:
    return json.dumps(exported, ensure_ascii=False, indent=1).encode() + b"\n"


def _is_exported(event: Event, course: Course) -> bool:
    """ "No metastases" and "no known allergies" are left out once there is one."""
    if event.status == Status.ABSENT and event.name in (SPREAD, ALLERGY):
        return event in (*course.spread.events, *course.allergies.events)
    return event.status != Status.UNCLEAR


def _patient(patient: Patient) -> Json:
    """The profile demands a gender and the parts of a name, and neither is stored."""
    return {
        "resourceType": "Patient",
        "id": str(patient.public_id),
        "meta": {"profile": [profile("cancer-patient")], "security": [patient.synthetic and TEST_DATA]},
        "identifier": [identifier(patient)],
        "name": [{"text": patient.name, "_family": UNKNOWN} if patient.name else UNKNOWN],
        "gender": "unknown",
        "birthDate": patient.birth_date and patient.birth_date.isoformat(),
    }
