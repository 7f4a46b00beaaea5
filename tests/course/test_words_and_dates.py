"""The vocabulary, and the dates that a passage holds."""

import datetime as dt

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qa.catalog import partial_dates
from qa.catalog.data import CatalogError
from qa.catalog.vocabulary import vocabulary
from qa.inference.course.reading.dates import proposed
from tests.course.helpers import events

seeded = settings(derandomize=True, max_examples=150, deadline=None)
DAYS = st.dates(dt.date(1950, 1, 1), dt.date(2090, 1, 1))
PARTIAL = st.builds(lambda day, length: day.isoformat()[:length], DAYS, st.sampled_from([4, 7, 10]))


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Herceptin, then trastuzumab deruxtecan", ["trastuzumab", "trastuzumab deruxtecan"]),
        ("segmental mastectomy", ["lumpectomy"]),
        ("wide local excision", ["wide excision"]),
        ("PD-L1", ["PD-L1"]),
        ("Aloitettiin tamoksifeenia", ["tamoxifen"]),
        ("the ac joint", []),
    ],
)
def test_the_longest_words_propose_their_term(text, names):
    assert [each.term.name for each in vocabulary().matches(text)] == names


def test_every_term_is_found_by_each_of_its_phrases():
    lost = [
        phrase
        for term in vocabulary().terms
        for phrase in filter(None, (term.name, term.fi, *term.words))
        if term not in [each.term for each in vocabulary().matches(phrase.removesuffix("*"))]
    ]
    assert lost == []


def test_a_site_adds_terms_and_words(tmp_path):
    own = 'tamoxifen = { words = ["TMF"] }\n"XY-12" = { group = "targeted" }'
    (tmp_path / "drugs.toml").write_text(own, encoding="utf-8-sig")
    found = vocabulary(tmp_path).matches("TMF, Nolvadex and XY12")
    assert [each.term.name for each in found] == ["tamoxifen", "tamoxifen", "XY-12"]
    assert vocabulary(tmp_path).fingerprint != vocabulary().fingerprint


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("drug", "", "Name it after"),
        ("drugs", "x = ", "cannot be read"),
        ("drugs", 'x = { words = "y" }', "must be a table"),
        ("drugs", 'x = { group = "pill" }', "as its group"),
        ("drugs", 'x = { group = "bone", brand = "y" }', "not known"),
        ("regimens", 'X = { parts = ["y"] }', "lacks: y"),
    ],
)
def test_a_sites_mistake_is_named(tmp_path, name, text, message):
    (tmp_path / f"{name}.toml").write_text(text)
    with pytest.raises(CatalogError, match=message):
        vocabulary(tmp_path)


@pytest.mark.parametrize(
    ("text", "past", "dates"),
    [
        ("from 6 May", False, ["2025-05-06"]),
        ("since October", True, ["2024-10"]),
        ("since May", True, []),
        ("she may go", True, []),
        ("in March 2019 and in 2001", True, ["2019-03", "2001"]),
        ("two weeks ago", True, ["2025-04"]),
        ("a year ago", True, ["2024"]),
        ("tänään, ja viime kuussa", True, ["2025-04-22", "2025-03"]),
        ("aloitettu 3.2. ja lopetettu maaliskuussa", True, ["2025-02-03", "2025-03"]),
        ("from November to June 2019", True, ["2019-06", "2018-11"]),
        ("sädehoito 1.3.–15.6.2020", True, ["2020-06-15", "2020-03-01"]),
        ("found in 2019, and operated on in March", True, ["2019"]),
        ("on 31.2.2020, 4 cycles in 12 weeks", True, []),
    ],
)
def test_dates_are_as_exact_as_they_are_stated(text, past, dates):
    assert [first for first, _ in proposed(text, dt.date(2025, 4, 22), past).values()] == dates


@seeded
@given(st.lists(st.sampled_from([*"0123456789./- ", "May", "Feb", "ago", "weeks", "last", "viime kuussa"])), DAYS)
def test_whatever_is_proposed_is_a_date(parts, on):
    found = proposed("".join(parts), on, past=True).values()
    assert all(partial_dates.is_valid(date) for readings in found for date in readings)


@seeded
@given(PARTIAL, PARTIAL)
def test_partial_dates_are_ordered_only_where_they_do_not_overlap(one, other):
    assert partial_dates.days_after(one, other) == -partial_dates.days_after(other, one)
    assert (partial_dates.days_after(one, other) == 0) == (one.startswith(other) or other.startswith(one))


SENTENCES = [
    f"{words}, as the notes of this clinic have it."
    for words in ("Docetaxel started", "Stop docetaxel", "Had a mastectomy in 2015", "Plan radiotherapy", "Liver mets")
]


@settings(seeded, max_examples=40)
@given(st.lists(st.sampled_from(SENTENCES), min_size=1, max_size=5, unique=True))
def test_a_note_that_only_copies_earlier_ones_changes_nothing(sentences):
    history = [f"202{year}-03-01|{text}" for year, text in enumerate(sentences)]
    assert events(*history, f"2027-01-01|{' '.join(sentences)}") == events(*history, "2027-01-01|Seen.")
