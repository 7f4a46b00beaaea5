import datetime as dt
import io
import re
from decimal import Decimal

import openpyxl
import pytest
import xlsxwriter
import xlwt
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.comments import Comment

from patients.importers.options import ANY_TABLE, Options
from patients.importers.rows import UnreadableFile
from patients.importers.tables.excel.numbers import shown_number, shown_text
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
    assert "ambiguous" in read(table, options=Options({ANY_TABLE: uses}))[0].reason
    for day_first, date in ((True, dt.date(2021, 2, 1)), (False, dt.date(2021, 1, 2))):
        assert facts(read(table, options=Options({ANY_TABLE: uses}, day_first))) == [("A", date, "Seen")]
    assert "Only one" in read(table, options=Options({ANY_TABLE: uses | {"bill": Use.DATE}}))[0].reason


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (2, '0.0" cm"', "2.0 cm"),
        (2.55, '0" cm"', "2.55 cm"),
        (-2, r"0\ \m\m", "-2 mm"),
        (3, "0+", "3+"),
        (19, 'General" mm"', "19 mm"),
        (0.01, '"<"0%', "<1%"),
        (90, '0" %"', "90 %"),
        (2, "+0;-0;0", "+2"),
        (-2, "+0;-0;0", "-2"),
        (-2, '0" up";0" down"', "2 down"),
        (-2, '0" mm";[Red]0" mm"', "-2 mm"),
        (-1234.5, "#,##0_);(#,##0)", "-1234.5"),
        (0, '"positive";;"negative"', "negative"),
        (0, "0;-0;", "0"),
        (0.05, '[<0.1]"<0.1";0.0', "<0.1"),
        (0.25, '[<0.1]"<0.1";0.0', "0.25"),
        (1500, '0.0,"k"', "1.5k"),
        (0.25, "?/12", "3/12"),
        (1.5, '# ?/?" tabs"', "1 1/2 tabs"),
        (0.123, "# ?/?", "0.123"),
        (7, '"P"000', "P007"),
        (12345, "000-000", "012-345"),
        (1001, "0.00", "1001"),
        (4e9, '0.0E+00"/l"', "4000000000/l"),
        (5, "[$€-40B] 0", "€ 5"),
        (5, "@", "5"),
        (5, ";;;", ""),
    ],
)
def test_a_number_has_its_formats_units_and_signs(value, number_format, shown):
    assert shown_number(value, number_format) == shown


def test_a_format_may_add_to_a_text_or_hide_it():
    assert [shown_text("II", each) for each in ('"Grade "@', '0" mm"', ";;;")] == ["Grade II", "II", ""]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.decimals(-(10**6), 10**6, places=4),
    st.sampled_from(["0", "0.0", "#,##0.00", "#.#", "000", "General", "0.0E+00"]),
    st.sampled_from(["", '" mm"', "_)"]),
    st.text('0#?.,%/;"@[]<=1E+-_\\ G', max_size=8),
)
def test_no_format_rounds_a_value_or_fails(value, digits, unit, junk):
    assert Decimal(re.sub("[ m]", "", shown_number(float(value), digits + unit)) or 0) == value
    assert isinstance(shown_number(float(value), junk) + shown_text("a", junk), str)


def edited(rows, edit):
    book, saved = openpyxl.load_workbook(io.BytesIO(workbook({"a": rows}))), io.BytesIO()
    edit(book.active)
    book.save(saved)
    return saved.getvalue()


def outcomes(data):
    return [row.entries[0].text if hasattr(row, "entries") else row.reason for row in read(data)]


def test_merged_cells_count_in_each_row_and_under_each_heading():
    rows = [
        ["Extract"],
        ["id", "date", "text", "Left", None],
        [None, None, None, "ER", "PR"],
        ["P1", "4.3.2021", "a", 90, 80],
        [None, None, "b", "none"],
    ]
    merges = ["A1:E1", "A2:A3", "B2:B3", "C2:C3", "D2:E2", "A4:A5", "B4:B5", "D5:E5"]
    assert facts(read(edited(rows, lambda sheet: list(map(sheet.merge_cells, merges))))) == [
        ("P1", dt.date(2021, 3, 4), "a\nleft er: 90\nleft pr: 80"),
        ("P1", dt.date(2021, 3, 4), "b\nleft er: none\nleft pr: none"),
    ]


