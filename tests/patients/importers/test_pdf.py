import gzip
from collections import Counter

import numpy as np
import pypdfium2 as pdfium
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from patients.importers.documents import ocr
from patients.importers.documents.pages import layout
from patients.importers.documents.pages.pieces import Box, Piece, Reading
from tests.patients.importers.pdfs import appearance, at, column, document, read, stream, text_of
from tests.patients.samples import docx, paragraph, pdf, typed

LEFT = [
    "The wound has healed well",
    "and there is no sign of any",
    "infection. She walks every day",
    "without any help.",
]
RIGHT = [
    "Six cycles are planned, and",
    "after them the chest wall is",
    "to be irradiated. She agrees",
    "with all of this.",
]
GRID = "".join(f"{x} 640 m {x} 715 l S " for x in (45, 145, 245)) + "45 715 m 245 715 l S 45 640 m 245 640 l S "


def across(*rows, lefts=(50, 200, 320, 440)):
    return "".join(
        at(left, 700 - 14 * row, cell)
        for row, cells in enumerate(rows)
        for left, cell in zip(lefts, cells, strict=False)
        if cell
    )


def field(kind, bottom, keys, left=150, width=150):
    return f"/Subtype/Widget/F 4/FT/{kind}/T(f{left}-{bottom})/Rect[{left} {bottom} {left + width} {bottom + 13}]{keys}"


