"""The figures of a run, as plain data: pages, `--json` and the exports all show this one structure."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from statistics import fmean
from typing import Any

import numpy as np

from qa.answers.sets import current_set
from qa.catalog.questions import Question
from qa.evaluation.grading import BASELINES, Graded, add_baselines, counted_in
from qa.evaluation.measures import against_no_model, certificate_of, false_all_clears
from qa.evaluation.models import Run
from qa.evaluation.runs import changed_labels, left_out_of, progress_of
from qa.evaluation.safety import safety_table
from qa.stats import metrics, subgroups
from qa.stats.intervals import clopper_pearson

SEEN_BY_CALIBRATOR = "the calibrator was fitted on the patient"
CURVE_POINTS = 100


def build_report(run: Run, all_graded: list[Graded]) -> dict[str, Any]:
    graded = counted_in(all_graded)
    add_baselines(graded)
    by_key = defaultdict(list)
    for each in graded:
        by_key[each.key].append(each)
    questions = run.questions.questions
    today = watched_questions(run)
    per_question = {key: _question(questions[key].title, by_key[key], today) for key in questions if key in by_key}
    progress = progress_of(run)
    calibrators = {each.answer.calibrator_id for each in graded if each.answer and each.answer.calibrator_id}
    return {
        "run": run.pk,
        "state": progress.state,
        "planned": progress.total,
        "model": run.model.name,
        "model_sha256": run.model.sha256,
        "quant": run.model.quant,
        "description": run.description,
        "patients": len({each.evidence.patient for each in graded}),
        "synthetic": any(each.item.job.version.patient.synthetic for each in graded),
        **figures(graded, today),
        **_calibration(graded),
        "macro_f1": fmean(each["macro_f1"] for each in per_question.values()) if per_question else None,
        "calibrators": sorted(calibrators),
        "seen_by_calibrator": sum(each.seen_by_calibrator for each in all_graded),
        "left_out": _left_out(run, all_graded, graded),
        "nothing_left": bool(all_graded and not graded and not progress.pending),
        "labels_changed": len(changed_labels(run)),
        "failures": dict(Counter(each.item.job.failure for each in graded if each.answer is None)),
        "per_question": per_question,
        "by_length": _by_length(graded),
        "by_wording": _by_wording(run, graded),
        "subgroups": subgroups.by_subgroup(map(_outcome, graded)),
        "safety": safety_table(run),
        "speed": _speed(graded),
    }


def watched_questions(run: Run) -> dict[str, Question]:
    """Today's word on what is a false all-clear holds for an earlier run too."""
    return run.questions.questions | current_set(run.question_set).questions


def _left_out(run: Run, all_graded: Sequence[Graded], counted: Sequence[Graded]) -> dict[str, int]:
    seen = sum(not each.barred for each in all_graded) - len(counted)
    return left_out_of(run) | ({SEEN_BY_CALIBRATOR: seen} if seen else {})


def _share(hits: Sequence[bool]) -> float | None:
    return fmean(hits) if hits else None


def _accuracy(right: Sequence[bool]) -> dict[str, Any]:
    return {"n": len(right), "accuracy": _share(right), "ci": list(clopper_pearson(sum(right), len(right)))}


def figures(graded: Sequence[Graded], questions: Mapping[str, Question]) -> dict[str, Any]:
    """A failed item counts as wrong, and as not accepted. Needs `add_baselines`."""
    answers = [each.answer for each in graded if each.answer]
    wrong_accepted = [not each.right for each in graded if each.accepted]
    alone = _accuracy([each.model_value == each.truth for each in graded])
    return _accuracy([each.right for each in graded]) | {
        "failed": len(graded) - len(answers),
        "calibrated": sum(answer.calibrated for answer in answers),
        "model_alone": alone["accuracy"],
        "model_alone_ci": alone["ci"],
        "baselines": {name: _share([each.baselines[name] == each.truth for each in graded]) for name in BASELINES},
        "against_no_model": against_no_model(graded),
        "false_all_clears": false_all_clears(graded, questions),
        "consistency": _share([len(set(a.wording_answers)) == 1 for a in answers if len(a.wording_answers) > 1]),
        "coverage": _share([each.accepted for each in graded]),
        "accepted": len(wrong_accepted),
        "errors": sum(wrong_accepted),
        "error_when_accepted": _share(wrong_accepted),
        "error_when_accepted_ci": list(clopper_pearson(sum(wrong_accepted), len(wrong_accepted))),
    }


