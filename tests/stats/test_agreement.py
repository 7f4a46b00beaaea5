import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qa.stats.agreement import kappa, raw_agreement


def test_cohens_kappa_by_hand():
    ratings = [("y", "y")] * 20 + [("y", "n")] * 5 + [("n", "y")] * 10 + [("n", "n")] * 15
    assert (raw_agreement(ratings), kappa(ratings)) == pytest.approx((0.7, (0.7 - 0.5) / (1 - 0.5)))


def test_fleiss_kappa_by_hand():
    ratings = ["aaa", "aab", "bbb", "abb"]
    assert (raw_agreement(ratings), kappa(ratings)) == pytest.approx((0.5, (2 / 3 - 0.5) / (1 - 0.5)))


def test_there_is_no_kappa_without_variety():
    assert (kappa([]), kappa(["aa", "aa"]), raw_agreement([])) == (None, None, None)


@settings(derandomize=True, deadline=None)
@given(st.integers(2, 4).flatmap(lambda raters: st.lists(st.text("abc", min_size=raters, max_size=raters), min_size=1)))
def test_kappa_is_bounded_and_one_only_for_full_agreement(ratings):
    value = kappa(ratings)
    if value is not None:
        assert -1 - 1e-9 <= value <= 1
        assert (value == 1) == (raw_agreement(ratings) == 1)
        assert kappa([item[::-1] for item in ratings]) == pytest.approx(value)
