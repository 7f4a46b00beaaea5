"""The series of a tumour marker."""

import datetime as dt
from itertools import pairwise

from patients.synthetic.metastatic.burden import burden
from patients.synthetic.metastatic.chart import Chart, LabResult
from patients.synthetic.metastatic.story import later


def write(chart: Chart, count: int) -> None:
    story, voice, marker = chart.story, chart.voice, chart.story.pathway.marker
    peak = voice.rng.uniform(*marker.at_relapse)
    analyte, unit = voice.say(f"analyte.{marker.name}"), voice.say(f"unit.{marker.name}")
    for day in _days(chart, count):
        level = (marker.in_remission + peak * burden(story, day) ** marker.power) * voice.rng.uniform(0.93, 1.07)
        value = f"{level:.{2 if level < 1 else 1 if level < 10 else 0}f}"
        flag = "H" if float(value) >= marker.limit else ""
        chart.results.append(LabResult(day, marker.name, analyte, voice.figures(value), unit, f"<{marker.limit}", flag))


def _days(chart: Chart, count: int) -> list[dt.date]:
    """The turns of the disease come first. The other samples halve the longest gaps since the relapse."""
    story = chart.story
    turns = [story.relapsed, *(scan.date for line in story.lines for scan in line.scans), later(story.last_day, -3)]
    days = sorted(set(turns))
    while len(days) < count - 2:
        before, after = max(pairwise(days), key=lambda pair: pair[1] - pair[0])
        days = sorted([*days, later(before, (after - before).days / 2)])
    return [later(story.relapsed, -290), later(story.relapsed, -170), *days][-count:]
