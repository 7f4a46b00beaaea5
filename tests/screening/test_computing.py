"""Ages, laboratory limits, scores and washouts, from facts."""

import datetime as dt
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qa.catalog.criteria.computations import Limit
from qa.catalog.criteria.proposing import computation_of
from qa.catalog.vocabulary import vocabulary
from qa.inference.course.events import Event, EventKind, Status
from qa.inference.criteria.computing import compute
from qa.inference.criteria.measured import Measured
from qa.inference.criteria.results import Facts, combined

TODAY = dt.date(2026, 6, 15)


def results(formula, **facts):
    return compute(computation_of(formula, vocabulary()), Facts(TODAY, vocabulary(), **facts))


def outcome(formula, **facts):
    return combined(results(formula, **facts), computation_of(formula, vocabulary()).any_of)


def result(*fields, date="2026-06-10", coded=True):
    return {Measured(*fields, coded=coded): {"date": date}}


def treatment(name, status=Status.GIVEN, **fields):
    return Event(EventKind.TREATMENT, name, vocabulary().named(name).group, status, 0.9, **fields)


def test_an_age_is_in_completed_years_and_sure_only_from_a_date_of_birth():
    assert outcome("age ≥ 18", birth_date=dt.date(2008, 6, 15)) == (True, True)
    assert outcome("age ≥ 18", birth_date=dt.date(2008, 6, 16)) == (False, True)
    assert outcome("age ≤ 75", birth_date=dt.date(1950, 6, 16)) == (True, True)
    assert [outcome("age > 18", birth_date=dt.date(year, 1, 1)) for year in (2007, 2008, 2009)] == [
        (True, True),
        (False, False),
        (False, True),
    ]
    noted = result("age", "74", "years", date="2025-01-01", coded=False)
    assert [outcome(f"age ≤ {most}", measured=noted) for most in (74, 75, 76)] == [
        (False, False),
        (None, False),
        (True, False),
    ]
    assert outcome("age ≥ 18") == (None, False)


@pytest.mark.parametrize(
    ("formula", "measured", "expected"),
    [
        ("Hb ≥ 9 g/dL", result("haemoglobin", "90", "g/l"), (True, True)),
        ("Hb ≥ 9 g/dL", result("haemoglobin", "89", "g/l"), (False, True)),
        ("Hb ≥ 9 g/dL", result("haemoglobin", "89", "g/l", date="2026-01-01"), (False, False)),
        ("Hb ≥ 9 g/dL", result("haemoglobin", "89", "g/l", date=None), (False, False)),
        ("Hb ≥ 9 g/dL", result("haemoglobin", "89", "g/l", coded=False), (False, False)),
        ("Hb ≥ 9 g/dL", result("haemoglobin", "89", "pints"), (None, False)),
        ("Hb ≥ 9 g/dL", result("haemoglobin", "12.5", "g/l"), (False, False)),
        # With no unit, 8 may be g/dL or mmol/L, and those disagree.
        ("Hb ≥ 9 g/dL", result("haemoglobin", "8"), (None, False)),
        ("Hb ≥ 9 g/dL", result("haemoglobin", "10,2"), (True, True)),
        ("ANC ≥ 1500/mm3", result("neutrophils", "1,4", "E9/l"), (False, True)),
        ("ALT ≤ 2.5 x ULN", result("ALT", "88", "U/l", "10–35"), (False, True)),
        ("ALT ≤ 2.5 x ULN", result("ALT", "87", "U/l", "<35"), (True, True)),
        ("ALT ≤ 2.5 x ULN", result("ALT", "20", "U/l"), (None, False)),
        ("ALT ≤ 2.5 x ULN", result("ALT", "20", "U/l", "men 10-70, women 10-45"), (None, False)),
        ("eGFR ≥ 60", result("eGFR", ">60", "mL/min/1.73m2"), (True, True)),
        ("eGFR ≥ 70", result("eGFR", ">60", "mL/min/1.73m2"), (None, False)),
        ("eGFR ≥ 60 and ALT ≤ 40 U/L", result("eGFR", "45"), (False, True)),
        ("eGFR ≥ 60 and ALT ≤ 40 U/L", result("eGFR", "65"), (None, False)),
        ("eGFR ≥ 60 or ALT ≤ 40 U/L", result("eGFR", "45"), (None, False)),
    ],
)
def test_a_laboratory_limit(formula, measured, expected):
    assert outcome(formula, measured=measured) == expected


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.sampled_from([">=", "<=", ">", "<", "="]), st.integers(0, 5), st.integers(0, 3), st.integers(0, 8))
def test_a_range_settles_a_limit_only_if_all_its_values_do(sign, least, width, limit):
    compare = {">=": int.__ge__, "<=": int.__le__, ">": int.__gt__, "<": int.__lt__, "=": int.__eq__}[sign]
    each = {compare(value, limit) for value in range(least, least + width + 1)}
    found = Limit("ALT", sign, Decimal(limit)).holds_for(Decimal(least), Decimal(least + width), Decimal(limit))
    assert found == (each.pop() if len(each) == 1 else None)


