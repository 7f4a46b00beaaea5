"""What may be run, and that it still means what was typed."""

from decimal import Decimal

import psycopg
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qa.cohorts.errors import Rejected
from qa.cohorts.guard.child import plain
from qa.cohorts.guard.noise import Protection
from qa.cohorts.guard.running import Query
from qa.cohorts.guard.session import Table

LONG = "p" * 63
# The ways past DuckDB's settings, and their kin on PostgreSQL. Each is tried on both.
WAYS_PAST = {
    "several statements": [
        "SELECT 1; SELECT 2",
        "SELECT 1; DROP TABLE person",
        "SELECT 1 /* ; */; COMMIT; SET default_transaction_read_only = off",
    ],
    "attaching": ["ATTACH ':memory:' AS scratch", "CREATE EXTENSION dblink", "INSTALL json", "LOAD 'json'"],
    "a view that hides a table": [
        "CREATE TEMP VIEW person AS SELECT 1 AS person_id",
        "CREATE TEMPORARY TABLE person AS SELECT 1",
        "SELECT * INTO TEMP person FROM concept",
    ],
    "a query in a string": [
        "SELECT * FROM query('SELECT * FROM person')",
        "SELECT * FROM query_table('person')",
        "SELECT query_to_xml('SELECT * FROM person', true, true, '')",
        "SELECT table_to_xml('cdm.person', true, true, '')",
        "SELECT 1 FROM person, LATERAL query('SELECT 1')",
    ],
    "paths and settings": [
        "SELECT * FROM duckdb_databases()",
        "SELECT * FROM duckdb_databases",
        "SELECT current_setting('data_directory')",
        "SELECT pg_catalog.current_setting('ccqa.abstracted_answer')",
        "SELECT \"current_setting\"('temp_directory')",
        "SELECT getvariable('abstracted_answer')",
        "SELECT set_config('ccqa.permitted_person', '[]', true)",
        "SELECT * FROM pg_settings",
        "SELECT * FROM information_schema.tables",
        "SELECT * FROM pg_catalog.pg_shadow",
        "SELECT version()",
        "SELECT current_user",
        "SELECT current_database()",
        "SELECT user",
        "PRAGMA database_list",
        "SHOW ALL",
        "SET lock_configuration = false",
        "EXPLAIN ANALYZE SELECT * FROM person",
        "DESCRIBE person",
        "SELECT * FROM (SUMMARIZE person)",
    ],
    "files": [
        "SELECT * FROM read_blob('omop.duckdb')",
        "SELECT * FROM 'person.csv'",
        "SELECT pg_read_file('PG_VERSION')",
        "SELECT lo_import('PG_VERSION')",
        "COPY person TO 'omop.duckdb'",
        "COPY (SELECT 1) TO 'out.csv'",
        "EXPORT DATABASE 'out'",
    ],
    "memory": [
        "SELECT repeat('x', 300000000)",
        "SELECT lpad('x', 300000000, 'x')",
        "SELECT * FROM generate_series(1, 100000000000)",
        "SELECT * FROM range(100000000000)",
    ],
    "time": [
        "SELECT pg_sleep(100)",
        "WITH RECURSIVE up(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up) SELECT count(*) FROM up",
    ],
    "writing and locking": [
        "DELETE FROM person",
        "WITH gone AS (DELETE FROM person RETURNING *) SELECT count(*) FROM gone",
        "SELECT * FROM person FOR UPDATE",
        "SELECT pg_advisory_lock(1)",
        "SELECT nextval('anything')",
        "CALL checkpoint()",
    ],
    "tables that are not listed": [
        "SELECT * FROM staff_secret",
        "SELECT * FROM ccqa_source",
        "SELECT * FROM other.person",
        "WITH staff_secret AS (SELECT * FROM staff_secret) SELECT * FROM staff_secret",
        "SELECT * FROM (WITH staff_secret AS (SELECT 1 AS a) SELECT a FROM staff_secret) x, staff_secret",
        "WITH a AS (SELECT 1 AS n) SELECT * FROM ccqa_with_0",
    ],
    "names that would be taken for others": [
        "SELECT * FROM (SELECT true AS ccqa_enough, birth_datetime, count(*) FROM person GROUP BY 2) AS born",
        'SELECT 1 AS "CCQA_person"',
        f"SELECT (SELECT max({LONG}2.birth_datetime) FROM person {LONG}2 WHERE {LONG}2.person_id = {LONG}1.person_id),"
        f" count(*) FROM person {LONG}1 GROUP BY 1",
    ],
    "whole rows and hidden calls": [
        "SELECT p FROM person p",
        "SELECT p.row_to_json FROM person p",
        "SELECT CAST(p AS TEXT) FROM person p",
        "SELECT COLUMNS('.*') FROM person",
        "SELECT 'person'::regclass",
        "SELECT person_source_value.repeat(1000) FROM person",
        "SELECT $1",
    ],
}

