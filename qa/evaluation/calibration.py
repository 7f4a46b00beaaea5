"""Fits calibrators on a site's labels, and certifies each question."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from ccqa_core.errors import Refusal
from patients import access, audit
from patients.audit import Actor
from patients.roles import EVALUATES
from qa.answers import all_clears
from qa.answers.assessment import DOUBTFUL_READING, LEAST_MASS
from qa.answers.calibrators import first_covering
from qa.answers.models import Answer, Calibrator, LanguageModel
from qa.evaluation.barred import without_barred
from qa.evaluation.evidence import Evidence, evidence_of
from qa.evaluation.models import Run
from qa.evaluation.runs import changed_labels, open_run, progress_of
from qa.stats.calibration import Example, Observation, Prediction, cross_fit, cross_fit_free, fit, fit_free
from qa.stats.certificate import Outcome, certify_question

# Fewer labelled patients than this say nothing about a question, or about a language.
MIN_PATIENTS = 10
MIN_PATIENTS_A_LANGUAGE = 5
MIN_FREE_ANSWERS = 30
# Reasons for review that come of an answer's passages or its reply, and so would stand under any calibrator.
_OF_THE_EVIDENCE = ("no_passage", "withheld", "part_withheld", "stray_figure", "cut_short")

# Scores that a model has apart from any run, such as those cross-fitted in its tuning. Each calibration adds them.
further_evidence: list[Callable[[LanguageModel], list[Evidence]]] = []


@dataclass(frozen=True)
class _Outcome:
    """An answer as a calibrator that never saw its patient made it."""

    answer: Answer
    confidence: float
    right: bool
    guarded: bool = False
    all_clear: bool = False
    finding: bool = False
    # What its question takes for a finding and for an all-clear.
    definition: Sequence[str] = ()


def calibrate_run(
    actor: Actor, run_id: int, max_error: float | None = None, max_missed: float | None = None
) -> Calibrator:
    """Fits on the run's stored scores. The calibrator is used from then on."""
    run = open_run(actor, run_id, "calibrate")
    check_can_calibrate(run, max_error)
    if max_missed is not None and not 0 < max_missed < 1:
        raise Refusal(_("The share of findings that may be missed is between 0 and 1, such as 0.02."))
    _check_labels_stand(run)
    usable = usable_evidence(run)
    synthetic = usable[0].item.job.version.patient.synthetic
    signatures = {each.item.job.key: each.answer.recipe_signature for each in usable if each.answer}
    alike = [
        each
        for source in further_evidence
        for each in source(run.model)
        if each.answer and each.answer.recipe_signature == signatures.get(each.item.job.key)
        if each.item.job.version.patient.synthetic == synthetic
    ]
    calibrator = fit_on(actor, usable + alike, max_error, max_missed)()
    run.calibrators.add(calibrator)
    return calibrator


def fit_on(
    actor: Actor,
    usable: Sequence[Evidence],
    max_error: float | None = None,
    max_missed: float | None = None,
    confidence: float | None = None,
) -> Callable[[], Calibrator]:
    """Slow; what it returns stores the calibrator. No score may be by a model that has learnt from its patient."""
    examples = [Example(each.observation, each.item.label.value, each.patient) for each in usable if each.observation]
    counted = [Example(each.counted(), each.item.label.value, each.patient) for each in usable]
    outcomes = [
        _outcome(each, each.answer, each.observation, prediction)
        for each, prediction in zip(usable, cross_fit(examples), strict=True)
        if each.answer and each.observation
    ]
    parameters = {
        "parameters": fit(examples).to_dict(),
        "parameters_without_model": fit(counted, use_model=False).to_dict(),
        "max_missed": max_missed or settings.CCQA_MAX_MISSED,
        "error_confidence": confidence or settings.CCQA_ERROR_CONFIDENCE,
    }
    return partial(_store, actor, Calibrator.Kind.OPTIONS, outcomes, max_error, parameters)


