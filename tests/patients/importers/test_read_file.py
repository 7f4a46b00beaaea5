import datetime as dt

import pytest

from patients.importers.reading import read_file
from patients.importers.rows import Entry, Kind, Rejection, Row
from patients.importers.tables.hospital_export import COLUMNS

DAY = dt.date(2021, 3, 4)


def read(text):
    return list(read_file("f", text.encode()))


def test_every_export_column_is_read():
    (row,) = read(f"hetu,{','.join(COLUMNS)}\n1{',(2021-03-04: a)' * 26}\n")
    assert row.entries == tuple(Entry("a", name, column.kind, DAY) for name, column in COLUMNS.items())


def test_an_export_from_r():
    rows = read('"","koodi_x","Rintasyöpä_patlaus","kemokur"\n"1","007","(2021-03-04: n<e4>yte)",NA\n')
    assert rows == [Row("f line 2", "007", (Entry("näyte", "rintasyopa_patlaus", Kind.PATHOLOGY, DAY),))]


def test_unknown_columns_of_an_export_stay_in_the_record():
    (row,) = read("id,tmp,blood_group,labs,died\n1,NA,AB,(2021-03-04: Hb is low),2022-01-01\n")
    assert [(entry.text, entry.date) for entry in row.entries] == [
        ("blood group: AB", None),
        ("Hb is low", DAY),
        ("died: 2022-01-01", None),
    ]


def test_one_row_a_note():
    rows = read(
        "Potilasnumero;Etunimi;Sukunimi;Syntymäaika;Pvm;Klo;Tyyppi;Otsikko;Teksti;Kirjaaja;synthetic\n"
        "007;Aino;Testi;1.2.1960;4.3.2021;9.15;Mammografia;Seulonta;Ei löydöstä;LL;Yes\n"
    )
    entry = Entry("Seulonta\nEi löydöstä\nkirjaaja: LL", "Mammografia", Kind.IMAGING, DAY, dt.time(9, 15))
    assert rows == [Row("f line 2", "007", (entry,), "Aino Testi", dt.date(1960, 2, 1), synthetic=True)]


def test_one_report_a_patient():
    rows = read("patient_id,pathology_report\nP1,(2021-03-04: kept whole)\n")
    assert rows[0].entries == (Entry("(2021-03-04: kept whole)", "pathology_report", Kind.PATHOLOGY),)


def test_several_text_columns():
    (row,) = read("id,date,biopsy_report,visit_note\nP1,2021-03-04,a,b\n")
    assert [(entry.source, entry.text, entry.date) for entry in row.entries] == [
        ("biopsy_report", "a", DAY),
        ("visit_note", "b", DAY),
    ]


def test_text_is_found_in_a_column_of_any_name():
    (row,) = read("id,ward,findings\nP1,4B,No sign of disease\n")
    assert row.entries == (Entry("No sign of disease\nward: 4B", "findings"),)


def test_a_note_number_is_not_taken_for_the_patient():
    (row,) = read('{"id": 9, "PatientID": "007", "text": "a\\u0000\\ud800"}')
    assert (row.identifier, row.entries[0].text) == ("007", "a\ufffd\nid: 9")


def test_a_long_type_is_kept_in_the_text():
    (row,) = read(f"id,type,text\nP1,{'t' * 150},a\n")
    assert (row.entries[0].source, row.entries[0].text) == ("t" * 100, f"a\ntype: {'t' * 150}")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("NA,,,,secret", "column id is empty"),
        (f"{'1' * 201},,,,secret", "column id is longer"),
        ("1.2E+11,,,,secret", "scientific notation"),
        (f"P1,{'secret' * 40},,,secret", "column name is longer"),
        ("P1,,secret,,secret", "column dob is not a full date"),
        ("P1,,,45323,secret", "Excel's number"),
        ("P1,,,01/02/2024,secret", "column date is ambiguous"),
        ("P1,secret,,2024-01-02,", "no text in column text"),
    ],
)
def test_rejections_name_the_cause_and_no_patient_text(line, cause):
    rejected, kept = read(f"id,name,dob,date,text\n{line}\nP2,,,,fine\n")
    assert isinstance(rejected, Rejection)
    assert rejected.where == "f line 2"
    assert cause in rejected.reason
    assert "secret" not in rejected.reason
    assert kept.identifier == "P2"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("patient_id,question,answer\nP1,CQ3,Left\n", "Import it as labels"),
        ("patient_id,question,answer,note\nP1,CQ3,Left,seen in the report\n", "Import it as labels"),
        ("patient_id,age,sex\nP1,61,F\n", "No column holds the text"),
        ("patient_id\nP1\n", "No column holds the text"),
        ("patient_id,text\n", "no rows"),
        ("P1,secret words here\nP2,more of them\n", "No column identifies"),
        (",tmp\n1,a\n", "No column identifies"),
        ("a,b,tmp\n1,2,c\n", "No column identifies"),
        ("id,patient,text\n1,2,a\n", "Rename"),
    ],
)
def test_refused_before_any_row(text, cause):
    (refusal,) = read(text)
    assert (refusal.where, cause in refusal.reason) == ("f", True)
    assert "secret" not in refusal.reason


@pytest.mark.parametrize(("other", "date"), [("25/12/2021", DAY), ("12/25/2021", dt.date(2021, 4, 3))])
def test_a_column_can_show_whether_its_day_comes_first(other, date):
    assert read(f"id,date,text\nP1,04/03/2021,a\nP1,{other},b\n")[0].entries[0].date == date


def test_a_column_with_both_orders_settles_nothing():
    assert "ambiguous" in read("id,date,text\nP1,04/03/2021,a\nP1,25/12/2021,b\nP1,12/25/2021,c\n")[0].reason


def test_an_identifier_that_pandas_made_a_float():
    assert [row.identifier for row in read("id,text\n101.0,a\n1.01,b\n")] == ["101", "1.01"]


@pytest.mark.parametrize(
    ("note_type", "title", "kind"),
    [
        ("", "Pathology", Kind.PATHOLOGY),
        ("", "Chest CT", Kind.IMAGING),
        ("", "Call about the pathology report", Kind.NOTE),
        ("", "After mastectomy", Kind.NOTE),
        ("Letter", "Pathology", Kind.NOTE),
    ],
)
def test_a_note_with_no_type_is_the_report_that_its_title_names(note_type, title, kind):
    (row,) = read(f"patient_id,date,type,title,text\n1,2021-03-04,{note_type},{title},Carcinoma.\n")
    assert row.entries[0].kind == kind
