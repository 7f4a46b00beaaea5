import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest

from qa.stats.intervals import clopper_pearson


@pytest.mark.parametrize(("right", "per_cent"), [(1516, [89.6, 92.4]), (1582, [93.9, 96.1])])
def test_the_published_intervals(right, per_cent):
    assert [round(100 * end, 1) for end in clopper_pearson(right, 1664)] == per_cent


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(0, 3000), st.integers(0, 3000), st.floats(0.5, 0.999))
def test_agrees_with_scipy(right, wrong, confidence):
    n = max(1, right + wrong)
    expected = binomtest(right, n).proportion_ci(confidence)
    assert clopper_pearson(right, n, confidence) == pytest.approx(tuple(expected), abs=1e-9)


def test_no_trials_say_nothing():
    assert clopper_pearson(0, 0) == (0, 1)


@pytest.mark.parametrize("arguments", [(3, 2), (-1, 2), (1, 2, 95)])
def test_refuses_impossible_input(arguments):
    with pytest.raises(ValueError, match="must be between"):
        clopper_pearson(*arguments)
