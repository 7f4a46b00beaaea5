"""What speaks against a candidate, in plain words. They follow from the figures alone, stored or fresh."""

from collections.abc import Iterator
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from qa.chart.formats import percent


def concerns_of(comparison: dict[str, Any]) -> list[dict[str, str]]:
    names = {"candidate": comparison["candidate"]["model"], "current": comparison["current"]["model"]}
    found = [*_accuracy(comparison), *_safety(comparison), *_calibration(comparison), *_evidence(comparison)]
    return [{"code": code, "message": message % (names | values)} for code, message, values in found]


def erasure_notice(count: int) -> str:
    """With a place for the candidate's name and the count."""
    return ngettext(
        "%(candidate)s learnt from %(count)s patient who has been erased since. Tune it again.",
        "%(candidate)s learnt from %(count)s patients who have been erased since. Tune it again.",
        count,
    )


_Found = Iterator[tuple[str, str, dict[str, Any]]]


def _accuracy(comparison: dict[str, Any]) -> _Found:
    verdict = comparison["against_current"]["verdict"]
    if verdict == "worse":
        yield "worse", _("%(candidate)s is less accurate than %(current)s."), {}
    elif verdict == "not_shown":
        yield "not_shown", _("These patients do not show that %(candidate)s is more accurate than %(current)s."), {}
    elif not comparison["current"]["calibrated"] and comparison["models_alone"]["verdict"] != "better":
        message = _("The gain may be the calibrator's alone: %(current)s has none. Calibrating it may do as well.")
        yield "gain_by_calibration", message, {}
    # A comparison that an earlier release stored has no such test.
    if verdict == "better" and comparison.get("by_patient", {"verdict": verdict})["verdict"] != verdict:
        message = _("The gain rests on too few patients to show that %(candidate)s is more accurate.")
        yield "few_patients", message, {}
    if keys := [k for k, each in comparison["per_question"].items() if each["against_current"]["verdict"] == "worse"]:
        yield "worse_on_questions", _("It is less accurate on %(keys)s."), {"keys": ", ".join(keys)}
    verdict = comparison["against_no_model"]["verdict"]
    if verdict == "worse":
        yield "worse_than_no_model", _("It is less accurate than the calibrator with no model."), {}
    elif verdict == "not_shown":
        yield "no_model_not_beaten", _("It is not shown to beat the calibrator with no model."), {}


def _safety(comparison: dict[str, Any]) -> _Found:
    new, old = comparison["candidate"], comparison["current"]
    if new["false_all_clears"]:
        messages = {
            "n": ("more_all_clears", _("It gives more false all-clears: %(new)s against %(old)s.")),
            "accepted": (
                "more_accepted_all_clears",
                _("More of its false all-clears are accepted without review: %(new)s against %(old)s."),
            ),
        }
        for name, (code, message) in messages.items():
            counts = {"new": new["false_all_clears"][name], "old": old["false_all_clears"][name]}
            if counts["new"] > counts["old"]:
                yield code, message, counts
    over = []
    for key, each in comparison["per_question"].items():
        own = each["candidate"]
        # A comparison that an earlier release stored has no certificates.
        if own["accepted"] and own["error_when_accepted"] > (own.get("certificate") or new)["max_error"]:
            over.append(f"{key} {percent(own['error_when_accepted'], 1)}")
    if over:
        message = _("More of its accepted answers are wrong than its calibrator allows: %(errors)s.")
        yield "error_over_limit", message, {"errors": ", ".join(over)}


def _calibration(comparison: dict[str, Any]) -> _Found:
    if not comparison["calibrated_afresh"]:
        yield "not_calibrated", _("%(candidate)s has no calibrator of its own for these answers."), {}
        return
    if not comparison["candidate"]["accepted"]:
        yield "accepts_nothing", _("None of its answers is accepted, so all would go to review."), {}
    if keys := comparison["loses_calibration"]:
        message = _("Calibrated today, but not with it, so always sent to review: %(keys)s.")
        yield "loses_calibration", message, {"keys": ", ".join(keys)}
    if keys := comparison.get("loses_certificate"):
        message = _("Certified today, but not with it or not for all-clears, so more goes to review: %(keys)s.")
        yield "loses_certificate", message, {"keys": ", ".join(keys)}
    if comparison["loses_free_calibration"]:
        yield "loses_free_calibration", _("Free questions are calibrated today, but not with it."), {}


def _evidence(comparison: dict[str, Any]) -> _Found:
    failed = {"new": comparison["candidate"]["failed"], "old": comparison["current"]["failed"]}
    if any(failed.values()):
        message = _("Failed questions count as wrong: %(new)s of %(candidate)s, and %(old)s of %(current)s.")
        yield "failed", message, failed
    if comparison["synthetic"]:
        yield "synthetic", _("The records are synthetic, and say nothing of real patients."), {}
    if count := comparison["candidate"]["erased_patients"]:
        yield "erased_patients", erasure_notice(count), {"count": count}