def calibrate_free_answers(
    actor: Actor, judged: Sequence[tuple[Answer, bool]], max_error: float | None = None
) -> Calibrator:
    """`judged` must be a random sample of one model's free answers: flagged ones alone would mislead it."""
    access.require_role(actor, EVALUATES, "calibrate")
    if judged:
        judged = without_barred(judged[0][0].job.model, judged, lambda each: each[0].job.version.patient_id)[0]
    answers = [answer for answer, _right in judged]
    patients = [str(answer.job.version.patient_id) for answer in answers]
    if len(judged) < MIN_FREE_ANSWERS or len(set(patients)) < MIN_PATIENTS:
        message = _("Calibration needs %(answers)s judged answers about %(patients)s patients or more.")
        raise Refusal(message % {"answers": MIN_FREE_ANSWERS, "patients": MIN_PATIENTS})
    kinds = {(a.job.key, a.model_sha256, a.recipe_signature, a.job.version.patient.synthetic) for a in answers}
    if len(kinds) > 1 or answers[0].job.key:
        raise Refusal(_("The answers must be free ones, from one model and recipe, and all real or all synthetic."))
    for patient in {answer.job.version.patient for answer in answers}:
        access.open_patient(actor, patient.public_id, "calibrate")
    examples = [(answer.scores, right) for answer, right in judged]
    outcomes = [
        _Outcome(answer, confidence, right)
        for (answer, right), confidence in zip(judged, cross_fit_free(examples, patients), strict=True)
    ]
    fitted = {"parameters": fit_free(examples).to_dict(), "error_confidence": settings.CCQA_ERROR_CONFIDENCE}
    return _store(actor, Calibrator.Kind.FREE, outcomes, max_error, fitted)


def withdraw(actor: Actor, calibrator_id: int) -> None:
    """Answers that it had accepted need review from now on."""
    access.require_role(actor, EVALUATES, "withdraw_calibrator")
    if not Calibrator.objects.filter(pk=calibrator_id).update(in_use=False):
        raise Refusal(f"There is no calibrator {calibrator_id}.")
    audit.record(actor, "withdraw_calibrator", subject=f"calibrator {calibrator_id}")


def use_again(actor: Actor, calibrator_id: int) -> None:
    access.require_role(actor, EVALUATES, "use_calibrator")
    if Calibrator.objects.filter(pk=calibrator_id, in_use=False).update(in_use=True):
        audit.record(actor, "use_calibrator", subject=f"calibrator {calibrator_id}")


def check_can_calibrate(run: Run, max_error: float | None) -> None:
    if max_error is not None and not 0 < max_error < 1:
        raise Refusal(_("The accepted error is a share between 0 and 1, such as 0.05."))
    if run.variant["free_text"]:
        raise Refusal(_("A free-text run has no option scores to calibrate."))
    if progress_of(run).pending:
        raise Refusal(_("Run %(number)s has not finished. Wait for it, or cancel it.") % {"number": run.pk})


def _check_labels_stand(run: Run) -> None:
    if changed := changed_labels(run):
        message = ngettext(
            "%(count)s gold label has changed since run %(number)s. Grade it again first.",
            "%(count)s gold labels have changed since run %(number)s. Grade it again first.",
            len(changed),
        )
        raise Refusal(message % {"count": len(changed), "number": run.pk})


def usable_evidence(run: Run) -> list[Evidence]:
    scored = [each for each in evidence_of(run) if each.observation]
    scored = without_barred(run.model, scored, lambda each: each.item.job.version.patient_id)[0]
    usable = [each for each in scored if each.current]
    if scored and not usable:
        message = _("The prompts have changed since run %(number)s, so its scores no longer hold. Run it again.")
        raise Refusal(message % {"number": run.pk})
    # Synthetic patients say nothing about real ones, so they never share a fit.
    usable = [each for each in usable if not each.item.job.version.patient.synthetic] or usable
    labels = Counter(key for key, _patient in {(each.item.job.key, each.patient) for each in usable})
    if max(labels.values(), default=0) < MIN_PATIENTS:
        message = _(
            "Calibration needs a question answered for %(least)s labelled patients or more, "
            "and run %(number)s has at most %(most)s."
        )
        raise Refusal(message % {"least": MIN_PATIENTS, "number": run.pk, "most": max(labels.values(), default=0)})
    return [each for each in usable if labels[each.item.job.key] >= MIN_PATIENTS]


def _outcome(evidence: Evidence, answer: Answer, observation: Observation, prediction: Prediction) -> _Outcome:
    """With the guards that always act in use. Other answers are none: a question may be asked without them."""
    question, value, truth = evidence.question, prediction.answer, evidence.item.label.value
    given = [*all_clears.given_by_record(observation), *all_clears.given_by_reports(answer)]
    standing = (DOUBTFUL_READING, *(_OF_THE_EVIDENCE if value == answer.value else ()))
    guards = (
        prediction.guarded,
        observation.scored_mass < LEAST_MASS,
        observation.readings_differ,
        answer.unread,
        answer.conflicts and value == answer.value,
        any(reason["code"] in standing for reason in answer.review_reasons),
        all_clears.finding_against(question, value, given),
    )
    return _Outcome(
        answer,
        prediction.confidence,
        right=value == truth,
        guarded=any(guards),
        all_clear=all_clears.is_all_clear(question, value),
        finding=all_clears.is_finding(question, truth),
        definition=all_clears.definition_of(question),
    )


