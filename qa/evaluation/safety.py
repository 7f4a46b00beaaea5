"""What the verdicts say: a run's safety table, and whether the promised error holds in daily use."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from django.db.models import Count, QuerySet
from django.utils.translation import gettext_lazy as _

from patients import access
from patients.audit import Actor
from patients.roles import EVALUATES
from qa.answers.calibrators import first_covering, in_use_for
from qa.answers.language_models import engines
from qa.answers.models import Answer, Calibrator, LanguageModel
from qa.evaluation.barred import barred_patients
from qa.evaluation.models import Adjudication, Judgement, Run
from qa.facts.resolver import resolve
from qa.stats.intervals import clopper_pearson, upper_bound

Verdict = Judgement.Verdict
# Stricter than the page's bounds, since it is tested again at every verdict and stops a calibrator unasked.
SURE_BROKEN = 0.999
_DAILY_TITLES = {
    (True, True): _("Standard questions, accepted"),
    (True, False): _("Standard questions, sent to review"),
    (False, True): _("Free questions, accepted"),
    (False, False): _("Free questions, sent to review"),
}


def safety_table(run: Run) -> dict[str, Any] | None:
    """Every wrong and split item is judged, so their errors are shares of the whole run. Right ones are a sample."""
    if not (adjudication := Adjudication.objects.filter(run=run).first()):
        return None
    wrong, split, right = Counter[str](), Counter[str](), Counter[str]()
    groups = (
        adjudication.judgements.order_by().values_list("graded_wrong", "split_pair", "verdict").annotate(Count("pk"))
    )
    waiting = 0
    for graded_wrong, split_pair, verdict, n in groups:
        wrong[verdict] += n * graded_wrong
        split[verdict] += n * split_pair
        right[verdict] += n * (not (graded_wrong or split_pair))
        waiting += n * (not verdict)
    return {
        "items": adjudication.population,
        "waiting": waiting,
        "graded_wrong": _row(wrong, adjudication.population),
        "split_pairs": _row(split, adjudication.population),
        "graded_right": _row(right, right.total() - right[""] - right[Verdict.CANNOT_JUDGE]),
    }


def daily_judgements(actor: Actor, model: LanguageModel) -> QuerySet[Judgement]:
    """Of real patients, or of synthetic ones until there are any."""
    access.require_role(actor, EVALUATES, "view_daily_use")
    drawn = Judgement.objects.filter(
        adjudication__run=None,
        adjudication__model=model,
        answer__job__version__patient__in=access.visible_patients(actor),
    ).select_related("answer__job__version__patient", "answer__calibrator")
    real = drawn.filter(answer__job__version__patient__synthetic=False)
    return real if real.exists() else drawn


def counted_judgements(judgements: Sequence[Judgement], model: LanguageModel) -> tuple[list[Judgement], Counter[str]]:
    """Without those on patients who have been barred since they were drawn, which are counted by reason."""
    barred = barred_patients(model)
    reasons = [(each, barred.get(each.answer.job.version.patient_id)) for each in judgements]
    return [each for each, reason in reasons if not reason], Counter(reason for _each, reason in reasons if reason)


def daily_table(judgements: Sequence[Judgement]) -> list[dict[str, Any]]:
    facts = resolve([each.answer for each in judgements])
    doubted = {answer for answer, fact in facts.items() if answer.needs_review or fact.contradictions}
    rows = []
    for standard in (True, False):
        for accepted in (True, False):
            group = [j for j in judgements if (bool(j.answer.job.key), j.answer not in doubted) == (standard, accepted)]
            decided = _decided(group)
            errors = sum(each.verdict != Verdict.CORRECT for each in decided)
            rows.append(
                {
                    "title": _DAILY_TITLES[standard, accepted],
                    **_row(Counter(each.verdict for each in group), len(decided)),
                    "error": errors / len(decided) if decided else None,
                    "error_ci": list(clopper_pearson(errors, len(decided))),
                    "promise": _promise(decided) if accepted else None,
                }
            )
    return rows


def is_shown_broken(calibrator: Calibrator) -> bool:
    """By the random samples of daily use, with its own accepted answers."""
    verdicts = Judgement.objects.filter(
        adjudication__run=None, answer__calibrator=calibrator, answer__review_reasons=[]
    ).exclude(verdict__in=["", Verdict.CANNOT_JUDGE])
    right = verdicts.filter(verdict=Verdict.CORRECT).count()
    return 1 - upper_bound(right, verdicts.count(), SURE_BROKEN) > calibrator.max_error


def judged_free_answers(judgements: Sequence[Judgement], model: LanguageModel) -> list[tuple[Answer, bool]]:
    """Those made with today's prompts."""
    signature = engines.method_of(model)
    return [
        (j.answer, j.verdict == Verdict.CORRECT) for j in _decided(judgements) if j.answer.recipe_signature == signature
    ]


def _decided(judgements: Sequence[Judgement]) -> list[Judgement]:
    return [each for each in judgements if each.verdict not in ("", Verdict.CANNOT_JUDGE)]


def _row(counts: Counter[str], out_of: int) -> dict[str, Any]:
    significant = counts[Verdict.SIGNIFICANT]
    # Until all are judged, a share would count the rest as harmless.
    whole = out_of > 0 and not counts[""]
    return {
        "n": counts.total(),
        **{verdict: counts[verdict] for verdict in Verdict.values},
        "waiting": counts[""],
        "out_of": out_of,
        "significant_share": significant / out_of if whole else None,
        "significant_ci": list(clopper_pearson(significant, out_of)) if whole else None,
    }


def _promise(accepted: Sequence[Judgement]) -> dict[str, Any] | None:
    """One-sided bounds, on the answers that today's calibrators accepted: a replaced one's promise is over."""
    in_use = in_use_for(accepted[0].answer.model_sha256) if accepted else []
    judged = [each for each in accepted if first_covering(each.answer, in_use) == each.answer.calibrator]
    if not judged:  # one that was stopped for breaking it is told of, until there is a newer one
        own = {each.answer.calibrator for each in accepted if each.answer.calibrator}
        broken = {each for each in own if is_shown_broken(each) and all(now.pk < each.pk for now in in_use)}
        judged = [each for each in accepted if each.answer.calibrator in broken]
    if not judged:
        return None
    calibrator = min((each.answer.calibrator for each in judged if each.answer.calibrator), key=lambda c: c.max_error)
    n, errors = len(judged), sum(each.verdict != Verdict.CORRECT for each in judged)
    if upper_bound(errors, n, calibrator.error_confidence) <= calibrator.max_error:
        state = "holds"
    elif 1 - upper_bound(n - errors, n, calibrator.error_confidence) > calibrator.max_error:
        state = "broken"
    else:
        state = "undecided"
    return {"max_error": calibrator.max_error, "state": state}
