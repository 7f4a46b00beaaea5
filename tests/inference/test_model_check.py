import importlib

import pytest
from django.apps import apps

from patients.audit import SYSTEM
from qa.answers.models import LanguageModel
from qa.catalog.recipes import CHECKED_RECIPES
from qa.evaluation.calibration import calibrate_run
from qa.inference import model_check
from tests import factories
from tests.catalog.test_catalog import BREAST
from tests.scripted import ScriptedReader


def knowing(listed=True, opened=True, errors=None):
    """A reader that knows the answers under some recipes."""

    def favours(record, prompt):
        (answers,) = [each["answers"] for each in model_check._stored()["records"] if each["text"] in record]
        (key,) = [key for key in answers if any(w in prompt.question for w in BREAST.question(key).wordings)]
        knows = listed if "Options:" in prompt.question else opened
        return [(errors or {}).get(answers[key], answers[key]) if knows else "Unknown"]

    reader = ScriptedReader()
    reader.favours = favours
    return reader


@pytest.mark.parametrize(
    ("listed", "opened", "best", "passed"),
    [
        (True, True, "listed", True),
        (False, True, "opened", True),
        (True, False, "listed", True),
        (False, False, "listed", False),
    ],
)
def test_the_check_chooses_the_recipe(listed, opened, best, passed):
    result = model_check.check_model(knowing(listed, opened), CHECKED_RECIPES)[0]
    assert (result.recipe, result.passed, result.asked) == (best, passed, 20)


def test_a_hopeless_recipe_is_given_up_unless_it_is_the_models_own():
    asked = [model_check.check_model(knowing(listed=False), CHECKED_RECIPES, own)[1].asked for own in ("", "listed")]
    assert asked == [3, 20]


def test_a_model_that_finds_support_in_any_passage_is_no_judge():
    reader = ScriptedReader()
    assert not model_check.judges_passages(reader)
    right = [f"Answer: {each['right']}\n" for each in model_check._stored()["passages"]]
    reader.quotes = lambda prompt: any(each in prompt for each in right)
    assert model_check.judges_passages(reader)


def test_one_false_all_clear_fails_it():
    (result,) = model_check.check_model(knowing(errors={"N1a": "N0"}), ["opened"])
    assert (result.right, result.false_all_clears, result.passed) == (19, 1, False)


def test_an_upgrade_trusts_no_model_and_keeps_the_recipe_that_a_calibrator_or_an_adapter_needs(study, model):
    calibrate_run(SYSTEM, study.run(study.patients("C", 10)).pk)
    factories.model("plain")
    factories.model("adapter", base=factories.model("base"))
    LanguageModel.objects.update(recipe="study", trial=False)
    importlib.import_module("qa.answers.migrations.0007_unchecked_models").check_before_trusting(apps, None)
    assert list(LanguageModel.objects.exclude(recipe="study").values_list("name", "recipe")) == [("plain", "listed")]
    assert not LanguageModel.objects.filter(trial=False).exists()
