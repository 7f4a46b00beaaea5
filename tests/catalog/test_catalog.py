import datetime as dt
from dataclasses import replace

import pytest

from patients import synthetic
from qa.catalog.data import fingerprint, names_in
from qa.catalog.definitions import build_set, builtin_definition
from qa.catalog.language import question_language, record_language
from qa.catalog.prompts import wording
from qa.catalog.questions import Question
from qa.catalog.recipes import Variant, recipe, recipe_names


def question_set(name):
    return build_set(name, builtin_definition(name))


BREAST = question_set("breast")
STUDY_KEYS = [f"CQ{n}" for n in range(1, 22)]


@pytest.mark.parametrize("recipe_name", recipe_names())
@pytest.mark.parametrize("set_name", names_in("sets"))
def test_every_recipe_can_ask_every_question(set_name, recipe_name):
    for question in (each for each in question_set(set_name).questions.values() if not each.is_written):
        choice = recipe(recipe_name).choice(question, Variant(guidance=True))
        assert list(choice.spellings) == question.all_options
        assert len(set(choice.wordings)) == 2
        assert all(question.guidance in prompt.question for prompt in choice.wordings)
        spelled = [text for texts in choice.spellings.values() for text in texts]
        assert len(set(spelled)) == len(spelled)


def test_the_studys_set_has_fewer_options_and_its_own_rule():
    study = question_set("breast-study")
    assert list(study.questions) == STUDY_KEYS
    assert study.question("CQ3").options == ["Left", "Right", "Bilateral"]
    assert [len(study.question(key).options) for key in ("CQ8", "CQ10")] == [19, 13]
    assert all(set(q.all_options) <= set(BREAST.question(q.key).all_options) for q in study.questions.values())
    assert "2015" in recipe("study").choice(study.question("CQ3"), Variant()).wordings[0].question
    assert "2015" not in recipe("study").choice(study.question("CQ1"), Variant()).wordings[0].question


def test_the_generators_truth_is_on_offer_and_never_contradicts_itself():
    for patient in synthetic.generate(72):
        truth = {key: value for key, value in patient.truth.items() if value is not None}
        assert all(value in BREAST.question(key).all_options for key, value in truth.items())
        assert [rule.message for rule in BREAST.contradictions if rule.holds(truth)] == []


def test_a_signature_follows_the_prompt_and_nothing_else():
    stem, side = recipe("stem"), BREAST.question("CQ3")
    variants = [
        Variant(),
        Variant(guidance=True),
        Variant(scorer="sum"),
        Variant(wordings=(1,)),
        Variant(free_text=True),
    ]
    assert len({stem.signature(side, variant) for variant in variants}) == len(variants)
    assert stem.signature(side, Variant(quotes=False)) == replace(stem, name="other").signature(side, Variant())


@pytest.mark.parametrize(("name", "released"), [("stem", "c1dd315dd7e5"), ("study", "37f72dee35b3")])
def test_released_adapters_still_fit_their_recipe_and_released_calibrators_step_aside(name, released):
    own, questions = recipe(name), [BREAST.question(key) for key in STUDY_KEYS]
    assert fingerprint([own.prompt_signature(each, Variant()) for each in questions]) == released
    assert all(own.signature(each, Variant()) != own.prompt_signature(each, Variant()) for each in questions)


@pytest.mark.parametrize(
    ("wording", "stem"), [("What is the pathological T class?", "Primary tumor (pT):"), ("Which cT is it?", "Answer:")]
)
def test_a_sites_own_staging_question_is_opened_as_a_built_in_one(wording, stem):
    question = Question("Q1", "T", [wording, "Which T?"], "", ["T1", "T2", "Unknown"])
    assert recipe("stem").choice(question, Variant()).wordings[0].stem == stem


def test_braces_in_a_question_or_a_record_stay_text():
    assert "{record} {0}" in recipe("study").reading("{record} {0}").record
    assert "{answer}" in wording("en").prompt("fact", "{answer}", dt.date.min, [("{x}", "{y}")], ["{z}"]).question


@pytest.mark.parametrize(
    ("key", "text", "option"),
    [
        ("CQ3", " left", "Left"),
        ("CQ8", "pt1c", "T1c"),
        ("CQ13", "90 %", "90"),
        ("CQ9", "18.0", "18"),
        ("CQ11", "3/2", None),
    ],
)
def test_options_as_people_write_them(key, text, option):
    assert BREAST.question(key).option_named(text) == option


def test_languages():
    assert question_language("Milloin potilas leikattiin?", "en") == "fi"
    assert question_language("When was the operation?", "fi") == "en"
    assert [question_language("pTNM?", own) for own in ("en", "fi")] == ["en", "fi"]
    for patient in synthetic.generate(12):
        assert record_language(" ".join(patient.cells.values())) == patient.language
