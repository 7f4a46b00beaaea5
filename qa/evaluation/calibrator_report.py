"""What a calibrator was fitted on, and its cross-fitted figures, overall and by question."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from ccqa_core.messages import Message, joined
from qa.answers.assessment import all_clear_shortfall, shortfall
from qa.answers.calibrators import in_use_for, is_made_for
from qa.answers.language_models import engines
from qa.answers.models import Calibrator, LanguageModel
from qa.answers.sets import current_set, set_names
from qa.catalog.recipes import Variant, recipe
from qa.stats import metrics
from qa.stats.certificate import Certificate
from qa.stats.intervals import clopper_pearson
from qa.stats.threshold import Reason

FIELDS = ("kind", "model_sha256", "recipe", "in_use", "synthetic", "max_error", "max_missed", "error_confidence")


def describe(calibrator: Calibrator) -> dict[str, Any]:
    by_key = defaultdict(list)
    for row in calibrator.outcomes:
        by_key[row[0]].append(row)
    certificates = {key: calibrator.certificate(key) for key in by_key}
    reliability = metrics.reliability([r[1] for r in calibrator.outcomes], [r[2] for r in calibrator.outcomes])
    return {
        "calibrator": calibrator.pk,
        **{name: getattr(calibrator, name) for name in FIELDS},
        **_for_all(list(certificates.values())),
        "certified": calibrator.certified_keys,
        "patients": len({row[4] for row in calibrator.outcomes}),
        **_cross_fitted(calibrator.outcomes, list(certificates.values())),
        "ece": reliability.ece if reliability else None,
        "per_question": {
            key: {
                **calibrator.covers[key],
                **asdict(certificate),
                **_cross_fitted(by_key[key], [certificate]),
                "lacks": lacks(certificate, calibrator),
            }
            for key, certificate in certificates.items()
        },
        "warnings": _warnings(calibrator),
    }


def lacks(certificate: Certificate, calibrator: Calibrator) -> str:
    """Why the question, or its all-clears, accept nothing. Empty if both are certified."""
    return joined(
        shortfall(certificate, calibrator) if certificate.threshold is None else "",
        all_clear_shortfall(certificate) if certificate.findings_needed else "",
    )


def edited_keys(calibrator: Calibrator) -> list[str]:
    questions = [question for name in set_names() for question in current_set(name).questions.values()]
    standing = {question.key for question in questions if is_made_for(calibrator, question)}
    return [key for key in calibrator.covers if key and key not in standing]


def _warnings(calibrator: Calibrator) -> list[str]:
    certified = calibrator.certified_keys
    warnings = [] if certified else ["No question is certified, so no answer is accepted without review."]
    if edited := edited_keys(calibrator):
        warnings.append(
            Message(
                "These questions have been edited since, and it no longer covers them: {keys}.", keys=", ".join(edited)
            )
        )
    if len(edited) == len(calibrator.covers):
        return warnings
    if not _serves_clinicians(calibrator):
        warnings.append("Its run did not ask as clinicians do, so it covers only evaluations that ask the same way.")
    elif calibrator.in_use:
        for older in in_use_for(calibrator.model_sha256):
            lost = [key for key in older.certified_keys if key in calibrator.covers and key not in certified]
            if lost and older.pk < calibrator.pk and older.synthetic == calibrator.synthetic:
                warnings.append(
                    Message(
                        "It takes the place of calibrator {number}, which certifies {keys}. Stop using it to go back.",
                        number=older.pk,
                        keys=", ".join(lost) or "free questions",
                    )
                )
    return warnings


def _serves_clinicians(calibrator: Calibrator) -> bool:
    models = LanguageModel.objects.filter(sha256=calibrator.model_sha256)
    recipes = [recipe(model.recipe) for model in models]
    questions = [question for name in set_names() for question in current_set(name).questions.values()]
    asked = {each.signature(q, Variant()) for each in recipes for q in questions if q.key in calibrator.covers}
    asked |= set(map(engines.method_of, models))
    return any(scope["signature"] in asked for scope in calibrator.covers.values())


def _for_all(certificates: Sequence[Certificate]) -> dict[str, Any]:
    """A program that knows of one threshold gets one that is safe for every answer to every question."""
    thresholds = [each.threshold_for(each.has_all_clears) for each in certificates]
    reasons = {each.reason for each in certificates}
    worst = next((r for r in (Reason.STOPPED, Reason.FIT_AGAIN, Reason.TOO_MANY_ERRORS) if r in reasons), None)
    return {
        "threshold": None if None in thresholds else max(filter(None, thresholds), default=None),
        "threshold_reason": worst or (Reason.TOO_FEW_LABELS if None in thresholds else Reason.CERTIFIED),
        "labels_needed": sum(max(each.labels_needed, each.labels_for_findings) for each in certificates),
    }


def _cross_fitted(rows: Sequence[list[Any]], certificates: Sequence[Certificate]) -> dict[str, Any]:
    accepting = [each for each in certificates if each.threshold is not None]
    accepted, errors = sum(each.accepted for each in accepting), sum(each.errors for each in accepting)
    return {
        "n": len(rows),
        "accuracy": sum(row[2] for row in rows) / len(rows),
        "accepted": accepted,
        "errors": errors,
        "coverage": accepted / len(rows),
        "error_when_accepted": errors / accepted if accepted else None,
        "error_when_accepted_ci": list(clopper_pearson(errors, accepted)),
    }
