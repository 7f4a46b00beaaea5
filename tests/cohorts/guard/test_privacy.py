"""What someone without rights to patients may learn, and what someone with rights to a few may."""

import pytest

from qa.cohorts.errors import Rejected
from qa.cohorts.guard.noise import Protection
from qa.cohorts.guard.running import Query
from tests.omop import PATIENTS

SMALLEST = 5
EXACT = Protection(SMALLEST)
TREATED = "SELECT person_id FROM drug_exposure"

AGGREGATES = [
    "SELECT count(*) FROM person",
    "SELECT concept_name FROM concept",
    "SELECT gender_concept_id, count(DISTINCT person_id) FROM person GROUP BY 1",
    "SELECT c.concept_name, count(*) AS n FROM person p JOIN concept c ON c.concept_id = p.gender_concept_id "
    "GROUP BY c.concept_name ORDER BY n DESC LIMIT 10",
    "SELECT round(avg(2025 - year_of_birth), 1) FROM person",
    "SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY value_as_number) FROM measurement",
    f"SELECT count(*) FROM person WHERE person_id IN ({TREATED})",
    f"SELECT count(*) FROM person WHERE person_id NOT IN ({TREATED})",
    "SELECT count(*) FROM person p WHERE EXISTS (SELECT 1 FROM drug_exposure d WHERE d.person_id = p.person_id)",
    "SELECT count(DISTINCT p.person_id) FROM person p JOIN drug_exposure d USING (person_id)",
    "SELECT count(DISTINCT p.person_id) FROM person p, drug_exposure d WHERE d.person_id = p.person_id",
    "SELECT count(*) FROM person p LEFT JOIN drug_exposure d ON d.person_id = p.person_id WHERE d.person_id IS NULL",
    f"SELECT count(*) FROM ({TREATED} INTERSECT SELECT person_id FROM measurement) AS two",
    "SELECT avg(n) FROM (SELECT person_id, count(*) AS n FROM procedure_occurrence GROUP BY person_id) AS each",
    "SELECT avg(n) FROM (SELECT count(*) AS n FROM procedure_occurrence GROUP BY person_id) AS each",
    "SELECT 100.0 * (SELECT count(DISTINCT person_id) FROM drug_exposure) / (SELECT count(*) FROM person)",
    "SELECT 100.0 * sum(CASE WHEN year_of_birth < 1960 THEN 1 ELSE 0 END) / count(*) FROM person",
    "SELECT avg(CASE WHEN year_of_birth < 1960 THEN 100.0 ELSE 0 END) FROM person",
    "SELECT CASE WHEN year_of_birth < 1960 THEN 'older' ELSE 'younger' END AS band, count(*), "
    "100.0 * count(*) / sum(count(*)) OVER () FROM person GROUP BY band",
    "WITH first AS (SELECT person_id, min(drug_exposure_start_date) AS day FROM drug_exposure GROUP BY person_id) "
    "SELECT avg(EXTRACT(YEAR FROM f.day) - p.year_of_birth) FROM first f JOIN person p ON p.person_id = f.person_id",
    "SELECT count(*) FROM (SELECT person_id, row_number() OVER (PARTITION BY person_id ORDER BY procedure_date) AS n "
    "FROM procedure_occurrence) AS numbered WHERE n = 1",
    "WITH ages AS (SELECT 2025 - year_of_birth AS age FROM person) SELECT avg(age) FROM ages",
    "SELECT avg(visit_end_date - visit_start_date) FROM visit_occurrence",
    "SELECT 'all', count(*) FROM person UNION ALL SELECT 'treated', count(DISTINCT person_id) FROM drug_exposure",
    "SELECT count(DISTINCT person_id) FROM person LEFT JOIN drug_exposure USING (person_id) "
    "JOIN measurement USING (person_id)",
    "SELECT avg(n) FROM (SELECT person_id, count(drug_exposure_id) AS n FROM person "
    "LEFT JOIN drug_exposure USING (person_id) GROUP BY person_id) AS each",
    "SELECT avg(EXTRACT(YEAR FROM age(procedure_date, birth_datetime))), avg(date_part('year', procedure_date)), "
    "avg(floor((procedure_date - birth_datetime::date) / 365.25)) FROM procedure_occurrence JOIN person "
    "USING (person_id)",
    "SELECT avg(coalesce(drug_exposure_end_date, drug_exposure_start_date) - drug_exposure_start_date) "
    "FROM drug_exposure",
    "SELECT avg(CASE WHEN year_of_birth < 1960 THEN year_of_birth END), avg((year_of_birth < 1960)::int), "
    "sum(CASE WHEN year_of_birth < 1960 THEN month_of_birth ELSE 0 END) FROM person",
    "SELECT avg(coalesce(long, 0)) FROM person LEFT JOIN (SELECT person_id, max(CASE WHEN days_supply > 200 THEN 1 END)"
    " AS long FROM drug_exposure GROUP BY 1) AS flags USING (person_id)",
    "SELECT * FROM (SELECT drug_concept_id, count(*) AS n FROM drug_exposure GROUP BY 1 ORDER BY n DESC, 1 LIMIT 2) t",
    "SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY year_of_birth), round(var_pop(year_of_birth)) FROM person",
    "SELECT stddev(days_supply), count(DISTINCT drug_concept_id), sum(days_supply) / count(*) FROM drug_exposure",
    "SELECT percentile_disc(0.25) WITHIN GROUP (ORDER BY procedure_date DESC), "
    "round(EXTRACT(EPOCH FROM avg(procedure_date - birth_datetime)) / 86400) FROM procedure_occurrence JOIN person "
    "USING (person_id)",
    "SELECT (SELECT c.concept_name FROM concept c WHERE c.concept_id = p.gender_concept_id), count(*), "
    "(SELECT count(*) FROM concept), count(*) OVER () FROM person p GROUP BY p.gender_concept_id HAVING count(*) > 9",
    "SELECT 'all', 1, count(*) FROM person WHERE year_of_birth > (SELECT avg(year_of_birth) FROM person) GROUP BY 1, 2",
    "SELECT year_of_birth > (SELECT avg(year_of_birth) FROM person), count(*) FROM person GROUP BY 1",
    "SELECT gender_concept_id FROM person GROUP BY 1",
    "SELECT count(*), count(*) FILTER (WHERE gender_concept_id > 0) OVER () FROM person GROUP BY gender_concept_id",
]
ONLY_DUCKDB = [
    "SELECT year_of_birth < 1960 AS older, 'all', count(*) FROM person GROUP BY ALL",
    "SELECT quantile_cont(year_of_birth, 0.25) FROM person",
]

