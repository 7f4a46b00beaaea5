"""What is lost or turned round unless a detail of the file is heeded, in each format that can have it."""

import io

import pytest
import xlsxwriter

from patients.importers.documents import word
from tests.patients.importers.office import docx, line, odt, rtf, run
from tests.patients.samples import b64, bundle, cda, fhir_patient, hl7, obr, obx, resource, segment, structured, texts

UNDERLINE, HIGHLIGHT = '<w:u w:val="single"/>', '<w:highlight w:val="yellow"/>'
STOPS = '<w:tabs><w:tab w:pos="2000"/><w:tab w:pos="4000"/></w:tabs>'
MARKS = [("Test", "Pos", "Neg"), ("ER", "X"), ("HER2", "", "X")]
MARKED = "Test | Pos | Neg\nER | X\nHER2 | | X"
ODT_STYLES = """
<style:style style:name="U" style:family="text"><style:text-properties style:text-underline-style="solid"/>
</style:style><style:style style:name="T" style:family="paragraph"><style:paragraph-properties>
<style:tab-stops><style:tab-stop/></style:tab-stops></style:paragraph-properties></style:style>"""


def tabbed(look):
    return "".join(line("<w:r><w:tab/></w:r>".join(map(run, row)), look=look) for row in MARKS)


def placed(*pieces):
    return "".join(f'<div style="position:absolute;left:{x}px;top:{y}px">{text}</div>' for text, x, y in pieces)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (line("ER ", run("&gt;", UNDERLINE), "10, 5 ", run("+", UNDERLINE), " 1"), "ER ≥10, 5 ± 1"),
        (line(run("ER &gt;", UNDERLINE), run("10", UNDERLINE), " PR ", run("+", UNDERLINE)), "ER >10 PR +"),
        (line("involved / ", run("clear", HIGHLIGHT)), "involved / [highlighted: clear]"),
        (line(run("ER/PR", HIGHLIGHT), " negative"), "ER/PR negative"),
        (tabbed(STOPS), MARKED),
        (tabbed(""), "Test Pos Neg\nER X\nHER2 X"),
        (line('<w:fldSimple w:instr="MACROBUTTON NoMacro not seen"/>'), "not seen"),
        (line('<w:r><w:drawing><wp:docPr descr="Ticked"/></w:drawing></w:r>', " Clear"), "[picture: Ticked] Clear"),
    ],
)
def test_word(body, expected):
    assert word.read_docx(docx(body)) == (expected, "")


def test_rtf():
    body = r"{\*\pn\pnlvlbody}{\pntext A.\tab}ER \ul <\ulnone 1, {\ul present}/absent\par"
    assert word.read_rtf(rtf(body)) == ("A. ER ≤1, [underlined: present]/absent", "")


def test_opendocument():
    rows = "".join(f'<text:p text:style-name="T">{"<text:tab/>".join(row)}</text:p>' for row in MARKS)
    sign = '<text:p><text:span text:style-name="U">&gt;</text:span>9</text:p>'
    assert word.read_odt(odt(rows + sign, ODT_STYLES)) == (f"{MARKED}\n≥9", "")


def test_an_underlined_sign_in_a_cell():
    with xlsxwriter.Workbook(data := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["patient_id", "text"])
        sheet.write(1, 0, "P1")
        sheet.write_rich_string(1, 1, "ER ", book.add_format({"underline": 1}), ">", "10")
    assert texts(data.getvalue(), "f.xlsx") == ["ER ≥10"]


PROSE = "A line of prose that runs down the first column"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("<u>&lt;</u>1 <span style='text-decoration:underline'>&gt;</span>2", "≤1 ≥2"),
        ("<pre>Test  Pos   Neg\nER    X\nHER2        X</pre>", MARKED),
        ("<pre>Test  Pos   Neg\nER    1     2</pre>", "Test Pos Neg\nER 1 2"),
        ("<p style='display:flex'><b>1</b><b>2 mm</b></p>1<span style='display:block'>2</span>", "1 2 mm\n1\n2"),
        (
            placed(("ER:", 9, 9), ("PR:", 9, 30), ("HER2:", 9, 50), ("neg", 90, 8), ("3+", 90, 50)),
            "ER: neg\nPR:\nHER2: 3+",
        ),
        (placed(*((text, 90 * x, 20 * y) for y, row in enumerate(MARKS) for x, text in enumerate(row))), MARKED),
        (placed((PROSE, 0, 0), ("ends.", 0, 20), ("Next", 400, 0)), f"{PROSE}\nends.\nNext"),
        ("<img src=i/unchecked.gif width=12> A <img alt=≥ height=12>9", "[picture: unchecked] A [picture: ≥]9"),
        ("<img src=logo.gif alt=Logo width=90 height=30>A", "A"),
        ("<b aria-checked=false></b>A <i class='fa fa-check-square-o'></i>B", "[ ] A [x] B"),
    ],
)
def test_html(body, expected):
    assert word.read_html(body)[0] == expected


