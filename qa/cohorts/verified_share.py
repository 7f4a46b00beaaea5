"""How far the abstracted answers behind a result have been verified."""

from collections.abc import Collection, Sequence
from typing import Any

from qa.cohorts.abstracted import NEEDS_REVIEW, VERIFIED

Row = dict[str, Any]


def backing_of(
    rows: list[Row],
    questions: Collection[tuple[str, str]],
    people: Collection[int] | None,
    smallest: int,
    result: Sequence[Sequence[Any]] = (),
) -> list[Row]:
    """Patients, by question. A figure is None where it, or its distance from another, is under `smallest`.

    `people` are those behind the result, or None if that is not known. `answered` is of everyone, since a patient
    who was never asked about is missing from the result without a trace. The `result`'s totals are figures too:
    beside them, one here could give back a small group that HAVING or LIMIT left out.
    """
    totals = [sum(column) for column in zip(*result, strict=True) if all(type(value) is int for value in column)]
    lines = []
    for question in sorted(questions, key=lambda each: (each[0], len(each[1]), each[1])):
        answered = [row for row in rows if (row["question_set"], row["question_key"]) == question]
        behind = [row for row in answered if people is None or row["person_id"] in people]
        unverified = [row for row in behind if row["review_state"] != VERIFIED]
        doubtful = [row for row in unverified if row["review_state"] == NEEDS_REVIEW]
        line = {"set": question[0], "key": question[1], "title": answered[0]["question_title"]}
        line |= {"mostly_unverified": 2 * len(unverified) > len(behind)}
        counts = {"behind": behind, "unverified": unverified, "needs_review": doubtful, "answered": answered}
        patients = {name: len({row["person_id"] for row in part}) for name, part in counts.items()}
        lines.append(line | _shown(patients, totals, smallest))
    return lines


def _shown(counts: dict[str, int], totals: list[int], smallest: int) -> dict[str, int | None]:
    """The earlier figures have the right of way."""
    shown: dict[str, int | None] = {}
    for name, count in counts.items():
        known = [0, *totals, *filter(None, shown.values())]
        shown[name] = None if any(0 < abs(count - other) < smallest for other in known) else count
    return shown