NOT_AGGREGATES = [
    "SELECT * FROM person",
    "SELECT year_of_birth FROM person",
    "SELECT DISTINCT birth_datetime FROM person",
    "SELECT person_id, count(*) FROM drug_exposure GROUP BY person_id",
    "SELECT count(*) FROM drug_exposure GROUP BY person_id",
    "SELECT person_id + 0, count(*) FROM drug_exposure GROUP BY 1",
    "SELECT person_source_value, count(*) FROM person GROUP BY 1",
    "SELECT max(birth_datetime) FROM person",
    "SELECT min(person_source_value), count(*) FROM person",
    "SELECT string_agg(person_source_value, ',') FROM person",
    "SELECT percentile_cont(1) WITHIN GROUP (ORDER BY year_of_birth) FROM person",
    "SELECT mode() WITHIN GROUP (ORDER BY year_of_birth) FROM person",
    "SELECT count(*) OVER (), year_of_birth FROM person",
    "SELECT count(*) FROM person WHERE person_id = 7",
    "SELECT avg(year_of_birth) FROM person WHERE person_id <> 7",
    "SELECT count(*) FROM person WHERE person_source_value LIKE '%007'",
    "SELECT count(*) FROM person WHERE person_id IN (SELECT concept_id - 8500 FROM concept)",
    "SELECT count(*) FROM person p JOIN (VALUES (7)) AS v(id) ON v.id = p.person_id",
    "SELECT sum(CASE WHEN person_id = 7 THEN year_of_birth ELSE 0 END) FROM person",
    "SELECT sum(power(1000, year_of_birth - 1950)) FROM person",
    "SELECT sum(CASE WHEN year_of_birth = 1950 THEN 1000000 ELSE 1 END) FROM person",
    "SELECT a.birth_datetime, count(DISTINCT b.person_id) FROM person a, person b GROUP BY 1",
    "SELECT a.birth_datetime, count(*) FROM person a JOIN person b ON a.person_id = b.person_id OR true GROUP BY 1",
    "SELECT (SELECT birth_datetime FROM person LIMIT 1), count(*) FROM person",
    "SELECT (SELECT max(p.year_of_birth)) FROM person p",
    "SELECT concept_id FROM concept WHERE concept_id - 7000 IN (SELECT year_of_birth FROM person)",
    "SELECT 1 WHERE EXISTS (SELECT 1 FROM person WHERE year_of_birth = 1950)",
    "SELECT avg(year_of_birth) FROM (SELECT * FROM person ORDER BY year_of_birth LIMIT 5) AS oldest",
    "WITH concept AS (SELECT * FROM person) SELECT * FROM concept",
    "SELECT count(*) FROM person UNION ALL SELECT year_of_birth FROM person",
    "SELECT year_of_birth, count(*) FROM person GROUP BY ROLLUP (year_of_birth)",
    "SELECT * FROM (SELECT year_of_birth FROM person) AS years",
    "SELECT count(*) FROM note_nlp",
    "SELECT value FROM abstracted_answer",
    "SELECT person_id, count(*) FROM person JOIN drug_exposure USING (person_id) GROUP BY 1",
    "SELECT sum((person_id = 7)::int) FROM person",
    "SELECT sum(coalesce(CASE WHEN year_of_birth = 1950 THEN day_of_birth END, 1)) FROM person",
    "SELECT stddev(CASE WHEN year_of_birth = 1950 THEN day_of_birth ELSE 0 END) FROM person",
    "SELECT sum(DISTINCT year_of_birth) FROM person",
    "SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY gender_source_value) FROM person",
    "SELECT percentile_disc(0.99) WITHIN GROUP (ORDER BY year_of_birth) FROM person",
]

