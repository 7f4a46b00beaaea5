"""The watch as a curator sees it: every question's standing, and the verdicts by subgroup."""

from dataclasses import dataclass
from typing import Any

from patients import access
from patients.audit import Actor
from patients.roles import EVALUATES
from qa.answers.models import Calibrator, LanguageModel
from qa.facts.models import Draw
from qa.review.watch.stops import Standing, standing
from qa.stats import subgroups

# The subgroups are of so many of the latest verdicts, which bounds the page's work.
MOST_VERDICTS = 10_000


@dataclass(frozen=True)
class Watched:
    calibrator: Calibrator
    key: str
    standing: Standing
    # A newer calibrator covers the question. This one's answers stand, and so does its watch.
    replaced: bool


def watched_questions(actor: Actor, model: LanguageModel) -> list[Watched]:
    """Counted over the whole site, as the promise is. Replaced calibrators come last, and only with a history."""
    access.require_role(actor, EVALUATES, "view_daily_use")
    found = []
    for calibrator, key, replaced in _covered(model.sha256):
        certificate = calibrator.certificate(key)
        if certificate.stopped or certificate.threshold is not None:
            own = standing(calibrator, key)
            if not replaced or own.stopped or own.audited or own.waiting:
                found.append(Watched(calibrator, key, own, replaced))
    return sorted(found, key=lambda each: (each.replaced, not each.standing.stopped))


def stopped_keys() -> list[str]:
    """The questions that the model in use accepts nothing of, for a stop that no newer calibrator has taken up."""
    in_use = LanguageModel.objects.filter(in_use=True).values("sha256")
    stopping = Calibrator.objects.filter(in_use=True, model_sha256__in=in_use).exclude(stops={})
    if not (sha256 := stopping.values_list("model_sha256", flat=True).first()):
        return []
    return list(dict.fromkeys(key for each, key, replaced in _covered(sha256) if key in each.stops and not replaced))


def by_subgroup(actor: Actor, model: LanguageModel) -> dict[str, list[dict[str, Any]]] | None:
    """Of the accepted answers with a verdict, about the actor's own patients: real ones, if there are any."""
    access.require_role(actor, EVALUATES, "view_daily_use")
    patient = "answer__job__version__patient"
    checked = Draw.objects.filter(
        accepted=True,
        verdict__in=[Draw.Verdict.RIGHT, Draw.Verdict.WRONG],
        answer__model_sha256=model.sha256,
        answer__job__version__patient__in=access.visible_patients(actor),
    )
    real = checked.filter(answer__job__version__patient__synthetic=False)
    latest = (real if real.exists() else checked).order_by("-pk")[:MOST_VERDICTS]
    traits = (f"{patient}__source", "answer__record_language", f"{patient}__birth_date", "record_date")
    outcomes = [
        subgroups.Outcome(subgroups.traits_of(*of_record), pk, verdict == Draw.Verdict.RIGHT, accepted=True)
        for pk, verdict, *of_record in latest.values_list(patient, "verdict", *traits)
    ]
    return subgroups.by_subgroup(outcomes) if outcomes else None


def _covered(model_sha256: str) -> list[tuple[Calibrator, str, bool]]:
    """Each question of each calibrator in use, the newest first, and whether a newer one has that question."""
    in_use = Calibrator.objects.filter(in_use=True, model_sha256=model_sha256).order_by("-pk")
    newest: dict[tuple[bool, str], int] = {}
    return [
        (calibrator, key, newest.setdefault((calibrator.synthetic, key), calibrator.pk) != calibrator.pk)
        for calibrator in in_use.defer(*Calibrator.BULKY)
        for key in sorted(calibrator.covers, key=lambda key: (len(key), key))
    ]
