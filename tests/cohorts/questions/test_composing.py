import datetime as dt

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from qa.cohorts.generation.composing.over_time import write_sql
from qa.cohorts.generation.model import Model
from qa.cohorts.guard.noise import Protection
from qa.cohorts.linking.vocabulary import Vocabulary
from qa.cohorts.planning.building import build
from qa.engine.reader import LlamaReader

YEAR = dt.date.today().year

ANSWERS = {
    "How many patients are there?": 6,
    "  HOW MANY women have asthma ?\r\n": 2,
    "How many patients have asthma and anaemia?": 1,
    "How many patients have asthma or anemia?": 4,
    "How many patients have any of asthma, anemia and stroke?": 4,
    "How many patients have asthma but didn’t take aspirin?": 1,
    "How many patients have neither asthma nor anemia?": 2,
    "How many patients did not have asthma or take aspirin?": 2,
    "How many men have anemia or took warfarin?": 1,
    "How many women over 60 were given aspirin?": 1,
    "How many patients under 18 or over 69 have asthma?": 2,
    "How many patients have asthma and anemia or stroke?": 2,
    "How many patients had a rib fracture while having anemia?": 1,
    "Among patients with asthma, what percentage will develop anemia within 30 days of diagnosis?": pytest.approx(
        100 / 3
    ),
    "What is the prevalence of asthma per 1,000 patients?": 500,
    "What is the average time between diagnoses of asthma?": 730,
    "Among asthma patients, how many have anemia or took warfarin?": 2,
    "What is the percentage of anemia in patients with asthma?": pytest.approx(100 / 3),
    "What is the percentage of patients without anemia after asthma?": pytest.approx(200 / 3),
    "What percentage of patients with asthma were over 60 at diagnosis?": pytest.approx(200 / 3),
    "What percentage of patients with asthma were diagnosed in 2012 and took aspirin?": pytest.approx(100 / 3),
    "How many patients had asthma after age 71 and anemia before age 71?": 1,
    "How many patients aged 55 or older were given aspirin?": 3,
    "How many patients were diagnosed with asthma before the age of 6?": 1,
    f"How many patients with asthma are under {YEAR - 1945}?": 1,
    f"How many patients with asthma are at most {YEAR - 1945} years old?": 2,
    "How many patients were born before 1945 or after 1980?": 3,
    "How many patients had asthma in 2012?": 1,
    "In 2010, how many patients had asthma?": 2,
    "How many patients had asthma between 1 February 2010 and December 2011?": 1,
    "How many patients were first diagnosed with asthma after 2010?": 0,
    "How many patients with asthma had their first diagnosis in 2005?": 1,
    "How many patients had asthma at least twice?": 1,
    "How many patients had asthma fewer than 2 times?": 2,
    "How many patients had at least 2 diagnoses of asthma more than 700 days apart?": 1,
    "How many patients had at least 2 diagnoses of asthma within 1 year?": 0,
    "How many patients took aspirin after anemia?": 0,
    "How many patients took aspirin before anemia?": 2,
    "How many patients took aspirin within 14 days after asthma?": 1,
    "How many patients took aspirin within 13 days after asthma?": 0,
    "How many patients with asthma got no aspirin within 30 days of the diagnosis?": 2,
    "How many patients did not take warfarin in the year after asthma?": 2,
    "How many patients had anemia followed by a rib fracture within 300 days?": 1,
    "How many patients had asthma, then took aspirin, and then took warfarin?": 2,
    "How many patients took aspirin and warfarin within 30 days of each other?": 1,
    "How many patients were on aspirin and warfarin at the same time?": 1,
    "How many patients took aspirin for more than 30 days?": 1,
    "How many patients took aspirin for at least 30 days after a stroke?": 0,
    "How many patients were hospitalised with a stroke?": 1,
    "How many patients with asthma have at least 365 days of observation before their first diagnosis?": 1,
    "How many patients had a glucose level above 7 mmol/L?": 1,
    "How many diagnoses of asthma are there?": 4,
    "How many different drugs were prescribed?": 3,
    "What percentage of patients with asthma took warfarin?": pytest.approx(200 / 3),
    "What proportion of patients have asthma?": 0.5,
    "What is the prevalence of anemia in women?": pytest.approx(200 / 3),
    "What is the mean age at first diagnosis of asthma?": pytest.approx((70 + 5 + 65) / 3),
    "What is the median glucose level?": 7,
    "What is the average duration of asthma?": 15,
    "What is the average time from asthma to aspirin?": (14 + 276) / 2,
    "What is the average number of visits per patient, counting those with none?": pytest.approx(2 / 6),
    "How many triple-negative patients had neoadjuvant therapy?": 2,
    "How many patients with triple negative breast cancer did not have neoadjuvant treatment?": 1,
    "How many triple-negative women took aspirin?": 2,
    "How many patients are HER2-positive?": 1,
    "How many patients have T1 tumours?": 2,
    "How many patients have a Ki-67 above 20 %?": 1,
    "How many patients have a largest invasive diameter above 2 cm?": 1,
    "How many patients have a girth above 3 cm?": 1,
    "How many patients have a girth above 20 mm?": 2,
    "What is the mean Ki-67?": 20,
    "What percentage of patients are triple-negative?": 80,
}
TABLES = {
    "Count the patients with asthma by sex.": [["FEMALE", 2], ["MALE", 1]],
    "How many men and women took aspirin?": [["FEMALE", 2], ["MALE", 1]],
    "Number of asthma diagnoses per year": [[2005, 1], [2010, 2], [2012, 1]],
    "How many patients had asthma, by age group (0-17, 18-69, 70+) at diagnosis?": [
        ["0-17", 1],
        ["18-69", 1],
        [">= 70", 1],
    ],
    "What is the most common comorbidity of patients with anemia?": [["Asthma", 1]],
    "How many patients have asthma? Break it down by concept.": [["Asthma", 2], ["Childhood asthma", 1]],
    "What is the age distribution of patients at their first anemia?": [[55, 1], [70, 1]],
    "Count the patients by HER2 status": [["Negative", 1], ["Positive", 1]],
    "What is the number and percentage of men who have asthma?": [[1, pytest.approx(100 / 3)]],
}