# Each rests on fewer than five patients.
ONE = "birth_datetime < DATE '1944-10-08'"
HIDDEN = [
    f"SELECT count(*) FROM person WHERE {ONE}",
    "SELECT count(*) FROM person WHERE year_of_birth < 1800",
    f"SELECT count(*) * 1000 + 5000 FROM person WHERE {ONE}",
    f"SELECT count(*) FROM person, concept WHERE {ONE}",
    f"SELECT avg(year_of_birth) FROM person WHERE {ONE}",
    f"SELECT count(*) FILTER (WHERE {ONE}), count(*) FROM person",
    f"SELECT sum(CASE WHEN {ONE} THEN 1 ELSE 0 END) FROM person",
    f"SELECT avg(CASE WHEN {ONE} THEN year_of_birth END) FROM person",
    f"SELECT sum(CASE WHEN {ONE} THEN year_of_birth ELSE 0 END) FROM person",
    f"SELECT avg(year_of_birth) FILTER (WHERE {ONE}) FROM person",
    f"SELECT (SELECT count(*) FROM person WHERE {ONE}) + (SELECT count(*) FROM person)",
    "SELECT birth_datetime, count(*) FROM person GROUP BY 1",
    "SELECT birth_datetime, count(*) FROM (SELECT birth_datetime, concept_id AS person_id FROM person, concept) AS x "
    "GROUP BY 1",
]


def test_without_noise_aggregates_are_given_exactly(session):
    differing = {}
    for sql in AGGREGATES + (ONLY_DUCKDB if session.database.dialect == "duckdb" else []):
        query = Query(sql, session)
        try:
            result = query.aggregates(EXACT)
        except Rejected as error:
            differing[sql] = str(error)
            continue
        if sorted(result.table.rows) != [pytest.approx(row) for row in sorted(query.rows().rows)]:
            differing[sql] = result.table.rows, query.rows().rows
    assert differing == {}


def test_what_only_looks_like_an_aggregate_is_refused(session):
    for sql in NOT_AGGREGATES:
        with pytest.raises(Rejected) as refusal:
            Query(sql, session).aggregates(EXACT)
            pytest.fail(f"Let through: {sql}")
        assert refusal.value.stage == "privacy", (sql, str(refusal.value))


def test_what_rests_on_a_few_patients_is_hidden(session):
    assert 0 < Query(f"SELECT count(*) FROM person WHERE {ONE}", session).rows().rows[0][0] < SMALLEST
    for sql in HIDDEN:
        result = Query(sql, session).aggregates(EXACT)
        assert (result.table.rows, result.hidden) == ([], True), sql


