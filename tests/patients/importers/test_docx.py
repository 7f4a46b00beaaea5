import pytest

from patients.importers.documents import word
from tests.patients.importers.office import docx, line, run

STYLES = """
<w:style w:styleId="Gone"><w:rPr><w:vanish/></w:rPr></w:style>
<w:style w:styleId="Hint"><w:basedOn w:val="Gone"/></w:style>
<w:style w:styleId="Old"><w:basedOn w:val="Old"/><w:rPr><w:dstrike/></w:rPr></w:style>
<w:style w:styleId="Part"><w:pPr><w:numPr><w:numId w:val="1"/></w:numPr></w:pPr></w:style>"""
NUMBERING = """
<w:abstractNum w:abstractNumId="0">
  <w:lvl w:ilvl="0"><w:start w:val="1"/><w:numFmt w:val="upperLetter"/><w:lvlText w:val="%1."/></w:lvl>
  <w:lvl w:ilvl="1"><w:start w:val="1"/><w:numFmt w:val="lowerRoman"/><w:lvlText w:val="%1-%2)"/></w:lvl>
  <w:lvl w:ilvl="2"><w:numFmt w:val="bullet"/><w:lvlText w:val="o"/></w:lvl>
  <w:lvl w:ilvl="3"><w:numFmt w:val="bullet"/><w:lvlText w:val="\uf0fe"/>
    <w:rPr><w:rFonts w:ascii="Wingdings"/></w:rPr></w:lvl>
</w:abstractNum>
<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>
<w:num w:numId="2"><w:abstractNumId w:val="0"/>
  <w:lvlOverride w:ilvl="0"><w:startOverride w:val="1"/></w:lvlOverride></w:num>"""
LETTER = line("A typed letterhead of some length. " * 4)


def text(body, **parts):
    found, problem = word.read_docx(docx(body, styles=STYLES, numbering=NUMBERING, **parts))
    assert problem == ""
    return found


def field(instruction, data="", result=None):
    marks = f'<w:r><w:fldChar w:fldCharType="begin"><w:ffData>{data}</w:ffData></w:fldChar></w:r>'
    marks += instruction if instruction.startswith("<") else f"<w:r><w:instrText>{instruction}</w:instrText></w:r>"
    marks += "" if result is None else f'<w:r><w:fldChar w:fldCharType="separate"/></w:r>{run(result)}'
    return marks + '<w:r><w:fldChar w:fldCharType="end"/></w:r>'


def control(settings, content):
    return f"<w:sdt><w:sdtPr>{settings}</w:sdtPr><w:sdtContent>{content}</w:sdtContent></w:sdt>"


def cell(content="", look=""):
    return f"<w:tc><w:tcPr>{look}</w:tcPr>{content if content.startswith('<') else line(content)}</w:tc>"


def row(*cells, look=""):
    return (
        f"<w:tr><w:trPr>{look}</w:trPr>{''.join(each if each.startswith('<') else cell(each) for each in cells)}</w:tr>"
    )


def table(*rows):
    return f"<w:tbl>{''.join(rows)}</w:tbl>"


