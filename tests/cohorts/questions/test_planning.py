"""Outlines: their limits, what they lack, and how they are filled from a question."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qa.cohorts.errors import Declined
from qa.cohorts.generation.composing.describing import describe
from qa.cohorts.generation.composing.over_time import write_sql
from qa.cohorts.generation.model import Model
from qa.cohorts.generation.terms import with_slots
from qa.cohorts.linking.vocabulary import Vocabulary
from qa.cohorts.planning.building import build
from qa.cohorts.planning.model_filling import model_pick, plan_examples
from qa.cohorts.planning.outline import Outline, Row, read_limits, write_limits
from qa.cohorts.planning.proposing import propose
from qa.engine.reader import LlamaReader
from tests.cohorts.questions.conftest import ASTHMA


@pytest.mark.parametrize(
    ("text", "bounds"),
    [
        ("", ()),
        ("≥ 7,5", ((">=", 7.5),)),
        ("18–64", ((">=", 18), ("<=", 64))),
        ("65+", ((">=", 65),)),
        ("<-2", (("<", -2),)),
    ],
)
def test_limits_are_read(text, bounds):
    assert read_limits(text) == bounds


@pytest.mark.parametrize("text", ["old", "64-18", "> 5 and < 2", "1,000", "> 1; DROP TABLE person", "1.2.3", "5 6"])
def test_what_is_no_limit_is_refused(text):
    with pytest.raises(Declined, match="no limit"):
        read_limits(text)


@settings(derandomize=True, max_examples=50)
@given(st.sampled_from([">", ">="]), st.integers(-99, 99), st.sampled_from(["<", "<="]), st.integers(1, 999))
def test_limits_survive_being_written(above, low, below, width):
    bounds = ((above, low), (below, low + width + 0.5))
    assert read_limits(write_limits(bounds)) == bounds


@pytest.mark.parametrize(
    ("outline", "reason"),
    [
        (Outline("survival", [Row(role="outcome")]), "needs an index"),
        (Outline("percent", [Row()]), "needs an outcome"),
        (Outline("patients", [Row(role="outcome")]), "Row A: This measure has no use"),
        (Outline("patients", [Row(logic="or")]), "needs an earlier row"),
        (Outline("patients", [Row(), Row(role="anchor")]), "Row B: No row is timed"),
        (Outline("patients", [Row(relation="after", anchor="B"), Row(relation="after", anchor="A")]), "by itself"),
        (Outline("patients", [Row(relation="during", anchor="B"), Row("Procedure")]), "with a duration"),
        (Outline("patients", [Row()], groups=["year"]), "need an index"),
        (Outline("patients", groups=["age now"], bands="0-50, 40+"), "overlap"),
        (Outline("incidence", [Row(role="outcome"), Row(role="outcome")]), "must be an event"),
        (Outline("incidence", [Row(role="outcome")], since="2020-01-02", until="2020-01-01"), "ends before"),
    ],
)
def test_an_outline_says_what_it_lacks(outline, reason):
    with pytest.raises(Declined, match=reason):
        build(outline)


def test_removing_a_row_keeps_the_others_timed_by_the_same_events():
    outline = Outline(rows=[Row(), Row(), Row(anchor="A"), Row(anchor="B"), Row(anchor="D")])
    outline.remove(1)
    assert [row.anchor for row in outline.rows] == ["", "A", "", "C"]


@pytest.mark.parametrize("example", plan_examples(), ids=lambda each: each.title[:40])
def test_each_example_is_what_the_decoder_would_write(example):
    def pick(lines, options):
        wanted = example.text.removeprefix(lines).split("\n")[0].strip()
        return wanted if wanted in options else options[0]

    proposal = propose(with_slots(example.title), pick)
    assert proposal.lines == example.text
    assert write_sql(build(proposal.outline))


@settings(derandomize=True, max_examples=80, deadline=None)
@given(st.sampled_from(plan_examples()), st.randoms(use_true_random=False))
def test_whatever_is_picked_no_term_is_lost(example, random):
    question = with_slots(example.title)
    proposal = propose(question, lambda lines, options: random.choice(options))
    held = {name for row in proposal.outline.rows for _, name in row.concepts}
    assert set(question.slots) <= held | set(proposal.left_out)
    with suppress(Declined):
        plan = build(proposal.outline)
        assert write_sql(plan) and all(name in describe(plan) for name in held)


def test_without_a_model_a_declined_question_fills_the_plan_as_far_as_it_goes(asker):
    draft = asker.draft("What is the incidence of severe asthma in women, by year?")

    assert not draft.sql and not asker.reader.prompts
    assert (draft.plan.measure, draft.plan.groups, draft.left_out) == ("incidence", ["year"], ["severe"])
    assert [(row.kind, row.role) for row in draft.plan.rows] == [
        ("Condition", "outcome"),
        ("gender_concept_id", "cohort"),
    ]


def test_the_model_fills_the_plan_after_examples_and_nothing_is_run(asker):
    asker.reader.favours = lambda record, prompt: ["excluded"] if prompt.stem.endswith("drug_1:") else []

    draft = asker.draft("Count the asthma patients who steered clear of warfarin", fills=True)

    assert (draft.sql, draft.planned_by, draft.attempts) == ("", "model", [])
    assert asker.query(draft.proposed_sql).rows().rows == [[1]]
    assert "stayed clear" in asker.reader.readings[0].examples[-1][0]


@pytest.mark.slow
def test_a_real_model_can_only_write_a_plan(model_file):
    reader = LlamaReader(model_file)
    try:
        question = with_slots("What is the incidence of condition_1?")
        examples = [each for each in plan_examples() if "incidence" in each.title]
        proposal = propose(question, model_pick(question, examples, Model(lambda: reader)))
    finally:
        reader.close()
    assert proposal.lines.startswith("measure: ") and proposal.outline.rows[0].concepts == [[0, "condition_1"]]


@pytest.mark.parametrize(
    ("question", "lines"),
    [
        ("Enumerate those with condition_1, condition_2 or condition_3", ["condition_2: alternative"]),
        ("Enumerate those with condition_1 and no drug_1", ["drug_1: excluded"]),
        ("Enumerate those with condition_1 before drug_1", ["condition_1 timing: before drug_1"]),
        ("Enumerate those with condition_1 who had drug_1 afterwards", ["drug_1 timing: after condition_1"]),
    ],
)
def test_no_pick_can_pass_over_an_or_a_not_or_an_order(question, lines):
    assert set(lines) <= set(propose(with_slots(question)).lines.split("\n"))
    contrary = propose(with_slots(question), lambda said, options: "patients" if said == "measure:" else options[-1])
    assert {line.partition(": ")[2] for line in lines} <= {
        line.partition(": ")[2] for line in contrary.lines.split("\n")
    }


def asthma(**more):
    return Row(role="index", concepts=[[ASTHMA, "Asthma"]], **more)


@pytest.mark.parametrize(
    ("outline", "rows"),
    [
        (Outline("records", [asthma(days=">= 0")], groups=["days"]), [[10, 1], [20, 1]]),
        (Outline("patients", [asthma()], groups=["followed"]), [[9, 1], [10, 1]]),
        (
            Outline("records", [Row("Drug", "index")], groups=["year"], change=True),
            [[2010, 2, None], [2011, 1, -50], [2013, 1, None], [2015, 1, None]],
        ),
        # The first patient's drugs came before her second diagnosis only.
        (Outline("percent", [asthma(), Row("Drug", "outcome", relation="before", anchor="A")]), [[0]]),
    ],
)
def test_a_plan_gives_what_its_rows_say(asker, outline, rows):
    assert asker.query(write_sql(build(outline, Vocabulary(asker.session)))).rows().rows == rows


@pytest.mark.parametrize(
    ("question", "lines", "left_out"),
    [
        ("Incidence of condition_1 or condition_2", ["condition_1: outcome", "condition_2: alternative"], []),
        ("Incidence of condition_1 in patients without drug_1", ["condition_1: outcome", "drug_1: excluded"], []),
        ("Incidence of condition_1 among patients with drug_1", ["condition_1: outcome", "drug_1: required"], []),
        ("Kaplan-Meier curve from drug_1 to condition_1", ["drug_1: index", "condition_1: outcome"], []),
        ("How many have condition_1 with or without drug_1?", ["condition_1: required"], ["or", "without"]),
    ],
)
def test_the_first_values_keep_the_questions_logic_or_say_that_they_do_not(question, lines, left_out):
    proposal = propose(with_slots(question))
    assert set(lines) <= set(proposal.lines.split("\n")) and proposal.left_out == left_out
