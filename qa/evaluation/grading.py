"""Grades a run's answers as a clinician would see them today, beside the model alone and three baselines."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from qa.answers.assessment import assess, evidence_reasons, review_reason
from qa.answers.calibrators import FITTED_ON_PATIENT, first_covering, in_use_for
from qa.answers.models import Answer, Calibrator
from qa.evaluation.barred import barred_patients, same_people
from qa.evaluation.evidence import Evidence, evidence_of
from qa.evaluation.models import Item, Run
from qa.inference.standard import raw_probabilities
from qa.pipeline.standard_answers import name_answer
from qa.stats.calibration import Example, OptionCalibrator, Prediction, cross_fit
from qa.stats.grading import commonest, substring_baseline

BASELINES = {
    "commonest_label": _("Commonest label"),
    "substring": _("Substring rule"),
    "calibrator_without_model": _("Calibrator, no model"),
}


@dataclass
class Graded:
    """`answer` is changed in memory to what today's calibrators make of it; the stored one stays."""

    evidence: Evidence
    model_value: str | None = None
    model_confidence: float | None = None
    model_probabilities: dict[str, float] = field(default_factory=dict)
    # Its calibrator was fitted on this very patient, and would flatter it.
    seen_by_calibrator: bool = False
    # Why no figure may count its patient, if so.
    barred: str = ""
    baselines: dict[str, str | None] = field(default_factory=dict)
    counted_probabilities: dict[str, float] = field(default_factory=dict)

    @property
    def item(self) -> Item:
        return self.evidence.item

    @property
    def answer(self) -> Answer | None:
        return self.evidence.answer

    @property
    def key(self) -> str:
        return self.item.job.key

    @property
    def truth(self) -> str:
        return self.item.label.value

    @property
    def value(self) -> str | None:
        return (self.answer.value or None) if self.answer else None

    @property
    def right(self) -> bool:
        return self.value == self.truth

    @property
    def accepted(self) -> bool:
        return self.answer is not None and not self.answer.needs_review

    @property
    def characters(self) -> int:
        return len(self.evidence.record.text)


def grade(run: Run, items: QuerySet[Item] | None = None, *, track_records: bool = False) -> list[Graded]:
    """An answer's track record takes a pass over all of a calibrator's labels, and only its own page shows it."""
    calibrators = in_use_for(run.model.sha256)
    for calibrator in () if track_records else calibrators:
        calibrator.outcomes = []  # in memory only
    fitted_on = {each: set(same_people(each.patients.all()).values_list("pk", flat=True)) for each in calibrators}
    graded = [_assess(evidence, fitted_on) for evidence in evidence_of(run, items)]
    by_version: dict[int, dict[str, Answer]] = defaultdict(dict)
    barred = barred_patients(run.model)
    for each in graded:
        each.barred = barred.get(each.item.job.version.patient_id, "")
        if each.answer:
            by_version[each.item.job.version_id][each.key] = each.answer
    for answers in by_version.values():
        for message, keys in run.questions.broken_rules({key: each.value for key, each in answers.items()}):
            for key in keys:
                answers[key].review_reasons = [*answers[key].review_reasons, review_reason("contradiction", message)]
    return graded


def counted_in(graded: list[Graded]) -> list[Graded]:
    """The items that figures are given for. If a calibrator has seen them all, they stand uncalibrated."""
    graded = [each for each in graded if not each.barred]
    unseen = [each for each in graded if not each.seen_by_calibrator]
    if not any(each.answer and each.answer.calibrated for each in unseen):
        return graded
    return unseen


def add_baselines(graded: Sequence[Graded]) -> None:
    labels = defaultdict(list)
    for each in graded:
        labels[each.key].append(each.truth)
    favourite = {key: commonest(values) for key, values in labels.items()}
    for each, counted in zip(graded, _without_model(graded), strict=True):
        options = each.item.job.standard_question.all_options
        each.counted_probabilities = counted.probabilities
        each.baselines = {
            "commonest_label": favourite[each.key],
            "substring": substring_baseline(each.evidence.text, options),
            "calibrator_without_model": counted.answer,
        }


def _assess(evidence: Evidence, fitted_on: dict[Calibrator, set[int]]) -> Graded:
    answer, observation = evidence.answer, evidence.observation
    if answer is None:
        return Graded(evidence)
    if observation is None:
        return Graded(evidence, answer.value or None, answer.confidence)
    calibrator = first_covering(answer, fitted_on)
    seen = isinstance(calibrator, Calibrator) and evidence.item.job.version.patient_id in fitted_on[calibrator]
    stored_value = answer.value
    assess(observation, FITTED_ON_PATIENT if seen else calibrator).write_to(answer)
    name_answer(answer)
    if answer.value != stored_value:
        answer.quotes, answer.conflicts = [], []  # they were for the other answer
    elif answer.method and answer.job.recipe_variant.quotes:
        answer.review_reasons += evidence_reasons(answer)
    raw = raw_probabilities(observation)
    best = max(raw, key=raw.__getitem__)
    return Graded(evidence, best, raw[best], raw, seen)


def _without_model(graded: Sequence[Graded]) -> list[Prediction]:
    """By the twin of the calibrator that applied, fitted on the same labels. Else cross-fitted on this run."""
    examples = [Example(each.evidence.counted(), each.truth, each.evidence.patient) for each in graded]
    applied = {each.key: each.answer.calibrator for each in graded if each.answer and each.answer.calibrator}
    twins = {key: OptionCalibrator.from_dict(each.parameters_without_model or {}) for key, each in applied.items()}
    rest = [example for example in examples if example.observation.question not in twins]
    cross_fitted = iter(cross_fit(rest, use_model=False))
    return [
        twin.predict(example.observation) if (twin := twins.get(example.observation.question)) else next(cross_fitted)
        for example in examples
    ]
