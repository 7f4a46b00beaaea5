import subprocess

import numpy as np
import pytest
from PIL import Image, ImageDraw

from patients.importers.documents import ocr
from patients.importers.documents.pages import pictures
from patients.importers.documents.pages.pieces import Box
from tests.patients.importers.pdfs import (
    at,
    column,
    document,
    needs_tesseract,
    picture,
    placed,
    read,
    saved,
    scan,
    text_of,
)
from tests.patients.samples import b64

LINES = ["Invasive ductal carcinoma, 23 mm.", "Vasemmassa rinnassa ei ole kyhmyä.", "Inga tecken på återfall i dag."]
REPORT = "\n".join(LINES)
SCAN = scan(column(50, LINES))
HEAD = ["University Hospital, Department of Pathology, Main Street 1, Exampletown, telephone 012 345 678"] * 3
LETTERHEAD = column(50, HEAD, top=770)


def under_letterhead(image=SCAN, more=""):
    return document(LETTERHEAD + placed(40, 450, 360, 150) + more, objects=[picture(image)])


def recognising(test):
    return pytest.mark.slow(needs_tesseract(test))


@pytest.fixture
def no_tesseract(monkeypatch):
    monkeypatch.setattr(ocr, "program", lambda: None)


@recognising
def test_a_turned_picture_is_read_in_three_languages():
    image = SCAN.rotate(270, expand=True)
    (entry,) = read(saved(image))
    assert (entry.text, entry.ocr, entry.original.media_type) == (REPORT, True, "image/png")
    ink = np.array(image) < 128
    for word in entry.original.words:
        place = Box(*word[2:6]).scaled(*image.size).padded(3, 3).pixels()
        assert ink[place].any()
        assert 0 < word.confidence <= 1
        ink[place] = False
    assert not ink.any()


@recognising
def test_each_frame_of_a_tiff_is_a_page_and_one_past_the_limit_is_reported(monkeypatch):
    monkeypatch.setattr(ocr, "MAX_PAGES", 2)
    blank = Image.new("L", SCAN.size, 250)
    text, gap = read(saved(blank, "TIFF", save_all=True, append_images=[SCAN.copy()] * 2))
    assert (text.text, {word.page for word in text.original.words}) == (REPORT, {2})
    assert "in part: 3. At most 2 scanned pages" in gap.text


