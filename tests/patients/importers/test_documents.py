import datetime as dt
import gzip

import pytest

from patients.importers import limits
from patients.importers.files import files_under
from patients.importers.options import Options
from patients.importers.reading import read_files
from tests.patients.samples import SCAN, archive, docx, entries, paragraph, pdf, read, texts, typed

NOTE = "Potilas, 54 v, tulee kontrolliin.\nRinta, arpi, siistit."


@pytest.mark.parametrize(
    "data",
    [
        NOTE.encode("cp1252"),
        NOTE.replace("\n", " \r\n").encode("utf-16"),
        docx("".join(map(paragraph, NOTE.split("\n")))),
        pdf(*map(typed, NOTE.split("\n"))),
        "{\\rtf1 " + NOTE.replace("\n", "\\par ") + "}",
        "<html><head><title>x</title></head><p>" + NOTE.replace("\n", "<br>"),
        archive(
            {
                "mimetype": "application/vnd.oasis.opendocument.text",
                "content.xml": f"<d><body><p>{NOTE.replace(chr(10), '</p><p>')}</p></body></d>",
            }
        ),
    ],
    ids=["cp1252", "utf-16", "docx", "pdf", "rtf", "html", "odt"],
)
def test_a_note_reads_the_same_in_any_format_under_any_name(data):
    assert texts(data, "P1/note.dat") == [NOTE]


def test_word_gives_headers_tables_and_the_text_as_corrected():
    change = (
        "<w:p><w:del><w:r><w:delText>left</w:delText></w:r></w:del><w:ins><w:r><w:t>right</w:t></w:r></w:ins></w:p>"
    )
    table = f"<w:tbl><w:tr><w:tc>{paragraph('ER')}</w:tc><w:tc>{paragraph('90 %')}</w:tc></w:tr></w:tbl>"
    (row,) = read(docx(change + table, header=paragraph("Henkilötunnus: 020360-900X")), "lausunto.docx")
    assert (row.identifier, row.entries[0].text) == ("020360-900X", "Henkilötunnus: 020360-900X\nright\nER | 90 %")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (pdf(SCAN), "probably a scan"),
        (pdf(typed("Benign"))[:60], "damaged"),
        (b"\xff\xd8\xff\xe0", "an image"),
        (b"\xd0\xcf\x11\xe0" + "WordDocument\0".encode("utf-16-le"), "Save it as .docx"),
        (docx("<w:p"), "damaged"),
        (docx(paragraph("&x;"), prolog='<!DOCTYPE d [<!ENTITY x "y">]>'), "entities"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_reported_and_marked_in_the_record(data, cause):
    row, rejected = read(data, "P1/scan.pdf")
    assert [entry.unread for entry in row.entries] == [True]
    assert cause in rejected.reason


def test_scanned_pages_among_typed_ones_are_named():
    text, gap = entries(pdf(typed("Benign"), SCAN, "", f"{SCAN} {typed('Fax 4')}"), "P1/a.pdf")
    assert (text.text, gap.unread) == ("Benign\nFax 4", True)
    assert "no text to read: 2, 4." in gap.text


@pytest.mark.parametrize(
    ("path", "identifier", "date"),
    [
        ("P001/note1.txt", "P001", None),
        ("P001.txt", "P001", None),
        ("7.txt", "7", None),
        ("007/2021-03-04_pathology.txt", "007", dt.date(2021, 3, 4)),
        ("export2024/batch1/patient_12/visit2/01_letter (2).txt", "patient_12", None),
        ("2021/03/P001_20210304_HER2.txt", "P001", dt.date(2021, 3, 4)),
        ("020360-900X Virtanen/4.3.2021/scan003.txt", "020360-900X", dt.date(2021, 3, 4)),
        ("reports/TCGA-A1-A0SB.txt", "TCGA-A1-A0SB", None),
        ("P-12-2021-03-04-discharge-summary.txt", "P-12", dt.date(2021, 3, 4)),
        ("P001/P001_3.txt", "P001", None),
        ("P001.zip//letter.txt", "P001", None),
    ],
)
def test_the_path_names_the_patient_and_the_date(path, identifier, date):
    (row,) = read("Benign.", path)
    assert (row.identifier, row.entries[0].date) == (identifier, date)


@pytest.mark.parametrize(
    ("path", "text", "cause"),
    [
        ("oncology2024/anna.txt", "Benign.", "nothing says whose"),
        ("report_2.txt", "Benign.", "nothing says whose"),
        ("B1/P001.txt", "Benign.", "several words"),
        ("P001/a.txt", "Patient ID: P002\nBenign.", "another patient"),
        ("P001/a.txt", "MRN: 1001\nBenign.\nMRN: 1002\nMalignant.", "several patients"),
        ("A12/list.txt", "P1,first words\nP2,more words\n", "No column identifies"),
    ],
)
def test_a_doubtful_owner_is_not_guessed(path, text, cause):
    (rejected,) = read(text, path)
    assert cause in rejected.reason


def test_the_user_or_the_heading_settles_the_owner():
    chosen = [Options(patient_from="folder"), Options(patient_from="name"), Options(patient="X")]
    assert [read("Benign.", "B1/P001.txt", options)[0].identifier for options in chosen] == ["B1", "P001", "X"]
    (row,) = read("Patient\xa0ID: P001    DOB: 2.3.1960\nDate: Mar 4, 2021\nBenign.", "B1/P001.txt")
    assert (row.identifier, row.birth_date, row.entries[0].date) == ("P001", dt.date(1960, 3, 2), dt.date(2021, 3, 4))


def test_a_patients_own_folder_can_be_given(tmp_path):
    (tmp_path / "P001").mkdir()
    for name in ("letter.txt", "Thumbs.db", "~$letter.docx"):
        (tmp_path / "P001" / name).write_text("Benign.")
    assert [row.identifier for row in read_files(files_under([tmp_path / "P001"]), Options())] == ["P001"]


def test_an_archive_holds_any_format_and_one_bad_member_stops_nothing():
    inner = archive({"P2\\a.txt": "Two."})
    members = {
        "a.csv": "id,text\nP1,One.",
        "b.zip": inner,
        "c.zip": inner[:-9],
        "__MACOSX/._a": "x",
        "../P3/a": "Three.",
    }
    assert [getattr(row, "identifier", row.where) for row in read(archive(members), "z")] == [
        "P3",
        "P1",
        "P2",
        "z//c.zip",
    ]


@pytest.mark.parametrize("pack", [gzip.compress, lambda data: archive({"P1.txt": data})])
def test_archive_limits(pack):
    assert "200 times" in read(pack(b"a" * (limits.ANY_RATIO_BYTES + 1)))[0].reason
    assert "nested past" in read(pack(pack(pack(pack(b"a")))))[0].reason


@pytest.mark.parametrize(
    "text", ["Leikkaukset\nEi leikattu.", "Patient ID:\nP1\nBenign.", "MRN\t12345\tDate\t4.3.2021\nBenign."]
)
def test_a_note_whose_headings_are_column_names_is_still_a_note(text):
    assert texts(text, "P1/a.txt") == [text]
