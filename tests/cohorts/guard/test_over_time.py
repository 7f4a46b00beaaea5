"""Measures over time, against the same figures worked out from the rows, and as an analyst gets them."""

import datetime as dt
import re
import statistics
from collections import Counter, defaultdict
from itertools import accumulate

import pytest

from qa.cohorts.demo.vocabulary import concept_id
from qa.cohorts.generation.composing.over_time import UNORDERED, write_sql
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


def made_up(session, measure, rows, periods, findings=(), deaths=(), **choices):
    """Periods and deaths, by their days, stand in for the database's. A finding is a patient, a name and a day."""
    told = [(person, "other", 0) for person, _, _ in periods] + [*findings]
    shared = {"kind": "disease", "status": "present", "last_entry": after(100)}
    found = [
        shared | {"person_id": person, "name": name} | ({} if day is None else {"start_earliest": after(day)})
        for person, name, day in told
    ]
    tables = {
        "observation_period": ("observation_period_start_date, observation_period_end_date", periods),
        "death": ("death_date", deaths or [(0, 0)]),
    }
    sql = write_sql(build(Outline(measure, rows, **choices), Vocabulary(session)))
    for name, (columns, listed) in tables.items():
        values = ", ".join(f"({', '.join([str(n), *(f'DATE {after(d)!r}' for d in days)])})" for n, *days in listed)
        own = f"FROM (SELECT * FROM (VALUES {values}) AS given(person_id, {columns}))"
        sql = re.sub(rf"FROM {name}\b( AS \w+)?", lambda found, own=own: own + (found[1] or " AS own"), sql)
    return Query(sql, session, lambda table: found).rows().rows


def finding(name, role, **more):
    return Row("Finding", role, values=[name], **more)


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


def test_the_life_table_has_every_step_when_nothing_is_hidden(session):
    rows = query(session, "survival", RECURRENCE, follow_up="record", step=3, horizon=5).rows().rows
    free, expected = 100, []
    for months in range(3, 61, 3):
        present = [(day, day or last) for day, last in COURSES.values() if (day or last) > (months - 3) * 30.4375]
        leaving = [day for day, until in present if until <= months * 30.4375]
        cases, at_risk = sum(map(bool, leaving)), len(present) - leaving.count(None) / 2
        expected += [months, at_risk, cases, free := free * (1 - cases / at_risk)]
    assert [value for row in rows for value in row[:4]] == pytest.approx(expected, abs=0.01)


def test_steps_with_few_events_are_joined_and_none_is_lost(session):
    told = [row for row in events("") if row["person_id"] <= 40]
    curve = query(session, "survival", RECURRENCE, lambda table: told, follow_up="record", step=3, horizon=3)
    rows = curve.aggregates(Protection(5)).table.rows
    assert len(rows) < 6 and rows[-1][0] == 36
    assert [*accumulate(row[2] for row in rows)] == [
        sum((COURSES[n][0] or 9999) <= row[0] * 30.4375 for n in range(1, 41)) for row in rows
    ]


def test_the_difference_of_two_curves_does_not_average_one_patients_outcome_out(session):
    if session.schema.dialect != "duckdb":
        pytest.skip("The noise is the same on both databases.")
    others = [row for row in events("") if row["person_id"] != 17]
    assert COURSES[17][0] < 60

    def totals(told, key, **more):
        curve = query(session, "survival", RECURRENCE, lambda table: told, follow_up="record", step=1, **more)
        rows = curve.aggregates(Protection(5, NOISE, key)).table.rows
        return dict(zip((row[0] for row in rows), accumulate(row[2] for row in rows), strict=True))

    guesses = []
    for key in "abcde":
        everyone, rest = totals(events(""), key), totals(others, key, until="2030-01-01")
        guesses.append(statistics.mean(everyone[months] - rest[months] for months in everyone.keys() & rest.keys()))
    assert statistics.stdev(guesses) > 0.75, guesses


def test_periods_that_overlap_or_touch_are_one_and_an_open_one_ends_today(session):
    periods = [(1, 0, 99), (1, 0, 99), (1, 50, 199), (1, 60, 70), (1, 200, 299), (2, 0, 99), (2, 200, 299)]
    findings, outcome = [(1, "start", 60), (1, "relapse", 249), (2, "start", 60)], finding("relapse", "outcome")
    assert made_up(session, "incidence", [outcome], periods, findings)[0][:2] == pytest.approx([1, 450 / 365.25])
    curve = made_up(session, "survival", [finding("start", "index"), outcome], periods, findings, step=0)
    assert [row[1:] for row in curve] == [[2, 0, 100, 100, 100], [1, 1, 0, None, None]]
    years = made_up(session, "incidence", [outcome], [(1, 0, 99_999)])[0][1]
    assert years == pytest.approx((dt.date.today() - START).days / 365.25, abs=0.01)


