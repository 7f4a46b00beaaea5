from hypothesis import given, settings
from hypothesis import strategies as st

from patients.importers.rows import Word
from patients.records.originals.alignment import place
from patients.records.originals.marking import Marking

examples = settings(max_examples=80, derandomize=True, deadline=None)
spellings = st.sampled_from(["no", "No", "not", "margin", "1.5", "<1", "%", "ER", "ä", "(0/2)"])


def words_of(*pages, doubtful=()):
    return [
        Word(text, page, 0.1, 0.1, 0.2, 0.2, 0.3 if text in doubtful else 0.9)
        for page, line in enumerate(pages, 1)
        for text in line.split()
    ]


@examples
@given(st.lists(st.tuples(st.sampled_from([" ", "\n", " | ", ": ", " [x] ", " [struck out: "]), spellings)))
def test_each_word_is_placed_where_it_was_written_whatever_marks_stand_between(parts):
    text, spans = "", []
    for mark, word in parts:
        spans.append((len(text + mark), len(text + mark + word)))
        text += mark + word
    placed = place(text, words_of(" ".join(word for _, word in parts)))
    assert [(each.start, each.end) for each in placed if each.found] == spans


@examples
@given(st.lists(spellings), st.lists(spellings))
def test_places_never_go_back_even_in_another_text(text, words):
    text = " ".join(text)
    found = [each for each in place(text, words_of(" ".join(words))) if each.found]
    offsets = [offset for each in found for offset in (each.start, each.end)]
    assert offsets == sorted(offsets)
    assert all(text[each.start] in each.word.text for each in found)


def test_a_word_that_the_text_lacks_does_not_take_a_later_ones_place():
    placed = place("Margins are involved. Nodes are not.", words_of("Margins are not involved. Nodes are not."))
    assert [each.found for each in placed] == [True, True, False, True, True, True, True]
    assert (placed[2].start, placed[2].end) == (11, 12)


def test_a_long_stretch_that_either_side_lacks_is_passed_over():
    extra, end = " ".join(f"w{number}" for number in range(50)), "the end of it"
    for text, words in [(f"Start {extra} {end}", f"Start {end}"), (f"Start {end}", f"Start {extra} {end}")]:
        assert [text[each.start : each.end] for each in place(text, words_of(words))[-4:]] == end.split()


def test_the_second_of_two_equal_passages_is_marked_on_its_own_page():
    text = "No | carcinoma.\nNo carcinoma."
    marking = Marking(text, place(text, words_of("No carcinoma.", "No carcinoma.")), (16, len(text)))
    assert (marking.passage_pages, len(list(marking.boxes(1))), len(list(marking.boxes(2)))) == ([2], 0, 2)


def test_a_passage_crosses_pages_and_each_page_has_its_own_text():
    text = "Seen. Margins are\n[x] not clear. Done."
    marking = Marking(text, place(text, words_of("Seen. Margins are", "not clear. Done.", doubtful=["not"])), (6, 32))
    assert marking.passage_pages == [1, 2]
    assert list(marking.pieces(1)) == [("Seen. ", False, False), ("Margins are\n", True, False)]
    assert list(marking.pieces(2)) == [
        ("[x] ", True, False),
        ("not", True, True),
        (" clear.", True, False),
        (" Done.", False, False),
    ]
    assert list(marking.pieces(3)) == []


def test_a_passage_of_an_embedded_file_is_marked_in_the_whole_text():
    text, words = "One.\nTwo.\nEnclosed.", [*words_of("One.", "Two."), Word("Enclosed.", 0, 0, 0, 1, 1, 0.3)]
    marking = Marking(text, place(text, words), (10, 19))
    assert marking.passage_pages == []
    assert list(marking.pieces(1)) == [("One.\nTwo.\n", False, False), ("Enclosed.", True, True)]
