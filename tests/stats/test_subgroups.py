import datetime as dt

import pytest

from qa.stats.intervals import clopper_pearson
from qa.stats.subgroups import Outcome, Traits, by_subgroup, traits_of


@pytest.mark.parametrize(
    ("born", "written", "age", "year"),
    [
        ("1960-03-02", "2020-03-01", "50–59", "2020"),
        ("1960-03-02", "2020-03-02", "60–69", "2020"),
        ("2010-01-01", "2020-01-01", "0–17", "2020"),
        ("1920-01-01", "2020-01-01", "80+", "2020"),
        ("2021-01-01", "2020-01-01", "", "2020"),
        (None, "2020-01-01", "", "2020"),
        ("1960-03-02", None, "", ""),
    ],
)
def test_age_is_that_at_the_newest_entry(born, written, age, year):
    days = (each and dt.date.fromisoformat(each) for each in (born, written))
    assert traits_of("lab", "fi", *days) == ("lab", "fi", age, year)


def test_each_trait_parts_all_the_answers():
    known, other = Traits("a", "en", "80+", "2020"), Traits("b", "en", "", "2019")
    outcomes = [Outcome(other, 1, False, False), Outcome(known, 2, True, True), Outcome(known, 2, False, True)]
    found = by_subgroup(outcomes)
    assert {trait: [(row["group"], row["n"]) for row in rows] for trait, rows in found.items()} == {
        "source": [("a", 2), ("b", 1)],
        "language": [("en", 3)],
        "age": [("80+", 2), (None, 1)],
        "year": [("2019", 1), ("2020", 2)],
    }
    first, second = found["source"]
    assert (first["patients"], first["error_when_accepted"], second["error_when_accepted"]) == (1, 0.5, None)
    assert found["language"][0]["ci"] == list(clopper_pearson(1, 3))
