"""What a clinician adds to a patient's sheet. It is the team's: everyone who may see the sheet sees the same."""

from uuid import UUID

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients import access
from patients.audit import Actor
from patients.models import Patient
from patients.roles import PREPARES_BOARD
from qa.answers.models import Answer, Job
from qa.answers.queue.lookup import open_job
from qa.chart.models import BoardQuestion, Pin

# So that the sheet stays one page.
MAX_PINS = 6
MAX_QUESTION = 500


def may_prepare(actor: Actor, patient: Patient) -> bool:
    """Not in an emergency."""
    return bool(actor.user and actor.user.has_role(PREPARES_BOARD) and access.may_read(actor, patient))


def is_pinnable(job: Job) -> bool:
    return hasattr(job, "answer") and job.answer.outcome != Answer.Outcome.DECLINED


def set_pinned(actor: Actor, patient_id: UUID, job_id: UUID, pinned: bool) -> Job:
    action = "pin_answer" if pinned else "unpin_answer"
    access.require_role(actor, PREPARES_BOARD, action, patient_id)
    job = open_job(actor, patient_id, job_id, action)
    if not pinned:
        Pin.objects.filter(job=job).delete()
        return job
    if not is_pinnable(job):
        raise Refusal(_("There is no answer to pin."))
    with transaction.atomic():
        patient = _locked(job.version.patient_id)
        if Pin.objects.filter(job__version__patient=patient).exclude(job=job).count() >= MAX_PINS:
            message = _("The tumour-board sheet takes %(most)d answers. Unpin one there first.")
            raise Refusal(message % {"most": MAX_PINS})
        Pin.objects.get_or_create(job=job, defaults={"pinned_by": actor.person})
    return job


def set_question(actor: Actor, patient_id: UUID, typed: str, seen: str) -> None:
    """An empty one removes it. `seen` is the `stamp` of the one that was edited, so that another's is not lost."""
    access.require_role(actor, PREPARES_BOARD, "set_board_question", patient_id)
    patient = access.open_patient(actor, patient_id, "set_board_question")
    text = " ".join(typed.replace("\0", " ").split())
    if len(text) > MAX_QUESTION:
        raise Refusal(_("The question takes at most %(most)d characters.") % {"most": MAX_QUESTION})
    with transaction.atomic():
        stored = BoardQuestion.objects.filter(patient=_locked(patient.pk)).first()
        if stored and stored.text != text and stored.stamp != seen:
            raise Refusal(
                _("The question has been changed meanwhile. Read it on the sheet, and save again to replace it.")
            )
        if not text:
            BoardQuestion.objects.filter(patient=patient).delete()
        elif stored is None or stored.text != text:
            fields = {"text": text, "asked_by": actor.person, "asked_at": timezone.now()}
            BoardQuestion.objects.update_or_create(patient=patient, defaults=fields)


def _locked(patient: int) -> Patient:
    return Patient.objects.select_for_update().get(pk=patient)
