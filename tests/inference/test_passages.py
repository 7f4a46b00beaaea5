import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qa.inference.passages import _BREAK, MAX_LENGTH, sentence_spans


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.lists(st.sampled_from(["A.", " ", "\n", ". ", "ä🙂", "Label:", "1.5", ", ", "x" * 150, "\u00a0"])).map("".join)
)
def test_passages_hold_every_character_once(text):
    passages = [text[start:end] for start, end in sentence_spans(text)]
    assert "".join("".join(passages).split()) == "".join(text.split())
    assert all(passage == passage.strip() and 0 < len(passage) <= MAX_LENGTH for passage in passages)


@pytest.mark.parametrize(
    "passages",
    [
        ["The CT shows no\nliver metastases.", "ER: 90 %", "PR: 10 %"],
        ["There is no " + "consolidation, effusion, " * 12 + "or liver metastasis."],
        ["A. THREE OF THE ELEVEN AXILLARY LYMPH NODES HOLD METASTATIC CARCINOMA", "B. MARGINS ARE CLEAR"],
    ],
)
def test_a_line_break_ends_a_passage_unless_the_sentence_goes_on(passages):
    text = "\n".join(passages)
    assert [text[start:end] for start, end in sentence_spans(text)] == passages


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text("aA.!: \n\t\r\u00a0"))
def test_breaks_are_where_stored_quotes_were_cut(text):
    plainly = r"\s*\n\s*|(?<=[.!?])\s+(?![a-zäöå\s])"
    assert [gap.span() for gap in _BREAK.finditer(text)] == [gap.span() for gap in re.finditer(plainly, text)]


def test_a_note_padded_with_a_million_spaces_is_cut():
    text = f"No metastases{' ' * 10**6}were seen."
    assert [text[start:end] for start, end in sentence_spans(text)] == ["No metastases", "were seen."]
