import pytest

from patients.importers.text import normalise, undo_r_escapes


def test_normalise():
    assert normalise("a\u0308\r\nb\rc\0\ud800") == "ä\nb\nc\ufffd"


@pytest.mark.parametrize("escaped", ["sykli<e4>", "sykli<U+00E4>", "sykli<c3><a4>", "syklia<U+0308>"])
def test_r_escapes_become_letters(escaped):
    assert undo_r_escapes(escaped) == "sykliä"


def test_adjacent_escapes():
    assert undo_r_escapes("l<e4><e4>ke, M<fc>ller, <c4><e4>ni") == "lääke, Müller, Ääni"


@pytest.mark.parametrize("text", ["<10>", "ER <83>", "<b>a</b>", "<dd>a", "CA <ca> 1", "<d7>", "<U+0000>"])
def test_other_angle_brackets_stay(text):
    assert undo_r_escapes(text) == text
