"""Chooses a chart that fits a result, and lays it out as plain SVG."""

import datetime as dt
import math
from collections import defaultdict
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
_FRAME: dict[str, Any] = {"width": _WIDTH, "height": _HEIGHT, "left": _LEFT, "right": _WIDTH - _RIGHT}
# The last columns of a time to an event. Any before them are its groups.
_CURVE = ["months", "at_risk", "events", "percent_event_free", "low_95", "high_95"]
MAX_CURVES = 6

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
    if list(columns[-len(_CURVE) :]) == _CURVE and rows and all(_all_given(row[-len(_CURVE) :]) for row in rows):
        return _curves(rows)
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
    grid = [(f"{y(level):.1f}", shown(level)) for level in levels]
    return {"kind": "columns", "bars": bars, "ticks": ticks, "grid": grid} | _FRAME


def _all_given(values: Sequence[Any]) -> bool:
    return all(is_number(value) and 0 <= value < _LARGEST for value in values)


def _curves(rows: Rows) -> dict[str, Any]:
    """Steps down from 100 %, each within the band of its interval."""
    by_group: dict[str, list[Sequence[Any]]] = defaultdict(list)
    for row in rows:
        by_group[" · ".join(map(shown, row[: -len(_CURVE)]))].append(row[-len(_CURVE) :])
    longest = max(row[-len(_CURVE)] for row in rows)
    step = next((n for n in (1, 3, 6, 12, 24) if longest <= n * _MAX_TICKS), 0) or 12 * _round_step(longest / 120, True)
    end = max(math.ceil(longest / step), 1) * step

    def x(months: float) -> str:
        return f"{_LEFT + months / end * (_WIDTH - _LEFT - _RIGHT):.1f}"

    def y(percent: float) -> str:
        return f"{_HEIGHT - _BOTTOM - min(percent, 100) / 100 * (_HEIGHT - _TOP - _BOTTOM):.1f}"

    def corners(points: list[Sequence[Any]], column: int) -> list[str]:
        levels = pairwise([100, *(point[column] for point in points)])
        steps = (f"{x(p[0])},{y(level)}" for p, both in zip(points, levels, strict=True) for level in both)
        return [f"{x(0)},{y(100)}", *steps]

    curves = []
    for label, points in list(by_group.items())[:MAX_CURVES]:
        points.sort(key=lambda point: point[0])
        median = next((shown(point[0]) for point in points if point[3] <= 50), "")
        band = " ".join([*corners(points, 4), *reversed(corners(points, 5))])
        curves.append({"label": label, "line": " ".join(corners(points, 3)), "band": band, "median": median})
    return _FRAME | {
        "kind": "curves",
        "curves": curves,
        "left_out": max(len(by_group) - MAX_CURVES, 0),
        "grid": [(y(percent), shown(percent)) for percent in range(0, 101, 25)],
        "ticks": [(x(months), shown(months)) for months in range(0, int(end) + 1, int(step))],
    }


def _round_step(least: float, whole: bool) -> float:
    least = max(least, 1 if whole else 1e-12)
    magnitude = 10 ** math.floor(math.log10(least))
    return next((factor * magnitude for factor in (1, 2, 5) if factor * magnitude >= least), 10 * magnitude)
