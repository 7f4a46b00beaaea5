from hypothesis import given, settings
from hypothesis import strategies as st

from patients.search.matching import parse_query
from patients.search.snippets import GAP, snippet


def shown(query, text):
    pieces = snippet(text, parse_query(query).spans(text))
    return "".join(f"[{piece.text}]" if piece.marked else piece.text for piece in pieces)


def test_a_short_entry_is_shown_whole():
    assert shown("rinta", "Ei kyhmyä rinnassa, rinnat siistit.") == "Ei kyhmyä [rinnassa], [rinnat] siistit."


def test_a_long_entry_is_cut_between_words():
    text = shown("liver", "unremarkable " * 100 + "No liver lesion. " + "unremarkable " * 100)
    assert set(text.split()) == {"…", "unremarkable", "No", "[liver]", "lesion."}
    assert text.startswith(" … ") and text.endswith(" … ") and len(text) < 200


def test_a_frequent_word_does_not_crowd_out_the_other():
    text = shown("breast liver", ("breast " + "and so on " * 30) * 10 + "liver")
    assert "[breast]" in text and "[liver]" in text


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(["rinta ", "maksan ", "ja ", "x" * 70, "\n", "😀", ". " * 60]), max_size=60))
def test_a_snippet_is_the_entrys_own_text_with_only_hits_marked(parts):
    text = "".join([*parts, " rinta maksa"])
    spans = parse_query("rinta maksa").spans(text)
    pieces = snippet(text, spans)
    marked = {piece.text for piece in pieces if piece.marked}
    assert marked and marked <= {text[start:end] for start, end in spans}
    position = 0
    for stretch in "".join(piece.text for piece in pieces).split(GAP.text):
        position = text.index(stretch, position) + len(stretch)
