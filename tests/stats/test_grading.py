import pytest

from qa.stats.grading import commonest, is_right, named_options, substring_baseline

CLASSES = ["Tis", "T1", "T1b", "T1mi", "T2", "ypT2", "N0", "N0itc", "N1", "N1a", "ypN0", "Unknown"]
NUMBERS = [*map(str, range(101)), "Unknown"]
RATIOS = [f"{n}/{m}" for m in range(77) for n in range(m + 1)]
YES_NO = ["Yes", "No", "Unknown"]


@pytest.mark.parametrize(
    ("reply", "options", "named"),
    [
        ("N1a", CLASSES, ["N1a"]),
        ("N1c", CLASSES, []),
        ("ypT2", CLASSES, ["ypT2"]),
        ("ypT2", ["T2"], []),
        ("cT2", CLASSES, []),
        ("It is **pT2**.", CLASSES, ["T2"]),
        ("pT2", ["T2", "pT2"], ["pT2"]),
        ("pT1bN0", CLASSES, ["T1b", "N0"]),
        ("pT1miN0itcM0", CLASSES, ["T1mi", "N0itc"]),
        ("ypT2N0M0", CLASSES, ["ypT2", "ypN0"]),
        ("fatty tissue", CLASSES, []),
        ("100", NUMBERS, ["100"]),
        ("2.10 or 2,10", NUMBERS, []),
        ("It is 10.", NUMBERS, ["10"]),
        ("10.0mm", NUMBERS, ["10"]),
        ("Ki-67 is 20%, HER2 aside", NUMBERS, ["20"]),
        ("10-20 %", NUMBERS, ["10", "20"]),
        ("0/3", NUMBERS, []),
        ("nodes (0 / 3)", RATIOS, ["0/3"]),
        ("10/31", RATIOS, ["10/31"]),
        ("1/3/2021", RATIOS, []),
        ("UNKNOWN", YES_NO, ["Unknown"]),
        ("Not known, none noted", YES_NO, []),
        ("No, no and yes", YES_NO, ["No", "Yes"]),
        ("grade\n2", ["Grade 1", "Grade 2"], ["Grade 2"]),
        ("high grade", ["High", "High grade"], ["High grade"]),
        ("non-invasive", ["Invasive"], []),
        ("left-sided", ["Left", "Right"], ["Left"]),
        ("KYLLA\u0308", ["Kyllä", "Ei"], ["Kyllä"]),
        ("3+", ["3", "3+"], ["3+"]),
        ("", YES_NO, []),
        ("Yes", [], []),
    ],
)
def test_named_options(reply, options, named):
    assert named_options(reply, options) == named


def test_every_one_of_thousands_of_options_names_only_itself():
    assert len(RATIOS) > 3000
    assert all(is_right(f"Answer: {ratio}.", ratio, RATIOS) for ratio in RATIOS)


def test_a_reply_is_right_if_it_names_the_gold_option_alone():
    assert is_right("I would say yes.", "Yes", YES_NO)
    assert not is_right("Yes or no", "Yes", YES_NO)
    assert not is_right("Perhaps", "Yes", YES_NO)
    assert not is_right("N1a", "N1", CLASSES)


def test_the_gold_label_need_not_be_spelt_as_an_option():
    assert is_right("120 mm", "120", NUMBERS)
    assert is_right("Yes", "yes", YES_NO)


def test_the_substring_baseline_counts_inside_words():
    assert substring_baseline("Left, BRIGHT, upright", ["Left", "Right"]) == "Right"
    assert substring_baseline("right, left", ["Left", "Right"]) == "Left"
    assert substring_baseline("neither", ["Left", "Right"]) is None


def test_commonest():
    assert commonest(["b", "a", "b"]) == "b"
    assert commonest(["b", "a"]) == "a"
    assert commonest([]) is None
