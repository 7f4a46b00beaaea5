"""Measures over time, against the same figures worked out from the rows, and as an analyst gets them."""

import datetime as dt
from collections import Counter, defaultdict

import pytest

from qa.cohorts.demo.vocabulary import concept_id
from qa.cohorts.generation.composing.over_time import write_sql
from qa.cohorts.guard.noise import NOISE, Protection
from qa.cohorts.guard.running import Query
from qa.cohorts.linking.vocabulary import Vocabulary
from qa.cohorts.planning.building import build
from qa.cohorts.planning.outline import Outline, Row

NOISY = Protection(5, NOISE, "seed")
START = dt.date(2010, 1, 1)
# Made-up courses: the day of a recurrence, if there is one, and of the last entry.
COURSES = {n: (n * 89 % 1500 + 20 if n % 3 else None, 400 + n * 53 % 1700) for n in range(1, 301)}
COURSES = {n: (day if day and day <= last else None, last) for n, (day, last) in COURSES.items()}
RECURRENCE = [Row("Tumour", "index", values=["breast"]), Row("Finding", "outcome", values=["recurrence"])]


def events(table):
    rows = []
    for person, (recurred, last) in COURSES.items():
        told = [("diagnosis", "present", 0), ("recurrence", "suspected", 5)]
        told += [("recurrence", "present", recurred)] * bool(recurred)
        shared = {"person_id": person, "kind": "disease", "value": "left breast", "last_entry": after(last)}
        rows += [shared | {"name": name, "status": status, "start_earliest": after(day)} for name, status, day in told]
    return rows


def after(days):
    return (START + dt.timedelta(days=days)).isoformat()


def query(session, measure, rows, abstracted=events, **choices):
    return Query(write_sql(build(Outline(measure, rows, **choices), Vocabulary(session))), session, abstracted)


def event(kind, key, role):
    return Row(kind, role, concepts=[[concept_id(key), key]])


def kaplan_meier(until):
    free = 1
    for day in sorted({day for day, _ in COURSES.values() if day and day <= until}):
        at_risk = sum((recurred or last) >= day for recurred, last in COURSES.values())
        free *= 1 - sum(recurred == day for recurred, _ in COURSES.values()) / at_risk
    return 100 * free


def test_the_daily_curve_is_kaplan_and_meiers(session):
    rows = query(session, "survival", RECURRENCE, follow_up="record", step=0).rows().rows
    assert rows[0][1] == 300 and sum(row[2] for row in rows) == sum(bool(day) for day, _ in COURSES.values())
    for months, _, _, free, low, high in rows[::10]:
        assert free == pytest.approx(kaplan_meier(round(months * 30.4375)), abs=0.01) and low <= free <= high


def test_an_analysts_curve_never_rises_and_stays_near_the_true_one(session):
    rows = query(session, "survival", RECURRENCE, follow_up="record").aggregates(NOISY).table.rows
    free = [row[3] for row in rows]
    assert len(rows) >= 8 and free == sorted(free, reverse=True)
    assert [row[1] for row in rows] == sorted((row[1] for row in rows), reverse=True)
    for months, at_risk, _, percent, low, high in rows[:8]:
        true = kaplan_meier(months * 30.4375)
        assert low <= true <= high and abs(percent - true) <= 100 * 6 / at_risk  # six patients' worth


def test_incidence_counts_first_cases_in_the_time_at_risk_and_its_years_add_up(session):
    cases = sum(bool(day) for day, _ in COURSES.values())
    years = sum((day or last) + 1 for day, last in COURSES.values()) / 365.25
    whole = query(session, "incidence", RECURRENCE, follow_up="record", per=1000)
    assert whole.rows().rows == [pytest.approx([cases, years, 1000 * cases / years])]
    yearly = query(session, "incidence", RECURRENCE, follow_up="record", groups=["year"], since="2009-01-01")
    rows = yearly.rows().rows
    assert rows[0][0] == 2010 and [sum(row[i] for row in rows) for i in (1, 2)] == pytest.approx([cases, years])
    assert yearly.aggregates(NOISY).table.rows[0] == pytest.approx(rows[0], rel=0.15)


