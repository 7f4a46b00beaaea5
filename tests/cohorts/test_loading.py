import gzip
import json
import re
from io import StringIO
from pathlib import Path

import duckdb
import pytest
from django.core.management import CommandError, call_command

from qa.cohorts import database
from qa.cohorts.cdm.loading import load_folder
from qa.cohorts.cdm.schema import VERSIONS, specification
from qa.cohorts.errors import CohortError
from qa.cohorts.guard.child import plain
from qa.cohorts.guard.session import Database, Limits, Session
from qa.cohorts.models import Inquiry
from tests import omop

pytestmark = pytest.mark.slow

PUBLIC = Path(__file__).parents[3] / "shared" / "data" / "omop"
PERSON = "person_id,year_of_birth,birth_datetime,person_source_value\n1,1950,1950-03-04,007\n2,1961,,Ä-2\n"
ROWS = [[1, 1950, "1950-03-04", "007"], [2, 1961, None, "Ä-2"]]


def loaded(tmp_path, files, sql="SELECT * FROM person"):
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    load_folder(tmp_path, tmp_path / "out" / "omop.duckdb", "hospital")
    with duckdb.connect(tmp_path / "out" / "omop.duckdb", read_only=True) as connection:
        return [[plain(value) for value in row] for row in connection.sql(sql).fetchall()]


def cohorts(*arguments):
    call_command("cohorts", *map(str, arguments), stdout=(output := StringIO()), stderr=StringIO())
    return json.loads(output.getvalue()) if "--json" in arguments else output.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("person.csv", PERSON.encode()),
        ("PERSON.CSV", PERSON.upper().replace("\n", "\r\n").encode("utf-8-sig")),
        ("person.csv", PERSON.replace(",", ";").encode("cp1252")),
        ("person.txt", PERSON.replace(",", "\t").encode("utf-16")),
        ("person.csv.gz", gzip.compress(PERSON.replace(",,", ",NA,").encode())),
        ("person.tsv", PERSON.replace(",", "\t").replace("1950-03-04", "19500304").encode()),
        ("person.csv", PERSON.replace("1950-03-04", "4.3.1950").replace("1961", "1961.0").encode()),
        ("person.csv", f"Persons, 2021\n\n{PERSON},,,\n,,,\n".encode()),
        ("person.csv", PERSON.replace("\n", "\r").replace("007", " 007 ").encode()),
    ],
    ids=["clean", "excel", "nordic excel", "unicode text", "r", "athena", "local date", "title and empty rows", "mac"],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, name, content):
    assert loaded(tmp_path, {name: content}) == ROWS


def test_numbers_and_missing_values_are_read_as_finnish_excel_and_r_write_them(tmp_path):
    files = {
        "person.csv": b'"","person_id","gender_source_value"\n"1",1e+05,NULL\n',
        "measurement.csv": b"person_id;value_as_number;measurement_source_value;;\n100000;1,234;NA;;\n",
        "concept.csv": b'"concept_id","invalid_reason"\n1,NA\n',
    }
    sql = (
        "SELECT gender_source_value, value_as_number, measurement_source_value, invalid_reason "
        "FROM person JOIN measurement USING (person_id), concept"
    )
    assert loaded(tmp_path, files, sql) == [[None, 1.234, "NA", None]]


@pytest.mark.parametrize(
    ("column", "value"),
    [
        ("person_id", "1.23457E+11"),
        ("person_id", "1.5"),
        ("measurement_date", "03/04/05"),
        ("measurement_date", "4.3.21"),
        ("value_as_number", "1,234"),
    ],
)
def test_a_value_that_could_be_misread_stops_the_load(tmp_path, column, value):
    with pytest.raises(CohortError, match=re.escape(f"{column} has “{value}”")):
        loaded(tmp_path, {"person.csv": PERSON.encode(), "measurement.csv": f'{column},note\n"{value}",\n'.encode()})