def test_a_score_is_the_courses_latest():
    def ecog(value, start, **fields):
        return Event(EventKind.RESULT, "ECOG", "performance", Status.PRESENT, 0.9, start, value=value, **fields)

    assert outcome("ECOG ≤ 1", events=[ecog("0", "2025-01-01"), ecog("2", "2026-06-01")]) == (False, False)
    assert outcome("ECOG ≤ 1", events=[ecog("2", "2026-06-01", confirmed=True)]) == (False, True)
    assert outcome("ECOG ≤ 1", events=[ecog("1", "2026-06-01"), ecog("2", "2026-06-01")]) == (None, False)


@pytest.mark.parametrize(
    ("event", "expected"),
    [
        (treatment("docetaxel", start="2026-01-05", end="2026-05-19", confirmed=True), (True, True)),
        # Exactly four weeks ago, which protocols count either way.
        (treatment("docetaxel", start="2026-01-05", end="2026-05-18", confirmed=True), (True, False)),
        (treatment("docetaxel", start="2026-01-05", end="2026-05-18"), (True, False)),
        # A later one may be missing from the record, so this is never sure.
        (treatment("docetaxel", start="2026-01-05", end="2026-05-17", confirmed=True), (False, False)),
        (treatment("docetaxel", start="2026-01-05", end="2026-05"), (None, False)),
        (treatment("docetaxel", ongoing=True, last_seen="2026-06-01", confirmed=True), (True, True)),
        (treatment("docetaxel", ongoing=True, last_seen="2026-02-01", confirmed=True), (True, False)),
        (treatment("docetaxel", first_seen="2026-06-01", last_seen="2026-06-01"), (None, False)),
        (treatment("docetaxel", first_seen="2024-06-01", last_seen="2024-06-01"), (False, False)),
        (treatment("docetaxel", Status.PLANNED, start="2026-06-10"), (None, False)),
        (treatment("docetaxel", Status.UNCLEAR, start="2026-06-10"), (None, False)),
        (treatment("letrozole", ongoing=True, last_seen="2026-06-01"), (None, False)),
    ],
)
def test_a_washout(event, expected):
    assert outcome("chemotherapy within 4 weeks", events=[event]) == expected
    holds, sure = expected
    assert outcome("no taxane within 28 days", events=[event]) == (None if holds is None else not holds, sure)


def test_a_washout_says_when_it_ends_and_a_drug_that_is_not_named_leaves_it_open():
    old, recent = (treatment("docetaxel", end=end) for end in ("2020-01-01", "2026-06-01"))
    assert "From 2026-06-30 it is outside" in results("taxane within 4 weeks", events=[old, recent])[0].account
    assert outcome("taxane within 4 weeks", events=[old, treatment("chemotherapy", end="2026-06-01")]) == (None, False)


def test_a_date():
    diagnosis = Event(EventKind.DISEASE, "diagnosis", "diagnosis", Status.PRESENT, 1.0, "2023", confirmed=True)
    asked = ("since 2023-01-01", "since 2023-06-01", "since 2024-01-01", "before 2024-01-01", "before 2023-01-01")
    assert [outcome(f"cancer diagnosis {when}", events=[diagnosis])[0] for when in asked] == [
        True,
        None,
        False,
        True,
        False,
    ]
