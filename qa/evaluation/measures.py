"""Figures on single answers that a report and a comparison of models share."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from qa.catalog.questions import Question
from qa.evaluation.calibrator_report import lacks
from qa.evaluation.grading import Graded
from qa.stats.comparison import mcnemar_exact
from qa.stats.intervals import clopper_pearson

LEVEL = 0.05


def mcnemar(first: Sequence[bool], second: Sequence[bool]) -> dict[str, Any]:
    """Whether `first` is right more often than `second`, on the same items."""
    pairs = list(zip(first, second, strict=True))
    wins, losses = pairs.count((True, False)), pairs.count((False, True))
    p = mcnemar_exact(wins, losses)
    return {"wins": wins, "losses": losses, "p": p, "verdict": verdict(wins, losses, p)}


def verdict(wins: int, losses: int, p: float) -> str:
    return "not_shown" if p >= LEVEL else "better" if wins > losses else "worse"


def against_no_model(graded: Sequence[Graded]) -> dict[str, Any]:
    """Needs `add_baselines`."""
    counted = [each.baselines["calibrator_without_model"] == each.truth for each in graded]
    return mcnemar([each.right for each in graded], counted)


def false_all_clears(graded: Sequence[Graded], questions: Mapping[str, Question]) -> dict[str, Any] | None:
    """Of the labels that are a finding, those answered with an all-clear. None if no question here has such."""
    watched = [each for each in graded if each.key in questions and questions[each.key].all_clear]
    if not watched:
        return None
    findings = [each for each in watched if questions[each.key].is_finding(each.truth)]
    missed = [each for each in findings if questions[each.key].misses(each.truth, each.value)]
    accepted = sum(each.accepted for each in missed)
    return {
        "findings": len(findings),
        "n": len(missed),
        "accepted": accepted,
        "ci": list(clopper_pearson(len(missed), len(findings))),
        "accepted_ci": list(clopper_pearson(accepted, len(findings))),
    }


def certificate_of(graded: Sequence[Graded]) -> dict[str, Any] | None:
    """For one question's answers, that of the newest calibrator which speaks for any of them."""
    calibrators = {each.answer.calibrator for each in graded if each.answer and each.answer.calibrator}
    if not calibrators:
        return None
    newest = max(calibrators, key=lambda each: each.pk)
    certificate = newest.certificate(graded[0].key)
    limits = {"calibrator": newest.pk, "max_error": newest.max_error, "max_missed": newest.max_missed}
    return limits | asdict(certificate) | {"lacks": lacks(certificate, newest)}