@pytest.mark.slow
@pytest.mark.parametrize("question", [*ANSWERS, *TABLES])
def test_a_question_is_answered_in_a_form_that_an_analyst_may_run(asker, question):
    draft = asker.draft(question)

    assert (draft.method, draft.refusal) == ("composed", "")
    query = asker.query(draft.sql)
    assert query.rows().rows == (TABLES.get(question) or [[ANSWERS[question]]])
    assert query.verify_aggregate()
    assert not asker.reader.readings
    if (through_the_form := write_sql(build(draft.plan, Vocabulary(asker.session)))) != draft.sql:
        assert asker.query(through_the_form).rows().rows == query.rows().rows


def test_a_share_is_of_the_hidden_groups_too(asker):
    for question, shown in {
        "Percentage of patients by triple-negative": ["Yes", 4, 80],
        "Among patients with asthma, what is the percentage by sex?": ["FEMALE", 2, pytest.approx(200 / 3)],
    }.items():
        assert asker.query(asker.draft(question).sql).aggregates(Protection(2)).table.rows == [shown]


def test_the_reading_states_what_the_question_left_open(asker):
    assert asker.draft("How many women over 60 took aspirin after a stroke?").reading == (
        "The number of patients who are female and have a drug exposure to Aspirin at an age of over 60 "
        "1 or more days after a diagnosis of Cerebrovascular accident."
    )


def test_patients_can_be_listed(asker):
    assert asker.rows("Which patients have anemia?") == [[1], [2]]