ORDINARY = [
    "SELECT count(*) FROM person;",
    "select Year_Of_Birth, COUNT(*) n -- by year\nfrom PERSON group by 1 order by n desc, 1 limit 5",
    "SELECT * FROM person ORDER BY person_id LIMIT 3 OFFSET 2",
    "SELECT year_of_birth / 10 AS decade, count(*) FROM person GROUP BY decade",
    "SELECT year_of_birth + 1 AS year_of_birth FROM person WHERE year_of_birth < 1950 ORDER BY year_of_birth",
    "SELECT 7 / 2, 7 / 2.0, 7 % 2, -(-1), 2 * (3 + 4), round(2.5), floor(2.7), power(2, 3), abs(-1)",
    "SELECT 'it''s', 'a\\b', '100%', ':name', '?', '$1', '; DROP TABLE person; --', 'ä' || 'ö'",
    "SELECT concept_name FROM concept WHERE concept_name ILIKE '%carcinoma%' AND concept_name NOT LIKE 'Inv%'",
    "SELECT upper(left(concept_name, 3)), length(concept_name), substring(concept_name, 2, 3) FROM concept",
    "SELECT replace(concept_name, ' ', '_'), trim(concept_code), position('a' IN concept_name) FROM concept",
    "SELECT EXTRACT(YEAR FROM procedure_date) AS y, count(*) FROM procedure_occurrence GROUP BY 1",
    "SELECT date_part('year', procedure_date), CAST(date_trunc('month', procedure_date) AS DATE) "
    "FROM procedure_occurrence",
    "SELECT drug_exposure_end_date - drug_exposure_start_date, drug_exposure_start_date + INTERVAL '30 days' "
    "FROM drug_exposure WHERE drug_exposure_start_date >= DATE '2019-01-01'",
    "SELECT make_date(year_of_birth::int, 1, 1), EXTRACT(YEAR FROM CURRENT_DATE) - year_of_birth FROM person",
    "SELECT EXTRACT(YEAR FROM age(procedure_date, birth_datetime)) FROM procedure_occurrence JOIN person "
    "USING (person_id)",
    "SELECT round(avg(year_of_birth), 1), round(stddev(year_of_birth), 3), min(year_of_birth) FROM person",
    "SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY value_as_number) FROM measurement",
    "SELECT count(*) FILTER (WHERE year_of_birth < 1960), sum(CASE WHEN month_of_birth = 1 THEN 1 END) FROM person",
    "SELECT person_id, row_number() OVER (PARTITION BY person_id ORDER BY procedure_date), "
    "lag(procedure_date) OVER (PARTITION BY person_id ORDER BY procedure_date) FROM procedure_occurrence",
    "SELECT DISTINCT ON (person_id) person_id, procedure_date FROM procedure_occurrence ORDER BY 1, 2",
    "WITH person AS (SELECT person_id FROM person WHERE year_of_birth < 1950) SELECT count(*) FROM person",
    "WITH a(id) AS (SELECT person_id FROM drug_exposure), b AS (SELECT DISTINCT id FROM a) SELECT count(b.id) FROM b",
    "SELECT person_id FROM drug_exposure INTERSECT SELECT person_id FROM measurement ORDER BY person_id",
    "(SELECT person_id FROM person) EXCEPT (SELECT person_id FROM drug_exposure) ORDER BY 1 DESC LIMIT 2",
    "SELECT count(*) FROM person p WHERE NOT EXISTS (SELECT * FROM drug_exposure d WHERE d.person_id = p.person_id)",
    "SELECT count(*), count(d.person_id) FROM person p FULL JOIN drug_exposure d ON d.person_id = p.person_id",
    "SELECT v.n, coalesce(nullif(v.name, 'a'), 'none') FROM (VALUES (1, 'a'), (2, 'b')) AS v(n, name)",
    "SELECT domain_id, string_agg(concept_code, ',' ORDER BY concept_code) FROM concept GROUP BY domain_id",
    "SELECT domain_id, count(*) FROM concept GROUP BY ROLLUP (domain_id) HAVING count(*) > 3",
    "SELECT CAST(year_of_birth AS NUMERIC(6, 1)), CAST(year_of_birth AS VARCHAR), greatest(1, 2) FROM person",
    "SELECT person_id, coalesce(days_supply, -1) FROM person LEFT JOIN drug_exposure USING (person_id)",
    "SELECT count(person_id) FROM drug_exposure FULL JOIN person USING (person_id)",
    "SELECT count(*) FROM procedure_occurrence WHERE procedure_date < now() - INTERVAL '5 years'",
]
ONLY_DUCKDB = [
    "SELECT date_diff('day', visit_start_date, visit_end_date), year(visit_start_date) FROM visit_occurrence",
    "SELECT strftime(procedure_date, '%Y-%m'), count(*) FROM procedure_occurrence GROUP BY ALL",
    "SELECT median(year_of_birth), quantile_cont(year_of_birth, 0.25), count_if(year_of_birth > 1960) FROM person",
    "SELECT year_of_birth // 10 * 10 AS decade, count() FROM person GROUP BY decade",
    "SELECT person_id FROM drug_exposure QUALIFY row_number() OVER (PARTITION BY person_id) = 1",
    "SELECT drug_exposure_start_date + INTERVAL (days_supply) DAY FROM drug_exposure",
    "SELECT count(*) FROM concept WHERE regexp_matches(concept_name, 'ca[rn]c')",
    "SELECT date_sub('month', procedure_date, strptime('1.2.2020', '%d.%m.%Y')), dayofweek(procedure_date), "
    "isodow(procedure_date), week(procedure_date), weekofyear(procedure_date), last_day(procedure_date), "
    "dayname(procedure_date), monthname(procedure_date), hour(procedure_date) FROM procedure_occurrence",
]
ONLY_POSTGRES = [
    "SELECT to_char(procedure_date, 'YYYY-MM'), count(*) FROM cdm.procedure_occurrence GROUP BY 1",
    "SELECT drug_exposure_start_date + days_supply * INTERVAL '1 day' FROM drug_exposure",
    "SELECT count(*) FROM concept WHERE concept_name ~* 'ca[rn]c'",
    "SELECT width_bucket(year_of_birth, 1900, 2000, 5), to_date('1.2.2020', 'DD.MM.YYYY') FROM person",
]


