import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest

from qa.stats.comparison import holm, mcnemar_exact


def test_the_published_comparisons():
    pairs = [(35, 31), (36, 27), (70, 27), (83, 30), (19, 12)]
    adjusted = holm([mcnemar_exact(*pair) for pair in pairs])
    assert [round(p, 3) for p in adjusted] == [0.843, 0.843, 0, 0, 0.843]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(0, 400), st.integers(1, 400))
def test_mcnemar_agrees_with_scipy(only_a, only_b):
    assert mcnemar_exact(only_a, only_b) == pytest.approx(binomtest(only_a, only_a + only_b).pvalue)


def test_runs_that_never_differ():
    assert mcnemar_exact(0, 0) == 1


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.floats(0, 1), max_size=8))
def test_holm_agrees_with_its_definition(p_values):
    def adjusted(p):
        return min(1, max(q * sum(other >= q for other in p_values) for q in p_values if q <= p))

    assert holm(p_values) == pytest.approx([adjusted(p) for p in p_values])
