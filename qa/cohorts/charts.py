"""Chooses a chart that fits a result, and lays it out as plain SVG."""

import datetime as dt
import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from ccqa_core.stored_messages import localised_number

MAX_BARS = 25
MAX_COLUMNS = 400
MAX_FIGURES = 6
_MIN_COLUMNS = 3
_MAX_TICKS = 10
_LARGEST = 1e15
# In the units of the SVG's view box.
_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 760, 240, 56, 12, 10, 26

Rows = Sequence[Sequence[Any]]


def shown(value: Any, column: str = "") -> str:
    if value is None:
        return "–"
    if not is_number(value) or _is_id(column):
        return str(value)
    if value and abs(value) < 0.1:
        return localised_number(f"{value:.2g}")
    # Years are the commonest numbers of four digits.
    return localised_number(f"{value:{',' if abs(value) >= 10_000 else ''}.2f}".rstrip("0").removesuffix("."))


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def chart_for(columns: Sequence[str], rows: Rows) -> dict[str, Any] | None:
    """Figures for one row, columns along years, ages or dates, and bars for categories. Patients' rows get none."""
    measures = [i for i, name in enumerate(columns) if not _is_id(name) and _all_numbers([row[i] for row in rows])]
    if not measures or {"person_id", "subject_id"} & set(columns):
        return None
    if len(rows) == 1 and len(measures) == len(columns) <= MAX_FIGURES:
        figures = [(name, shown(value)) for name, value in zip(columns, rows[0], strict=True)]
        return {"kind": "figures", "figures": figures}
    measure = measures[-1]
    if not (labels := _label_columns(columns, rows, measure)):
        return None
    titles = {"measure": columns[measure], "by": ", ".join(columns[i] for i in labels)}
    points = [(" · ".join(shown(row[i], columns[i]) for i in labels), row[measure]) for row in rows]
    places = [_place(row[labels[0]]) for row in rows] if len(labels) == 1 and not _is_id(titles["by"]) else []
    if _MIN_COLUMNS <= len(known := [p for p in places if p is not None]) == len(rows) <= MAX_COLUMNS:
        return titles | _columns(known, points)
    return titles | _bars(points[:MAX_BARS]) | {"left_out": max(len(points) - MAX_BARS, 0)}


def _is_id(column: str) -> bool:
    return column.lower() == "id" or column.lower().endswith("_id")


def _all_numbers(values: list[Any]) -> bool:
    given = [value for value in values if value is not None]
    return bool(given) and all(is_number(value) and abs(value) < _LARGEST for value in given)


def _label_columns(columns: Sequence[str], rows: Rows, measure: int) -> list[int]:
    """The columns of text, and as few of the others as tell the rows apart."""
    others = [i for i in range(len(columns)) if i != measure]
    texts = [i for i in others if any(isinstance(row[i], str) for row in rows)]
    numbers = [i for i in others if i not in texts]
    for count in range(len(numbers) + 1):
        labels = sorted(texts + numbers[:count])
        if labels and len({tuple(row[i] for i in labels) for row in rows}) == len(rows):
            return labels
    return []


def _place(value: Any) -> float | None:
    if is_number(value):
        return round(value, 6) if abs(value) < _LARGEST else None
    try:
        return dt.date.fromisoformat(value).toordinal()
    except (TypeError, ValueError):
        return None


def _span(points: list[tuple[str, Any]]) -> tuple[float, float]:
    values = [0, *(value or 0 for _, value in points)]
    return min(values), max(values) if any(values) else 1


def _bars(points: list[tuple[str, Any]]) -> dict[str, Any]:
    low, high = _span(points)
    bars = [
        {
            "label": label,
            "value": shown(value),
            "x": f"{100 * (min(value or 0, 0) - low) / (high - low):.2f}",
            "width": f"{100 * abs(value or 0) / (high - low):.2f}",
        }
        for label, value in points
    ]
    return {"kind": "bars", "bars": bars}


def _columns(places: list[float], points: list[tuple[str, Any]]) -> dict[str, Any]:
    """On a true scale, so that a year that is hidden or missing leaves a gap."""
    ordered = sorted(zip(places, points, strict=True), key=lambda each: each[0])
    first, last = ordered[0][0], ordered[-1][0]
    gap = min(after - before for (before, _), (after, _) in pairwise(ordered)) or 1
    scale = (_WIDTH - _LEFT - _RIGHT) / (last - first + gap)
    low, high = _span(points)
    step = _round_step((high - low) / 4, whole=all(isinstance(value, int) for _, value in points))
    levels = [step * n for n in range(math.floor(low / step), math.ceil(high / step) + 1)]

    def y(value: float) -> float:
        return _HEIGHT - _BOTTOM - (value - levels[0]) / ((levels[-1] - levels[0]) or 1) * (_HEIGHT - _TOP - _BOTTOM)

    width = min(max(gap * scale * 0.75, 1), 56)
    bars, ticks, free_from = [], [], 0.0
    for place, (label, value) in ordered:
        x, ends = _LEFT + (place - first + gap / 2) * scale, sorted((y(0), y(value or 0)))
        box = {"x": x - width / 2, "y": ends[0], "width": width, "height": ends[1] - ends[0]}
        bars.append({name: f"{size:.1f}" for name, size in box.items()} | {"label": label, "value": shown(value)})
        if x >= free_from:
            ticks.append((f"{x:.1f}", label))
            free_from = x + min(8 * len(label) + 12, _WIDTH / _MAX_TICKS)
    frame = {"width": _WIDTH, "height": _HEIGHT, "left": _LEFT, "right": _WIDTH - _RIGHT}
    grid = [(f"{y(level):.1f}", shown(level)) for level in levels]
    return {"kind": "columns", "bars": bars, "ticks": ticks, "grid": grid} | frame


def _round_step(least: float, whole: bool) -> float:
    least = max(least, 1 if whole else 1e-12)
    magnitude = 10 ** math.floor(math.log10(least))
    return next((factor * magnitude for factor in (1, 2, 5) if factor * magnitude >= least), 10 * magnitude)