LAYOUTS = {
    "values after labels": (
        column(50, ["ER:", "PR:", "HER2:"]) + column(150, ["negative", "", "positive"]),
        "ER: negative\nPR:\nHER2: positive",
    ),
    "labels with no colon": (
        column(50, ["ER", "PR", "HER2"]) + column(150, ["negative", "", "positive"]),
        "ER | negative\nPR\nHER2 | positive",
    ),
    "drawn from the bottom": (at(50, 600, "Signed") + at(50, 700, "Benign"), "Benign\nSigned"),
    "a word put in later": (
        at(50, 700, "It is") + at(96, 700, "malignant") + at(74, 700, "not"),
        "It is not malignant",
    ),
    "columns": (column(50, LEFT) + column(250, RIGHT), "\n".join(LEFT + RIGHT)),
    "columns drawn across": (across(*zip(LEFT, RIGHT, strict=True), lefts=(50, 250)), "\n".join(LEFT + RIGHT)),
    "sentences in a table": (
        across(
            ("Left breast upper part", "No tumour is seen"), ("Right breast lower part", "Ductal carcinoma is seen")
        ),
        "Left breast upper part | No tumour is seen\nRight breast lower part | Ductal carcinoma is seen",
    ),
    "a full table": (across(("ER", "90 %", "strong"), ("PR", "5 %", "weak")), "ER 90 % strong\nPR 5 % weak"),
    "empty cells": (
        across(("Marker", "Positive", "Negative"), ("ER", "X", ""), ("HER2", "", "X")),
        "Marker | Positive | Negative\nER | X |\nHER2 | | X",
    ),
    "an empty corner": (across(("", "Left", "Right"), ("Size", "", "8")), "| Left | Right\nSize | | 8"),
    "numbers beside their headings": (
        across(("Node", "Left", "Right")) + column(50, ["", "I", "II"]) + at(240, 686, "3") + at(360, 672, "1"),
        "Node | Left | Right\nI | 3 |\nII | | 1",
    ),
    "a wrapped cell": (
        column(50, ["Left upper", "quadrant"])
        + column(200, ["Ductal", "carcinoma"])
        + at(50, 672, "Node")
        + at(200, 672, "Clear"),
        "Left upper quadrant Ductal carcinoma\nNode Clear",
    ),
    "a merged cell": (
        GRID + "145 678 m 245 678 l S " + at(50, 674, "Left") + at(150, 692, "12 mm") + at(150, 655, "3 mm"),
        "Left | 12 mm\nLeft | 3 mm",
    ),
    "rows with no rules between": (
        GRID + column(50, ["ER", "PR", "HER2"]) + column(150, ["negative", "", "positive"]),
        "ER | negative\nPR\nHER2 | positive",
    ),
    "a divided word": (column(50, ["a carci-", "noma, ER-", "PR+"]), "a carci-noma, ER-\nPR+"),
    "over the edge": (at(560, 700, "It is benign, or perhaps not"), "It is benign, or perhaps not"),
    "a watermark": (
        at(50, 700, "No tumour")
        + "q .8 g .7 .7 -.7 .7 70 660 cm "
        + at(0, 0, "COPY", 40)
        + "Q"
        + at(50, 686, "is seen"),
        "No tumour\nis seen\nCOPY",
    ),
}
SIGNS = {
    "raised": (at(50, 700, "Nodes: 2") + at(94.1, 704, "1", 7), "Nodes: 2^1"),
    "raised later": (column(50, ["Nodes: 2", "Signed"]) + at(94.1, 704, "1", 7), "Nodes: 2^1\nSigned"),
    "a power": ("BT /F 11 Tf 50 700 Td (4 x 10) Tj 4 Ts (9) Tj 0 Ts (/l) Tj ET", "4 x 10^9/l"),
    "lowered": ("BT /F 11 Tf 50 700 Td (Block 2) Tj /F 7 Tf -2 Ts (1) Tj ET", "Block 2_1"),
    "plain": (
        "BT /F 11 Tf 50 700 Td (75 mg/m) Tj /F 7 Tf 4 Ts (2) Tj /F 11 Tf 0 Ts (, 1) Tj 4 Ts (st) Tj ET",
        "75 mg/m2, 1st",
    ),
    "Symbol": ("BT /F 11 Tf 50 700 Td (50 ) Tj /S 11 Tf (m) Tj /F 11 Tf (g ) Tj /S 11 Tf (\\243) Tj ET", "50 µg ≤"),
    "Wingdings": (at(50, 700, "\\376", font="W") + at(65, 700, "Absent"), "[x] Absent"),
    "Dingbats": (at(50, 700, "4", font="Z") + at(65, 700, "Absent"), "✔ Absent"),
    "drawn boxes": (
        "50 699 9 9 re 50 685 9 9 re S 49 684 m 61 696 l 49 696 m 61 684 l S " + column(65, ["Present", "Absent"]),
        "[ ] Present\n[x] Absent",
    ),
    "a typed tick": (
        "50 698 11 11 re 50 684 11 11 re S " + column(65, ["Present", "Absent"]) + at(52, 686, "X", 10),
        "[ ] Present\n[x] Absent",
    ),
    "struck": (at(50, 700, "is not clear") + "60 703.5 m 77 703.5 l S", "is [struck out: not] clear"),
    "struck by a bar": (at(50, 700, "is not clear") + "1 0 0 rg 60 703 44 .6 re f", "is [struck out: not clear]"),
    "half struck": (at(50, 700, "23 mm") + "49 703.5 m 56 703.5 l S", "[struck out: 2]3 mm"),
    "underlined": (at(50, 700, "is not clear") + "50 698.5 m 110 698.5 l S", "is not clear"),
    "white on black": ("45 695 100 18 re f 1 g " + at(50, 700, "Diagnosis"), "Diagnosis"),
    "bold by doubling": (at(50, 700, "Benign") + at(50.2, 700, "Benign"), "Benign"),
}


@pytest.mark.parametrize(("content", "expected"), (LAYOUTS | SIGNS).values(), ids=LAYOUTS | SIGNS)
def test_a_page_reads_as_it_looks(content, expected):
    assert text_of(document(content)).replace("μ", "µ") == expected


@pytest.mark.parametrize(
    "unseen",
    [
        "q 1 g {} Q",
        "q 3 Tr {} Q",
        "{} q 1 g 45 695 100 18 re f Q",
        "q 0 0 1 1 re W n {} Q",
    ],
    ids=["white", "invisible", "painted over", "clipped"],
)
def test_unseen_text_is_left_out_even_under_other_text(unseen):
    assert text_of(document(unseen.format(at(50, 700, "Left breast")) + at(50, 700, "Right breast"))) == "Right breast"