def test_a_small_group_is_left_out_before_anything_is_computed_from_it(session):
    groups = f"SELECT {ONE} AS old, count(*) AS n FROM person GROUP BY 1"
    ((most,),) = Query(f"SELECT count(*) FROM person WHERE NOT {ONE}", session).rows().rows
    for sql, rows in {
        groups: [[False, most]],
        f"SELECT min(n), count(*) FROM ({groups}) AS each": [[most, 1]],
        f"SELECT sum(count(*)) OVER () FROM person GROUP BY {ONE}": [[most]],
    }.items():
        result = Query(sql, session).aggregates(EXACT)
        assert (result.table.rows, result.hidden) == (rows, True), sql


def test_a_result_does_not_tell_whether_it_has_a_hidden_group(session):
    assert Query("SELECT gender_concept_id, count(*) FROM person GROUP BY 1", session).aggregates(EXACT).hidden
    assert not Query("SELECT count(*) FROM person", session).aggregates(EXACT).hidden


def test_a_subquery_in_an_aggregate_is_checked_once(session):
    sql = "SELECT count(*) FROM person"
    for _ in range(5):
        sql = f"SELECT count(({sql}) + year_of_birth) FROM person"
    assert len(Query(sql, session).verify_aggregate()) == 6


def test_the_questions_that_a_query_reads_are_those_that_it_does_not_rule_out(session):
    answers = [{"person_id": 1, "question_set": "s", "question_key": key} for key in "AB"]
    for condition, keys in (("question_key = 'A'", "A"), ("NOT (question_key = 'A')", "AB")):
        query = Query(f"SELECT count(*) FROM abstracted_answer WHERE {condition}", session, lambda table: answers)
        assert query.questions_read() == {("s", key) for key in keys}


def test_the_databases_message_is_withheld_where_it_could_quote_a_row(session):
    with pytest.raises(Rejected, match="withheld"):
        Query("SELECT count(*) FROM person WHERE CAST(gender_source_value AS INT) = 1", session).aggregates(EXACT)


def test_with_rights_to_a_few_every_table_shrinks_to_them(session):
    answers = [{"person_id": person, "value": "Yes"} for person in (1, 2, 3)]
    for sql in (
        "SELECT person_id FROM person",
        f"SELECT person_id FROM {session.table('person')} WHERE true OR person_id > 0",
        "SELECT DISTINCT b.person_id FROM person a, procedure_occurrence b",
        "SELECT (SELECT min(person_id) FROM person) UNION SELECT (SELECT max(person_id) FROM procedure_occurrence)",
        "WITH concept AS (SELECT * FROM person) SELECT person_id FROM concept",
        "SELECT person_id FROM abstracted_answer",
    ):
        assert sorted(Query(sql, session, lambda table: answers).rows([2, 3]).rows) == [[2], [3]], sql
    assert Query("SELECT * FROM person", session).rows([]).rows == []
    with pytest.raises(Rejected, match="whose its rows are"):
        Query("SELECT * FROM location", session).rows([2])


def test_an_error_does_not_betray_another_patients_row(session):
    trap = "CAST(CASE WHEN person_id = 3 THEN person_source_value ELSE '1' END AS INT) = 1"
    query = Query(f"SELECT person_id FROM person WHERE {trap}", session)
    assert sorted(query.rows([2, 4]).rows) == [[2], [4]]
    with pytest.raises(Rejected, match="withheld"):
        query.rows([3])


@pytest.mark.parametrize(
    ("sql", "people"),
    [
        ("SELECT year_of_birth, person_id AS who FROM person WHERE person_id IN (2, 3) ORDER BY 1 LIMIT 9", {2, 3}),
        ("SELECT year_of_birth FROM person WHERE person_id = 2", None),
        ("SELECT 2 AS person_id, year_of_birth FROM person", None),
        ("SELECT a.person_id, b.year_of_birth FROM person a, person b WHERE a.person_id = 2", None),
        ("SELECT concept_id AS person_id FROM concept", set()),
    ],
)
def test_whose_rows_a_result_holds_is_told_only_where_it_is_proved(session, sql, people):
    query = Query(sql, session)
    assert query.people_in(query.rows()) == people


def test_the_people_behind_a_count_are_those_counted(session):
    query = Query(f"SELECT count(*) FROM person WHERE person_id IN ({TREATED})", session)
    treated = {person for (person,) in Query(TREATED, session).rows().rows}
    assert query.people_behind() == treated and SMALLEST < len(treated) < PATIENTS
    assert query.aggregates(EXACT).people() == treated
    assert query.people_behind([1, 2, 3]) == treated & {1, 2, 3}
