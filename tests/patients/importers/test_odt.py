import pytest

from patients.importers.documents import word
from tests.patients.importers.office import odt

LOOKS = {
    "Gone": 'text:display="none"',
    "Old": 'style:text-line-through-style="solid"',
    "Up": 'style:text-position="super 58%"',
    "Greek": 'style:font-name="Symbol"',
}
STYLES = "".join(
    f'<style:style style:name="{name}" style:family="text"><style:text-properties {look}/></style:style>'
    for name, look in LOOKS.items()
)
STYLES += """<style:style style:name="Hint" style:family="text" style:parent-style-name="Gone"/>
<text:list-style style:name="L">
  <text:list-level-style-number text:level="1" style:num-format="A" style:num-suffix="."/>
  <text:list-level-style-number text:level="2" style:num-format="1" text:display-levels="2"/>
</text:list-style>"""
FORMS = """<office:forms><form:form><form:checkbox form:id="a" form:current-state="checked" form:label="absent"/>
<form:listbox form:id="b"><form:option form:label="0"/><form:option form:label="3+" form:current-selected="true"/>
</form:listbox></form:form></office:forms>"""
CHANGES = """<text:tracked-changes><text:changed-region text:id="d"><text:deletion><text:p>no</text:p></text:deletion>
</text:changed-region></text:tracked-changes>"""
FORMULA = {"F/content.xml": "<math><mfrac><mn>2</mn><mn>14</mn></mfrac><annotation>x</annotation></math>"}


def text(body, pages=""):
    found, problem = word.read_odt(odt(FORMS + CHANGES + body, STYLES, pages, FORMULA))
    assert problem == ""
    return found


def span(style, words):
    return f'<text:span text:style-name="{style}">{words}</text:span>'


def line(words):
    return f"<text:p>{words}</text:p>"


@pytest.mark.parametrize(
    ("markup", "shown"),
    [
        (span("Hint", "not"), ""),
        ('<text:hidden-text text:is-hidden="true">not</text:hidden-text>', ""),
        (span("Old", "no"), "[struck out: no]"),
        ("10" + span("Up", "9") + "<text:s/>" + span("Greek", "m") + "l", "10^9 μl"),
        ('<text:change-start text:change-id="d"/>no<text:change-end text:change-id="d"/>focal', "focal"),
        ('<text:drop-down><text:label text:value="present"/>absent</text:drop-down>', "absent"),
        ("<text:placeholder>Choose</text:placeholder>", "[not filled in]"),
        ('<draw:control draw:control="a"/><draw:control draw:control="b"/>', " [x] absent 3+ "),
        ('<field:fieldmark field:type="vnd.FORMCHECKBOX"/>', "[ ] "),
        ('<draw:frame><draw:object xlink:href="./F"/><draw:image/><svg:desc>sum</svg:desc></draw:frame>', "2/14"),
    ],
    ids=lambda value: value[:20],
)
def test_text_reads_as_it_is_shown(markup, shown):
    assert text(line(f"({markup})")) == f"({shown})"


def test_lists_have_their_labels():
    def listing(*items, settings='text:style-name="L"'):
        return (
            f"<text:list {settings}>{''.join(f'<text:list-item>{each}</text:list-item>' for each in items)}</text:list>"
        )

    body = listing(line("a"), line("b") + listing(line("c"), line("d"), settings=""))
    body += listing(line("e"), settings='text:style-name="L" text:continue-numbering="true"') + listing(line("f"))
    assert text(body) == "A. a\nB. b\nB.1 c\nB.2 d\nC. e\nA. f"


def test_values_stay_under_their_headings():
    def cell(words, settings=""):
        return f"<table:table-cell {settings}>{line(words)}</table:table-cell>"

    covered = "<table:covered-table-cell/>"
    rows = [
        cell("ER") + cell("none", 'table:number-rows-spanned="2"') + cell("90"),
        cell("PR") + covered + cell("80"),
        cell("Both", 'table:number-columns-spanned="2"') + covered + cell("5"),
        cell("", 'table:number-columns-repeated="2"') + cell("7"),
    ]
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    assert text(f"<table:table>{body}</table:table>") == "ER | none | 90\nPR | none | 80\nBoth | Both | 5\n| | 7"


def test_notes_boxes_and_the_margins_in_use_are_read():
    marks = f"<text:note><text:note-citation>1</text:note-citation>{line('ISH')}</text:note>"
    marks += f"<office:annotation>{line('Check')}</office:annotation>"
    box = f"<draw:frame><draw:text-box>{line('Boxed')}</draw:text-box></draw:frame>"
    pages = "".join(
        f'<style:master-page style:name="{name}"><style:header>{line(words)}</style:header></style:master-page>'
        for name, words in (("Standard", "AMENDED"), ("Other", "DRAFT"))
    )
    assert text(line(f"HER2{marks} 2+{box}"), pages) == "AMENDED\nHER2[1][C1] 2+\nBoxed\n[1] ISH\nComment [C1]\nCheck"


def test_an_object_is_reported_and_a_scan_offered():
    frames = '<draw:frame><draw:object xlink:href="./Sheet"/></draw:frame>'
    for name, side in (("scan", "6in"), ("logo", "3cm")):
        frames += f'<draw:frame svg:width="{side}" svg:height="{side}"><draw:image xlink:href="{name}"/></draw:frame>'
    data = odt(line(f"Benign{frames}"), files={"scan": "1", "logo": "2"})
    assert "embeds" in word.read_odt(data)[1]
    assert word.pictures(data) == [b"1"]