def test_a_patient_is_a_case_once_however_many_periods_they_have(session):
    periods, findings = [(1, 10, 99), (1, 200, 299)], [(1, "relapse", day) for day in (5, 59, 250)]
    rows = made_up(session, "incidence", [finding("relapse", "outcome")], periods, findings, earlier="kept")
    assert rows[0][:2] == pytest.approx([1, 50 / 365.25])
    kept = query(session, "incidence", [event("Procedure", "biopsy", "outcome")], earlier="kept", since=after(0))
    assert kept.aggregates(Protection(5)).table.rows[0] == pytest.approx(kept.rows().rows[0])


def test_a_death_after_the_records_last_entry_is_an_outcome(session):
    rows, periods = [finding("other", "index"), Row("Death", "outcome")], [(1, 0, 0), (2, 0, 0)]
    found = made_up(session, "incidence", rows, periods, deaths=[(1, 149)], follow_up="record")
    assert found[0][:2] == pytest.approx([1, (150 + 101) / 365.25])


def test_a_row_is_timed_by_the_record_that_is_followed_from(session):
    rows = [
        finding("start", "index"),
        finding("relapse", "outcome"),
        finding("pain", "cohort", relation="before", anchor="A"),
    ]
    findings = [(n, "start", day) for n in (1, 2) for day in (10, 50)] + [(1, "pain", 5), (2, "pain", 30)]
    found = made_up(session, "incidence", rows, [(1, 0, 19), (2, 0, 99)], findings)
    assert found[0][:2] == pytest.approx([0, 10 / 365.25])
    assert query(session, "incidence", rows).verify_aggregate()


def test_prevalence_leaves_out_a_patient_whose_outcome_has_no_date(session):
    periods, findings = [(n, 0, 99) for n in (1, 2, 3)], [(1, "relapse", 5), (2, "relapse", None)]
    rows = made_up(session, "prevalence", [finding("relapse", "outcome")], periods, findings, since=after(0))
    assert rows == [[1, 2, 50]]


def test_prevalence_counts_a_patient_once_in_an_age_group(session):
    rows = [event("Procedure", "biopsy", "outcome")]
    whole = query(session, "prevalence", rows, since="2008-01-01").rows().rows
    grouped = query(session, "prevalence", rows, since="2008-01-01", groups=["age"], bands="0+")
    assert (
        [row[1:] for row in grouped.rows().rows]
        == whole
        == [r[1:] for r in grouped.aggregates(Protection(5)).table.rows]
    )


def test_a_sequence_is_not_told_without_its_undated_treatment(session):
    given = {"kind": "treatment", "status": "given"}
    told = [given | {"person_id": n, "name": "letrozole", "start_earliest": after(9)} for n in range(11)]
    told += [given | {"person_id": n, "name": "docetaxel"} for n in range(5)]
    paths = query(session, "sequences", [Row("Treatment", "index")], lambda table: told, depth=1)
    assert paths.aggregates(Protection(5)).table.rows == [["letrozole", 6], [UNORDERED, 5]]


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


def test_a_time_at_risk_bounds_the_cases_and_the_days(session):
    periods = [(person, 0, 2000) for person in range(1, 5)]
    found = [(person, "diagnosis", 10) for person in range(1, 5)]
    found += [(1, "recurrence", 10), (2, "recurrence", 60), (3, "recurrence", 111)]
    rows = [finding("diagnosis", "index"), finding("recurrence", "outcome")]
    rows[0].kind, rows[0].values = "Tumour", []
    ((cases, years, _),) = made_up(session, "incidence", rows, periods, found, risk_from=1, risk_until=100)
    assert (cases, round(years * 365.25)) == (1, 50 + 100 + 100)


def test_the_years_followed_are_of_periods_joined(session):
    periods, found = [(1, 0, 400), (1, 0, 2000), (1, 2001, 3700)], [(1, "start", 10)]
    assert made_up(session, "patients", [finding("start", "index")], periods, found, groups=["followed"]) == [[10, 1]]
