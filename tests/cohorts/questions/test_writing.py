import pytest

from qa.cohorts.generation.drafts import Example
from qa.cohorts.generation.writing import REPAIRS

QUESTION = "How many women had lingering asthma after 2009?"
GOOD = (
    "SELECT COUNT(DISTINCT p.person_id) FROM person p JOIN condition_occurrence c ON c.person_id = p.person_id "
    "WHERE c.condition_concept_id IN (:condition_1) AND p.gender_concept_id = 8532 "
    "AND c.condition_start_date >= DATE '2010-01-01' AND c.condition_end_date > c.condition_start_date"
)


@pytest.fixture(autouse=True)
def sure_of_its_query(asker):
    asker.reader.prefers = "into account"


def test_unread_words_that_the_model_cannot_vouch_for_are_not_dropped(asker):
    asker.reader.replies, asker.reader.prefers = ["SELECT COUNT(*) FROM person"] * 2, "ignores"

    assert "“wheeze”" in asker.draft("How many patients wheeze?", writes=True).refusal


def test_a_trial_model_never_writes(asker):
    assert "“lingering”" in asker.draft(QUESTION).refusal
    assert not asker.reader.prompts


def test_a_larger_model_writes_from_the_sources_and_sees_no_concept_id(asker):
    asker.reader.replies = [GOOD + "; This counts them."]

    draft = asker.draft(QUESTION, writes=True)

    assert (draft.method, asker.query(draft.sql).rows().rows) == ("written", [[1]])
    assert {source.kind for source in draft.sources} == {"schema", "example"}
    assert "condition_occurrence(person_id" in asker.reader.readings[0].record
    assert "lingering condition_1 after 2009" in asker.reader.prompts[0].question


@pytest.mark.parametrize(
    ("old", "new", "stage", "error"),
    [
        ("FROM person p", "FROM FROM", "parse", "cannot be read"),
        ("c.condition_end_date", "c.finish", "names", "finish"),
        ("IN (:condition_1)", "= 317009", "coverage", "does not use :condition_1"),
        ("(:condition_1)", "(:condition_1, 317009)", "coverage", "317009"),
        ("(:condition_1)", "(:condition_1, :drug_1)", "coverage", "no drug_1"),
        (" AND p.gender_concept_id = 8532", "", "coverage", "“women”"),
        ("2010-01-01", "1999-01-01", "coverage", "“after 2009”"),
        ("> c.condition_start_date", "> p.person_id", "plan", "DATE"),
        ("> c.condition_start_date", "> CAST(p.person_source_value AS DATE)", "run", "date"),
    ],
)
def test_a_failure_is_pinned_to_its_stage_and_repaired(asker, old, new, stage, error):
    asker.reader.replies = [GOOD.replace(old, new), GOOD]

    draft = asker.draft(QUESTION, writes=True)

    assert [attempt.stage for attempt in draft.attempts] == [stage, ""]
    assert error in draft.attempts[0].error
    assert draft.attempts[0].error in asker.reader.prompts[1].question
    assert draft.sql == draft.attempts[1].sql


def test_repairs_are_bounded(asker):
    asker.reader.replies = [f"SELECT column_{n} FROM person" for n in range(9)]

    draft = asker.draft(QUESTION, writes=True)

    assert (draft.sql, len(draft.attempts)) == ("", 1 + REPAIRS)
    assert "“names”" in draft.refusal


def test_a_gap_that_the_model_reports_is_a_refusal(asker):
    asker.reader.replies = ["SELECT 'CANNOT: severity is not recorded'"]

    assert "severity is not recorded" in asker.draft(QUESTION, writes=True).refusal


def test_a_term_with_no_concept_is_not_left_to_the_models_memory(asker):
    asker.reader.replies = ["SELECT COUNT(*) FROM condition_occurrence WHERE condition_concept_id = 255573"] * 2

    assert "255573" in asker.draft("How many patients have gout?", writes=True).refusal


def test_a_built_in_example_is_filled(asker):
    draft = asker.draft("In which year were the most patients diagnosed with asthma, and how many?")

    assert (draft.method, asker.query(draft.sql).rows().rows) == ("example", [[2010, 2]])


SAVED = Example(
    "How many patients had lingering anemia of over 5 days?",
    "SELECT COUNT(*) FROM condition_occurrence WHERE condition_concept_id IN (13) "
    "AND condition_end_date - condition_start_date > 5",
    "duckdb",
)


def test_a_saved_example_is_filled_with_other_terms_and_numbers(asker):
    assert asker.rows("How many people had lingering asthma of over 15 days?", examples=[SAVED]) == [[1]]
    assert asker.rows("How many people had lingering asthma of over 9 days?", examples=[SAVED]) == [[2]]


@pytest.mark.parametrize(
    "question",
    [
        "How many women had lingering anemia of over 5 days?",
        "How many patients had lingering anemia of under 5 days?",
        "How many patients had no lingering anemia of over 5 days?",
        "How many patients had lingering aspirin of over 5 days?",
    ],
)
def test_an_example_that_says_something_else_is_not_used(asker, question):
    assert not asker.draft(question, examples=[SAVED]).sql


def test_an_example_is_used_only_in_its_dialect_and_while_it_is_kept(asker):
    assert asker.draft(SAVED.question, examples=[SAVED]).sql
    assert not asker.draft(SAVED.question, examples=[Example(SAVED.question, SAVED.sql, "postgres")]).sql
    assert not asker.draft(SAVED.question).sql


def test_the_sites_own_definition_wins_for_its_own_term_only(asker):
    own = Example(
        "How many patients have anemia?",
        "SELECT COUNT(*) FROM condition_occurrence WHERE condition_concept_id IN (13, 16)",
    )

    assert asker.rows("Number of people who have anaemia", examples=[own]) == [[3]]
    assert asker.draft("How many patients have asthma?", examples=[own]).method == "composed"
