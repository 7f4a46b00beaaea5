"""Changing the model in use, and going back. Calibrators and answers belong to a model, so none is touched."""

from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients import access, audit
from patients.audit import Actor
from patients.roles import SEES_STATUS
from qa.answers.language_models import registry
from qa.answers.models import LanguageModel
from qa.answers.sets import current_set
from qa.promotion.concerns import concerns_of, erasure_notice
from qa.promotion.contests import Contest, State, open_contest, own_set
from qa.promotion.measurable import FREE_QUESTIONS, calibrated_keys
from qa.promotion.model_comparison import compare_models
from qa.promotion.models import Switch


def promote(actor: Actor, contest: Contest, *, anyway: bool = False) -> Switch:
    return promote_on(actor, contest.candidate, contest.current, compare_models(contest), anyway=anyway)


def promote_on(
    actor: Actor, candidate: LanguageModel, current: LanguageModel, comparison: dict[str, Any], *, anyway: bool
) -> Switch:
    """`anyway` overrides all but calibration."""
    if not comparison["calibrated_afresh"]:
        message = _("%(model)s must have a calibrator of its own before it is promoted.")
        raise Refusal(message % {"model": candidate.name})
    if (concerns := concerns_of(comparison)) and not anyway:
        raise Unconfirmed(" ".join(each["message"] for each in concerns))
    with transaction.atomic():
        if _lock_model_in_use() != current:
            raise Refusal(_("The model in use has changed meanwhile."))
        switch = _switch(actor, Switch.Kind.PROMOTED, candidate, current, comparison=comparison)
        audit.record(actor, "promote_model", subject=f"switch {switch.pk}")
    return switch


class Unconfirmed(Refusal):
    """The comparison raises concerns, which the actor has not accepted."""


def choose(actor: Actor, name: str) -> tuple[LanguageModel, list[str]]:
    """Any model, compared or not. For a tuned one it returns what a promotion would have held against it."""
    model, comparison = registry.model_named(name), None
    if model.base_id and not model.in_use and LanguageModel.objects.filter(in_use=True).exists():
        contest = open_contest(actor, name)
        comparison = compare_models(contest) if contest.state == State.READY else None
    warnings = _warnings(model, comparison) if model.base_id else []
    with transaction.atomic():
        previous = _lock_model_in_use()
        if previous == model:
            return registry.use_model(actor, name), warnings
        return _switch(actor, Switch.Kind.CHOSEN, model, previous, comparison=comparison).model, warnings


def history() -> QuerySet[Switch]:
    return Switch.objects.select_related("model", "previous", "created_by").order_by("-pk")


def last_standing() -> Switch | None:
    """The change that going back would undo. Going back twice undoes two, and never returns to a rejected model."""
    switch = history().filter(undoes=None, undone_by=None).first()
    return switch if switch and switch.previous and switch.model.in_use else None


def go_back(actor: Actor, switch_id: int | None = None) -> Switch:
    """With `switch_id`, only from that change, so that a second click does not go back further."""
    access.require_role(actor, SEES_STATUS, "revert_model")
    with transaction.atomic():
        _lock_model_in_use()
        last = last_standing()
        if switch_id is not None and (last is None or last.pk != switch_id):
            raise Refusal(_("The model in use has changed meanwhile."))
        if last is None or last.previous is None:
            raise Refusal(_("There is no earlier model to go back to."))
        switch = _switch(actor, Switch.Kind.WENT_BACK, last.previous, last.model, undoes=last)
        audit.record(actor, "revert_model", subject=f"switch {switch.pk}")
    return switch


def _lock_model_in_use() -> LanguageModel | None:
    """Two changes take turns."""
    models = list(LanguageModel.objects.select_for_update().order_by("pk"))
    return next((model for model in models if model.in_use), None)


def _switch(actor: Actor, kind: str, model: LanguageModel, previous: LanguageModel | None, **more: Any) -> Switch:
    model = registry.use_model(actor, model.name)
    return Switch.objects.create(kind=kind, model=model, previous=previous, created_by=actor.user, **more)


def _warnings(model: LanguageModel, comparison: dict[str, Any] | None) -> list[str]:
    if comparison:
        return [each["message"] for each in concerns_of(comparison)]
    warnings = []
    if not (model.in_use and Switch.objects.filter(model=model, comparison__isnull=False).exists()):
        warnings.append(f"{model.name} was not compared with the model that it replaces. See: ccqa models compare")
    questions = current_set(own_set(model))
    covered = calibrated_keys(model, questions, False) or calibrated_keys(model, questions, True)
    if not covered - {FREE_QUESTIONS} or model.tuned_for.keys() - covered:
        keys = ", ".join(key for key in model.tuned_for if key not in covered) or "any question"
        warnings.append(f"{model.name} is not calibrated for {keys}, so those answers all go to review.")
    if count := model.erased_patients:
        warnings.append(erasure_notice(count) % {"candidate": model.name, "count": count})
    return warnings