def test_a_title_and_a_merged_margin_are_no_part_of_the_header():
    rows = [[None, "Extract"], ["id", "text", "side"], ["P1", "a", "left"], ["P2", "b"]]
    data = edited(rows, lambda sheet: list(map(sheet.merge_cells, ["B1:C1", "E2:E4"])))
    assert outcomes(data) == ["a\nside: left", "b"]


def test_what_is_hidden_is_reported_but_still_files_its_row():
    def hide(sheet):
        sheet.row_dimensions[3].hidden = True
        sheet.column_dimensions.group("C", "D", hidden=True)

    rows = [["id", "text", "date", "grade"], ["P1", "a", "4.3.2021", 3], ["P2", "b", "4.3.2021", 1]]
    row, hidden_row, hidden_column = read(edited(rows, hide))
    assert facts([row]) == [("P1", dt.date(2021, 3, 4), "a")]
    assert (hidden_row.reason[:17], hidden_column.reason[:14]) == ("The row is hidden", "Hidden columns")


def test_fonts_and_comments_are_read():
    def mark(sheet):
        struck, raised = InlineFont(strike=True), InlineFont(vertAlign="superscript")
        sheet["B2"] = CellRichText(TextBlock(struck, "No"), " cells 10", TextBlock(raised, "9"))
        sheet["C2"].font = sheet["A3"].font = openpyxl.styles.Font(strike=True)
        sheet["D2"].font = openpyxl.styles.Font(name="Wingdings")
        sheet["A2"].comment, sheet["C1"].comment = Comment("Check", "A"), Comment("In mm", "A")

    assert outcomes(edited([["id", "text", "size", "done"], ["P1", "a", 3, "þ"], ["P2", "b"]], mark)) == [
        "[struck out: No] cells 10^9\nsize: [struck out: 3]\ndone: [x]\nid comment: Check\nsize comment: In mm",
        "The text in column id is struck out or invisible.",
    ]


def test_a_formula_with_no_saved_value_is_reported():
    note, undated, sheet = outcomes(
        workbook({"a": [["id", "text", "date", "n"], ["P1", "a", None, "=1"], ["P2", "b", "=1"]]})
    )
    assert (note, undated[:28], sheet) == ("a", "A formula has no saved value", undated)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda sheet, book: sheet.write_formula("C2", "=1+1"), "no saved value"),
        (lambda sheet, book: sheet.insert_textbox("E2", "Wrong side"), "text box"),
        (lambda sheet, book: sheet.set_header("&CUnverified"), "page header"),
        (lambda sheet, book: sheet.write_comment("F9", "Late"), "comment outside"),
        (
            lambda sheet, book: sheet.conditional_format(
                "B2", {"type": "no_blanks", "format": book.add_format({"font_strikeout": True})}
            ),
            "conditional",
        ),
    ],
)
def test_what_a_sheet_shows_beside_its_cells_is_reported(edit, cause):
    with xlsxwriter.Workbook(saved := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_row("A1", ["id", "text", "n"])
        sheet.write_row("A2", ["P1", "a"])
        sheet.set_footer("&CPage &P of &N")
        edit(sheet, book)
    note, problem = outcomes(saved.getvalue())
    assert (note, cause in problem) == ("a", True)


def test_the_old_format_reads_the_same():
    book, saved = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("a")
    for column, name in enumerate(["id", "date", "text", "size"]):
        sheet.write(0, column, name)
    sheet.write_merge(1, 3, 0, 0, "P1")
    sheet.write_merge(1, 3, 1, 1, dt.date(2021, 3, 4), xlwt.easyxf(num_format_str="d.m.yyyy"))
    sheet.write(1, 2, "a")
    sheet.write_rich_text(2, 2, [("No", xlwt.easyfont("struck_out on")), (" cells", xlwt.easyfont(""))])
    sheet.write(2, 3, 2.5, xlwt.easyxf(num_format_str='0.0" cm"'))
    sheet.write(3, 2, "c")
    sheet.row(3).hidden = True
    book.save(saved)
    *rows, hidden = read(saved.getvalue())
    assert facts(rows) == [("P1", dt.date(2021, 3, 4), text) for text in ("a", "[struck out: No] cells\nsize: 2.5 cm")]
    assert "hidden" in hidden.reason
