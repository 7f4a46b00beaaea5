"""Chooses a chart that fits a result, and lays it out as plain SVG."""

import datetime as dt
import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby, pairwise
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


def is_curve(columns: Sequence[str]) -> bool:
    return list(columns[-len(_CURVE) :]) == _CURVE


def chart_for(columns: Sequence[str], rows: Rows) -> dict[str, Any] | None:
    """Figures for one row, columns along years, ages or dates, and bars for categories. Patients' rows get none."""
    if is_curve(columns) and rows and all(_can_be_drawn(row[-len(_CURVE) :]) for row in rows):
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
    titles = {"measure": columns[measure].replace("_", " "), "by": ", ".join(columns[i] for i in labels)}
    points = [(" · ".join(shown(row[i], columns[i]) for i in labels), row[measure]) for row in rows]
    places = [_place(row[labels[0]]) for row in rows] if len(labels) == 1 and not _is_id(titles["by"]) else []
    if _MIN_COLUMNS <= len(known := [p for p in places if p is not None]) == len(rows) <= MAX_COLUMNS:
        return titles | _columns(known, points)
    if year := [i for i in labels if columns[i] == "year" and all(_is_year(row[i]) for row in rows)]:
        lines: dict[str, list[tuple[int, Any]]] = defaultdict(list)
        for row in (row for row in rows if row[measure] is not None):
            name = " · ".join(shown(row[i], columns[i]) for i in labels if i != year[0])
            lines[name].append((int(row[year[0]]), row[measure]))
        if len(lines) <= MAX_CURVES and _MIN_COLUMNS <= max(map(len, lines.values())) <= MAX_COLUMNS:
            return titles | _lines(lines)
    return titles | _bars(points[:MAX_BARS]) | {"left_out": max(len(points) - MAX_BARS, 0)}


def _is_id(column: str) -> bool:
    return column.lower() == "id" or column.lower().endswith("_id")


def _is_year(value: Any) -> bool:
    return is_number(value) and 0 < value < 10_000 and value == int(value)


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


class _Axes:
    """On a true scale, so that a year that is hidden or missing leaves a gap."""

    def __init__(self, places: list[float], points: list[tuple[str, Any]]) -> None:
        self._labels = dict(sorted(zip(places, (label for label, _ in points), strict=True)))
        gap = min((after - before for before, after in pairwise(self._labels)), default=1)
        self._start = min(places) - gap / 2
        self._scale = (_WIDTH - _LEFT - _RIGHT) / (max(places) - min(places) + gap)
        self.pitch = gap * self._scale
        low, high = _span(points)
        step = _round_step((high - low) / 4, whole=all(isinstance(value, int) for _, value in points))
        self._levels = [step * n for n in range(math.floor(low / step), math.ceil(high / step) + 1)]

    def x(self, place: float) -> float:
        return _LEFT + (place - self._start) * self._scale

    def y(self, value: float) -> float:
        low, high = self._levels[0], self._levels[-1]
        return _HEIGHT - _BOTTOM - (value - low) / ((high - low) or 1) * (_HEIGHT - _TOP - _BOTTOM)

    def frame(self) -> dict[str, Any]:
        ticks, free_from = [], 0.0
        for place, label in self._labels.items():
            if (x := self.x(place)) >= free_from:
                ticks.append((f"{x:.1f}", label))
                free_from = x + min(8 * len(label) + 12, _WIDTH / _MAX_TICKS)
        return _FRAME | {"ticks": ticks, "grid": [(f"{self.y(level):.1f}", shown(level)) for level in self._levels]}


def _columns(places: list[float], points: list[tuple[str, Any]]) -> dict[str, Any]:
    axes, bars = _Axes(places, points), []
    width = min(max(axes.pitch * 0.75, 1), 56)
    for place, (label, value) in sorted(zip(places, points, strict=True), key=lambda each: each[0]):
        top, bottom = sorted((axes.y(0), axes.y(value or 0)))
        box = {"x": axes.x(place) - width / 2, "y": top, "width": width, "height": bottom - top}
        bars.append({name: f"{size:.1f}" for name, size in box.items()} | {"label": label, "value": shown(value)})
    return {"kind": "columns", "bars": bars} | axes.frame()


def _lines(lines: dict[str, list[tuple[int, Any]]]) -> dict[str, Any]:
    """One for each group, along the years. It breaks where a year is missing."""
    points = [point for line in lines.values() for point in line]
    axes = _Axes([year for year, _ in points], [(str(year), value) for year, value in points])
    curves = []
    for label, line in sorted(lines.items()):
        dots: list[dict[str, Any]] = [
            {"x": f"{axes.x(year):.1f}", "y": f"{axes.y(value):.1f}", "year": year, "value": shown(value)}
            for year, value in sorted(line)
        ]
        runs = groupby(enumerate(dots), key=lambda each: each[1]["year"] - each[0])
        parts = [" ".join(f"{dot['x']},{dot['y']}" for _, dot in run) for _, run in runs]
        curves.append({"label": label, "lines": parts, "dots": dots})
    return {"kind": "lines", "curves": curves} | axes.frame()


def _can_be_drawn(point: Sequence[Any]) -> bool:
    """A curve that has reached 0 has no interval."""
    values = [*point[:4], *(bound or 0 for bound in point[4:])]
    return all(is_number(value) and 0 <= value < _LARGEST for value in values)


def _curves(rows: Rows) -> dict[str, Any]:
    """Each goes down from 100 %, within the band of its interval."""
    by_group: dict[str, list[Sequence[Any]]] = defaultdict(list)
    for row in rows:
        by_group[" · ".join(map(shown, row[: -len(_CURVE)]))].append(row[-len(_CURVE) :])
    times = [row[-len(_CURVE)] for row in rows]
    # A life table does not know when within a step its events were, so its points are joined straight.
    is_table = all(months and months == int(months) for months in times)
    longest = max(times)
    step = next((n for n in (1, 3, 6, 12, 24) if longest <= n * _MAX_TICKS), 0) or 12 * _round_step(longest / 120, True)
    end = max(math.ceil(longest / step), 1) * step

    def x(months: float) -> str:
        return f"{_LEFT + months / end * (_WIDTH - _LEFT - _RIGHT):.1f}"

    def y(percent: float) -> str:
        return f"{_HEIGHT - _BOTTOM - min(percent, 100) / 100 * (_HEIGHT - _TOP - _BOTTOM):.1f}"

    def corners(points: list[Sequence[Any]], column: int) -> list[str]:
        levels = pairwise([100, *(point[column] or 0 for point in points)])
        steps = (f"{x(p[0])},{y(level)}" for p, both in zip(points, levels, strict=True) for level in both[is_table:])
        return [f"{x(0)},{y(100)}", *steps]

    curves = []
    for label, points in list(by_group.items())[:MAX_CURVES]:
        points.sort(key=lambda point: point[0])
        curve = {
            "label": label,
            "lines": [" ".join(corners(points, 3))],
            "band": " ".join([*corners(points, 4), *reversed(corners(points, 5))]),
            "dots": [{"x": x(point[0]), "y": y(point[3]), "value": shown(point[3])} for point in points if is_table],
            "median": next((shown(point[0]) for point in points if point[3] <= 50), ""),
        }
        curves.append(curve)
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