def _calibration(graded: Sequence[Graded]) -> dict[str, Any]:
    answered = [(each, each.answer) for each in graded if each.answer]
    confidences, right = (
        [answer.confidence or 0.0 for _, answer in answered],
        [each.right for each, _ in answered],
    )
    shown = metrics.reliability(confidences, right)
    raw = metrics.reliability(
        [each.model_confidence or 0.0 for each, _ in answered],
        [each.model_value == each.truth for each, _ in answered],
    )
    scored = [(each, answer) for each, answer in answered if answer.probabilities]
    truths = [each.truth for each, _ in scored]
    curve = metrics.error_against_coverage(confidences, right)
    step = max(1, len(curve) // CURVE_POINTS)
    return {
        "ece": shown.ece if shown else None,
        "mce": shown.mce if shown else None,
        "bias": shown.bias if shown else None,
        "raw_ece": raw.ece if raw else None,
        "reliability": [asdict(each) for each in shown.bins] if shown else [],
        "raw_reliability": [asdict(each) for each in raw.bins] if raw else [],
        "brier": metrics.brier([answer.probabilities for _, answer in scored], truths),
        "brier_model_alone": metrics.brier([each.model_probabilities for each, _ in scored], truths),
        "brier_without_model": metrics.brier([each.counted_probabilities for each, _ in scored], truths),
        "error_against_coverage": [asdict(point) for point in curve[::-step][::-1]],
    }


def _question(title: str, graded: Sequence[Graded], questions: Mapping[str, Question]) -> dict[str, Any]:
    truths, values = [each.truth for each in graded], [each.value for each in graded]
    cells = metrics.confusion(truths, values)
    return {
        "title": title,
        **figures(graded, questions),
        "certificate": certificate_of(graded),
        "macro_f1": metrics.macro_f1(truths, values),
        "confusion": [{"truth": truth, "answer": value, "n": n} for (truth, value), n in cells.items()],
    }


def _by_length(graded: Sequence[Graded]) -> list[dict[str, Any]]:
    """In characters, which are the same for every model, as tokens are not."""
    groups = defaultdict(list)
    for each, quartile in zip(graded, metrics.quartiles([each.characters for each in graded]), strict=True):
        groups[quartile].append(each)
    return [
        {
            "quartile": quartile,
            "characters": [min(each.characters for each in group), max(each.characters for each in group)],
            **_accuracy([each.right for each in group]),
        }
        for quartile, group in sorted(groups.items())
    ]


def _by_wording(run: Run, graded: Sequence[Graded]) -> list[dict[str, Any]]:
    """A written answer is not asked in two ways."""
    graded = [each for each in graded if not each.evidence.question.is_written]
    return [
        {
            "wording": number,
            **_accuracy([bool(each.answer and each.answer.wording_answers[at] == each.truth) for each in graded]),
        }
        for at, number in enumerate(run.variant["wordings"])
    ]


def _outcome(graded: Graded) -> subgroups.Outcome:
    patient, record = graded.item.job.version.patient, graded.evidence.record
    language = graded.answer.record_language if graded.answer else subgroups.NOT_KNOWN
    written = record.entries[-1].date if record.entries else None
    traits = subgroups.traits_of(patient.source, language, record.birth_date, written)
    return subgroups.Outcome(traits, patient.pk, graded.right, graded.accepted)


def _speed(graded: Sequence[Graded]) -> dict[str, Any] | None:
    answers = [each.answer for each in graded if each.answer]
    if not answers:
        return None
    records: dict[int, dict[str, float]] = {}
    for answer in answers:
        record = records.setdefault(answer.job.version_id, {"tokens": answer.record_tokens, "seconds": 0.0})
        record["seconds"] += answer.timings["read_seconds"]
    seconds = [answer.timings["read_seconds"] + answer.timings["answer_seconds"] for answer in answers]
    return {
        "median_seconds": float(np.median(seconds)),
        "p95_seconds": float(np.percentile(seconds, 95)),
        "median_read_seconds": float(np.median([record["seconds"] for record in records.values()])),
        "peak_memory_mb": max(answer.timings["peak_memory_mb"] for answer in answers),
        "reads": list(records.values()),
    }
