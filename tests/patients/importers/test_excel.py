import datetime as dt

import pytest

from patients.importers.options import ANY_TABLE, Options
from patients.importers.rows import UnreadableFile
from patients.importers.tables.layout import Use
from patients.importers.tables.reading import read_table
from tests.patients.samples import read, workbook

NOTES = [["Patient ID", "Date", "Text"], ["007", "4.3.2021", "Hyvä\narpi"]]


def facts(rows):
    return [(row.identifier, entry.date, entry.text) for row in rows for entry in row.entries]


@pytest.mark.parametrize(
    "data",
    [
        workbook({"a": NOTES}),
        workbook({"empty": [], "a": [["Extract", "2024"], [], *([None, *row] for row in NOTES), []]}),
        workbook({"a": [NOTES[0], [7, dt.datetime(2021, 3, 4), "Hyvä_x000D_\narpi"]]}, {"A2": "000"}),
        "<html><table><tr><th>Patient ID<th>Date<th>Text<tr><td>007<td>4.3.2021<td>Hyvä<br>arpi</table>",
    ],
    ids=["plain", "titled", "typed", "html"],
)
def test_a_sheet_reads_as_the_same_csv_does(data):
    assert facts(read(data, "any.xls")) == [("007", dt.date(2021, 3, 4), "Hyvä\narpi")]


def test_numbers_read_as_excel_shows_them():
    data = workbook({"a": [["id", "er", "size"], [1001.0, 0.9, 0.1 + 0.2]]}, {"B2": "0%"})
    assert next(read_table("f", data).rows()).cells == {"id": "1001", "er": "90%", "size": "0.3"}
    assert "scientific" in read(workbook({"a": [["id", "text"], [12345678901234567, "a"]]}))[0].reason


def test_every_sheet_is_read_or_reported():
    second = [["mrn", "report"], ["8", "b"], ["Patient ID", "Date", "Text"], ["9", "4.3.2021", "c"]]
    rows = read(workbook({"Notes": NOTES, "More": second, "Legend": [["code", "meaning"], ["a", "b"]]}))
    assert [(row.where, hasattr(row, "entries")) for row in rows] == [
        ("f sheet Notes row 2", True),
        ("f sheet More row 2", True),
        ("f sheet More row 3", False),
        ("f sheet More row 4", False),
        ("f sheet Legend", False),
    ]


def test_a_list_of_patients_must_be_one_sheet():
    assert read_table("f", workbook({"About": [["Made in 2024"]], "a": NOTES})).columns[0] == "patient_id"
    with pytest.raises(UnreadableFile, match="2 sheets"):
        read_table("f", workbook({"a": NOTES, "b": NOTES}))


def test_the_user_settles_columns_and_dates():
    table = "who,when,what,bill\nA,01/02/2021,Seen,9\n"
    uses = {"who": Use.PATIENT_ID, "when": Use.DATE, "what": Use.TEXT, "bill": Use.IGNORE}
    assert "--dates" in read(table, options=Options({ANY_TABLE: uses}))[0].reason
    for day_first, date in ((True, dt.date(2021, 2, 1)), (False, dt.date(2021, 1, 2))):
        assert facts(read(table, options=Options({ANY_TABLE: uses}, day_first))) == [("A", date, "Seen")]
    assert "Only one" in read(table, options=Options({ANY_TABLE: uses | {"bill": Use.DATE}}))[0].reason
