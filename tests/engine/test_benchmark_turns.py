import os
import time
from functools import partial

import pytest

from benchmarks.speed.turns import Side, take_turns


def working(seconds):
    """The spans of real time in which it ran, until its own clock has moved so far."""
    started, spans = time.perf_counter(), [[time.monotonic()] * 2]
    while time.perf_counter() - started < seconds:
        if (now := time.monotonic()) - spans[-1][1] > 0.05:
            spans.append([now, now])
        spans[-1][1] = now
    return spans


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    monkeypatch.setattr(os, "environ", os.environ.copy())


def test_a_stopped_sides_clock_stands_still():
    results = take_turns({name: Side(partial(working, 0.5), is_peer=True) for name in "ab"}, turn=0.1)
    first, second = sorted(each.result() for each in results.values())
    assert first[0][0] < second[0][0] < first[-1][0]
    assert second[-1][1] - first[0][0] > 0.9


def test_a_side_that_dies_ends_no_other():
    results = take_turns({"dies": Side(partial(os._exit, 1), True), "lives": Side(partial(abs, -3), True)}, turn=0.1)
    assert (type(results["dies"].exception()).__name__, results["lives"].result()) == ("BrokenProcessPool", 3)