def test_text_under_a_black_bar_is_left_out():
    assert text_of(document(column(50, ["Anna", "Benign"]) + "45 697 100 14 re f")) == "Benign"


def test_fields_stand_beside_their_labels():
    long = "negative in the core but " + "clearly " * 20 + "positive here"
    fields = [
        field("Tx", 697, f"/V({long})"),
        field("Tx", 683, "/V()"),
        field("Ch", 669, "/Ff 131072/Opt[[(0)(negative)][(1)(positive)]]/V(1)"),
        field("Ch", 655, "/Opt[(Left)(Right)]/V(Right)"),
        field("Tx", 641, "/V(secret)").replace("/F 4", "/F 2"),
    ]
    data = document(column(50, ["ER:", "PR:", "HER2:", "Side:", "Code:"]), fields, fields=True)
    assert text_of(data) == f"ER: {long}\nPR:\nHER2: positive\nSide: Right\nCode:"


@pytest.mark.parametrize(
    ("flags", "listed"), [(0, True), (32768, True), (0, False)], ids=["boxes", "radio", "unlisted"]
)
def test_boxes_say_which_is_ticked(flags, listed):
    states = f"/Ff {flags}/AP<</N<</Yes 6 0 R>>>>"
    boxes = [field("Btn", 697, states + "/AS/Off", 50, 12), field("Btn", 683, states + "/AS/Yes/V/Yes", 50, 12)]
    data = document(column(70, ["Present", "Absent"]), boxes, [appearance(at(2, 2, "4", font="Z"))], fields=listed)
    assert text_of(data) == "[ ] Present\n[x] Absent"


MARKED = "/Rect[60 697 77 710]/QuadPoints[60 710 77 710 60 697 77 697]"


@pytest.mark.parametrize(
    ("annotation", "expected"),
    [
        ("/FreeText/Rect[50 670 250 690]/Contents(Added later)/AP<</N 6 0 R>>", "is not clear\nAdded later"),
        ("/FreeText/Rect[50 670 250 690]/Contents(Added later)", "is not clear\n[note: Added later]"),
        ("/Text/Rect[50 695 70 715]/Contents(Wrong side)", "is not clear\n[note: Wrong side]"),
        ("/Stamp/Rect[50 670 250 690]/Name/Draft", "is not clear\n[note: Draft]"),
        ("/Stamp/Rect[50 670 250 690]/AP<</N 6 0 R>>", "is not clear\nAdded later"),
        (f"/Highlight{MARKED}/Contents(Check)", "is not clear\n[note on “not”: Check]"),
        (f"/Highlight{MARKED}", "is not clear"),
        (f"/StrikeOut{MARKED}", "is [struck out: not] clear"),
        ("/Ink/Rect[55 697 82 710]/InkList[[60 703 77 704]]/C[1 0 0]", "is [struck out: not] clear"),
        ("/Line/Rect[55 697 82 710]/L[60 703 77 703]/C[1 0 0]", "is [struck out: not] clear"),
        ("/Text/F 2/Rect[50 695 70 715]/Contents(Hidden)", "is not clear"),
    ],
)
def test_annotations(annotation, expected):
    content = at(50, 700, "is not clear") + at(50, 600, "Signed")
    data = document(content, [f"/Subtype{annotation}"], [appearance(at(2, 5, "Added later"))])
    assert text_of(data) == f"{expected}\nSigned"


def embedding(data, pinned=False):
    file = "<</Type/Filespec/F(a)/EF<</F 6 0 R>>>>"
    if pinned:
        return document(at(50, 700, "Cover"), [f"/Subtype/FileAttachment/Rect[9 9 29 29]/FS{file}"], [stream(data)])
    return document(at(50, 700, "Cover"), (), [stream(data)], catalog=f"/Names<</EmbeddedFiles<</Names[(a){file}]>>>>")


