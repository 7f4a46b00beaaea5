"""Scores the course that was worked out for a patient against the true one. Both are in the form of their JSON."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

Json = Mapping[str, Any]

KINDS = ("treatment", "disease", "result", "toxicity")
_GIVEN = ("given", "held", "stopped")
_MONTH = len("2020-01")


def score_course(shown: Json, truth: Json) -> tuple[Counter[str], list[str]]:
    """Counts, and a line for each error. A true event that is `optional` counts neither as missed nor as false.

    A truth that is whole only for some `kinds` names them, and may lack the current therapy or the metastatic status.
    """
    counts: Counter[str] = Counter()
    errors: list[str] = []
    for kind in truth.get("kinds", KINDS):
        found, true = ([each for each in own["events"] if _happened(each, kind)] for own in (shown, truth))
        pairs = dict(_paired(found, true))
        for at, event in enumerate(true):
            match = found[pairs[at]] if at in pairs else None
            if not event.get("optional"):
                errors += _score_true(event, match, counts)
        for at, event in enumerate(found):
            counts[f"{kind} shown"] += 1
            counts[f"{kind} shown true"] += at in pairs.values()
            if at not in pairs.values():
                planned = any(each["status"] == "planned" and _is_named(event, each) for each in truth["events"])
                counts["only planned"] += planned
                errors.append(f"{'only planned' if planned else 'not true'}: {_named(event)}")
    for name, is_right in _standings(shown, truth):
        verdict = "right" if is_right else "unsure" if shown[name]["unsure"] else "wrong"
        counts[f"{name} {verdict}"] += 1
        counts[f"{name} right, but marked unsure"] += is_right and shown[name]["unsure"]
        errors += [] if is_right else [f"{name} {verdict}: {[each['name'] for each in shown[name]['found']]}"]
    return counts, errors


def metastatic_status(shown: Json) -> str:
    statuses = {each["status"] for each in shown["metastases"]["found"]}
    return "yes" if "present" in statuses else "no" if statuses else "unknown"


def _score_true(event: Json, match: Json | None, counts: Counter[str]) -> list[str]:
    kind, month = event["kind"], _month(event)
    counts[f"{kind} true"] += 1
    counts[f"{kind} found"] += match is not None
    counts[f"{kind} dated"] += bool(month)
    counts[f"{kind} in the month"] += bool(month and match and _month(match) == month)
    if match is None:
        return [f"missed: {_named(event)}"]
    return [f"misdated: {_named(event)} as {match['start']}"] if month and _month(match) != month else []


def _happened(event: Json, kind: str) -> bool:
    return event["kind"] == kind and event["status"] in (*_GIVEN, "present")


def _paired(found: Sequence[Json], true: Sequence[Json]) -> Iterator[tuple[int, int]]:
    """One to one: first those of the same month, and the optional ones last."""
    pairs = [
        (_month(one) != _month(other), bool(other.get("optional")), at, place)
        for place, one in enumerate(found)
        for at, other in enumerate(true)
        if _is_named(one, other) and (one["kind"] != "result" or _is_same_result(one, other))
    ]
    used: set[tuple[str, int]] = set()
    for _, _, at, place in sorted(pairs):
        if used.isdisjoint(own := {("true", at), ("found", place)}):
            used |= own
            yield at, place


def _is_named(event: Json, true: Json) -> bool:
    return event["name"].casefold() in (name.casefold() for name in (true["name"], *true.get("also", ())))


def _is_same_result(one: Json, other: Json) -> bool:
    """HER2-low is a kind of negative, and a score may stand with its unit."""
    values = [str(each["value"]).replace("low", "negative").strip("% ").split()[-1:] for each in (one, other)]
    return values[0] == values[1]


def _standings(shown: Json, truth: Json) -> Iterator[tuple[str, bool]]:
    therapy = {each["name"] for each in shown["current_therapy"]["found"]}
    if "current_therapy" in truth:
        yield "current_therapy", therapy == set(truth["current_therapy"])
    if "metastatic" in truth:
        yield "metastases", truth["metastatic"] == metastatic_status(shown)


def _month(event: Json) -> str:
    start = event.get("start") or ""
    return start[:_MONTH] if len(start) >= _MONTH else ""


def _named(event: Json) -> str:
    return " ".join(str(part) for part in (event["name"], event.get("value"), event.get("start")) if part)
