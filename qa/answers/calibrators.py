"""Finds the calibrator that may speak for an answer, or says why there is none; and stops a question."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Q

from patients import audit
from qa.answers.all_clears import definition_of
from qa.answers.models import Answer, Calibrator, Job
from qa.catalog.questions import Question


@dataclass(frozen=True)
class Uncovered:
    reason: str


NEVER_CALIBRATED = {
    "standard": "This model has not been calibrated for this question here.",
    "free": "This model has not been calibrated for free questions here.",
}
_OTHER_SUBJECTS = {
    "tumour": "The calibration has seen too few patients with several tumours.",
    "record": "The calibration has seen too few patients with one tumour.",
}
FITTED_ON_PATIENT = Uncovered("The calibrator was fitted on this patient, so an evaluation does not use it.")


def find(answer: Answer) -> Calibrator | Uncovered:
    """The newest that covers the answer. An evaluation does not use it if it was fitted on the patient."""
    job = answer.job
    found = first_covering(answer, in_use_for(answer.model_sha256))
    evaluating = job.purpose == Job.Purpose.EVALUATION
    if evaluating and isinstance(found, Calibrator) and found.patients.filter(pk=job.version.patient_id).exists():
        return FITTED_ON_PATIENT
    return found


def calibrated_otherwise_now(answers: Sequence[Answer]) -> list[Answer]:
    """Those whose calibrator has been withdrawn or no longer accepts them, or that a newer one covers."""
    in_use = {sha256: in_use_for(sha256) for sha256 in {answer.model_sha256 for answer in answers}}
    found = ((answer, first_covering(answer, in_use[answer.model_sha256])) for answer in answers if answer.scores)
    return [
        answer
        for answer, now in found
        if getattr(now, "pk", None) != answer.calibrator_id or (isinstance(now, Calibrator) and _revoked(now, answer))
    ]


def acceptance_revoked() -> Q:
    """For a query of jobs: those whose answer was accepted, and that a stop or an upgrade has put back in doubt."""
    # With no such calibrator, the database is asked nothing.
    revoked = Q(pk__in=[])
    for each in Calibrator.objects.filter(Q(recertified=True) | ~Q(stops={}), in_use=True).defer(*Calibrator.BULKY):
        still = Q(pk__in=[])
        for key in each.certified_keys:
            still |= Q(key=key, answer__confidence__gte=each.certificate(key).threshold)
        revoked |= Q(answer__calibrator=each.pk, answer__review_reasons=[]) & ~still
    return revoked


def in_use_for(model_sha256: str) -> list[Calibrator]:
    """Their weights and outcomes are loaded only where they are read."""
    found = Calibrator.objects.filter(in_use=True, model_sha256=model_sha256)
    return list(found.defer(*Calibrator.BULKY).order_by("-pk"))


def first_covering(answer: Answer, candidates: Iterable[Calibrator]) -> Calibrator | Uncovered:
    reasons = []
    for calibrator in candidates:
        if answer.job.key in calibrator.covers:
            if not (reason := _objection(calibrator, answer)):
                return calibrator
            reasons.append(reason)
    return Uncovered(reasons[0] if reasons else NEVER_CALIBRATED["standard" if answer.job.key else "free"])


def is_made_for(calibrator: Calibrator, question: Question) -> bool:
    """Editing its all-clears leaves a question's version as it is, and still ends its certificate."""
    scope = calibrator.covers.get(question.key)
    if not scope or scope["version"] != question.version:
        return False
    return calibrator.recertified or scope.get("all_clears", []) == definition_of(question)


@transaction.atomic
def stop_question(calibrator: Calibrator, key: str, why: str) -> bool:
    """The answers to it that were accepted need review from now on. False if it had been stopped before."""
    if not why:
        raise ValueError("A stop needs a reason.")
    row = Calibrator.objects.filter(pk=calibrator.pk)
    calibrator.stops = row.select_for_update().values_list("stops", flat=True).get()
    if key in calibrator.stops:
        return False
    calibrator.stops[key] = why
    row.update(stops=calibrator.stops)
    audit.record(audit.SYSTEM, "stop_question", subject=f"calibrator {calibrator.pk} {key}".strip())
    return True


def _revoked(calibrator: Calibrator, answer: Answer) -> bool:
    threshold = calibrator.certificate(answer.job.key).threshold
    return not answer.needs_review and (threshold is None or (answer.confidence or 0.0) < threshold)


def _objection(calibrator: Calibrator, answer: Answer) -> str:
    if calibrator.synthetic != answer.job.version.patient.synthetic:
        if calibrator.synthetic:
            return "The calibration was made on synthetic records only."
        return "The calibration was made on real records only."
    if answer.job.asked_of.is_part:
        return "The calibration was made on whole records, not on a period, side or source."
    scope = calibrator.covers[answer.job.key]
    if (subject := "tumour" if answer.job.scope else "record") not in scope.get("subjects", ["record"]):
        return _OTHER_SUBJECTS[subject]
    if (scope["signature"], scope["version"]) != (answer.recipe_signature, answer.question_version):
        return "The question or its prompt differs from the one that was calibrated."
    if answer.record_language not in scope["languages"]:
        return "The calibration was made on records in another language."
    if not (lengths := scope.get("characters_in_parts" if answer.parts else "characters")):
        if answer.parts:
            return "The calibration has seen too few records that were read in parts."
        return "The calibration has seen too few records that were read at once."
    if answer.parts and not scope["parts"][0] <= answer.parts <= scope["parts"][1]:
        return "The calibration has seen no record that was read in this many parts."
    least, most = lengths
    if answer.record_characters < least:
        return "This record is shorter than any that the calibration was made on."
    if answer.record_characters > most:
        return "This record is longer than any that the calibration was made on."
    return ""
