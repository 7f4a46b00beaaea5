"""One curve of the amount of disease, so that scans, markers and performance status agree with each other."""

import datetime as dt
from itertools import pairwise

from patients.synthetic.metastatic.facts import Story

# Each lies well within its class of RECIST.
_CHANGE = {"response": 0.6, "stable disease": 0.95, "progression": 1.6}
_MONTHS_OF_RISE = 5


def burden(story: Story, day: dt.date) -> float:
    """The size of the metastases, as a share of their size at the relapse."""
    points = [(story.relapsed - dt.timedelta(30 * _MONTHS_OF_RISE), 0.0), (story.relapsed, 1.0)]
    for line in story.lines:
        points.append((line.course.start.date, points[-1][1]))
        for scan in line.scans:
            points.append((scan.date, points[-1][1] * _CHANGE[scan.outcome]))
    for (before, low), (after, high) in pairwise(points):
        if day <= after:
            return low + (high - low) * max((day - before) / (after - before), 0)
    return points[-1][1]


def performance_status(story: Story, day: dt.date) -> int:
    if day < story.relapsed:
        return 0
    lines = sum(line.decided <= day for line in story.lines)
    if any(line.held_on(day) for line in story.lines) or (lines > 2 and burden(story, day) > 0.9):
        return 2 if lines > 2 else 1
    return int(lines > 1 or burden(story, day) > 0.8)
