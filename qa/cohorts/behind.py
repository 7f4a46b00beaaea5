"""From a result to the patients behind it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import QuerySet

from patients import access, audit
from patients.audit import Actor
from patients.models import Patient
from qa.cohorts import abstracted, inquiries
from qa.cohorts.abstracted import Abstracted
from qa.cohorts.models import Inquiry
from qa.facts.resolver import note_shown


@dataclass(frozen=True)
class Member:
    patient: Patient
    # For each question that the query read, its answers: none, one, or one for each tumour.
    answers: list[list[Abstracted]]


def patients_behind(actor: Actor, inquiry: Inquiry) -> QuerySet[Patient]:
    """Those whom the actor may see today. `open_members` audits the ones that are shown."""
    inquiries.require_rights(actor, True, "view_cohort_patients")
    patients = access.visible_patients(actor).filter(inquiries=inquiry).order_by("name", "identifier", "pk")
    return patients if inquiry.traced else patients.none()


def open_members(actor: Actor, inquiry: Inquiry, patients: Sequence[Patient]) -> list[Member]:
    """With their answers as they stand today."""
    ids = [patient.public_id for patient in patients]
    audit.record_each(actor, "view_cohort_patients", ids, subject=inquiry.public_id)
    questions = [(line["set"], line["key"]) for line in inquiry.backing]
    found = abstracted.answers_about(patient.pk for patient in patients) if questions else ()
    answers = defaultdict(list)
    for each in sorted(found, key=lambda each: each.fact.subject.tumour):
        if each.question in questions:
            answers[each.patient_key, each.question].append(each)
    note_shown(actor, [each.fact for own in answers.values() for each in own])
    return [Member(patient, [answers[patient.pk, each] for each in questions]) for patient in patients]
