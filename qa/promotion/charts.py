from collections.abc import Sequence
from typing import Any

from django.utils.translation import gettext as _

from qa.chart.formats import percent
from qa.evaluation.charts import Axis, Plot


def learning_curve(points: Sequence[dict[str, Any]]) -> dict[str, Any]:
    most = max(point["patients"] for point in points)
    plot = Plot(Axis.holding(_("Labelled patients"), max(most, 10), False), Axis(_("Accuracy")))
    lines, dots = [], []
    # The larger dots stay in sight where the lines coincide.
    for style, name, radius in (("raw", "without_model", 4.5), ("shown", "accuracy", 3)):
        series = [(point["patients"], point[name]) for point in points]
        lines.append(plot.line(style, series))
        dots += [plot.dot(style, x, y, radius, f"{x}: {percent(y, 1)}") for x, y in series]
    return plot.drawing(lines, dots)
