import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.drift import Sites, first_alarms
from qa.stats import drift

limits = st.floats(0.001, 0.99)
seeded = settings(derandomize=True, max_examples=50, deadline=None)


@seeded
@given(limits, st.floats(0, 1))
def test_within_the_limit_the_evidence_is_not_expected_to_grow(limit, part):
    if_right, if_wrong = drift.factors(limit)
    error = limit * part
    assert 0 < if_right < 1 < if_wrong
    assert (1 - error) * if_right + error * if_wrong <= 1 + 1e-9


@seeded
@given(st.lists(st.tuples(st.booleans(), st.booleans()), max_size=60), limits)
def test_the_order_in_which_verdicts_come_raises_no_alarm_of_its_own(outcomes, limit):
    some = drift.evidence([wrong if known else None for wrong, known in outcomes], limit)
    assert some.peak <= drift.evidence([wrong for wrong, _known in outcomes], limit).peak


def test_a_good_record_earns_no_credit_and_a_later_one_hides_no_alarm():
    assert not drift.evidence([True] * 4, 0.05).alarming
    found = drift.evidence([False] * 1000 + [True] * 5 + [False] * 1000, 0.05)
    assert (found.alarming, found.now) == (True, 1)
    assert drift.evidence([True, True, None, None], 0.05).now == 4


def test_the_simulation_stops_where_the_product_does():
    wrong = np.random.default_rng(1).random((120, 40)) < 0.12
    stops = first_alarms(wrong, 0.05)
    assert 0 < np.isfinite(stops).sum() < 40
    for site, stop in zip(wrong.T.tolist(), stops, strict=True):
        alarms = (n for n in range(1, 121) if drift.evidence(site[:n], 0.05).alarming)
        assert next(alarms, np.inf) == stop


@pytest.mark.parametrize(("before", "good"), [(0, 0), (0, 300), (0.03, 300)])
def test_a_drift_to_15_percent_is_caught_within_100_verdicts(before, good):
    stops = Sites(4000, np.random.default_rng(0)).stops([(before, good), (0.15, 100)], 0.05)
    assert np.isfinite(stops[stops > good]).mean() >= 0.9


@pytest.mark.parametrize(("error", "verdicts", "most"), [(0.05, 100, 0.04), (0.03, 1000, 0.04), (0.02, 1000, 0.01)])
def test_a_question_within_its_promise_is_seldom_stopped(error, verdicts, most):
    stops = Sites(4000, np.random.default_rng(0)).stops([(error, verdicts)], 0.05)
    assert np.isfinite(stops).mean() <= most
