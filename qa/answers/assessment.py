"""From raw scores to what a clinician sees. It needs no model, so an evaluation can do it again."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ccqa_core.messages import Message
from qa.answers.calibrators import Uncovered
from qa.answers.models import Answer, Calibrator
from qa.inference.free import Draft
from qa.inference.standard import raw_probabilities
from qa.stats.calibration import FreeCalibrator, Observation, OptionCalibrator, like_this
from qa.stats.threshold import Reason

Reasons = list[dict[str, str]]

# With fewer answers of one question near a confidence, the record of all the questions is given instead.
ENOUGH_ALIKE = 20
# With less than this on the options together, their shares are of what the model did not mean to say.
LEAST_MASS = 0.1
DOUBTFUL_READING = "doubtful_reading"


@dataclass(frozen=True)
class Assessment:
    value: str
    confidence: float
    probabilities: dict[str, float]
    calibrator: Calibrator | None
    note: str
    review_reasons: Reasons

    def write_to(self, answer: Answer) -> None:
        answer.value, answer.confidence = self.value, self.confidence
        answer.probabilities = dict(sorted(self.probabilities.items(), key=lambda item: -item[1]))
        answer.calibrator, answer.calibration_note = self.calibrator, self.note
        of_the_reading = [each for each in answer.review_reasons if each["code"] == DOUBTFUL_READING]
        answer.review_reasons = [*self.review_reasons, *of_the_reading]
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
        return conflict_reasons(answer)
    return [review_reason("no_passage", "No passage was found to support this.")]


def assess(observation: Observation, calibrator: Calibrator | Uncovered) -> Assessment:
    outside = []
    if observation.mass < LEAST_MASS:
        outside.append(review_reason("outside_options", "The model would rather have given none of the options."))
    if isinstance(calibrator, Uncovered):
        raw = raw_probabilities(observation)
        best = max(raw, key=raw.__getitem__)
        return Assessment(best, raw[best], raw, None, calibrator.reason, uncalibrated_reasons() + outside)
    prediction = OptionCalibrator.from_dict(calibrator.parameters).predict(observation)
    reasons = _threshold_reasons(calibrator, prediction.confidence) + outside
    note = _track_record(calibrator, observation.question, prediction.confidence)
    if prediction.guarded:
        reasons.append(review_reason("unlike_the_labels", "Calibration has seen too few cases like this one."))
        note = "Too few labelled answers were like this one to say how often they are right."
    return Assessment(prediction.answer, prediction.confidence, prediction.probabilities, calibrator, note, reasons)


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
    scale = min(1.0, (1 - confidence) / max(1 - raw, 1e-9))
    rescaled = {text: confidence if text == value else share * scale for text, share in probabilities.items()}
    note = _track_record(calibrator, "", confidence)
    return Assessment(value, confidence, rescaled, calibrator, note, _threshold_reasons(calibrator, confidence))


def threshold_shortfall(calibrator: Calibrator) -> str:
    """Why a calibrator with no threshold accepts nothing."""
    if calibrator.threshold_reason == Reason.TOO_FEW_LABELS:
        return Message(
            "No answer is accepted without review yet: about {count:,} more labels are needed.",
            count=calibrator.labels_needed,
        )
    return Message(
        "No answer is accepted without review: no threshold holds the error to {share:g} %.",
        share=calibrator.max_error * 100,
    )


def _threshold_reasons(calibrator: Calibrator, confidence: float) -> Reasons:
    if calibrator.threshold is None:
        return [review_reason("no_threshold", threshold_shortfall(calibrator))]
    if confidence < calibrator.threshold:
        message = Message(
            "The confidence is below the review threshold of {share:.0f} %.", share=calibrator.threshold * 100
        )
        return [review_reason("below_threshold", message)]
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
