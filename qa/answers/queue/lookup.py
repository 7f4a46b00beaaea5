"""Finding the questions that have been asked about a patient."""

from uuid import UUID

from django.db.models import QuerySet
from django.http import Http404

from patients import access
from patients.audit import Actor
from patients.models import Patient
from qa.answers.models import Job


def chart_jobs(patient: Patient) -> QuerySet[Job]:
    return Job.objects.filter(version__patient=patient, purpose=Job.Purpose.CHART)


def open_job(actor: Actor, patient_id: UUID, job_id: UUID, action: str, *, repeated: bool = False) -> Job:
    patient = access.open_patient(actor, patient_id, action, subject=job_id, repeated=repeated)
    if job := chart_jobs(patient).filter(public_id=job_id).first():
        return job
    raise Http404
