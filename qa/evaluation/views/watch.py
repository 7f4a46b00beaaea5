"""The random checks, as the page of daily use shows them."""

from typing import Any

from django.conf import settings

from patients.audit import Actor
from qa.answers.models import Calibrator, LanguageModel
from qa.answers.sets import in_set
from qa.evaluation import subgroups
from qa.review.watch import overview, stops
from qa.stats import drift


def watch_context(actor: Actor, model: LanguageModel | None) -> dict[str, Any]:
    watched = overview.watched_questions(actor, model) if model else []
    groups = overview.by_subgroup(actor, model) if model else None
    titles = {calibrator: _titles(calibrator) for calibrator in {each.calibrator for each in watched}}
    return {
        "watched": [(each, titles[each.calibrator].get(each.key, "")) for each in watched],
        "any_stopped": any(each.standing.stopped and not each.replaced for each in watched),
        "overdue": sum(each.standing.overdue for each in watched),
        "any_paused": any(each.standing.paused and not each.standing.stopped for each in watched),
        "pausing": stops.PAUSING,
        "subgroups": subgroups.titled(groups) if groups else [],
        "watch_share": settings.CCQA_WATCH_SHARE,
        "patience": stops.PATIENCE.days,
        "alarm": drift.ALARM,
        "on_watch_page": True,
    }


def _titles(calibrator: Calibrator) -> dict[str, str]:
    if not (run := calibrator.runs.first()):
        return {}
    return {key: in_set(question.title, run.questions) for key, question in run.questions.questions.items()}
