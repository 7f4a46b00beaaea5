import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qa.cohorts.charts import chart_for, shown


@pytest.mark.parametrize(
    ("columns", "rows", "kind", "by"),
    [
        (["n", "share"], [[12, 0.5]], "figures", None),
        (["drug", "n"], [["a", 5], ["b", 9]], "bars", "drug"),
        (["drug", "n", "share"], [["a", 5, 0.1], ["b", 9, 0.2]], "bars", "drug"),
        (["year", "sex", "n"], [[2020, "F", 5], [2021, "F", 9], [2021, "M", 7]], "bars", "year, sex"),
        (["concept_id", "n"], [[1, 5], [2, 9], [3, 7]], "bars", "concept_id"),
        (["year", "n"], [[2019, 5], [2020, 9], [2023, 7]], "columns", "year"),
        (["month", "n"], [["2020-01-01", 5], ["2020-02-01", 9], ["2020-03-01", 7]], "columns", "month"),
        (["person_id", "age"], [[1, 50], [2, 60]], None, None),
        (["name"], [["a"], ["b"]], None, None),
        (["n"], [], None, None),
    ],
)
def test_the_chart_fits_the_shape_of_the_result(columns, rows, kind, by):
    chart = chart_for(columns, rows) or {}
    assert (chart.get("kind"), chart.get("by")) == (kind, by)


def test_a_missing_year_leaves_a_gap_and_heights_are_in_proportion():
    bars = chart_for(["year", "n"], [[2023, 20], [2019, 5], [2020, 10]])["bars"]
    first, second, third = (float(bar["x"]) for bar in bars)
    assert third - second == pytest.approx(3 * (second - first), abs=0.5)
    assert [float(bar["height"]) / float(bars[0]["height"]) for bar in bars] == pytest.approx([1, 2, 4], abs=0.01)


def test_figures_are_rounded_but_never_to_nothing():
    values = [1950, 0, 100, 1234567, 2.5, 33.3333, 0.00042, None, True]
    assert list(map(shown, values)) == ["1950", "0", "100", "1,234,567", "2.5", "33.33", "0.00042", "–", "True"]
    assert shown(2000000001, "concept_id") == "2000000001"


_VALUES = st.none() | st.integers(-(10**30), 10**30) | st.floats(allow_nan=False, allow_infinity=False) | st.text("a")


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers() | st.floats(-1e308, 1e308) | _VALUES, _VALUES), max_size=5))
def test_any_result_gets_bars_inside_the_frame_or_no_chart(rows):
    chart = chart_for(["x", "y"], rows) or {}
    for bar in chart.get("bars", []):
        assert 0 <= float(bar["x"]) <= float(bar["x"]) + float(bar["width"]) <= chart.get("width", 100.02)
