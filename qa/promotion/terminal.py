"""Comparing, promoting and going back, on the command line."""

from typing import Any

from ccqa_core.commands import Outcome
from ccqa_core.errors import Refusal
from patients.audit import SYSTEM
from qa.chart.formats import figure, percent
from qa.evaluation.terminal import all_clears_text, verdict_text, wait_for
from qa.promotion import activation, recalibration
from qa.promotion.concerns import concerns_of
from qa.promotion.contests import State, open_contest, start_missing
from qa.promotion.model_comparison import compare_models
from qa.promotion.models import Switch


def compare(name: str, set_name: str | None, calibrate: bool) -> Outcome:
    if calibrate:
        recalibration.start_recalibration(SYSTEM, open_contest(SYSTEM, name, set_name))
    start_missing(SYSTEM, open_contest(SYSTEM, name, set_name))
    contest = open_contest(SYSTEM, name, set_name)
    runs = [contest.recalibration.run] if contest.recalibration else []
    for run in runs + [run for _model, stored in contest.sides if stored.pending for run in stored.items]:
        wait_for(run)
    unfitted = open_contest(SYSTEM, name, set_name).recalibration
    if unfitted and (failure := recalibration.finish_recalibration(SYSTEM, unfitted)):
        raise Refusal(failure)
    comparison = _with_concerns(compare_models(open_contest(SYSTEM, name, set_name)))
    step = "promote {}" if comparison["calibrated_afresh"] else "compare {} --calibrate"
    same_set = f" --set {set_name}" if set_name else ""
    return Outcome(comparison, f"{_text(comparison)}\nNext: ccqa models {step.format(name)}{same_set}")


def promote(name: str, set_name: str | None, anyway: bool) -> Outcome:
    contest = open_contest(SYSTEM, name, set_name)
    if contest.state in (State.MISSING, State.RUNNING, State.UNFITTED):
        raise Refusal(f"{name} has not been compared with {contest.current.name}. Run: ccqa models compare {name}")
    try:
        return _switched(activation.promote(SYSTEM, contest, anyway=anyway))
    except activation.Unconfirmed as concerns:
        raise Refusal(f"{concerns} To promote it all the same, add --anyway.") from None


def go_back() -> Outcome:
    return _switched(activation.go_back(SYSTEM))


def history() -> Outcome:
    changes = [_describe(switch) for switch in activation.history().reverse()]
    lines = [f"{c['at']:%Y-%m-%d %H:%M %Z}\t{c['by']}\t{c['kind']}\t{c['previous']} -> {c['model']}" for c in changes]
    return Outcome(changes, "\n".join(lines) or "The model in use has never been changed.")


def _switched(switch: Switch) -> Outcome:
    change = _describe(switch)
    return Outcome(change, f"{change['model']} is in use in place of {change['previous']}.")


def _describe(switch: Switch) -> dict[str, Any]:
    return {
        "change": switch.pk,
        "kind": switch.kind,
        "model": switch.model.name,
        "previous": switch.previous.name if switch.previous else None,
        "by": switch.created_by.username if switch.created_by else SYSTEM.name,
        "at": switch.created_at,
        "undoes": switch.undoes_id,
        "comparison": _with_concerns(switch.comparison) if switch.comparison else None,
    }


def _with_concerns(comparison: dict[str, Any]) -> dict[str, Any]:
    return comparison | {"concerns": concerns_of(comparison)}


def _text(comparison: dict[str, Any]) -> str:
    new, old = comparison["candidate"], comparison["current"]
    width = max(len(new["model"]), len(old["model"]), 8) + 2

    def row(title: str, *cells: str, note: str = "") -> str:
        return f"  {title:<26}{''.join(f'{cell:>{width}}' for cell in cells)}  {note}".rstrip()

    def accuracies(title: str, each: dict[str, Any], p: str) -> str:
        shares = (percent(each[side]["accuracy"], 1) for side in ("candidate", "current", "without_model"))
        return row(title[:26], *shares, note=verdict_text(each["against_current"], p))

    per_question = comparison["per_question"]
    return "\n".join(
        [
            f"{comparison['n']} items on {comparison['patients']} patients that neither model has seen.",
            row("", new["model"], old["model"], "no model"),
            accuracies("Accuracy", comparison, "p"),
            *(accuracies(f"{key} {each['title']}", each, "p_holm") for key, each in per_question.items()),
            row(
                "The model alone",
                *(percent(side["model_alone"], 1) for side in (new, old)),
                "",
                note=verdict_text(comparison["models_alone"]),
            ),
            row("ECE", figure(new["ece"]), figure(old["ece"])),
            row("Accepted without review", percent(new["coverage"], 1), percent(old["coverage"], 1)),
            row("Error among those", percent(new["error_when_accepted"], 1), percent(old["error_when_accepted"], 1)),
            f"Against the calibrator with no model: {verdict_text(comparison['against_no_model'])}.",
            *(
                f"False all-clears, {key}, {comparison[side]['model']}: {all_clears_text(missed)}."
                for key, each in per_question.items()
                for side in ("candidate", "current")
                if (missed := each[side]["false_all_clears"])
            ),
            *(f"Left out, because {reason}: {n}." for reason, n in comparison["left_out"].items()),
            *(f"Concern: {each['message']}" for each in comparison["concerns"]),
        ]
    )
