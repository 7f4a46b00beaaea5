"""A question that leaves something open gives a plan to confirm, and no number."""

import pytest

from qa.cohorts.generation.composing.over_time import write_sql
from qa.cohorts.generation.drafts import Example
from qa.cohorts.linking.vocabulary import Vocabulary
from qa.cohorts.planning.building import build


@pytest.mark.parametrize(
    ("question", "left_open"),
    [
        ("How many patients have asthma, by age?", "at what time the age"),
        ("How many patients are there by age group?", "how wide"),
        ("How many patients started aspirin in 2015?", "start again"),
        ("How many patients had a first asthma and started aspirin in 2010?", "start again"),
        ("How many patients had anemia while taking aspirin?", "how long after a prescription"),
        ("How many patients had a hip fracture?", "No concept is called “hip fracture”"),
    ],
)
def test_what_is_left_open_is_named_and_its_plan_is_whole(asker, question, left_open):
    draft = asker.draft(question, fills=True)

    assert (draft.sql, draft.planned_by, draft.left_out, asker.reader.prompts) == ("", "parser", [], [])
    assert len(draft.assumed) == 1 and left_open in draft.assumed[0]
    confirmed = write_sql(build(draft.plan, Vocabulary(asker.session)))
    assert asker.query(confirmed).rows().rows == asker.query(draft.proposed_sql).rows().rows != []


@pytest.mark.parametrize(
    ("question", "rows"),
    [
        ("How many patients have asthma, by age at diagnosis?", [[5, 1], [65, 1], [70, 1]]),
        ("What are the 2 most common conditions?", [["Anemia", 2], ["Asthma", 2]]),
        ("How many patients started aspirin for the first time in 2015?", [[1]]),
        ("How many patients had a closed fracture of hip?", [[1]]),
        ("How many patients have asthma, by code?", [[11, "Asthma", 2], [12, "Childhood asthma", 1]]),
    ],
)
def test_a_question_that_says_it_is_answered_at_once(asker, question, rows):
    assert asker.rows(question) == rows


def test_a_saved_example_vouches_only_for_its_own_loosely_linked_term(asker):
    def saved(question):
        draft = asker.draft(question)
        return {"examples": [Example(question, draft.sql or draft.proposed_sql)]}

    question = "How many patients had hip fracture?"
    assert asker.draft(question, **saved("How many patients had anemia?")).assumed
    assert asker.rows(question, **saved(question)) == [[1]]
