"""The figures of an evaluation."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

from qa.cohorts.scoring.running import Scored
from qa.stats.comparison import mcnemar_exact
from qa.stats.intervals import clopper_pearson

OUTCOMES = ("right", "wrong", "declined")
_PARTS = {"single_value": "single values", "other": "tables"}


def figures(by_mode: Mapping[str, Sequence[Scored]]) -> dict[str, Any]:
    """The first mode's figures stand at the top. All modes hold the same tasks in the same order."""
    modes = {mode: _mode(scored) for mode, scored in by_mode.items()}
    return {
        **next(iter(modes.values())),
        "modes": modes,
        "mcnemar": [_paired(a, b, by_mode) for a, b in combinations(by_mode, 2)],
        "tasks": [_task(mode, each) for mode, scored in by_mode.items() for each in scored],
    }


def as_text(report: Mapping[str, Any]) -> str:
    lines = [f"{'':24}{'tasks':>6}" + "".join(f"{outcome + ' (95 % CI)':>24}" for outcome in OUTCOMES)]
    for name, mode in report["modes"].items():
        parts = {label: mode[key] for key, label in _PARTS.items()} | mode["tiers"]
        parts |= {"declined, if confirmed": mode["proposals"]} if name == "full" else {}
        lines += [_line(name, mode), *(_line(f"  {label}", part) for label, part in parts.items() if part["n"])]
    lines += [
        f"{test['a']} against {test['b']}: {test['only_a']} and {test['only_b']} tasks right in one alone, "
        f"exact McNemar p = {test['p']:.2g}"
        for test in report["mcnemar"]
    ]
    return "\n".join(lines + [f"Skipped {each['id']}: {each['reason']}" for each in report["skipped"]])


def _mode(scored: Sequence[Scored]) -> dict[str, Any]:
    tiers = dict.fromkeys(each.task.tier for each in scored if each.task.tier)
    return _shares(scored) | {
        "single_value": _shares([each for each in scored if each.single_value]),
        "other": _shares([each for each in scored if not each.single_value]),
        "tiers": {tier: _shares([each for each in scored if each.task.tier == tier]) for tier in tiers},
        "proposals": _shares([replace(s, outcome=s.proposal) for s in scored if s.outcome == "declined"]),
        "methods": dict(Counter(each.draft.method for each in scored if each.draft.method)),
    }


def _shares(scored: Sequence[Scored]) -> dict[str, Any]:
    n, counts = len(scored), Counter[str](each.outcome for each in scored)
    intervals = {outcome: clopper_pearson(counts[outcome], n) for outcome in OUTCOMES}
    head = {"n": n, "accuracy": counts["right"] / n if n else None, "ci": intervals["right"]}
    return head | {outcome: counts[outcome] for outcome in OUTCOMES} | {"intervals": intervals}


def _paired(a: str, b: str, by_mode: Mapping[str, Sequence[Scored]]) -> dict[str, Any]:
    pairs = Counter((x.outcome == "right", y.outcome == "right") for x, y in zip(by_mode[a], by_mode[b], strict=True))
    only_a, only_b = pairs[True, False], pairs[False, True]
    return {"a": a, "b": b, "only_a": only_a, "only_b": only_b, "p": mcnemar_exact(only_a, only_b)}


def _task(mode: str, scored: Scored) -> dict[str, Any]:
    task, draft = scored.task, scored.draft
    told = {"method": draft.method, "sql": draft.sql, "reading": draft.reading, "refusal": draft.refusal}
    told |= {"proposed_sql": draft.proposed_sql, "proposal": scored.proposal}
    return {"id": task.id, "question": task.question, "uses_clock": task.uses_clock, "mode": mode,
            "outcome": scored.outcome, **told}  # fmt: skip


def _line(label: str, part: Mapping[str, Any]) -> str:
    cells = (f"{part[o]} ({part['intervals'][o][0] * 100:.0f}–{part['intervals'][o][1] * 100:.0f} %)" for o in OUTCOMES)
    return f"{label:24}{part['n']:>6}" + "".join(f"{cell:>24}" for cell in cells)
