"""The second wall: with the checks passed or left out, the process still holds."""

import hashlib
from dataclasses import replace
from pathlib import Path

import psycopg
import pytest

from qa.cohorts.errors import CohortError, Rejected
from qa.cohorts.guard.noise import Protection
from qa.cohorts.guard.running import Query
from qa.cohorts.guard.session import Database, Limits, OverLimit, Session
from tests import omop
from tests.system.installation import wait_until

pytestmark = pytest.mark.slow

ENDLESS = "SELECT sum(a.concept_id % 7 + e.concept_id % 3 * b.concept_id % 5 + c.concept_id % 2 * d.concept_id % 9 \
+ f.concept_id % 4) FROM concept a, concept b, concept c, concept d, concept e, concept f"


def doubled(times):
    """Text of 2 ** times characters, from listed parts alone."""
    steps = ", ".join(f"t{n + 1} AS MATERIALIZED (SELECT s || s AS s FROM t{n})" for n in range(times))
    return f"WITH t0 AS (SELECT left(min(concept_name), 1) AS s FROM concept), {steps} SELECT s FROM t{times}"


def queries_running(database):
    with psycopg.connect(database.location) as connection:
        active = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'ccqa' AND state = 'active'"
        return connection.execute(active).fetchone()[0]


def test_unchecked_statements_change_nothing(session, tmp_path):
    person = session.table("person")
    for sql in (
        f"DELETE FROM {person}",
        f"SELECT 1; DELETE FROM {person}",
        f"SELECT 1; COMMIT; DROP TABLE {person}",
        f"WITH gone AS (DELETE FROM {person} RETURNING 1) SELECT * FROM gone",
        f"COPY {person} TO '{tmp_path}/out.csv'",
        "SET lock_configuration = false",
    ):
        with pytest.raises(Rejected):
            session.run(sql)
    assert session.run(f"SELECT count(*) FROM {person}").rows == [[omop.PATIENTS]]
    assert list(tmp_path.iterdir()) == []


def test_duckdb_can_neither_read_nor_overwrite_its_own_file():
    database = omop.database("duckdb")
    before = hashlib.sha256(Path(database.location).read_bytes()).digest()
    with Session(database, Limits()) as session:
        for sql in ("SELECT * FROM read_blob('{}')", "COPY (SELECT 1) TO '{}'", "ATTACH '{}.new' AS other"):
            with pytest.raises(Rejected):
                session.run(sql.format(database.location))
    assert hashlib.sha256(Path(database.location).read_bytes()).digest() == before


def test_a_temporary_view_hides_no_table_from_a_checked_query():
    with Session(omop.database("duckdb"), Limits()) as session:
        session.run("CREATE TEMP VIEW person AS SELECT 1 AS person_id")
        assert Query("SELECT count(*) FROM person", session).rows().rows == [[omop.PATIENTS]]


def test_a_query_is_killed_at_the_time_limit_and_the_next_one_runs(session):
    with Session(session.database, Limits(seconds=1)) as hurried:
        hurried.run("SELECT 1", limits=Limits())
        with pytest.raises(OverLimit, match="after 1 seconds"):
            hurried.run(ENDLESS.replace(" concept ", f" {session.table('concept')} "))
        assert hurried.run("SELECT 1", limits=Limits()).rows == [[1]]


def test_a_cancelled_query_stops_on_the_server_too(session):
    def cancel():
        if started and (session.database.dialect == "duckdb" or queries_running(session.database)):
            raise KeyboardInterrupt

    started = False
    with Session(session.database, Limits(seconds=600), cancel) as cancelled:
        query, process = Query(ENDLESS, cancelled), cancelled._process
        started = True
        with pytest.raises(KeyboardInterrupt):
            query.rows()
        assert process.poll() is not None
    if session.database.dialect == "postgres":
        wait_until(lambda: not queries_running(session.database), 30)


def test_memory_far_above_duckdbs_own_limit_ends_the_process():
    with Session(omop.database("duckdb"), Limits(megabytes=512)) as session:
        with pytest.raises(OverLimit, match="512 MB"):
            session.run("SELECT length(repeat('x', 300000000) || repeat('y', 300000000))")
        with pytest.raises(OverLimit, match="512 MB"):
            Query(doubled(30), session).rows()
        assert Query("SELECT count(*) FROM person", session).rows().rows == [[omop.PATIENTS]]


def test_a_result_is_limited_in_rows_and_in_bytes(session):
    with Session(session.database, Limits(rows=10, result_bytes=100_000)) as small:
        table = Query("SELECT a.concept_id FROM concept a, concept b, concept c, concept d", small).rows()
        assert (len(table.rows), table.truncated) == (10, True)
        assert not Query("SELECT concept_id FROM concept LIMIT 10", small).rows().truncated
        with pytest.raises(OverLimit, match="larger than"):
            Query(doubled(17), small).rows()


def test_a_database_that_cannot_be_opened_is_named_without_its_password(tmp_path):
    (junk := tmp_path / "junk.duckdb").write_text("not a database")
    for database in (Database("duckdb", str(junk)), Database("postgres", f"postgresql://u:hunter2@/x?host={tmp_path}")):
        with Session(database, Limits()) as session, pytest.raises(CohortError, match="cannot be opened") as error:
            session.run("SELECT 1")
        assert "hunter2" not in str(error.value)


def test_a_reading_role_on_postgresql_has_the_tables_that_it_was_granted():
    database = omop.database("postgres")
    with psycopg.connect(database.location) as connection:
        connection.execute("CREATE ROLE reader LOGIN; GRANT USAGE ON SCHEMA cdm TO reader")
        connection.execute("GRANT SELECT ON cdm.person, cdm.staff_secret TO reader")
    with Session(replace(database, location=database.location.replace("postgres@", "reader@")), Limits()) as session:
        assert set(session.schema.tables) == {"person", "abstracted_answer", "abstracted_event", "abstracted_line"}
        assert Query("SELECT count(*) FROM person", session).aggregates(Protection(5)).table.rows == [[omop.PATIENTS]]
