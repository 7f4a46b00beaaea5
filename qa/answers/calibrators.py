"""Finds the calibrator that may speak for an answer, or says why there is none."""

from collections.abc import Iterable
from dataclasses import dataclass

from qa.answers.models import Answer, Calibrator, Job


@dataclass(frozen=True)
class Uncovered:
    reason: str


def find(answer: Answer) -> Calibrator | Uncovered:
    """The newest that covers the answer. An evaluation never uses one that was fitted on its patient."""
    job = answer.job
    candidates = Calibrator.objects.filter(in_use=True, model_sha256=answer.model_sha256).order_by("-pk")
    if job.purpose == Job.Purpose.EVALUATION:
        candidates = candidates.exclude(patients=job.version.patient_id)
    return first_covering(answer, candidates)


def first_covering(answer: Answer, candidates: Iterable[Calibrator]) -> Calibrator | Uncovered:
    reasons = []
    for calibrator in candidates:
        if calibrator.model_sha256 == answer.model_sha256 and answer.job.key in calibrator.covers:
            if not (reason := _objection(calibrator, answer)):
                return calibrator
            reasons.append(reason)
    kind = "this question" if answer.job.key else "free questions"
    return Uncovered(reasons[0] if reasons else f"This model has not been calibrated for {kind} here.")


def _objection(calibrator: Calibrator, answer: Answer) -> str:
    if calibrator.synthetic != answer.job.version.patient.synthetic:
        return f"The calibration was made on {'synthetic' if calibrator.synthetic else 'real'} records only."
    if calibrator.covers[answer.job.key] != [answer.recipe_signature, answer.question_version]:
        return "The question or its prompt differs from the one that was calibrated."
    if answer.record_language not in calibrator.languages:
        return "The calibration was made on records in another language."
    if not calibrator.min_characters <= answer.record_characters <= calibrator.max_characters:
        side = "shorter" if answer.record_characters < calibrator.min_characters else "longer"
        return f"This record is {side} than any that the calibration was made on."
    return ""