@pytest.mark.parametrize("pinned", [False, True])
@pytest.mark.parametrize(
    "inner", [pdf(typed("31 mm")), docx(paragraph("31 mm")), b"31 mm"], ids=["pdf", "docx", "text"]
)
def test_embedded_files_are_read(inner, pinned):
    assert text_of(embedding(inner, pinned)) == "Cover\n31 mm"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (document(at(50, 700, "Benign") + at(50, -20, "or not")), "beyond the edge"),
        (embedding(b"Rar!\x1a"), "A file embedded in the PDF was not read"),
        (embedding(embedding(embedding(embedding(b"Deep")))), "nested past"),
        (
            document(at(50, 700, "Wait"), (), [stream("<x/>")], catalog="/NeedsRendering true/AcroForm<</XFA 6 0 R>>"),
            "XFA",
        ),
        (document(at(50, 700, "The dose is 50") + at(125, 700, "m", font="G") + at(134, 700, "g")), "Some signs"),
    ],
    ids=["cropped", "embedded", "deep", "XFA", "sign"],
)
def test_what_is_left_unread_is_reported(data, cause):
    text, gap = read(data)
    assert (text.unread, gap.unread) == (False, True)
    assert cause in gap.text


def test_a_preview_stops_early():
    with ocr.postponed():
        text, gap = read(pdf(*[typed("Benign")] * 21))
    assert (text.text.count("Benign"), "during the import" in gap.text) == (20, True)


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
@pytest.mark.parametrize("turn", ["1 0 0 1 0 0", "0 1 -1 0 800 100"])
def test_words_are_where_the_page_shows_them(rotation, turn):
    content = f"{turn} cm " + at(100, 600, "ER:") + at(100, 580, "PR:") + at(150, 600, "90") + at(150, 580, "5")
    data = document(content, page=f"/Rotate {rotation}/CropBox[30 50 500 700]")
    (entry,) = read(data)
    assert entry.text == "ER: 90\nPR: 5"
    assert [word.text for word in entry.original.words] == entry.text.split()
    ink = np.array(pdfium.PdfDocument(data)[0].render(2).to_pil().convert("L")) < 128
    for word in entry.original.words:
        place = Box(*word[2:6]).scaled(*ink.shape[::-1]).padded(1, 1).pixels()
        assert (word.page, word.confidence, ink[place].any()) == (1, None, True)
        assert word.right - word.left < 0.05
        ink[place] = False
    assert not ink.any()


@pytest.mark.parametrize(
    ("data", "declared", "media_type"),
    [
        (pdf(typed("Benign")), "", "application/pdf"),
        (gzip.compress(pdf(typed("Benign"))), "application/gzip", "application/pdf"),
        (b"%PDF-", "", "application/pdf"),
        ("Łagodny".encode("iso8859-2"), "Text/Plain; Charset=ISO-8859-2", "text/plain; charset=iso-8859-2"),
        (b"Not <b>bold</b>", "application/xhtml+xml", "text/html"),
        (b"<?xml version='1.0'?><a/>", "text/plain", "text/plain"),
        (b"Benign", "image/png", "image/png"),
        (b"Rar!\x1a", "", "application/octet-stream"),
    ],
)
def test_an_original_reads_the_same_again(data, declared, media_type):
    entries = read(data, declared)
    assert {entry.original.media_type for entry in entries} == {media_type}
    assert read(entries[0].original.data, media_type) == entries


PLACES = st.tuples(
    st.integers(0, 25), st.integers(0, 25), st.sampled_from([6, 10, 14]), st.sampled_from(["a", "B:", "2"])
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(PLACES, max_size=60), st.booleans())
def test_layout_gives_each_word_once_wherever_it_stands(places, is_ruled):
    boxes = [Box(x * 12, y * 6, x * 12 + 10, y * 6 + size) for x, y, size, _ in places]
    pieces = [
        Piece(f"{place[3]}{n}", box, box, order=n) for n, (place, box) in enumerate(zip(places, boxes, strict=True))
    ]
    grid = [Box(x, y, x + 160, y + 30) for x in (0, 160) for y in (30, 60)]
    reading = Reading.of_page(layout.lines_of(pieces, [grid] * is_ruled), 1)
    assert Counter(word.text for word in reading.words) == Counter(piece.text for piece in pieces)
