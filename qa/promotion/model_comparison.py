"""The figures of a comparison, as plain data: the page, `--json` and the history all show this one structure."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from ccqa_core.messages import joined
from qa.answers.models import LanguageModel
from qa.catalog.question_sets import QuestionSet
from qa.evaluation import measures, report
from qa.evaluation.grading import Graded, add_baselines
from qa.promotion.contests import Contest, State, nobody_left
from qa.promotion.measurable import FREE_QUESTIONS, Stored
from qa.stats.comparison import holm
from qa.stats.intervals import clopper_pearson
from qa.stats.metrics import reliability

Pair = tuple[Graded, Graded]
_SHOWN = (
    "accuracy", "ci", "model_alone", "failed", "calibrated", "coverage", "accepted", "errors", "error_when_accepted",
    "error_when_accepted_ci", "false_all_clears",
)  # fmt: skip


def compare_models(contest: Contest) -> dict[str, Any]:
    """As a clinician would see the answers today. Each question's verdict has Holm's correction over the questions."""
    _require_ready(contest)
    new, old = contest.of_candidate.graded(), contest.of_current.graded()
    pairs = [(new[label.pk], old[label.pk]) for label in contest.labels]
    add_baselines([candidate for candidate, _current in pairs])
    for candidate, current in pairs:
        current.baselines = candidate.baselines
    per_question = {
        key: {"title": question.title, **_figures(own, contest.questions)}
        for key, question in contest.questions.questions.items()
        if (own := [pair for pair in pairs if pair[0].key == key])
    }
    for key, each in per_question.items():
        for name, graded in (("candidate", new), ("current", old)):
            each[name]["certificate"] = measures.certificate_of([one for one in graded.values() if one.key == key])
    for name in ("against_current", "against_no_model"):
        tests = [each[name] for each in per_question.values()]
        for test, p in zip(tests, holm([test["p"] for test in tests]), strict=True):
            test |= {"p_holm": p, "verdict": measures.verdict(test["wins"], test["losses"], p)}

    figures = _figures(pairs, contest.questions)
    figures["candidate"] |= _provenance(contest.candidate, contest.of_candidate, list(new.values()))
    figures["current"] |= _provenance(contest.current, contest.of_current, list(old.values()))
    alone = [[each.model_value == each.truth for each in side] for side in zip(*pairs, strict=True)]
    lost = contest.calibrated_keys(contest.current) - contest.calibrated_keys(contest.candidate)
    return {
        "question_set": contest.questions.name,
        "patients": contest.patients,
        "synthetic": contest.synthetic,
        "left_out": dict(contest.left_out),
        **figures,
        "by_patient": _by_patient(pairs),
        "models_alone": measures.mcnemar(*alone),
        "calibrated_afresh": _calibrated_afresh(contest.candidate, list(new.values())),
        "loses_calibration": [key for key in contest.questions.questions if key in lost],
        "loses_certificate": [key for key, each in per_question.items() if key not in lost and _loses(each)],
        "loses_free_calibration": FREE_QUESTIONS in lost,
        "per_question": per_question,
    }


def _require_ready(contest: Contest) -> None:
    state = contest.state
    if state == State.EMPTY:
        raise Refusal(nobody_left(contest))
    if state == State.FAILED:
        model, stored = next(side for side in contest.sides if not side[1].answered)
        message = _("%(model)s answered no question, so nothing can be compared.") % {"model": model.name}
        raise Refusal(joined(message, next(iter(stored.failures()))))
    if state != State.READY:
        message = _("The comparison of %(candidate)s with %(current)s has not finished.")
        raise Refusal(message % {"candidate": contest.candidate.name, "current": contest.current.name})


def _loses(question: dict[str, Any]) -> bool:
    """Whether the model in use is certified for the question, or for its all-clears, and the candidate is not."""
    new, old = (question[side]["certificate"] or {} for side in ("candidate", "current"))
    return any(old.get(name) and not new.get(name) for name in ("threshold", "all_clear_threshold"))


def _figures(pairs: Sequence[Pair], questions: QuestionSet) -> dict[str, Any]:
    new, old = zip(*pairs, strict=True)
    counted = sum(each.baselines["calibrator_without_model"] == each.truth for each in new)
    return {
        "n": len(pairs),
        "candidate": _side(new, questions),
        "current": _side(old, questions),
        "without_model": {"accuracy": counted / len(pairs), "ci": list(clopper_pearson(counted, len(pairs)))},
        "against_current": measures.mcnemar([each.right for each in new], [each.right for each in old]),
        "against_no_model": measures.against_no_model(new),
    }


def _by_patient(pairs: Sequence[Pair]) -> dict[str, Any]:
    """A sign test in which each patient counts once, since one patient's answers go wrong together."""
    gains = Counter[str]()
    for new, old in pairs:
        gains[new.evidence.patient] += new.right - old.right
    return measures.mcnemar([gain > 0 for gain in gains.values()], [gain < 0 for gain in gains.values()])


def _side(graded: Sequence[Graded], questions: QuestionSet) -> dict[str, Any]:
    figures = report.figures(graded, questions.questions)
    confidences = [each.answer.confidence or 0.0 for each in graded if each.answer]
    shown = reliability(confidences, [each.right for each in graded if each.answer])
    return {name: figures[name] for name in _SHOWN} | {"ece": shown.ece if shown else None}


def _provenance(model: LanguageModel, stored: Stored, graded: Sequence[Graded]) -> dict[str, Any]:
    calibrators = {each.answer.calibrator for each in graded if each.answer and each.answer.calibrator}
    return {
        "model": model.name,
        "model_sha256": model.sha256,
        "erased_patients": model.erased_patients,
        "runs": stored.run_ids,
        "calibrators": sorted(each.pk for each in calibrators),
        "max_error": max((each.max_error for each in calibrators), default=None),
    }


def _calibrated_afresh(model: LanguageModel, graded: Sequence[Graded]) -> bool:
    used = {each.answer.calibrator.model_sha256 for each in graded if each.answer and each.answer.calibrator}
    return model.sha256 in used
