import pytest

from qa.catalog.recipes import CHECKED_RECIPES, Variant, recipe
from qa.inference.standard import choice_for
from tests.catalog.test_catalog import BREAST

RECORD = "The carcinoma is 12.5 mm, or 1,3 cm, in a specimen of 4 cm. ER 0.5 %. Ki-67 17.5 %."


def meant(recipe_name, key, reply):
    question = BREAST.question(key)
    choice = choice_for(recipe(recipe_name), question, Variant(), RECORD)
    return [option for option, texts in choice.spellings.items() if reply in [text.strip() for text in texts]]


@pytest.mark.parametrize(
    ("key", "reply", "option"),
    [
        ("CQ8", "pT1c", "T1c"),
        ("CQ8", "ypT2", "ypT2"),
        ("CQ3", "left", "Left"),
        ("CQ12", "Not documented", "Unknown"),
        ("CQ9", "12.5", "13"),
        ("CQ9", "12.5 mm.", "13"),
        ("CQ9", "1,3 cm", "13"),
        ("CQ9", "4 cm", "40"),
        ("CQ9", "4", "4"),
        ("CQ13", "0.5 %", "0"),
        ("CQ15", "17.5%", "18"),
        ("CQ11", "2 of 14", "2/14"),
    ],
)
def test_a_natural_spelling_counts_for_its_option(key, reply, option):
    assert meant("listed", key, reply) == [option]


@pytest.mark.parametrize("name", CHECKED_RECIPES)
def test_a_code_counts_with_or_without_its_prefix_and_those_in_the_record_are_proposed(name):
    assert meant(name, "CQ10", "N1a") == meant(name, "CQ10", "pN1a") == ["N1a"]
    choice = choice_for(recipe(name), BREAST.question("CQ10"), Variant(), "G II, pT2N1aL0.")
    assert all("in the record: N1a\n" in f"{prompt.question}\n" for prompt in choice.wordings)


def test_the_records_own_figures_count_in_every_recipe():
    assert meant("stem", "CQ9", "12.5 mm") == meant("study", "CQ9", "12.5") == ["13"]


def test_a_full_stop_may_end_a_word_but_not_a_number():
    assert [recipe("listed").choice(BREAST.question(key), Variant()).ending for key in ("CQ12", "CQ9")] == [
        "clause",
        "line",
    ]


def test_the_model_is_given_the_guidance():
    question = BREAST.question("CQ10")
    assert question.guidance in recipe("listed").choice(question, Variant()).wordings[0].question
