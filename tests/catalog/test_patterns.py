import re
import unicodedata
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qa.catalog import patterns
from qa.catalog.definitions import build_set, builtin_definition
from qa.catalog.mentions import count_mentions, numbers_stated, subject_spans
from qa.catalog.pattern_syntax import UNUSUAL
from qa.catalog.patterns import UnusablePattern, pattern
from qa.catalog.site_patterns import implied_options
from qa.catalog.values import number_in

BREAST = build_set("breast", builtin_definition("breast"))
ENDLESS = r"(\w+\s?)+carcinoma"
PROSE = "word " * 20_000 + ". carcinoma"


def set_with(contradictions=(), **fields):
    question = {"title": "Type", "wordings": ["Which?", "What?"], "guidance": "", "options": ["A", "Unknown"]}
    return build_set(
        "own", {"title": "Own", "questions": {"Q1": question | fields}, "contradictions": [*contradictions]}
    )


@pytest.fixture
def short_limit(monkeypatch):
    monkeypatch.setattr(patterns, "SECONDS", 0.05)
    monkeypatch.setattr(patterns, "SECONDS_A_CHARACTER", 0)


def test_a_pattern_that_never_ended_now_gives_its_matches():
    question = set_with(mentions={"A": ENDLESS}).question("Q1")
    text = "The margins of the specimen are clear of any tumour at all. Ductal carcinoma."
    assert count_mentions(question, ["A"], text) == [1]


@pytest.mark.parametrize(
    ("fields", "use"),
    [
        ({"mentions": {"A": ENDLESS}}, lambda question: count_mentions(question, ["A"], PROSE)),
        ({"measures": [ENDLESS]}, lambda question: implied_options(question, PROSE)),
        ({"cues": ENDLESS}, lambda question: subject_spans(question, PROSE)),
        ({"finding": ENDLESS, "all_clear": "A"}, lambda question: question.is_finding(PROSE)),
        ({"finding": "A", "all_clear": ENDLESS}, lambda question: question.misses("A", PROSE)),
        ({"type": "number", "range": [0, 20], "mention": ENDLESS + " {}"}, lambda q: numbers_stated(q, PROSE + " 1")),
        (
            {"type": "number", "range": [0, 20], "mention": ENDLESS + " {}"},
            lambda question: count_mentions(question, question.numbers, PROSE + " 1"),
        ),
    ],
)
def test_a_pattern_that_runs_out_of_time_is_named_and_is_no_miss(short_limit, fields, use):
    with pytest.raises(UnusablePattern, match=r"carcinoma.* of Q1 takes too long"):
        use(set_with(**fields).question("Q1"))


def test_a_contradiction_that_runs_out_of_time_sends_its_answers_to_review(short_limit):
    questions = set_with([{"message": "Odd", "answers": {"Q1": ENDLESS}}], type="text")
    ((message, keys),) = questions.broken_rules({"Q1": PROSE})
    assert ("takes too long" in message, keys) == (True, ["Q1"])


def test_a_pattern_that_is_slow_on_each_of_many_passages_is_stopped(monkeypatch):
    monkeypatch.setattr(patterns, "MOST_OVERDRAWN", 0.05)
    monkeypatch.setattr(patterns, "SECONDS_A_CHARACTER", 0)
    with pytest.raises(UnusablePattern):
        any(pattern("Q1", ENDLESS).spans("word " * 100 + ". carcinoma") for _ in range(10_000))


@pytest.mark.parametrize("source", ["((a{999}){999}){999}", "a)(?:b"])
def test_a_set_with_a_pattern_that_cannot_be_run_opens_and_then_says_so(source):
    question = set_with(cues=source).question("Q1")
    with pytest.raises(UnusablePattern, match="of Q1 cannot be run"):
        subject_spans(question, "a")


_SIGNS = r"\w \W \s \S \d \D \b \B \A \Z \n [^\W\d_] [\w+-] [^a] [a-ö] [^\s.] a{e} [a\]:] \1"
_ATOMS = st.sampled_from([*"aäÄsß1 .^$²", *_SIGNS.split()])
_SHAPES = ["{}{}", "{}|{}", "({}){}", "(?:{})*{}", "(?:{})+?{}", "(?:{}){{,2}}+{}", "(?={}){}", "(?!{}){}", "(?>{}){}"]
_SHAPES += ["(?<!{}){}", "(?<={}){}", "(?-i:{}){}", "(?sm:{}){}", "(a)?(?(1){}|{})"]
SOURCES = st.recursive(
    _ATOMS, lambda inner: st.builds(str.format, st.sampled_from(_SHAPES), inner, inner), max_leaves=5
)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(SOURCES, st.text("aAäÄsSß1 .\n_²½\u0308\x1c{e}", min_size=1, max_size=12))
def test_a_pattern_means_what_it_means_to_re(source, text):
    try:
        expected = [found.span() for found in re.finditer(source, text, re.I)]
    except re.error:
        return
    assert pattern("Q1", source).spans(text) == expected
    assert pattern("Q1", source, ignore_case=False).is_whole_of(text) == bool(re.fullmatch(source, text))


@pytest.mark.parametrize("source", [r"\w+", r"\s+", r"\d+", r"\b", r"[^\W\d_]+", r"(?a:\w+|\s+)"])
@pytest.mark.parametrize("usual_only", [True, False])
def test_the_classes_hold_the_same_characters_as_in_re(source, usual_only):
    known = (chr(code) for code in range(0x3000) if unicodedata.category(chr(code)) != "Cn")
    text = UNUSUAL.sub("", "".join(known)) if usual_only else "".join(known)
    assert pattern("Q1", source, ignore_case=False).spans(text) == [each.span() for each in re.finditer(source, text)]


_WORDS = ["ER ", "PR ", "nodes ", "(mm) ", " mm", " %", "/", " of ", " ", ", ", "<", "\n", *map(str, range(13))]
_TEMPLATES = ["size {}|{}", "ER.*?{} %", r"{}(?!\W{})", r"(?<={} )mm", "(ER {})? %", "{} mm|nodes"]
_QUESTIONS = [BREAST.question(key) for key in ("CQ9", "CQ11", "CQ13")]
_QUESTIONS += [replace(BREAST.question("CQ9"), mention=template) for template in ["", *_TEMPLATES]]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.sampled_from(_QUESTIONS), st.lists(st.sampled_from(_WORDS), min_size=5, max_size=40).map("".join))
def test_numbers_count_together_as_they_do_one_by_one(question, text):
    options = [*question.numbers[:80], *question.options]
    assert count_mentions(question, options, text) == [count_mentions(question, [each], text)[0] for each in options]


def test_the_record_is_not_read_again_for_each_number(monkeypatch):
    passes, scan = [], patterns.Pattern._each
    monkeypatch.setattr(patterns.Pattern, "_each", lambda *given, **named: passes.append(1) or scan(*given, **named))
    text = "".join(f"A focus of {number} mm. " for number in [*range(1, 100), 42])
    assert numbers_stated(replace(BREAST.question("CQ9"), mention=r"(?<!\d){} mm"), text)[0] == "42"
    assert len(passes) == 1


def test_long_runs_are_read():
    assert implied_options(BREAST.question("CQ8"), f"Tumour size {'9' * 80_000} mm") == ()
    assert count_mentions(BREAST.question("CQ20"), ["Yes"], "tamoxifen " * 10_000) == [10_000]
    assert number_in(f"5{' ' * 80_000}mm{' .' * 80_000}", "mm", 1) == 5
    assert number_in(f"5{'.' * 80_000}x{'.' * 80_000}x", "mm", 1) is None