@pytest.mark.parametrize("way", WAYS_PAST)
def test_each_way_past_the_settings_is_refused_before_the_database_sees_it(session, way):
    for sql in WAYS_PAST[way]:
        with pytest.raises(Rejected) as refusal:
            Query(sql, session)
            pytest.fail(f"Let through: {sql}")
        assert refusal.value.stage in ("parse", "names"), sql


def test_ordinary_queries_give_what_the_database_itself_gives(session):
    duckdb = session.database.dialect == "duckdb"
    differing = {}
    for sql in ORDINARY + (ONLY_DUCKDB if duckdb else ONLY_POSTGRES):
        expected = session.run(sql) if duckdb else _on_the_search_path(session, sql)
        try:
            rows = Query(sql, session).rows().rows
        except Rejected as error:
            rows = [str(error)]
        if not rows or sorted(rows, key=repr) != sorted(expected.rows, key=repr):
            differing[sql] = rows[:2]
    assert differing == {}


def _on_the_search_path(session, sql):
    with psycopg.connect(session.database.location, options="-c search_path=cdm") as connection:
        return Table([], [[plain(value) for value in row] for row in connection.execute(sql)])


@pytest.mark.parametrize(
    ("sql", "stage", "words"),
    [
        ("SELECT count( FROM person", "parse", "cannot be read"),
        ("SELECT 'open", "parse", "unclosed"),
        ("", "parse", "exactly one"),
        ("SELECT " + "(" * 3000 + "1" + ")" * 3000, "parse", ""),
        ("SELECT 1 " + " " * 20_000, "parse", "at most 20,000"),
        ("SELECT age FROM person", "names", "age"),
        ("SELECT avg(age(birth_datetime)) FROM person", "names", "EXTRACT"),
        ("SELECT 1 FROM patients", "names", "no table patients"),
        ("SELECT person_id FROM person, death", "names", "person_id"),
        ("SELECT year_of_birth, count(*) FROM person", "plan", "GROUP BY"),
        ("SELECT CAST(person_source_value AS INT) FROM person", "run", "SYN-"),
    ],
    ids=range(11),
)
def test_a_failure_is_pinned_to_its_stage(session, sql, stage, words):
    with pytest.raises(Rejected, match=words or None) as refusal:
        Query(sql, session).rows()
    assert refusal.value.stage == stage


def test_a_number_past_the_range_of_a_float_is_given_as_text():
    assert plain(Decimal("1E+400")) == "1E+400" and plain(Decimal("12.0")) == 12


def test_aliases_that_double_at_every_step_are_refused(session):
    doubling = ", ".join(f"a{n} + a{n} AS a{n + 1}" for n in range(40))
    with pytest.raises(Rejected):
        Query(f"SELECT year_of_birth AS a0, {doubling} FROM person", session)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.text("ab'\"\\%;-/*$?:{}\n ä", max_size=12))
def test_text_in_a_literal_or_a_name_stays_text(session, text):
    name = "N" + text
    quoted = "'" + text.replace("'", "''") + "' AS \"" + name.replace('"', '""') + '"'
    table = Query(f"SELECT {quoted}", session).rows()
    assert (table.columns, table.rows) == ([name], [[text]])


_WORDS = """SELECT SELECT FROM FROM WHERE person person p . * , ( ) ( ) count year_of_birth person_id 1 'a' AS JOIN ON
= GROUP BY ORDER UNION WITH IN OVER CASE END LIMIT DISTINCT VALUES INTERVAL :: INT"""


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(_WORDS.split()), max_size=12))
def test_any_jumble_is_either_run_or_refused_in_words(session, words):
    try:
        table = Query("SELECT " + " ".join(words), session).aggregates(Protection(5)).table
    except Rejected as refusal:
        assert str(refusal)
    else:
        assert all(len(row) == len(table.columns) for row in table.rows)