@pytest.mark.parametrize(
    ("segments", "expected"),
    [
        ([obr(), obx("Left | pos | neg | 3+ | 40 | 3 | 21 mm")], "Diagnosis: Left | pos | neg | 3+ | 40 | 3 | 21 mm"),
        ([obr(), "NTE|1||Left: benign | Right: DCIS", "NTE|2||Seen|RE"], "Left: benign | Right: DCIS\nSeen"),
        (
            [obr(), obx("3+", f20="^Left"), obx("0", f20="^Right")],
            "Diagnosis: 3+ (site Left)\nDiagnosis: 0 (site Right)",
        ),
        (["ZAD|1|Deeper levels show invasive carcinoma.|X1^a b c d e"], "Deeper levels show invasive carcinoma."),
        (["PV2|||^Fever"], "Reason for the visit: Fever"),
        (
            [segment("PRB", f3="^Ovarian cancer", f10="^Family history", f16="20190102", f19="^Suspected")],
            "Problem (Family history, Suspected): Ovarian cancer; onset: 2019-01-02",
        ),
        (
            [segment("ORC", f1="DC", f16="^Rash"), "RXE|^BID^^20240101^20240114|^Capecitabine"],
            "Prescription (discontinued: Rash): Capecitabine; timing: BID, from 2024-01-01, to 2024-01-14",
        ),
        (["RXA|0|1|20240101|20240301|^Tamoxifen"], "Medication administered: Tamoxifen; until: 2024-03-01"),
    ],
)
def test_hl7(segments, expected):
    assert texts(hl7(*segments)) == [expected]


def titled(title, text):
    return {"attachment": {"contentType": "text/plain", "title": title, "data": b64(text)}}


@pytest.mark.parametrize(
    ("kind", "fields", "expected"),
    [
        ("DocumentReference", {"content": [titled("Left", "Benign"), titled("Right", "DCIS")]}, "Right:\nDCIS"),
        ("Condition", {"code": {"text": "Cancer"}, "category": [{"text": "Family history"}]}, "category: Family"),
        ("Composition", {"section": [{"title": "Ruled out", "entry": [{"display": "Spread"}]}]}, "Ruled out:\nSpread"),
        ("Observation", {"valueString": "See text", "text": {"div": "<div>Ductal</div>"}}, "See text\nDuctal"),
        (
            "List",
            {"entry": [{"item": {"display": "A"}}, {"deleted": True, "item": {"display": "B"}}]},
            "(item: A), (deleted: yes, item: B)",
        ),
    ],
)
def test_fhir(kind, fields, expected):
    assert expected in "\n".join(texts(bundle(fhir_patient(), resource(kind, **fields))))


def test_cda_footnotes_and_styles():
    body = (
        'Not <content styleCode="xStrike">a</content>seen<footnote ID="f">By eye</footnote>, B<footnoteRef IDREF="f"/>'
    )
    assert texts(cda(body)) == ["Not [struck out: a]seen [footnote f: By eye], B [footnote f]"]


def test_cda_results_keep_their_side():
    result = (
        '<component><observation><code displayName="HER2"/><value displayName="Positive"/></observation></component>'
    )
    entry = f'<entry><organizer><code displayName="Left breast"/>{result}</organizer></entry>'
    assert texts(cda(structured(entry))) == ["Left breast; HER2: Positive"]
    assert texts(cda(structured(f"<text>HER2 positive</text>{entry}"))) == ["HER2 positive"]


def test_cda_names_a_service_of_another_day():
    event = '<serviceEvent><code displayName="Mastectomy"/><effectiveTime value="20160509"/></serviceEvent>'
    header = f"<documentationOf>{event}</documentationOf>"
    assert texts(cda("Uneventful", header)) == ["Uneventful\nService: Mastectomy (from 2016-05-09)"]
