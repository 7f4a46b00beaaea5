"""Accuracy among different kinds of patient and record."""

import datetime as dt
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from qa.stats.intervals import clopper_pearson

# By the age at which each begins.
AGE_BANDS = {0: "0–17", 18: "18–49", 50: "50–59", 60: "60–69", 70: "70–79", 80: "80+"}
NOT_KNOWN = ""


class Traits(NamedTuple):
    source: str
    language: str
    age: str
    year: str


class Outcome(NamedTuple):
    traits: Traits
    patient: int
    right: bool
    accepted: bool


def traits_of(source: str, language: str, born: dt.date | None, written: dt.date | None) -> Traits:
    """`written` is the day of the record's newest entry. Today's age would say nothing of an old record."""
    age = -1
    if born and written:
        age = written.year - born.year - ((written.month, written.day) < (born.month, born.day))
    band = next((name for start, name in reversed(AGE_BANDS.items()) if age >= start), NOT_KNOWN)
    return Traits(source, language, band, str(written.year) if written else NOT_KNOWN)


def by_subgroup(outcomes: Iterable[Outcome]) -> dict[str, list[dict[str, Any]]]:
    """For each trait its groups in order, with those of whom it is not known last."""
    groups: dict[str, dict[str, list[Outcome]]] = {trait: defaultdict(list) for trait in Traits._fields}
    for outcome in outcomes:
        for trait, group in zip(Traits._fields, outcome.traits, strict=True):
            groups[trait][group].append(outcome)
    return {
        trait: [_figures(group, own[group]) for group in sorted(own, key=lambda name: (name == NOT_KNOWN, name))]
        for trait, own in groups.items()
    }


def _figures(group: str, outcomes: Sequence[Outcome]) -> dict[str, Any]:
    right = sum(each.right for each in outcomes)
    accepted = sum(each.accepted for each in outcomes)
    errors = sum(each.accepted and not each.right for each in outcomes)
    return {
        "group": group or None,
        "patients": len({each.patient for each in outcomes}),
        "n": len(outcomes),
        "accuracy": right / len(outcomes),
        "ci": list(clopper_pearson(right, len(outcomes))),
        "accepted": accepted,
        "wrong_accepted": errors,
        "error_when_accepted": errors / accepted if accepted else None,
        "error_when_accepted_ci": list(clopper_pearson(errors, accepted)),
    }
