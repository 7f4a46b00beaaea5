import datetime as dt

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from patients.importers.documents import word
from patients.importers.documents.markup import parse_html, parse_xml, text_of
from patients.importers.rows import UnreadableFile
from patients.importers.tables.grid import banner_lines
from tests.patients.samples import b64, read, texts

STYLE = """<style>
.hint, p > #a { display: none } .old { text-decoration: underline line-through } .hint.kept { display: inline }
.sure { display: none !important } .mm::after { content: " mm" } a:unknown { display: none }
@media print { b { display: none } } @media screen { i { display: none } }
</style>"""
HEAD = "<tr><th>Patient ID<th>Date<th>Report"


def text(body):
    return text_of(parse_html(STYLE + body))


@pytest.mark.parametrize(
    ("markup", "shown"),
    [
        ('<span hidden>a</span><span class="hint">b</span><u id="a">c</u><i>d</i>', ""),
        ('<b class="hint kept">a</b><b class="sure" style="display: inline">b</b>', "a"),
        ('<b style="VISIBILITY:hidden">a<u style="visibility:visible">b</u>c</b>', "b"),
        ('<b style="font-size:0">a<u style="font-size:9pt">b</u></b><b style="opacity:0.0">c</b>', "b"),
        ('<font color="#FFF">not</font><b style="color:white;background:navy">so</b>', "[invisible: not]so"),
        ('<b class="old">n<u>o</u></b><del>t</del>', "[struck out: not]"),
        ("<s>a<br>b</s>", "[struck out: a]\n[struck out: b]"),
        ('<b class="mm">19</b>', "19 mm"),
        ('<font face="Symbol">m</font>g <b style="font: 9pt Wingdings, serif">þ</b>', "μg [x] "),
        ('<b style="font-family: Segoe UI Symbol">m</b>', "m"),
        ('10<b style="vertical-align:super">9</b> 2+<sup>a</sup> 2<sup>nd</sup> T1<sub>2</sub>', "10^9 2+^a 2nd T1_2"),
        ("Ki&#8209;67 car&shy;cinoma", "Ki-67 carcinoma"),
        ('<input value="19"><input type="hidden" value="a"><input placeholder="b">', " 19 "),
        ("<select><option>present<option selected>absent</select>", " absent "),
        ('<input type="RADIO">a <input type="checkbox" checked>b', "[ ] a [x] b"),
        ("<textarea>a\nb</textarea>", " a\nb "),
        ("<math><msup><mn>10</mn><mn>9</mn></msup><mo>&lt;</mo><msqrt><mi>x</mi></msqrt></math>", "10^9<√x"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_text_reads_as_it_is_shown(markup, shown):
    assert text(f"<p>({markup})") == f"({shown})"


def test_what_follows_the_end_of_a_page_is_read():
    second = "<html><head><title>x</title></head><body><p>Addendum</p></body></html>"
    assert text(f"<body><p>Benign</p></body></html>{second}") == "Benign\nAddendum"


def test_lists_have_their_labels():
    body = (
        '<ol type="A" start="2"><li><p>a<li hidden>b<li>c<ol style="list-style:lower-roman"><li value="4">d</ol></ol>'
    )
    assert text(body + "<ul><li>e</ul>") == "B. a\nC. c\niv. d\ne"
    narrative = '<list listType="ordered" styleCode="BigAlpha"><item>Left</item><item>Right</item></list>'
    assert text_of(parse_xml(narrative)) == "A. Left\nB. Right"


@st.composite
def merged_grids(draw):
    """Each place of a table, and the cell that covers it. The first row is not merged, and tells the columns."""
    height, width = draw(st.integers(2, 5)), draw(st.integers(2, 5))
    grid, markup = {}, ""
    for row in range(height):
        markup += "<tr>"
        for column in (each for each in range(width) if (row, each) not in grid):
            free = next((each for each in range(column, width) if (row, each) in grid), width) - column
            down, across = (
                (draw(st.integers(1, height - row)), draw(st.integers(1, free))) if row and column else (1, 1)
            )
            grid |= {(row + y, column + x): f"{row}.{column}" for y in range(down) for x in range(across)}
            markup += f'<td rowspan="{down}" colspan="{across}">{row}.{column}</td>'
        markup += "</tr>"
    return f"<table>{markup}</table>", [[grid[row, column] for column in range(width)] for row in range(height)]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(merged_grids())
def test_a_merged_cell_stands_in_each_place_that_it_covers(case):
    markup, grid = case
    for parse in (parse_html, parse_xml):
        assert [row.split(" | ") for row in text_of(parse(markup)).split("\n")] == grid


def test_a_form_whose_rows_are_divided_freely_repeats_nothing():
    body = '<table><tr><td>Name<td colspan="3">Ann<tr><td colspan="3">Diagnosis<td>DCIS</table>'
    assert text(body) == "Name | Ann\nDiagnosis | DCIS"


def test_hidden_rows_and_columns_are_left_out():
    body = '<table><col><col class="hint"><tr><td>a<td>b<td>c<tr class="hint"><td>d<tr class="old"><td>e<td>f<td>g'
    assert text(body) == "a | c\n[struck out: e] | [struck out: g]"


def test_merges_cannot_multiply_a_page():
    table = "<table><tr>" + "<td>a" * 50 + '<tr><td>b<td colspan="49">'
    with pytest.raises(UnreadableFile, match="merged"):
        text(table * 6)
    with pytest.raises(UnreadableFile, match="merged"):
        text("<table><tr>" + '<td rowspan="0">a' * 1000 + "<tr>" * 1000)
    assert text("<table><tr><td>" * 48 + "a") == "a"


@pytest.mark.parametrize("rule", ["x " + "div " * 20 + "{display:none}", "a{color:" + "(" * 5000 + "}"], ids=len)
def test_styles_cannot_hold_up_a_page(rule):
    with pytest.raises(UnreadableFile, match="too complex"):
        parse_html(f"<style>{rule}</style>" + "<div>" * 100)


def test_what_a_page_embeds_is_reported_or_offered():
    page = "<p>" + "Typed words. " * 10 + '<img src="logo.png"><iframe hidden></iframe>'
    assert word.read_html(page)[1] == ""
    assert "embeds" in word.read_html(page + '<object data="a.pdf"></object>')[1]
    assert "linked" in word.read_html(page + '<img src="a.png" width="600" height="800">')[1]
    scan = f'<img src="data:image/png;base64,{b64("scan")}" style="width: 16cm; height: 20cm">'
    assert word.pictures((page + scan).encode()) == [b"scan"]


@pytest.mark.parametrize(
    "page",
    [
        f"<table>{HEAD}<tr><td>P1<td>2024-03-01<td>Pathology</table><p>Carcinoma",
        f'<table>{HEAD}<tr><td>P1<td>2024-03-01<td>Pathology<tr><td colspan="3">Carcinoma</table>',
        f"<table><tr><td><table>{HEAD}<tr><td>P1<td>2024-03-01<td>Pathology</table><tr><td>Carcinoma</table>",
        "<table><tr><td>Name<td>Ann<td>MRN<td>1001<tr><td>Report<td>Carcinoma</table>",
    ],
)
def test_a_letter_with_a_banner_is_a_document(page):
    (found,) = texts(page, "P1/letter.html")
    assert "Carcinoma" in found


def test_a_banner_names_the_patient():
    assert banner_lines("Letter\nPatient ID | Date\nP1 | 4.3.2021\nBenign") == "Patient ID: P1\nDate: 4.3.2021"


def test_every_table_of_patients_is_read_or_reported():
    page = f'<h1>Notes</h1><table>{HEAD}<tr><td>P1<td rowspan="2">4.3.2021<td>a<tr><td>P2<td>b'
    page += "<tr hidden><td>P3<td>4.3.2021<td>c<tr><td><s>P4</s><td>4.3.2021<td>d</table>"
    page += f"<table>{HEAD}<tr><td>P5<td>4.3.2021<td>e</table><p>P2 is wrong."
    first, second, hidden, struck, last, outside = read(page)
    assert [(row.identifier, row.entries[0].date, row.entries[0].text) for row in (first, second, last)] == [
        (identifier, dt.date(2021, 3, 4), note) for identifier, note in (("P1", "a"), ("P2", "b"), ("P5", "e"))
    ]
    assert ("hidden" in hidden.reason, "struck" in struck.reason, "outside" in outside.reason) == (True, True, True)


def test_an_export_of_one_note_under_a_title_is_still_a_table():
    assert texts(f"<h1>Notes</h1><table>{HEAD}<tr><td>P1<td>4.3.2021<td>Benign</table>") == ["Benign"]
