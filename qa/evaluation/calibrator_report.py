"""What a calibrator was fitted on, and its cross-fitted figures, overall and by question."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from ccqa_core.messages import Message
from qa.answers.assessment import threshold_shortfall
from qa.answers.calibrators import in_use_for
from qa.answers.language_models import engines
from qa.answers.models import Calibrator, LanguageModel
from qa.answers.sets import current_set, set_names
from qa.catalog.recipes import Variant, recipe
from qa.stats import metrics
from qa.stats.intervals import clopper_pearson

FIELDS = (
    "kind",
    "model_sha256",
    "recipe",
    "in_use",
    "synthetic",
    "max_error",
    "error_confidence",
    "threshold",
    "threshold_reason",
    "labels_needed",
)


def describe(calibrator: Calibrator) -> dict[str, Any]:
    by_key = defaultdict(list)
    for row in calibrator.outcomes:
        by_key[row[0]].append(row)
    reliability = metrics.reliability([r[1] for r in calibrator.outcomes], [r[2] for r in calibrator.outcomes])
    return {
        "calibrator": calibrator.pk,
        **{name: getattr(calibrator, name) for name in FIELDS},
        "patients": len({row[4] for row in calibrator.outcomes}),
        **_cross_fitted(calibrator, calibrator.outcomes),
        "ece": reliability.ece if reliability else None,
        "per_question": {key: calibrator.covers[key] | _cross_fitted(calibrator, rows) for key, rows in by_key.items()},
        "warnings": _warnings(calibrator),
    }


def edited_keys(calibrator: Calibrator) -> list[str]:
    versions = {question.version for name in set_names() for question in current_set(name).questions.values()}
    return [key for key, scope in calibrator.covers.items() if key and scope["version"] not in versions]


def _warnings(calibrator: Calibrator) -> list[str]:
    warnings = [] if calibrator.threshold is not None else [threshold_shortfall(calibrator)]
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
    elif calibrator.in_use and calibrator.threshold is None:
        warnings += [
            Message(
                "It takes the place of calibrator {number}, which has a threshold. Stop using it to go back.",
                number=older.pk,
            )
            for older in in_use_for(calibrator.model_sha256)
            if older.pk < calibrator.pk
            and older.threshold is not None
            and older.synthetic == calibrator.synthetic
            and older.covers.keys() & calibrator.covers.keys()
        ]
    return warnings


def _serves_clinicians(calibrator: Calibrator) -> bool:
    models = LanguageModel.objects.filter(sha256=calibrator.model_sha256)
    recipes = [recipe(model.recipe) for model in models]
    questions = [question for name in set_names() for question in current_set(name).questions.values()]
    asked = {each.signature(q, Variant()) for each in recipes for q in questions if q.key in calibrator.covers}
    asked |= set(map(engines.method_of, models))
    return any(scope["signature"] in asked for scope in calibrator.covers.values())


def _cross_fitted(calibrator: Calibrator, rows: Sequence[list[Any]]) -> dict[str, Any]:
    threshold = calibrator.threshold
    wrong = [not row[2] for row in rows if threshold is not None and row[3] and row[1] >= threshold]
    return {
        "n": len(rows),
        "accuracy": sum(row[2] for row in rows) / len(rows),
        "accepted": len(wrong),
        "coverage": len(wrong) / len(rows),
        "error_when_accepted": sum(wrong) / len(wrong) if wrong else None,
        "error_when_accepted_ci": list(clopper_pearson(sum(wrong), len(wrong))),
    }
