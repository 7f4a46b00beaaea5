"""Geometry for the report's charts, which are plain SVG, so that the exported file needs no script."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.utils.formats import number_format
from django.utils.translation import gettext as _

WIDTH, HEIGHT = 380, 250
LEFT, RIGHT, TOP, BOTTOM = 56, 14, 10, 38
MAX_SCATTER = 400
# Beyond this a matrix is unreadable, as for diameters, and its errors are listed instead.
MAX_MATRIX_LABELS = 16


def _tick(value: float) -> str:
    return number_format(f"{value:g}", force_grouping=True)


@dataclass(frozen=True)
class Axis:
    title: str
    top: float = 1.0
    percent: bool = True

    @classmethod
    def holding(cls, title: str, largest: float, percent: bool) -> "Axis":
        """With a round top, so that its five steps are round too."""
        magnitude = 10 ** math.floor(math.log10(max(largest, 0.05)))
        return cls(
            title,
            next(step * magnitude for step in (1, 2, 2.5, 5, 10) if step * magnitude >= largest),
            percent,
        )

    def ticks(self) -> list[tuple[float, str]]:
        values = [self.top * step / 5 for step in range(6)]
        return [(value, f"{_tick(value * 100)} %" if self.percent else _tick(value)) for value in values]


@dataclass(frozen=True)
class Plot:
    across: Axis
    up: Axis

    def at(self, x: float, y: float) -> tuple[float, float]:
        return (
            round(LEFT + x / self.across.top * (WIDTH - LEFT - RIGHT), 1),
            round(HEIGHT - BOTTOM - y / self.up.top * (HEIGHT - TOP - BOTTOM), 1),
        )

    def line(self, style: str, points: Sequence[tuple[float, float]]) -> dict[str, str]:
        return {"style": style, "points": " ".join("{},{}".format(*self.at(*point)) for point in points)}

    def dot(self, style: str, x: float, y: float, radius: float, title: str = "") -> dict[str, Any]:
        return {"style": style, "at": self.at(x, y), "radius": round(radius, 1), "title": title}

    def drawing(self, lines: list[dict[str, str]], dots: list[dict[str, Any]]) -> dict[str, Any]:
        return {
            "size": (WIDTH, HEIGHT),
            "origin": self.at(0, 0),
            "corner": self.at(self.across.top, self.up.top),
            "middle": self.at(self.across.top / 2, self.up.top / 2),
            "across": self.across.title,
            "up": self.up.title,
            "x_ticks": [(self.at(value, 0)[0], label) for value, label in self.across.ticks()],
            "y_ticks": [(self.at(0, value)[1], label) for value, label in self.up.ticks()],
            "lines": lines,
            "dots": dots,
        }


def reliability(report: dict[str, Any]) -> dict[str, Any]:
    plot = Plot(Axis(_("Confidence")), Axis(_("Share right")))
    series = {"raw": report["raw_reliability"]} | ({"shown": report["reliability"]} if report["calibrated"] else {})
    lines, dots = [plot.line("guide", [(0, 0), (1, 1)])], []
    for style, bins in series.items():
        filled = [each for each in bins if each["n"]]
        lines.append(plot.line(style, [(each["confidence"], each["accuracy"]) for each in filled]))
        for each in filled:
            radius = 2 + 7 * math.sqrt(each["n"] / report["n"])
            dots.append(
                plot.dot(
                    style,
                    each["confidence"],
                    each["accuracy"],
                    radius,
                    _("%(right)s of %(n)s right") % each,
                )
            )
    return plot.drawing(lines, dots)


def coverage(report: dict[str, Any]) -> dict[str, Any]:
    curve = [(point["coverage"], point["error"]) for point in report["error_against_coverage"]]
    accepted_error = report["error_when_accepted"]
    largest = max([error for _, error in curve] + [accepted_error or 0.0])
    plot = Plot(Axis(_("Answers taken, surest first")), Axis.holding(_("Error among them"), largest, True))
    dots = (
        [] if accepted_error is None else [plot.dot("accepted", report["coverage"], accepted_error, 5, _("Accepted"))]
    )
    return plot.drawing([plot.line("shown", curve)], dots)


def reading_time(reads: Sequence[dict[str, float]]) -> dict[str, Any]:
    plot = Plot(
        Axis.holding(_("Tokens in the record"), max(read["tokens"] for read in reads), False),
        Axis.holding(_("Seconds to read it"), max(read["seconds"] for read in reads), False),
    )
    sample = reads[:: math.ceil(len(reads) / MAX_SCATTER)]
    return plot.drawing([], [plot.dot("shown faint", read["tokens"], read["seconds"], 2.5) for read in sample])


def confusion(cells: Sequence[dict[str, Any]], options: Sequence[str]) -> dict[str, Any]:
    """Rows are gold labels and columns answers. An answer of None failed, or named no option."""
    order = {option: index for index, option in enumerate(options)}
    counts = {(cell["truth"], cell["answer"]): cell["n"] for cell in cells}
    truths = sorted({truth for truth, _ in counts}, key=lambda label: order.get(label, len(order)))
    columns = sorted({*truths, *(answer for _, answer in counts)}, key=lambda label: order.get(label, len(order)))
    if len(columns) > MAX_MATRIX_LABELS:
        return {"errors": sorted((c for c in cells if c["truth"] != c["answer"]), key=lambda c: -c["n"])[:10]}
    rows = [(truth, [(answer, counts.get((truth, answer), 0)) for answer in columns]) for truth in truths]
    return {"columns": columns, "rows": rows}
