import csv
import io
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from patients.importers.rows import Rejection, UnreadableFile
from patients.importers.tables.reading import read_table

PLAIN = 'patient_id,text\n007,"Hyvä, ""siisti""\narpi"\n008,Päivä\n'
CELLS = [{"patient_id": "007", "text": 'Hyvä, "siisti"\narpi'}, {"patient_id": "008", "text": "Päivä"}]
JSON_ROWS = (
    '{"Patient ID": "007", "text": "Hyvä, \\"siisti\\"\\r\\narpi"}',
    '{"patient": {"id": "008"}, "text": "Päivä"}',
)


def with_delimiter(delimiter):
    return PLAIN.replace(",", delimiter).replace(f"Hyvä{delimiter}", "Hyvä,")


def outcomes(text):
    """Each row's cells, or the place of its rejection."""
    rows = read_table("f", text.encode()).rows()
    return [row.where if isinstance(row, Rejection) else tuple(row.cells.values()) for row in rows]


@pytest.mark.parametrize(
    "data",
    [
        *(PLAIN.encode(name) for name in ("utf-8-sig", "cp1252", "mac_roman", "utf-16", "utf-16-be", "utf-32")),
        PLAIN.encode().replace("Päivä".encode(), "Päivä".encode("cp1252")),
        *(with_delimiter(delimiter).encode() for delimiter in ";\t|"),
        ("sep=;\n" + with_delimiter(";")).encode(),
        ("Report\nPrinted on Monday, ward four\n\n" + PLAIN).encode(),
        PLAIN.replace("\n", "\r\n").encode(),
        PLAIN.replace("ä", "a\u0308").encode(),
        PLAIN.replace("\n008", "\n\n,\npatient_id,text\n008").encode(),
        PLAIN.replace("patient_id,text", " Patient ID ,TEXT").encode(),
        "\n\n".join(JSON_ROWS).encode(),
        ("[\n" + ",\n".join(JSON_ROWS) + "]").encode(),
        ('{\n"notes": [' + ",".join(JSON_ROWS) + "]}").encode(),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(data):
    table = read_table("f", data)
    assert table.columns == ("patient_id", "text")
    assert [row.cells for row in table.rows()] == CELLS


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.lists(st.text(',;\t"\n a1', max_size=12), min_size=1, max_size=4), st.sampled_from(",;\t"))
def test_reads_what_the_csv_module_writes(texts, delimiter):
    rows = [(f"P{number}", text) for number, text in enumerate(texts)]
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter).writerows([("id", "text"), *rows])
    assert outcomes(file.getvalue()) == [(identifier, text.strip()) for identifier, text in rows]


def test_rows_are_placed_by_their_first_line():
    assert [row.where for row in read_table("a.csv", PLAIN.encode()).rows()] == [
        "a.csv line 2",
        "a.csv line 4",
    ]


def test_one_column():
    assert outcomes("Clinic list\nPatient ID\n007\n\nAB\n") == [("007",), ("AB",)]


def test_a_huge_cell():
    assert outcomes(f'id,text\nP1,"{"a" * 500_000}"') == [("P1", "a" * 500_000)]


def test_unnamed_and_repeated_columns_keep_their_cells():
    assert read_table("f", b"id,text,text,\n").columns == ("id", "text", "text_3", "column_4")
    assert outcomes('{"id": 1.10, "text": "a", "text": ["b", {"c": true}]}') == [("1.10", "a", "b\nc: true")]


def test_row_numbers_from_r_without_a_header_cell():
    assert outcomes('"id"\t"text"\n"1"\t"P7"\t"a"\n') == [("1", "P7", "a")]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ('P1,"open\nP2,b\nP3,c\n', ["f line 2", ("P2", "b"), ("P3", "c")]),
        ('P1,"open\nP2,"b"\n', ["f line 2", ("P2", "b")]),
        ('P1,"open\nstill, the note\nP2,b\nP3,5"\n', ["f line 2", ("P2", "b"), ("P3", '5"')]),
        ('P1,"a 5" mass\nleft, upper"\nP2,b\n', ["f line 2", ("P2", "b")]),
        ("P1,a, b\nP2,b\n", ["f line 2", ("P2", "b")]),
        ("P1,a\nthe rest\nP2,b\n", [("P1", "a"), "f line 3", ("P2", "b")]),
        ("P1,a\nid,date,text\nP2,,b\n", [("P1", "a"), "f line 3"]),
        ("P1,a\ntext,id\nb,P2\n", [("P1", "a"), "f line 3"]),
        ('11,"Size\n12,5 mm"\n', [("11", "Size\n12,5 mm")]),
    ],
)
def test_a_damaged_row_does_not_take_others_with_it(body, expected):
    assert outcomes("id,text\n" + body) == expected


def test_a_rejection_names_every_line_that_it_covers():
    rejection = next(read_table("f", b'id,text\nP1,"secret\nmore\nP2,b\n').rows())
    assert "Lines 2 to 3" in rejection.reason
    assert "column text" in rejection.reason
    assert "secret" not in rejection.reason


def test_short_rows():
    assert outcomes("id,text,author\nP1,a\nP2,b,c\n") == [("P1", "a", ""), ("P2", "b", "c")]
    assert outcomes("id,text,author\nP1,a,b\nP2,cut sh") == [("P1", "a", "b"), "f line 3"]


def test_a_row_above_the_header_is_reported():
    assert outcomes("P1,a\nid,text\nP2,b\n") == ["f line 1", ("P2", "b")]


def test_a_damaged_json_line_is_rejected_alone():
    lines = ['{"id": "1", "text": ', '{"id": "2", "text": "a\u2028b"}', "7", '{"a":' * 5000]
    assert outcomes("\n".join(lines)) == ["f line 1", ("2", "a\u2028b"), "f line 3", "f line 4"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b" \n", "empty"),
        (b"PK\x03\x04abc", "zip"),
        (b"%PDF-1.7", "PDF"),
        (bytes(range(256)), "binary"),
        (b"<?xml version='1.0'?><a/>", "XML"),
        ("id,text".encode("utf-16")[:-1], "cut short"),
        (b'[{"id": "1"},\n{"id": ', "line 2"),
        (b'{"resourceType": "Patient", "id": "1"}', "FHIR"),
        (b"id" + b",a" * 2000, "1,000 columns"),
    ],
)
def test_unreadable_files(data, cause):
    with pytest.raises(UnreadableFile, match=cause):
        read_table("f", data)


@pytest.mark.parametrize("unit", ['"', 'P1,"a\n', 'a","b\n', " ", ",", '""\n'])
def test_repetitive_files_take_linear_time(unit):
    started = time.process_time()
    outcomes('id,text\nP1,"' + unit * (60_000 // len(unit)))
    assert time.process_time() - started < 2
