"""Certifies each question of a stored calibrator by itself, on the outcomes that it has kept.

The test is written out here, so that an upgrade gives the same result whichever release it is made with.
"""

import json
import math
from collections import Counter, defaultdict
from typing import Any

from django.db import migrations, models

# What planning expects of the surest answers, as a share of the allowed error; and how far more labels can help.
NOISE, GROWTHS = 0.4, (1.25, 1.5, 2, 3, 5, 10)


def certify_each_question(apps: Any, schema_editor: Any) -> None:
    sources = apps.get_model("answers", "SetVersion").objects.values_list("source", flat=True)
    questions = (each for source in sources for each in json.loads(source).get("questions", {}).items())
    with_all_clears = {key for key, question in questions if question.get("all_clear")}
    calibrators = apps.get_model("answers", "Calibrator").objects
    for pk in list(calibrators.values_list("pk", flat=True)):
        outcomes, max_error, confidence = calibrators.values_list("outcomes", "max_error", "error_confidence").get(
            pk=pk
        )
        by_key = defaultdict(list)
        for key, *outcome in outcomes:
            by_key[key].append(outcome)
        certificates = {
            # Its outcomes do not say which answers were all-clears, so their limit cannot be tested.
            key: {"reason": "fit_again", "labels": len(own)}
            if key in with_all_clears
            else {"labels": len(own), **certificate(own, max_error, confidence)}
            for key, own in by_key.items()
        }
        calibrators.filter(pk=pk).update(certificates=certificates, recertified=True)


def certificate(outcomes: list[list[Any]], max_error: float, confidence: float) -> dict[str, Any]:
    """Exact binomial tests in a fixed sequence, from where the confidences expect a pass to the first failure."""
    from scipy.special import bdtr, bdtri, bdtrik

    ranked = sorted((each for each in outcomes if each[2] and each[0] > 0), key=lambda each: -each[0])
    cuts, seen = [], Counter[int]()
    squares, errors, expected = 0, 0, 0.0
    for size, (value, right, _acceptable, patient) in enumerate(ranked, 1):
        squares += 2 * seen[patient] + 1
        seen[patient] += 1
        errors += not right
        expected += max(1 - value, NOISE * max_error)
        if size == len(ranked) or ranked[size][0] < value:
            # As so many independent answers, if a patient's all go wrong together.
            worth = size**2 // squares
            cut = {"threshold": value, "accepted": size, "errors": errors}
            cuts.append((worth, math.ceil(errors * worth / size), expected / size, cut))

    def passes(wrong: float, worth: float) -> bool:
        return bool(bdtr(math.ceil(wrong), int(worth), max_error) <= 1 - confidence)

    def chance(at: int) -> float:
        worth, _wrong, rate, _cut = cuts[at]
        return bdtr(int(bdtrik(1 - confidence, worth, max_error)), worth, rate) if passes(0, worth) else 0.0

    certified = None
    for worth, wrong, _rate, cut in cuts[max(range(len(cuts)), key=chance, default=0) :]:
        if not passes(wrong, worth):
            break
        certified = cut | {"reason": "certified", "error_bound": float(bdtri(wrong, worth, 1 - confidence))}
    if certified:
        return certified
    least = math.ceil(math.log(1 - confidence) / math.log(1 - max_error))
    if len(outcomes) < least:
        return {"reason": "too_few_labels", "labels_needed": least - len(outcomes)}
    tried = [cuts[math.ceil(len(cuts) * share) - 1] for share in (0.25, 0.5, 0.75, 1)] if cuts else []
    for growth in GROWTHS:
        if any(passes(wrong * growth, worth * growth) for worth, wrong, *_ in tried):
            return {"reason": "too_few_labels", "labels_needed": math.ceil(len(outcomes) * (growth - 1))}
    return (
        {"reason": "too_many_errors"} if len(ranked) >= least else {"reason": "too_few_labels", "labels_needed": least}
    )


class Migration(migrations.Migration):
    dependencies = [("answers", "0011_pauses_and_crashes")]

    operations = [
        migrations.AddField("calibrator", "max_missed", models.FloatField(default=0.02)),
        migrations.AddField("calibrator", "certificates", models.JSONField(default=dict)),
        migrations.AddField("calibrator", "stops", models.JSONField(default=dict)),
        migrations.AddField("calibrator", "recertified", models.BooleanField(default=False)),
        # So that going back has a value to give the column.
        migrations.AlterField(
            "calibrator", "threshold_reason", models.CharField(max_length=20, default="too_few_labels")
        ),
        migrations.RemoveField("calibrator", "threshold"),
        migrations.RemoveField("calibrator", "threshold_reason"),
        migrations.RemoveField("calibrator", "labels_needed"),
        # Last, as PostgreSQL alters no table that has been written to in the same transaction.
        migrations.RunPython(certify_each_question, migrations.RunPython.noop),
    ]