def test_parquet_loads_from_a_file_or_a_folder_of_parts(tmp_path):
    (tmp_path / "death").mkdir()
    duckdb.sql("SELECT 1 AS PERSON_ID, 1950 AS year_of_birth").write_parquet(str(tmp_path / "person.parquet"))
    for part in (1, 2):
        rows = duckdb.sql(f"SELECT {part} AS person_id, DATE '2020-01-02' AS death_date")
        rows.write_parquet(str(tmp_path / "death" / f"part-{part}.parquet"))
    sql = "SELECT person_id, year_of_birth, death_date FROM death LEFT JOIN person USING (person_id) ORDER BY 1"
    assert loaded(tmp_path, {}, sql) == [[1, 1950, "2020-01-02"], [2, None, "2020-01-02"]]


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"person.csv": b"person_id,year_of_birth\n1,old\n"}, "person.csv could not be loaded.*old"),
        ({"person.csv": b"person_id,year_of_birth\n1,2,3\n"}, "person.csv could not be loaded"),
        ({"person.csv": b"person_id,birth_datetime\n1,03/04/50\n"}, "person.csv could not be loaded"),
        ({"person.csv": b"1,1950\n"}, "names no column"),
        ({"person.csv": b""}, "empty"),
        ({"person.csv": b"person_id,PERSON_ID\n1,2\n"}, "Two columns are named person_id"),
        ({"person.csv.gz": b"junk"}, "Both"),
        ({"death.csv.gz": gzip.compress(b"person_id\n" + b"12345\n" * 90_000)[:-40]}, "death.csv.gz could not"),
        ({"death.parquet": b"junk"}, "death.parquet could not"),
    ],
    ids=range(9),
)
def test_a_bad_file_is_named_and_the_old_database_stays(tmp_path, files, words):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "omop.duckdb").write_bytes(before := b"the old database")
    with pytest.raises(CohortError, match=words):
        loaded(tmp_path, {"person.csv": PERSON.encode()} | files)
    assert [file.read_bytes() for file in (tmp_path / "out").iterdir()] == [before]


@pytest.mark.parametrize(
    ("column", "version"), [("discharge_to_concept_id", "5.3"), ("discharged_to_concept_id", "5.4")]
)
def test_a_schema_document_has_the_columns_that_the_database_really_has(tmp_path, column, version):
    loaded(tmp_path, {"person.csv": PERSON.encode(), "visit_occurrence.csv": f"person_id,{column},ward\n".encode()})
    with Session(Database("duckdb", str(tmp_path / "out" / "omop.duckdb")), Limits()) as session:
        schema = session.schema
    assert schema.version == version and ("episode" in schema.tables) == (version == "5.4")
    assert f"visit_occurrence(person_id bigint, {column} bigint, ward varchar)" in schema.document("visit_occurrence")


@pytest.mark.skipif(not PUBLIC.is_dir(), reason="The public OMOP data is not beside this checkout.")
@pytest.mark.parametrize("version", VERSIONS)
def test_the_fields_are_those_of_the_specification(version):
    listed = duckdb.read_csv(str(PUBLIC / "spec" / f"OMOP_CDMv{version}_Field_Level.csv"), all_varchar=True)
    theirs = {(t.lower(), f.lower().strip('"')) for t, f in listed.select("cdmTableName, cdmFieldName").fetchall()}
    assert {(name, field) for name, table in specification().items() for field in table.columns(version)} == theirs


@pytest.mark.skipif(not PUBLIC.is_dir(), reason="The public OMOP data is not beside this checkout.")
def test_eunomia_loads_whole(tmp_path):
    result = load_folder(PUBLIC / "cdm", tmp_path / "omop.duckdb", "hospital")
    assert (result.version, result.rows["person"], result.rows["concept"]) == ("5.3", 2694, 444)


def test_the_commands_load_and_query(members, monkeypatch, request):
    monkeypatch.setattr("qa.cohorts.library.fetch_embedder", lambda say: None)
    request.addfinalizer(lambda: database.duckdb_file().unlink(missing_ok=True))
    assert cohorts("load", omop.folder(), "--json")["tables"]["person"] == omop.PATIENTS
    sql = "SELECT person_id, year_of_birth > 0 AS born FROM person WHERE person_id = 2"
    result = cohorts("sql", sql, "--json")
    assert (result["sql"], result["columns"], result["rows"]) == (sql, ["person_id", "born"], [[2, True]])
    assert Inquiry.objects.get().rows is None
    assert "is hidden" in cohorts("sql", "SELECT count(*) FROM death", "--aggregates")
    for arguments, words in (
        (["sql", sql, "--aggregates"], "identify a patient"),
        (["sql", "DROP TABLE person"], "Only a SELECT"),
        (["load", "nowhere"], "no folder"),
        (["ask", "How many patients are there?"], "No model"),
    ):
        with pytest.raises(CommandError, match=words):
            cohorts(*arguments)