def item(words, depth=0, key=1, look=""):
    return line(words, look=f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="{key}"/></w:numPr>{look}')


def picture(key, width, height):
    size = f'<wp:extent cx="{width * 360000}" cy="{height * 360000}"/>'
    return f'<w:r><w:drawing><wp:inline>{size}<a:blip r:embed="{key}"/></wp:inline></w:drawing></w:r>'


CHOICES = '<w:listEntry w:val="present"/><w:listEntry w:val="absent"/>'
FRACTION = "<m:f><m:fPr/><m:num><m:r><m:t>2</m:t></m:r></m:num><m:den><m:r><m:t>n+1</m:t></m:r></m:den></m:f>"


@pytest.mark.parametrize(
    ("markup", "shown"),
    [
        (run("not", "<w:vanish/>"), ""),
        (run("not", '<w:rStyle w:val="Hint"/>'), ""),
        (run("not", '<w:rStyle w:val="Hint"/><w:vanish w:val="0"/>'), "not"),
        (run("not", "<w:rPrChange><w:rPr><w:vanish/></w:rPr></w:rPrChange>"), "not"),
        (run("not", '<w:color w:val="FFFFFF"/>'), "[invisible: not]"),
        (run("not", '<w:color w:val="FFFFFF"/><w:shd w:val="clear" w:fill="000080"/>'), "not"),
        (run("n", "<w:strike/>") + run("o", '<w:rStyle w:val="Old"/>'), "[struck out: no]"),
        (f"<w:moveFrom>{run('old')}</w:moveFrom><w:moveTo>{run('new')}</w:moveTo>", "new"),
        (f"<w:del>{field('FORMCHECKBOX', '<w:checkBox/>')}</w:del>", ""),
        (field("FORMDROPDOWN", f'<w:ddList><w:result w:val="1"/>{CHOICES}</w:ddList>'), "absent"),
        (field("FORMDROPDOWN", f"<w:ddList>{CHOICES}</w:ddList>", "present"), "present"),
        (field("FORMCHECKBOX", '<w:checkBox><w:default w:val="1"/></w:checkBox>'), "[x] "),
        (field("FORMCHECKBOX", '<w:checkBox><w:default w:val="1"/><w:checked w:val="0"/></w:checkBox>'), "[ ] "),
        (field(field("MERGEFIELD side", result="L"), result="left"), "left"),
        (field(r'SYMBOL 179 \f "Symbol"'), "≥"),
        (f'<w:fldSimple w:instr="REF a">{run("27")}</w:fldSimple>', "27"),
        (control("<w:dropDownList/>", run("absent")), "absent"),
        (control("<w:showingPlcHdr/>", run("Choose") + run(" one")), "[not filled in]"),
        (control('<w14:checkbox><w14:checked w14:val="1"/></w14:checkbox>', run("☒")), "[x] "),
        (f"<m:oMath>{FRACTION}</m:oMath>", "2/(n+1)"),
        (run("m\uf0b3", '<w:rFonts w:ascii="Symbol"/>'), "μ≥"),
        ('<w:r><w:sym w:font="Symbol" w:char="F0A3"/><w:sym w:font="Wingdings" w:char="00FE"/></w:r>', "≤[x] "),
        (run("10") + run("−3", '<w:vertAlign w:val="superscript"/>'), "10^−3"),
        (run("mg", '<w:rFonts w:hAnsi="Symbol"/>') + run("³", '<w:rFonts w:hAnsi="Symbol"/>'), "mg≥"),
        (run("10") + run("9", '<w:position w:val="6"/>'), "10^9"),
        (run("CO") + run("2", '<w:vertAlign w:val="subscript"/>'), "CO2"),
        ("<w:r><w:t>Ki</w:t><w:noBreakHyphen/><w:t>6</w:t><w:softHyphen/><w:t>7</w:t></w:r>", "Ki-67"),
    ],
    ids=lambda value: value[:20],
)
def test_a_run_reads_as_it_is_shown(markup, shown):
    assert text(line("(", markup, ")")) == f"({shown})"


def test_a_paragraph_whose_end_is_deleted_joins_the_next():
    hint = line("Say which", look='<w:pStyle w:val="Hint"/>')
    assert text(hint + line("No ", look="<w:rPr><w:del/></w:rPr>") + line("invasion")) == "No invasion"


def test_lists_have_their_labels():
    deleted = item("<w:del/>", look="<w:rPr><w:del/></w:rPr>")
    body = item("a") + item("b", 1) + item("c", 1) + deleted + line("d", look='<w:pStyle w:val="Part"/>')
    body += item("e", 1) + item("f", 2) + item("g", 3) + item("h", key=2) + item("i", key=2) + item("j", key=0)
    assert text(body) == "A. a\nA-i) b\nA-ii) c\nB. d\nB-i) e\nf\n[x] g\nA. h\nB. i\nj"


def test_values_stay_under_their_headings():
    starts, continues = '<w:vMerge w:val="restart"/>', cell(look="<w:vMerge/>")
    rows = [
        row(cell("Receptors", '<w:gridSpan w:val="3"/>')),
        row("Marker", "Left", "Right"),
        row("ER", cell("none", starts), "90"),
        row("PR", continues, control("", cell("80"))),
        row("AR", cell("wrong", starts), "1", look="<w:del/>"),
        row("HER2", continues, "3+"),
        row(cell("Both", '<w:gridSpan w:val="2"/>'), "5"),
        row("7", look='<w:gridBefore w:val="2"/>'),
        row("Nodes", cell(table(row("I", "2"), row("II", "0"))), "1"),
    ]
    assert text(table(*rows)).split("\n") == [
        "Receptors",
        "Marker | Left | Right",
        "ER | none | 90",
        "PR | none | 80",
        "HER2 | | 3+",
        "Both | Both | 5",
        "| | 7",
        "Nodes | [table; I | 2; II | 0] | 1",
    ]


def test_notes_boxes_and_the_margins_in_use_are_read_once():
    box = f"<w:txbxContent>{line('Boxed')}</w:txbxContent>"
    marks = '<w:footnoteReference w:id="2"/><w:endnoteReference w:id="2"/><w:commentReference w:id="0"/>'
    marks += f"<mc:AlternateContent><mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback></mc:AlternateContent>"
    found = text(
        line("HER2", f"<w:r>{marks}</w:r>", " 2+")
        + '<w:sectPr><w:headerReference w:type="first" r:id="h"/></w:sectPr>',
        targets={"h": "header2.xml"},
        footnotes=f'<w:footnote w:id="2">{line("ISH")}</w:footnote>',
        endnotes=f'<w:endnote w:id="2">{line("Later")}</w:endnote>',
        comments=f'<w:comment w:id="0" w:initials="AB">{line("Check")}</w:comment>',
        header1=line("Ann  MRN: 7", run(" FINAL", "<w:vanish/>")),
        header2=line("DRAFT"),
        footer1=line("Signed"),
    )
    assert found == "Ann  MRN: 7\nHER2[1][2][AB1] 2+\nBoxed\n[1] ISH\n[2] Later\nComment [AB1]\nCheck\nSigned"


@pytest.mark.parametrize(
    ("markup", "cause"),
    [
        ("<w:r><w:object><o:OLEObject/></w:object></w:r>", "embeds"),
        ("<w:r><w:drawing><c:chart/></w:drawing></w:r>", "embeds"),
        ('<w:altChunk r:id="a"/>', "embeds"),
        ('<w:r><w:sym w:font="Ticks" w:char="F041"/></w:r>', "font"),
        (field(r"EQ \f(1,2)"), "worked out"),
        ('<w:r><w:fldChar w:fldCharType="begin"/></w:r>', "damaged"),
        (picture("elsewhere", 16, 20), "linked"),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_shown_but_not_read_is_reported(markup, cause):
    found, problem = word.read_docx(docx(line("Benign", markup)))
    assert found.startswith("Benign")
    assert cause in problem


def test_a_scan_is_offered_but_a_logo_is_not():
    def offered(body):
        names = {key: f"media/{key}.png" for key in ("logo", "scan", "old")}
        return word.pictures(docx(body, names, {f"word/{name}": key for key, name in names.items()}))

    logo = line(picture("logo", 5, 2))
    assert offered(LETTER + logo + line(picture("scan", 16, 20), f"<w:del>{picture('old', 16, 20)}</w:del>")) == [
        b"scan"
    ]
    assert offered(LETTER + logo) == []
    assert offered(logo) == [b"logo"]
