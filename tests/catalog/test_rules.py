import datetime as dt

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qa.catalog.data import CatalogError
from qa.catalog.definitions import build_set, builtin_definition
from qa.catalog.rules import condition

QUICK = settings(derandomize=True, max_examples=60, deadline=None)


def question(**fields):
    return {"title": "A title", "wordings": ["One?", "Two?"], "guidance": "", **fields}


TYPED = {
    "PSA": question(type="number", range=[0, 9000], decimals=2, unit="ng/ml"),
    "SIZE": question(type="number", range=[0, 30], decimals=1, unit="cm"),
    "DAY": question(type="date"),
    "GENE": question(type="text"),
    "SITES": question(type="list"),
    "NODES": question(type="ratio", range=[0, 20]),
    "SMOKES": question(type="yes_no"),
    "T": question(type="code", options=["T1a", "T1b", "T2", "Unknown"]),
}
QUESTIONS = build_set("typed", {"title": "Typed", "questions": TYPED}).questions


def holds(text, **answers):
    return all(each.holds(answers.get(each.question.key)) for each in condition(text, QUESTIONS))


@pytest.mark.parametrize(
    ("key", "typed", "value"),
    [
        ("PSA", "4,5 ng/mL", "4.50"),
        ("PSA", "1,250", "1250.00"),
        ("PSA", "4.5 mg/l", None),
        ("PSA", "<0.1", None),
        ("PSA", "4-6", None),
        ("PSA", "9001", None),
        ("SIZE", "18 mm.", "1.8"),
        ("DAY", "14.10.2019", "2019-10-14"),
        ("DAY", "in March 2019", "2019-03"),
        ("DAY", "2019", "2019"),
        ("DAY", "3/4/2019", "2019"),
        ("DAY", "2019-02-30", None),
        ("DAY", "2018 or 2019", None),
        ("GENE", "  BRCA2 \n pathogenic. ", "BRCA2 pathogenic"),
        ("GENE", "unknown", "Unknown"),
        ("SITES", "Liver; bone\nliver", "bone; liver"),
        ("SMOKES", "yes", "Yes"),
    ],
)
def test_a_value_has_one_spelling_or_is_none(key, typed, value):
    assert QUESTIONS[key].option_named(typed) == value


@QUICK
@given(st.sampled_from(sorted(TYPED)), st.text(max_size=30) | st.from_regex(r"[0-9.,/; -]{1,14}", fullmatch=True))
def test_a_value_read_again_is_itself(key, typed):
    value = QUESTIONS[key].option_named(typed)
    assert value is None or QUESTIONS[key].option_named(value) == value


@QUICK
@given(st.decimals(0, 9000, places=2), st.decimals(0, 9000, places=2))
def test_numbers_compare_as_numbers(answer, limit):
    assert (holds(f"PSA >= {limit}", PSA=str(answer)), holds(f"PSA < {limit}", PSA=str(answer))) == (
        answer >= limit,
        answer < limit,
    )


@QUICK
@given(*[st.dates(dt.date(2018, 1, 1), dt.date(2020, 12, 31))] * 2, st.sampled_from([4, 7, 10]))
def test_a_partial_date_is_before_a_day_only_if_all_of_it_is(day, limit, length):
    partial = day.isoformat()[:length]
    assert holds(f"DAY < {limit}", DAY=partial) == (partial < limit.isoformat()[:length])
    assert not (holds(f"DAY >= {limit}", DAY=partial) and day < limit)


def test_each_type_compares_in_its_own_way():
    assert holds("NODES > 0 and T = T1* | T2 and SITES = Liver", NODES="2/12", T="T1b", SITES="bone; liver")
    assert not holds("NODES > 0", NODES="0/12")
    assert not any(holds(text, PSA="Unknown", SMOKES="Unknown") for text in ("PSA < 1", "PSA >= 1", "SMOKES != Yes"))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"derived": ["Yes when NONE = 1"]}, "NONE, which is not a question"),
        ({"derived": ["Maybe when PSA > 1"]}, "write a rule as one of its answers"),
        ({"derived": ["Yes when SMOKES > 1"]}, "no number or date"),
        ({"derived": ["Yes when T = T9"]}, "T9, which it cannot be"),
        ({"derived": ["Yes when NEW = No"]}, "NEW is derived from itself"),
        ({"decimals": 1}, "only a number has decimals"),
        ({"formerly": {"Yes": ["No"]}}, "a name that another has had"),
    ],
)
def test_a_bad_rule_is_refused_with_its_cause(fields, message):
    with pytest.raises(CatalogError, match=message):
        build_set("typed", {"title": "Typed", "questions": TYPED | {"NEW": question(type="yes_no", **fields)}})


def test_gates_and_inputs_are_asked_first_and_inputs_are_added():
    questions = {"A": question(type="yes_no", not_when={"PSA": ["> 4"]}, derived=["No when T = T2"])} | TYPED
    built = build_set("typed", {"title": "Typed", "questions": questions})
    assert (built.asking_order[:3], built.to_ask(["A"])) == (["PSA", "T", "A"], ["T", "A"])
    assert [built.excluded_by("A", {"PSA": value}) for value in ("10.00", "4.00")] == ["PSA", None]


def test_a_set_of_the_first_format_keeps_its_patterns_and_its_site():
    rule = {"message": "No", "answers": {"CQ17": "Yes", "CQ13": r"[1-9]\d*"}}
    built = build_set("old", builtin_definition("breast") | {"contradictions": [rule], "summary": {"cancer": "DCIS"}})
    assert (built.broken_rules({"CQ17": "Yes", "CQ13": "90"}), built.summary.sites) == (
        [("No.", ["CQ17", "CQ13"])],
        ["breast"],
    )
