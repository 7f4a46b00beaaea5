"""From raw scores to what a clinician sees. It needs no model, so an evaluation can do it again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ccqa_core.messages import Message, joined
from qa.answers import all_clears
from qa.answers.calibrators import Uncovered
from qa.answers.models import Answer, Calibrator
from qa.inference.free import Draft
from qa.inference.present import DOUBTED
from qa.inference.standard import raw_probabilities
from qa.stats.calibration import FreeCalibrator, Observation, OptionCalibrator, like_this
from qa.stats.certificate import Certificate
from qa.stats.threshold import Reason

Reasons = list[dict[str, str]]

# With fewer answers of one question near a confidence, the record of all the questions is given instead.
ENOUGH_ALIKE = 20
# With less than this on the options together, their shares are of what the model did not mean to say.
LEAST_MASS = 0.1
DOUBTFUL_READING = "doubtful_reading"
SPOKEN_AGAINST = "all_clear_doubted"
# The reasons that a question's certificate gives.
OF_CERTIFICATE = ("no_threshold", "below_threshold", "all_clear_uncertified", "question_stopped")


@dataclass(frozen=True)
class Assessment:
    value: str
    confidence: float
    probabilities: dict[str, float]
    calibrator: Calibrator | None
    note: str
    # Those that do not depend on the question's certificate.
    review_reasons: Reasons
    given_by_record: Sequence[str] = ()

    def write_to(self, answer: Answer) -> None:
        answer.value, answer.confidence = self.value, self.confidence
        answer.probabilities = dict(sorted(self.probabilities.items(), key=lambda item: -item[1]))
        answer.calibrator, answer.calibration_note = self.calibrator, self.note
        of_the_reading = [each for each in answer.review_reasons if each["code"] == DOUBTFUL_READING]
        answer.review_reasons = [
            *(certificate_reasons(self.calibrator, answer) if self.calibrator else []),
            *self.review_reasons,
            *_all_clear_reasons(answer, self.given_by_record),
            *of_the_reading,
        ]
        if answer.unread:
            message = "Part of the record could not be read, and the answer may be there."
            answer.review_reasons.append(review_reason("unread", message))


def review_reason(code: str, message: str) -> dict[str, str]:
    return {"code": code, "message": message}


def uncalibrated_reasons() -> Reasons:
    return [review_reason("not_calibrated", "The confidence is not calibrated.")]


def stored_observation(scores: Mapping[str, Any]) -> Observation:
    rows = tuple(tuple(row) for row in scores["scores"])
    lists: dict[str, Any] = {name: tuple(value) for name, value in scores.items() if isinstance(value, list)}
    return Observation(**{**scores, **lists, "scores": rows})


def conflict_reasons(answer: Answer) -> Reasons:
    return [review_reason("conflict", "Another entry may say otherwise.")] if answer.conflicts else []


def draft_reasons(draft: Draft) -> Reasons:
    """For a reply that the model wrote."""
    reasons = []
    if draft.strays:
        reasons.append(
            review_reason("stray_figure", Message("Not in its passage: {figures}.", figures=", ".join(draft.strays)))
        )
    if draft.withheld and draft.statements:
        message = "Part of the model's reply is left out, as no passage supports it."
        reasons.append(review_reason("part_withheld", message))
    if not draft.finished:
        reasons.append(review_reason("cut_short", "The reply was too long, and is cut short."))
    return reasons


def evidence_reasons(answer: Answer) -> Reasons:
    """For a standard answer whose passages have been looked for."""
    if answer.quotes or answer.outcome == Answer.Outcome.NOT_DOCUMENTED:
        return conflict_reasons(answer) or _all_clear_reasons(answer, all_clears.given_by_reports(answer))
    return [review_reason("no_passage", "No passage was found to support this.")]


def assess(observation: Observation, calibrator: Calibrator | Uncovered) -> Assessment:
    reasons, given = [], all_clears.given_by_record(observation)
    if observation.scored_mass < LEAST_MASS:
        reasons.append(review_reason("outside_options", "The model would rather have given none of the options."))
    # Here, so that it also holds where no passages are looked for, as in a run.
    if observation.readings_differ:
        message = "The class that the record states differs from the one that its figures give."
        reasons.append(review_reason("readings_differ", message))
    if isinstance(calibrator, Uncovered):
        raw = raw_probabilities(observation)
        best = max(raw, key=raw.__getitem__)
        return Assessment(best, raw[best], raw, None, calibrator.reason, uncalibrated_reasons() + reasons, given)
    prediction = OptionCalibrator.from_dict(calibrator.parameters).predict(observation)
    note = _track_record(calibrator, observation.question, prediction.confidence)
    if prediction.guarded:
        reasons.append(review_reason("unlike_the_labels", "Calibration has seen too few cases like this one."))
        note = "Too few labelled answers were like this one to say how often they are right."
    value, probabilities = prediction.answer, prediction.probabilities
    return Assessment(value, prediction.confidence, probabilities, calibrator, note, reasons, given)


def assess_free(
    probabilities: dict[str, float],
    value: str,
    features: Mapping[str, float],
    calibrator: Calibrator | Uncovered,
) -> Assessment:
    raw = probabilities[value]
    if isinstance(calibrator, Uncovered):
        return Assessment(value, raw, probabilities, None, calibrator.reason, uncalibrated_reasons())
    confidence = FreeCalibrator.from_dict(calibrator.parameters).predict(features)
    # The features tell how well its own passage bears it out, which says nothing of a later one.
    if features.get("conflict") and raw <= DOUBTED:
        confidence = min(confidence, DOUBTED)
    scale = min(1.0, (1 - confidence) / max(1 - raw, 1e-9))
    rescaled = {text: confidence if text == value else share * scale for text, share in probabilities.items()}
    note = _track_record(calibrator, "", confidence)
    return Assessment(value, confidence, rescaled, calibrator, note, [])


def certificate_reasons(calibrator: Calibrator, answer: Answer) -> Reasons:
    """Why its question's certificate, as that stands today, does not accept the answer."""
    key = answer.job.key
    certificate, question = calibrator.certificate(key), answer.job.standard_question if key else None
    if certificate.threshold is None:
        code = "question_stopped" if certificate.stopped else "no_threshold"
        return [review_reason(code, shortfall(certificate, calibrator))]
    if question and all_clears.definition_of(question) != calibrator.covers[key].get("all_clears", []):
        message = "This question was certified with other all-clears than it has here. Calibrate it again."
        return [review_reason("no_threshold", message)]
    threshold = certificate.threshold_for(bool(question and all_clears.is_all_clear(question, answer.value)))
    if threshold is None:
        return [review_reason("all_clear_uncertified", all_clear_shortfall(certificate))]
    if (answer.confidence or 0.0) < threshold:
        message = Message("The confidence is below the review threshold of {share:.0f} %.", share=threshold * 100)
        return [review_reason("below_threshold", message)]
    return []