@transaction.atomic
def _store(
    actor: Actor, kind: str, outcomes: list[_Outcome], max_error: float | None, parameters: dict[str, Any]
) -> Calibrator:
    first = outcomes[0].answer
    calibrator = Calibrator(
        kind=kind,
        model_sha256=first.model_sha256,
        recipe=first.job.recipe,
        synthetic=first.job.version.patient.synthetic,
        covers={},
        outcomes=[],
        max_error=max_error or settings.CCQA_MAX_ERROR,
        **parameters,
    )
    by_key: dict[str, list[_Outcome]] = defaultdict(list)
    for each in outcomes:
        by_key[each.answer.job.key].append(each)
    for key, own in by_key.items():
        definition = {"all_clears": own[0].definition} if own[0].definition else {}
        calibrator.covers[key] = _scope([each.answer for each in own]) | definition
    numbers: dict[int, int] = {}
    rows: dict[str, list[Outcome]] = defaultdict(list)
    for each in outcomes:
        number = numbers.setdefault(each.answer.job.version.patient_id, len(numbers))
        # An answer of a kind that it has seen too few of is never accepted, and so must not help to certify the rest.
        acceptable = not each.guarded and first_covering(each.answer, [calibrator]) is calibrator
        row = Outcome(each.confidence, each.right, acceptable, number, each.all_clear, each.finding)
        rows[each.answer.job.key].append(row)
        calibrator.outcomes.append([each.answer.job.key, *row])
    for key in rows:
        max_missed = calibrator.max_missed if "all_clears" in calibrator.covers[key] else None
        why, refuted = _earlier_stop(calibrator, key)
        earlier = {numbers.get(patient) for patient in refuted}
        new = [each for each in rows[key] if each.patient not in earlier]
        certificate = certify_question(new, calibrator.max_error, calibrator.error_confidence, max_missed)
        calibrator.certificates[key] = asdict(certificate)
        if why and certificate.threshold is None:
            calibrator.stops[key] = why
    calibrator.save()
    calibrator.patients.set(numbers)
    audit.record(actor, "use_calibrator", subject=f"calibrator {calibrator.pk}")
    return calibrator


def _earlier_stop(calibrator: Calibrator, key: str) -> tuple[str, set[int]]:
    """Why the question was last stopped, and the patients whose labels use has refuted. They certify nothing again."""
    alike = Calibrator.objects.filter(model_sha256=calibrator.model_sha256, synthetic=calibrator.synthetic)
    stopped = [each for each in alike.exclude(stops={}).only("stops").order_by("pk") if key in each.stops]
    patients = {patient for each in stopped for patient in each.patients.values_list("pk", flat=True)}
    return stopped[-1].stops[key] if stopped else "", patients


def _scope(answers: list[Answer]) -> dict[str, Any]:
    """What one question was fitted on."""
    languages = Counter({answer.job.version.patient_id: answer.record_language for answer in answers}.values())
    at_once, in_parts = ([answer for answer in answers if bool(answer.parts) == split] for split in (False, True))
    if len({answer.job.version.patient_id for answer in in_parts}) < MIN_PATIENTS:
        in_parts = []
    elif len({answer.job.version.patient_id for answer in at_once}) < MIN_PATIENTS:
        at_once = []
    of_tumours = {answer.job.version.patient_id for answer in answers if answer.job.asked_of.tumour}
    others = {answer.job.version.patient_id for answer in answers} - of_tumours
    subjects = {"record": len(others) >= MIN_PATIENTS or not of_tumours, "tumour": len(of_tumours) >= MIN_PATIENTS}
    return {
        "subjects": [subject for subject, seen_enough in subjects.items() if seen_enough],
        "signature": answers[0].recipe_signature,
        "version": answers[0].question_version,
        "languages": sorted(code for code, patients in languages.items() if patients >= MIN_PATIENTS_A_LANGUAGE),
        "characters": _span([answer.record_characters for answer in at_once]),
        "characters_in_parts": _span([answer.record_characters for answer in in_parts]),
        "parts": _span([answer.parts for answer in in_parts]),
    }


def _span(values: list[int]) -> list[int]:
    return [min(values), max(values)] if values else []
