"""How far the abstracted answers behind a result have been verified."""

import math
from collections.abc import Callable, Collection
from typing import Any

from qa.cohorts.abstracted import NEEDS_REVIEW, VERIFIED

Row = dict[str, Any]
# The number of some patients as it may be shown, or None if it may not.
Count = Callable[[Collection[int]], int | None]


def backing_of(
    rows: list[Row], questions: Collection[tuple[str, str]], people: Collection[int] | None, count: Count
) -> list[Row]:
    """Patients, by question.

    `people` are those behind the result, or None if that is not known. `answered` is of everyone, since a patient
    who was never asked about is missing from the result without a trace.
    """
    lines = []
    for question in sorted(questions, key=lambda each: (each[0], len(each[1]), each[1])):
        answered = [row for row in rows if (row["question_set"], row["question_key"]) == question]
        behind = [row for row in answered if people is None or row["person_id"] in people]
        unverified = [row for row in behind if row["review_state"] != VERIFIED]
        doubtful = [row for row in unverified if row["review_state"] == NEEDS_REVIEW]
        line = {"set": question[0], "key": question[1], "title": answered[0]["question_title"]}
        parts = {"answered": answered, "behind": behind, "unverified": unverified, "needs_review": doubtful}
        ceiling = None
        for name, part in parts.items():
            # Each is a part of the one before, which noise must not turn round.
            counted = count({row["person_id"] for row in part})
            line[name] = ceiling = min(counted, ceiling) if counted and ceiling else counted
        lines.append(line | {"mostly_unverified": 2 * (line["unverified"] or 0) > (line["behind"] or math.inf)})
    return lines
