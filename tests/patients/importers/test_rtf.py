import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from patients.importers.documents import word
from patients.importers.rows import UnreadableFile
from tests.patients.importers.office import rtf


def text(body):
    found, problem = word.read_rtf(rtf(body))
    assert problem == ""
    return found


def form(kind, settings):
    return r"{\field{\*\fldinst {" + kind + r"}{\*\formfield{" + settings + r"}}}{\fldrslt}}"


@pytest.mark.parametrize(
    ("markup", "shown"),
    [
        (r"{\v not}\v a\v0 b", "b"),
        (r"{\deleted no\par}{\mvf old}{\revised new}", "new"),
        (r"\strike a\strike0 b\striked1 c\plain d", "[struck out: a]b[struck out: c]d"),
        (r"{\stylesheet{\*\cs7\v Hint;}{\s2\strike Old;}}{\cs7 a}{\s2 b\pard c}", "[struck out: b]c"),
        (r"{\cf1 not}{\cf1\highlight2 so}", "[invisible: not]so"),
        (r"{\f1 m\'b3}{\f1\u-3933?}", "μ≥≤"),
        (r"{\f2\'fe} a {\f2 o}b", "[x] a [ ] b"),
        (r"\'e4{\f3\'e4}\u8805\'3f5{\uc0\u-10179\u-8704}", "äд≥5😀"),
        (r"10{\super 9}/l H{\sub 2}O 1{\super st}", "10^9/l H2O 1st"),
        (r"{\b\pict\picwgoal9\pichgoal9 00ff}{\f1 ≥}", "≥"),
        (r"Ki\_6\-7", "Ki-67"),
        (form("FORMCHECKBOX", r"\fftype1\ffres25\ffdefres1"), "[x] "),
        (form("FORMCHECKBOX", r"\fftype1\ffres0\ffdefres1"), "[ ] "),
        (form(r"\deleted FORMCHECKBOX", r"\fftype1\ffres1"), ""),
        (form("FORMDROPDOWN", r"\fftype2\ffres1{\*\ffl present}{\*\ffl absent}"), "absent"),
        (r"{\field{\*\fldinst MERGEFIELD size}{\fldrslt 27}}", "27"),
        (r'{\field{\*\fldinst SYMBOL 109 \\f "Symbol"}{\fldrslt\f1}}', "μ"),
        (r"{\mmath{\*\moMath{\mf{\mfPr{\mctrlPr}}{\mnum{\mr 2}}{\mden{\mr 14}}}}{\mmathPict{\pict 00}}}", "2/14"),
        (r"{\upr{?}{\*\ud{\u8805?}}}{\*\unknown x}{\info{\title x}}", "≥"),
        ("a  b\\tab c\\par\\par d\\\ne", "a  b\tc\n\nd\ne"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_text_reads_as_it_is_shown(markup, shown):
    assert text(f"({markup})") == f"({shown})"


def test_lists_have_their_labels():
    body = r"{\listtext A.\tab}\ls1 Left\par{\listtext\f1\'b7\tab}Upper\par\pard{\pntext 2)\tab}Right\par"
    assert text(body) == "A.\tLeft\n•\tUpper\n2) Right"


def test_values_stay_under_their_headings():
    def row(places, *cells):
        return r"\trowd" + places + r"\pard\intbl " + r"\cell ".join(cells) + r"\cell\row"

    even = r"\cellx1000\cellx2000\cellx3000"
    inner = r"\itap2 I\nestcell 2\nestcell{\*\nesttableprops\trowd\cellx9\cellx900\nestrow}{\nonesttables\par}\itap1 "
    body = row(even, "Marker", "Left", "Right") + row(r"\cellx1000\clvmgf\cellx2000\cellx3000", "ER", "none", "90")
    body += row(r"\cellx1000\clvmrg\cellx2000\cellx3000", "PR", "", r"80\par weak")
    body += row(r"\cellx2010\cellx3000", "Both", "5") + row(
        r"\cellx1000\clmgf\cellx2000\clmrg\cellx3000", "AR", "0", ""
    )
    assert text(body + row(even, "Nodes", inner, "1") + r"\pard End").split("\n") == [
        "Marker|Left|Right|",
        "ER|none|90|",
        "PR|none|80; weak|",
        "Both|Both|5|",
        "AR|0|0|",
        "Nodes|[table; I|2|]|1|",
        "End",
    ]


def test_notes_boxes_and_the_margins_in_use_are_read_once():
    body = r"{\header AMENDED\par}{\headerf DRAFT\par}{\footer Signed}HER2{\super\chftn{\footnote\chftn ISH}}"
    body += r"{\*\atnid AB}\chatn{\*\annotation Check}"
    body += r"{\shp{\*\shpinst{\sp{\sn fill}{\sv 1}}{\shptxt Boxed\par}}{\shprslt{\*\do{\dptxbxtext Boxed}}}} 2+\par"
    assert text(body) == "AMENDED\nHER2[1][C1] 2+\nBoxed\n[1] ISH\nComment [C1]\nCheck\nSigned"


@pytest.mark.parametrize(
    ("markup", "cause"),
    [
        (r"{\object\objemb{\*\objdata 01}{\result{\pict 00}}}", "embeds"),
        (r"{\f4 A}", "font"),
        (r"{\field{\*\fldinst FORMCHECKBOX}{\fldrslt{}}}", "worked out"),
        (r"\ls1 Left\par", "worked out"),
        (r"{{\b cut", "damaged"),
        (r"{\pict\bin9 ab}and the rest", "damaged"),
    ],
)
def test_what_is_shown_but_not_read_is_reported(markup, cause):
    assert cause in word.read_rtf(rtf("Benign" + markup))[1]


def test_a_scan_is_offered_but_a_logo_is_not():
    body = "Typed words. " * 10 + r"{\pict\picwgoal9000\pichgoal9000\picscalex10\picscaley10 01}"
    body += "{\\*\\shppict{\\pict{\\*\\blipuid ff}\\picwgoal9000\\pichgoal9000 02\n03}}{\\nonshppict{\\pict 04}}"
    assert word.pictures(rtf(body + "{\\pict\\bin2 }\0}").encode()) == [b"\2\3", b"}\0"]


def test_nesting_has_a_limit():
    assert text(r"{\footnote " * 140 + "a" + "}" * 140).endswith("[140] a")
    with pytest.raises(UnreadableFile, match="nested"):
        text("{" * 200)


WORDS = r"\par \cell \row \nestcell \nestrow \intbl \itap3 \pard \trowd \cellx900 \b \plain \line \trleft900"


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.sampled_from([*WORDS.split(), "x"]), max_size=25))
def test_no_order_of_paragraphs_and_cells_loses_text(tokens):
    numbered = [f"<{index}>" if token == "x" else token for index, token in enumerate(tokens)]
    found = text(" ".join(numbered))
    assert [token for token in numbered if token.startswith("<") and token not in found] == []
