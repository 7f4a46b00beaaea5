import datetime as dt

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qa.catalog.figures import day, figures, missing

SPELLINGS = ["%Y-%m-%d", "%-d.%-m.%Y", "%-m/%-d/%y", "%d/%m/%Y", "%B %-d, %Y", "%-d %b %Y"]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.dates(dt.date(1950, 1, 1), dt.date(2049, 12, 31)), st.sampled_from(SPELLINGS))
def test_a_date_is_itself_in_any_spelling_and_no_other_day(date, spelling):
    (written,) = figures(f"Seen on {date.strftime(spelling)}.")
    assert written.agrees_with(day(date)) and day(date).agrees_with(written)
    assert not day(date + dt.timedelta(days=1)).agrees_with(written)
    assert missing(figures(date.strftime("%B %Y, or just %Y")), [written]) == []


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text("0123456789./-, cmİſMay one", max_size=40))
def test_any_text_holds_its_own_figures(text):
    assert missing(figures(text), figures(text)) == []


@pytest.mark.parametrize(
    ("claim", "strays"),
    [
        ("4.3.2021, 1,8 cm, two nodes, maaliskuussa 2021", []),
        ("3/18/2021, 8.1 cm, 18 cm", ["3/18/2021", "8.1 cm", "18 cm"]),
        ("1 June 2019", ["1 June 2019"]),
    ],
)
def test_figures_are_compared_whole_and_by_value(claim, strays):
    known = figures("2021-03-04: 18 mm, in 2 nodes. First seen in June 2019.")
    assert [figure.text for figure in missing(figures(claim), known)] == strays
