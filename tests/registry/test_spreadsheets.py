import csv
import io

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ccqa_core import spreadsheets
from ccqa_core.spreadsheets import Sheet, csv_chunks, inert, workbook


@pytest.fixture(autouse=True, scope="module")
def left_sided_model():
    """These need no model."""


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text("=+-@;,\t\r\n\" 'aä1", max_size=8), min_size=1, max_size=3), st.sampled_from(",;\t"))
def test_no_cell_starts_a_formula_whichever_separator_a_spreadsheet_expects(row, separator):
    text = b"".join(csv_chunks(["header"], [row])).decode("utf-8-sig")
    for cells in csv.reader(io.StringIO(text, newline=""), delimiter=separator):
        assert not any(cell.lstrip().startswith(("=", "+", "-", "@")) for cell in cells)
    read = list(csv.reader(io.StringIO(text, newline="")))[1]
    assert [cell.replace("'", "") for cell in read] == [cell.replace("'", "") for cell in row]


@pytest.mark.parametrize("value", ["HER2 3+", "a - b", "ER 90 %; PR 10 %", -1, 0.5, None])
def test_what_is_harmless_is_left_alone(value):
    assert inert(value) == value


def test_excel_cells_hold_the_text_that_was_given():
    texts = ["=1+1", "{=A1}", "007", "2/14", "https://localhost/", " ä😀\n", "<r><t>a&b</r>", "#N/A"]
    file = io.BytesIO()
    with workbook(file) as book:
        Sheet(book, "One", ["=header"]).add([*texts, "a" * 40_000, 3, False])
    header, row = openpyxl.load_workbook(file)["One"].rows
    assert [cell.value for cell in row[: len(texts)]] == texts
    assert {(cell.data_type, cell.hyperlink) for cell in [header[0], *row[:-2]]} == {("s", None)}
    assert row[-3].value.endswith(spreadsheets.CUT_SHORT)
    assert [cell.value for cell in row[-2:]] == [3, False]
