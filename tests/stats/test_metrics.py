from dataclasses import astuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binned_statistic

from qa.stats.metrics import brier, confusion, error_against_coverage, macro_f1, quartiles, reliability


def test_no_answers_give_no_figures():
    assert macro_f1([], []) is reliability([], []) is brier([], []) is None
    assert error_against_coverage([], []) == quartiles([]) == []


def test_a_failed_item_is_a_miss_but_not_a_class():
    truths, answers = ["a", "a", "b", "b"], ["a", "b", "b", None]
    assert confusion(truths, answers) == {("a", "a"): 1, ("a", "b"): 1, ("b", "b"): 1, ("b", None): 1}
    assert macro_f1(truths, answers) == pytest.approx((2 / 3 + 1 / 2) / 2)


def test_reliability_of_a_worked_case():
    result = reliability([1.0, 0.9, 0.3, 0.0], [True, False, True, False])
    assert [each.n for each in result.bins] == [1, 0, 0, 1, 0, 0, 0, 0, 0, 2]
    assert result.bins[1].accuracy is None
    assert (result.ece, result.mce, result.bias) == pytest.approx((0.4, 0.7, 0.05))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.integers(0, 100).map(lambda n: n / 100), st.booleans()), min_size=1))
def test_ece_agrees_with_scipy(pairs):
    confidences, correct = zip(*pairs, strict=True)
    excess = [confidence - right for confidence, right in pairs]
    sums = binned_statistic(confidences, excess, "sum", [n / 10 for n in range(11)]).statistic
    assert reliability(confidences, correct).ece == pytest.approx(abs(sums).sum() / len(pairs))


def test_brier():
    assert brier([{"a": 0.8, "b": 0.2}], ["a"]) == pytest.approx(0.08)
    assert brier([{"a": 1.0}], ["not on offer"]) == 2


def test_ties_are_accepted_together():
    curve = error_against_coverage([0.5, 0.9, 0.9, 0.2], [True, True, False, False])
    assert [astuple(point) for point in curve] == [
        (0.9, 2, 1, 0.5, 1 / 2),
        (0.5, 3, 1, 0.75, 1 / 3),
        (0.2, 4, 2, 1, 1 / 2),
    ]


def test_quartiles():
    assert quartiles([80, 10, 20, 30, 40, 50, 60, 70]) == [4, 1, 1, 2, 2, 3, 3, 4]
    assert quartiles([5, 5, 5]) == [1, 1, 1]
