from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qa.catalog import quantities
from qa.catalog.definitions import build_set, builtin_definition
from qa.catalog.mentions import count_mentions, find_mentions, numbers_stated, options_stated, seems_denied
from qa.catalog.questions import Question
from qa.catalog.staging import tables

BREAST = build_set("breast", builtin_definition("breast"))
seeded = settings(derandomize=True, max_examples=150, deadline=None)


@pytest.mark.parametrize(
    ("key", "text", "expected"),
    [
        ("CQ8", "pT1bN0M0", {"T1b": 1}),
        ("CQ8", "stage pTlc, pNO", {"T1c": 1}),
        ("CQ8", "ypT2 ypN1a, earlier cT3", {"ypT2": 1}),
        ("CQ8", "pT4b(m)N3aL1", {"T4": 1}),
        ("CQ10", "pT1bN0M0", {"N0": 1}),
        ("CQ10", "NO TUMOR. No tumor. pT2, pNO", {"N0": 1}),
        ("CQ10", "pN0(i+) and pN1mi", {"N0itc": 1, "N1mi": 1}),
        ("CQ10", "ypT2N1a", {"ypN1a": 1}),
        ("CQ10", "pT2N0(i+), pN1(mi)", {"N0itc": 1, "N1mi": 1}),
        ("CQ3", "Vasemman rinnan karsinooma.", {"Left": 1}),
        ("CQ5", "ILC", {"Lobular": 1}),
        ("CQ7", "gradus III, grade 2", {"Grade 2": 1, "Grade 3": 1}),
        ("CQ16", "HER2 neg", {"Negative": 1}),
        ("CQ16", "HER2 not amplified", {"Negative": 1}),
        ("CQ16", "The margins are negative.", {}),
    ],
)
def test_the_words_of_an_option_are_proposed(key, text, expected):
    question = BREAST.question(key)
    counts = dict(zip(question.options, count_mentions(question, question.options, text), strict=True))
    assert {option: n for option, n in counts.items() if n} == expected


@pytest.mark.parametrize(
    ("name", "key", "text", "expected"),
    [
        ("colorectal", "CR5", "ypT3 ypN1b", ["N1"]),
        ("colorectal", "CR2", "ypT3N1b", ["T3"]),
        ("colorectal", "CR11", "cT3 cN1 cM1a", ["M1a"]),
        ("lung", "LU7", "cT2N0M1b", ["M1b"]),
        ("breast", "CQ10", "ypT2 ypN3", ["N3"]),
    ],
)
def test_a_prefix_hides_no_finding(name, key, text, expected):
    assert options_stated(build_set(name, builtin_definition(name)).question(key), text) == expected


@pytest.mark.parametrize(("text", "expected"), [("It is .8 cm", 8), ("8 mm x 1.2 cm", 12), ("2.5 cm x 12 mm", 25)])
def test_each_side_has_its_own_unit(text, expected):
    assert [each.value for each in quantities.lengths(text)] == [expected]


def test_a_question_with_only_wordings_and_options_has_proposals():
    wordings = ["Is there perineural invasion?", "Did the pathologist see perineural invasion?"]
    question = Question("Q1", "PNI", wordings, "", ["Present", "Absent", "Unknown"])
    assert options_stated(question, f"Necrosis is present. {'More text. ' * 9} Perineural invasion: absent") == [
        "Absent"
    ]


@pytest.mark.parametrize(
    ("key", "option", "text", "denied"),
    [
        ("CQ4", "Invasive", "DCIS. No evidence of invasive carcinoma.", True),
        ("CQ4", "Invasive", "Invasive carcinoma, with no invasive tumour at the margin.", False),
        ("CQ19", "Yes", "She declined radiotherapy. Radiotherapy was not given.", True),
        ("CQ16", "Negative", "HER2 is not amplified.", False),
    ],
)
def test_words_that_seem_denied(key, option, text, denied):
    assert seems_denied(BREAST.question(key), option, text) == denied


@pytest.mark.parametrize(
    ("key", "number"), [("CQ13", "90"), ("CQ14", "5"), ("CQ15", "20"), ("CQ9", "18"), ("CQ11", "2/14")]
)
def test_a_number_beside_its_subject_is_proposed(key, number):
    text = "Tumour 1.8 cm, margin 1.5 mm. ER 90 %, PR: 5%, Ki-67 20 %. Metastasis in two of 14 nodes."
    assert number in numbers_stated(BREAST.question(key), text)


@pytest.mark.parametrize(("key", "text", "expected"), [("CQ13", "ER <1%", ["0"]), ("CQ11", "Review in 3/12.", [])])
def test_numbers_stated(key, text, expected):
    assert numbers_stated(BREAST.question(key), text) == expected


@seeded
@given(st.lists(st.sampled_from(["HER2", "not", "amplified", "3+", "neg", "positive", "-", ".", "\n"])).map(" ".join))
def test_no_two_options_share_a_place(text):
    question = BREAST.question("CQ16")
    places = sorted(span for spans in find_mentions(question, question.options, text) for span in spans)
    assert not any(a != b and a[0] <= b[0] and b[1] <= a[1] for a in places for b in places)


@seeded
@given(
    st.lists(st.integers(2, 300), min_size=1, max_size=3), st.sampled_from([" x ", "x", " × "]), st.sampled_from(".,")
)
def test_a_length_is_its_longest_side_in_either_unit(sides, between, point):
    centimetres = between.join(str(Decimal(side) / 10).replace(".", point) for side in sides)
    text = f"Mass of {centimetres} cm, that is {between.join(map(str, sides))}mm."
    assert [each.value for each in quantities.lengths(text)] == [max(sides)] * 2


@pytest.mark.parametrize(
    ("text", "expected"),
    [("four of twenty-six nodes (4/26)", ["4/26"] * 2), ("on 3/12/2019, 1.5/10, 14/3", []), ("two (2) of 9", ["2/9"])],
)
def test_shares(text, expected):
    assert list(map(str, quantities.shares(text))) == expected


@seeded
@given(st.sampled_from(sorted(tables())), st.integers(0, 200), st.integers(0, 50))
def test_a_larger_figure_never_gives_a_lower_class(name, figure, more):
    table = tables()[name]
    classes = list(table.up_to)
    assert classes.index(table.option_for(figure, classes)) <= classes.index(table.option_for(figure + more, classes))


@pytest.mark.parametrize(
    ("name", "stated", "derived", "allowed"),
    [
        ("breast T", "ypT1c", "T1c", True),
        ("breast T", "T4", "T1c", True),
        ("breast T", "T2", "T1c", False),
        ("breast T", "T1b", "T1c", False),
        ("lung T", "T2", "T1", True),
        ("lung T", "T1", "T2", False),
        ("breast N", "N1mi", "N1a", True),
        ("breast N", "N0", "N1a", False),
        ("breast N", "N1a", "N0", False),
        ("lung N", "N2", "N1", True),
    ],
)
def test_which_stated_classes_a_figure_allows(name, stated, derived, allowed):
    assert tables()[name].allows(stated, derived) == allowed