def shortfall(certificate: Certificate, calibrator: Calibrator) -> str:
    """Why a question with no threshold accepts nothing."""
    if certificate.stopped:
        return joined("Acceptance has been stopped for this question.", certificate.stopped)
    if certificate.reason == Reason.FIT_AGAIN:
        return "This question is not certified: its calibrator did not record its all-clears. Calibrate it again."
    if certificate.reason == Reason.TOO_FEW_LABELS:
        return Message(
            "This question is not certified yet. Labels that it lacks: about {count:,}.",
            count=certificate.labels_needed,
        )
    return Message(
        "This question is not certified: no threshold holds its error to {share:g} %.", share=calibrator.max_error * 100
    )


def all_clear_shortfall(certificate: Certificate) -> str:
    return Message(
        "No all-clear to this question is accepted yet. Labelled findings that it lacks: {count:,}.",
        count=certificate.findings_needed,
    )


def _all_clear_reasons(answer: Answer, given: Sequence[str]) -> Reasons:
    if given and (finding := all_clears.finding_against(answer.job.standard_question, answer.value, given)):
        message = Message("This is an all-clear, but the record also points to {finding}.", finding=finding)
        return [review_reason(SPOKEN_AGAINST, message)]
    return []


def _track_record(calibrator: Calibrator, key: str, confidence: float) -> str:
    where = "on synthetic records" if calibrator.synthetic else "here"
    right, alike = like_this(confidence, [(row[1], row[2]) for row in calibrator.outcomes if row[0] == key])
    if alike >= ENOUGH_ALIKE:
        return Message(
            "Right in {right} of {alike} answers like this one {where}.", right=right, alike=alike, where=where
        )
    right, alike = like_this(confidence, [(row[1], row[2]) for row in calibrator.outcomes])
    if alike:
        return Message(
            "Right in {right} of {alike} answers of about this confidence {where}, over all questions.",
            right=right,
            alike=alike,
            where=where,
        )
    return Message("No labelled answer {where} had a confidence near this one.", where=where)