def test_those_who_had_the_outcome_before_the_study_are_left_out(session):
    rows = query(session, "incidence", RECURRENCE, follow_up="record", since=after(500), until=after(999)).rows().rows
    days = sum(max(min(day or last, 999) - 499, 0) for day, last in COURSES.values())
    assert rows[0][:2] == pytest.approx([sum(500 <= (day or 0) <= 999 for day, _ in COURSES.values()), days / 365.25])


def test_prevalence_is_of_those_observed_in_each_year(session):
    periods = Query(
        "SELECT person_id, observation_period_start_date, observation_period_end_date FROM observation_period", session
    )
    found = Query(
        f"SELECT person_id, procedure_date FROM procedure_occurrence "
        f"WHERE procedure_concept_id = {concept_id('biopsy')}",
        session,
    )
    biopsies, spans = found.rows().rows, periods.rows().rows
    for cases, counts in (("during", str.__eq__), ("by then", str.__le__)):
        prevalence = query(
            session, "prevalence", [event("Procedure", "biopsy", "outcome")], groups=["year"], cases=cases
        )
        rows = prevalence.rows().rows
        assert rows and prevalence.verify_aggregate()
        for year, affected, patients, percent in rows:
            observed = {person for person, first, last in spans if first[:4] <= str(year) <= last[:4]}
            had = observed & {person for person, day in biopsies if counts(day[:4], str(year))}
            assert [affected, patients, percent] == pytest.approx(
                [len(had), len(observed), 100 * len(had) / len(observed)]
            )


def test_sequences_join_what_starts_together_and_hide_rare_paths(session):
    starts = defaultdict(lambda: defaultdict(list))
    sql = (
        "SELECT person_id, min(drug_exposure_start_date), concept_name FROM drug_exposure "
        "JOIN concept ON concept_id = drug_concept_id GROUP BY 1, 3 ORDER BY 2, 3"
    )
    for person, day, drug in Query(sql, session).rows().rows:
        starts[person][day].append(drug)
    paths = Counter(" → ".join([" + ".join(drugs) for drugs in days.values()][:2]) for days in starts.values())
    sequences = query(session, "sequences", [Row("Drug", "index")], depth=2)
    assert dict(sequences.rows().rows) == paths and any(" + " in path for path in paths)
    assert dict(sequences.aggregates(Protection(5)).table.rows) == {path: n for path, n in paths.items() if n >= 5}


def test_lines_of_therapy_keep_their_order_and_may_repeat(session):
    lines = [
        {"person_id": person, "line_order": order, "drugs": drugs}
        for person in range(6)
        for order, drugs in enumerate(["letrozole + ribociclib", "capecitabine", "letrozole + ribociclib"], 1)
    ]
    for names, path in (
        ([], "letrozole + ribociclib → capecitabine"),
        (["ribociclib"], "letrozole + ribociclib → letrozole + ribociclib"),
    ):
        sequences = query(session, "sequences", [Row("Line", "index", values=names)], lambda table: lines, depth=2)
        assert sequences.aggregates(Protection(5)).table.rows == [[path, 6]]


@pytest.mark.parametrize("measure", ["incidence", "survival", "percent"])
def test_a_measure_after_an_index_event_can_be_grouped_by_age(session, measure):
    rows = [event("Condition", "breast_cancer", "index"), event("Drug", "endocrine", "outcome")]
    grouped = query(session, measure, rows, groups=["age", "gender_concept_id"], bands="<55, 55+", earlier="kept")
    assert {row[0] for row in grouped.rows().rows} == {"< 55", ">= 55"} and grouped.verify_aggregate()