@pytest.mark.parametrize(
    ("question", "reason"),
    [
        ("How many patients have severe asthma?", "“severe”"),
        ("How many patients stopped aspirin?", "“stopped”"),
        ("How many patients took only aspirin?", "“only”"),
        ("How many patients smoke?", "“smoke”"),
        ("How many patients had surgery?", "“surgery”"),
        ("How many patients took aspirin for asthma?", "aspirin for asthma"),
        ("How many patients with asthma were prescribed?", "prescribed"),
        ("How many patients are currently taking aspirin?", "currently"),
        ("How many patients had asthma but not in 2010?", "in 2010"),
        ("How many patients had asthma in 2010 or in 2012?", "in 2012"),
        ("How many patients had at least two of asthma, anemia and stroke?", "at least two"),
        ("How many patients took aspirin 30 days after asthma?", "30 days after"),
        ("How many patients had asthma and anemia after neoadjuvant therapy?", "after neoadjuvant"),
        ("How many women with asthma and men with anemia are there?", "and men"),
        ("How many patients had a glucose level above -2?", "above -"),
        ("How many patients had asthma on 2010-02-30?", "2010"),
        ("How many patients under 18 and over 65 had asthma?", "all those ages"),
        ("What is the prevalence of asthma in 2010?", "several definitions"),
        ("What percentage of patients took aspirin after a stroke?", "several readings"),
        ("How many patients died?", "records no death"),
        ("How many Asian patients are there?", "records no race"),
        ("How many patients had a glucose level above 126 mg/dL?", "no measurement in mg/dl"),
        ("How many patients have a Ki-67 above 20 mm?", "ki-67 above 20 mm"),
        ("Montako potilasta sai aspiriinia?", "montako"),
        ("'; DROP TABLE person; --", "drop table"),
        ("asthma", "Ask for a count"),
        ("  ?", "Write a question"),
        ("How many " * 100, "at most 600"),
    ],
)
def test_what_is_not_accounted_for_is_declined(asker, question, reason):
    draft = asker.draft(question)

    assert not draft.sql
    assert reason in draft.refusal


def test_the_model_chooses_between_readings_only_if_it_is_sure(asker):
    question = "How many patients had asthma twice?"
    refusal = asker.draft(question).refusal
    assert "exactly 2" in refusal and "at least 2" in refusal

    asker.reader.prefers = "at least 2"
    assert "at least 2" in asker.draft(question).reading


def test_a_liking_for_one_letter_is_no_choice(asker):
    asker.reader.favours = ["A"]

    assert "several readings" in asker.draft("How many patients are without asthma and anemia?").refusal


def test_a_real_model_scores_the_options_in_every_order(model_file):
    reader = LlamaReader(model_file)
    try:
        # Alike, so that no model has a reason to follow one of them from letter to letter.
        assert Model(lambda: reader).choose("How many had it?", "What is it?", ["a drug", "a drug"]) is None
    finally:
        reader.close()


WORDS = (
    "patients|women|with|without|who|had|were diagnosed with|took|asthma|anemia|aspirin|warfarin|glucose level|visits"
    "|and|or"
    "|not|,|after|before|within 30 days|of each other|first|diagnosis|over 60|in 2010|at least twice|by sex|by year"
    "|by age"
    "|at|then|triple-negative|Ki-67|per patient|from|to|duration|age|distinct|born|observation|among|of|for|drugs|other"
)


@settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(["How many", "What percentage of", "What is the average", "Top 3", "List", "Distribution of", ""]),
    st.lists(st.sampled_from(WORDS.split("|")), max_size=7),
)
def test_any_words_give_a_refusal_or_a_query_with_every_term(asker, opening, words):
    draft = asker.draft(" ".join([opening, *words]))

    assert bool(draft.sql) != bool(draft.refusal)
    assert not any(attempt.stage for attempt in draft.attempts)
    if draft.sql:
        assert all(f"({link.concepts[0].id})" in draft.sql for link in draft.links)