@recognising
def test_a_fax_with_half_as_many_rows_is_read():
    fax = scan(at(50, 700, LINES[0], 14))
    fax = fax.resize((fax.width, fax.height // 2)).convert("1", dither=Image.Dither.NONE)
    assert text_of(saved(fax, "TIFF", dpi=(204, 98), compression="group4")) == LINES[0]


@recognising
def test_a_scan_among_typed_text_is_read_in_its_place():
    (entry,) = read(under_letterhead(more=at(50, 300, "Signed")))
    assert (entry.text, entry.ocr) == ("\n".join([*HEAD, *LINES, "Signed"]), True)
    words = {word.text: word for word in entry.original.words}
    assert (words["Signed"].confidence, words["Invasive"].confidence > 0.8) == (None, True)
    assert Box(*words["Invasive"][2:6]).scaled(600, 800).holds(Box(70, 227, 70, 227))


@recognising
def test_a_scanned_form_keeps_values_and_ticks_beside_their_labels():
    table = column(50, ["Marker", "ER", "HER2"]) + column(150, ["Positive", "90"]) + column(250, ["Negative", "", "15"])
    boxes = "50 639 9 9 re 150 639 9 9 re S 150 639 m 159 648 l 150 648 m 159 639 l S "
    struck = at(50, 610, "Margins are involved clear") + "111 613 m 153 613 l S"
    lines = text_of(saved(scan(table + boxes + at(65, 640, "Present") + at(165, 640, "Absent") + struck))).split("\n")
    assert lines[:3] == ["Marker | Positive | Negative", "ER | 90 |", "HER2 | | 15"]
    assert lines[3].replace("| ", "").rstrip(" |") == "[ ] Present [x] Absent"
    assert lines[4].startswith("Margins are [struck out: ")


@recognising
def test_a_font_that_does_not_name_its_letters_is_recognised():
    assert text_of(document(at(50, 700, LINES[0], font="G"))) == LINES[0]


@recognising
def test_a_picture_in_a_document_is_read_after_its_text():
    (entry,) = read(f"<html><p>See below<img src='data:image/png;base64,{b64(saved(SCAN))}'>".encode())
    assert (entry.text, entry.ocr) == (f"See below\n{REPORT}", True)


@recognising
def test_a_scribble_is_reported():
    image, points = Image.new("L", (600, 200), 255), np.random.default_rng(0).uniform(0, 24, (12, 9, 2))
    for number, stroke in enumerate(points):
        ImageDraw.Draw(image).line([(40 + 40 * number + x, 80 + y) for x, y in stroke], 0, 2)
    (entry,) = read(saved(image))
    assert (entry.unread, "with confidence" in entry.text) == (True, True)


def with_layer(lines):
    hidden = f"q 3 Tr {column(50, lines)} Q"
    return document(placed(40, 580, 360, 150) + hidden, objects=[picture(SCAN)], page="/CropBox[40 580 400 730]")


@recognising
def test_a_scanners_own_text_is_kept_and_doubted_where_the_picture_differs():
    (entry,) = read(with_layer([LINES[0].replace("23", "28"), *LINES[1:]]))
    assert (entry.text, entry.ocr) == (REPORT.replace("23", "28"), True)
    doubts = {word.text: word.confidence < ocr.DOUBTFUL_BELOW for word in entry.original.words}
    assert (doubts["28"], doubts["ductal"]) == (True, False)


def test_without_tesseract_a_scanners_own_text_is_all_doubted(no_tesseract):
    (entry,) = read(with_layer(LINES))
    assert (entry.text, entry.ocr, {word.confidence for word in entry.original.words}) == (REPORT, True, {0})


@pytest.mark.parametrize(
    "data",
    [saved(SCAN), saved(SCAN, "PDF"), under_letterhead(), document(at(50, 700, LINES[0], font="G"))],
    ids=["picture", "scan", "letterhead", "garbled"],
)
def test_without_tesseract_scans_are_reported(data, no_tesseract):
    gap = read(data)[-1]
    assert (gap.unread, gap.ocr, gap.original.data) == (True, False, data)
    assert "Tesseract, which reads scans, is not installed." in gap.text


def test_logos_signatures_and_stationery_raise_no_alarm(no_tesseract):
    signature = Image.new("L", (300, 80), 255)
    ImageDraw.Draw(signature).line([(10 + 14 * step, 15 + 50 * (step % 2)) for step in range(20)], 0, 2)
    for image, place in [
        (SCAN, (400, 720, 144, 60)),
        (signature, (50, 500, 150, 40)),
        (Image.new("L", (9, 9), 235), (0, 0, 600, 800)),
    ]:
        assert text_of(document(placed(*place) + at(50, 740, "Benign"), objects=[picture(image)])) == "Benign"


@pytest.fixture
def failing(monkeypatch):
    """A Tesseract with those languages, which raises that error for a page."""

    def install(error, languages=b"eng fin swe"):
        def run(command, **_):
            if "--list-langs" in command:
                return subprocess.CompletedProcess(command, 0, languages)
            raise error

        monkeypatch.setattr(ocr, "program", lambda: f"tesseract with {languages}")
        monkeypatch.setattr(subprocess, "run", run)

    return install


@pytest.mark.parametrize(
    ("setup", "cause"),
    [
        ((subprocess.TimeoutExpired("tesseract", 1),), "took over 120 seconds"),
        ((subprocess.CalledProcessError(1, "tesseract"),), "Tesseract failed"),
        ((AssertionError(), b"eng osd"), "lacks the languages fin, swe"),
    ],
)
def test_a_failure_leaves_the_typed_text_and_names_its_cause(failing, setup, cause):
    failing(*setup)
    text, gap = read(under_letterhead())
    assert (text.text, text.ocr, cause in gap.text) == ("\n".join(HEAD), False, True)


@pytest.mark.parametrize("data", [saved(SCAN), under_letterhead()], ids=["picture", "pdf"])
def test_a_preview_recognises_nothing(failing, data):
    failing(AssertionError())
    with ocr.postponed():
        assert "will be recognised during the import" in read(data)[-1].text
    assert not ocr.is_postponed()


def test_a_picture_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(pictures, "MAX_PIXELS", 1000)
    assert "over the limit of 1,000 pixels" in read(saved(SCAN))[0].text
