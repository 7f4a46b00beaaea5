"""What an edit of a question does to the work that people have put into it."""

import json

import pytest
from django.core.management import CommandError, call_command
from django.test import Client
from django.urls import reverse

from patients.audit import SYSTEM
from qa.answers import sets
from qa.cohorts import abstracted
from qa.evaluation.gold_labels import usable_labels
from qa.evaluation.grading import grade
from qa.pipeline import submission
from qa.review import flags
from qa.review.set_forms import QuestionForm
from tests.chart.test_summary import cells, computed
from tests.factories import answered
from tests.review.test_facts import verify


@pytest.fixture
def editor(curator):
    client = Client()
    client.force_login(curator.user)
    return client


def edit(editor, key, **changes):
    version = sets.current_version()
    fields = QuestionForm.initial_of(version.question_set.questions[key]) | {"based_on": version.number} | changes
    return editor.post(reverse("question", args=["breast", key]), {k: v for k, v in fields.items() if v is not None})


def confirm(editor, asked, **answers):
    sent = {name: asked.context[name] for name in ("definition", "based_on")}
    return editor.post(reverse("confirm-set-edit", args=["breast"]), sent | answers)


@pytest.fixture
def corrected(reader, clinician, patient):
    reader.favours = ["Negative", "HER2-negative"]
    verify(clinician, answered(*submission.ask_standard(clinician, patient.public_id, ["CQ16"])), "Positive")


@pytest.mark.parametrize(("meaning", "value"), [("same", "Positive"), ("new", "Negative")])
def test_a_rewording_is_costed_first_and_keeps_corrections_if_the_meaning_is_the_same(
    corrected, editor, browse, clinician, patient, meaning, value
):
    asked = edit(editor, "CQ16", second="Is the tumour positive, or negative, for HER2?")
    assert ("Verifications: <strong>1</strong>" in asked.text, sets.current_version().number) == (True, 1)
    assert confirm(editor, asked).status_code == 200
    assert [confirm(editor, asked, CQ16=meaning).status_code for _ in range(2)] == [302, 302]
    assert sets.current_version().number == 2
    assert cells(computed(browse(clinician), patient), "CQ16")[0].value == value
    assert len(usable_labels(SYSTEM, sets.current_set(), review_labels=True).labels) == (meaning == "same")


def test_the_cohort_table_has_todays_names_and_no_answer_to_an_old_meaning(corrected, editor, patient):
    asked = edit(editor, "CQ16", options="HER2-positive\nHER2-negative\nUnknown")
    confirm(editor, asked, CQ16="same", **{"CQ16-0": "HER2-positive", "CQ16-1": "HER2-negative"})
    assert [(each.value, each.state) for each in abstracted.answers_about([patient.pk])] == [
        ("HER2-positive", "verified")
    ]
    confirm(editor, edit(editor, "CQ16", first="What is the PD-L1 status?"), CQ16="new")
    assert list(abstracted.answers_about([patient.pk])) == []


def test_a_correction_to_an_option_that_is_removed_needs_review_again(reader, editor, browse, clinician, patient):
    reader.favours = ["18", "T1c"]
    edit(editor, "CQ9", options="Multifocal\nUnknown")
    verify(clinician, answered(*submission.ask_standard(clinician, patient.public_id, ["CQ9"])), "Multifocal")
    confirm(editor, edit(editor, "CQ9", options="Unknown"), CQ9="same")
    assert [each.state for each in abstracted.answers_about([patient.pk])] == ["needs_review"]
    (cell,) = cells(computed(browse(clinician), patient), "CQ9")
    assert (cell.fact.verification, "option_gone" in [each["code"] for each in cell.fact.reasons]) == (None, True)
    verify(clinician, cell.fact.answer)
    assert [each.state for each in abstracted.answers_about([patient.pk]) if each.job.key == "CQ9"] == ["verified"]


def test_a_dispute_outlasts_a_rewording(reader, editor, browse, clinician, patient):
    (job,) = submission.ask_standard(clinician, patient.public_id, ["CQ16"])
    answered(job)
    flags.flag_answer(clinician, patient.public_id, job.public_id, "Wrong.")
    confirm(editor, edit(editor, "CQ16", first="HER2?"), CQ16="same")
    assert cells(computed(browse(clinician), patient), "CQ16")[0].review[0] == "Disputed"


def test_renamed_options_keep_corrections_labels_rules_and_false_all_clears(
    corrected, study, editor, browse, clinician, patient
):
    study.label({"P1": "Positive"}, "CQ16")
    asked = edit(editor, "CQ16", options="HER2-positive\nHER2-negative\nUnknown")
    confirm(editor, asked, CQ16="same", **{"CQ16-0": "HER2-positive", "CQ16-1": "HER2-negative"})
    study.reader.favours = ["HER2-negative"]
    response = computed(browse(clinician), patient)
    assert [cells(response, key)[0].value for key in ("CQ16", "CQ17")] == ["HER2-positive", "No"]
    (graded,) = grade(study.run(keys=["CQ16"]))
    assert (graded.truth, graded.evidence.question.misses(graded.truth, graded.value)) == ("HER2-positive", True)


def test_a_new_unit_is_a_new_meaning_whatever_is_said(reader, editor, clinician, patient):
    verify(clinician, answered(*submission.ask_standard(clinician, patient.public_id, ["CQ9"])), "18")
    before = sets.current_set().questions["CQ9"].meaning
    confirm(editor, edit(editor, "CQ9", unit="cm"), CQ9="same")
    assert sets.current_set().questions["CQ9"].meaning != before


def test_the_command_asks_too(corrected, tmp_path):
    definition, before = sets.current_version().definition, sets.current_set().questions["CQ16"].meaning
    definition["questions"]["CQ16"]["wordings"][0] = "HER2?"
    (file := tmp_path / "set.json").write_text(json.dumps(definition))
    with pytest.raises(CommandError, match=r"CQ16 has 1 verifications.*--meaning same"):
        call_command("question_sets", "import", "breast", file)
    for options in ({"meaning": "same"}, {}):
        call_command("question_sets", "import", "breast", file, **options)
    assert (sets.current_version().number, sets.current_set().questions["CQ16"].meaning) == (2, before)


@pytest.mark.parametrize(
    ("fields", "offer"),
    [
        ({"type": "yes_no", "options": "", "derived": "Yes when CQ9 > 20"}, "Yes, No, Unknown"),
        ({"type": "date", "not_when": "CQ9 <= 5"}, "a day, month or year, Unknown"),
        ({"type": "number", "least": 0, "most": 9000, "decimals": 2, "unit": "ng/ml"}, "0 to 9000 ng/ml, Unknown"),
        ({"type": "list"}, "items parted by semicolons, Unknown"),
    ],
)
def test_the_editor_makes_each_type_and_saves_it_again_unchanged(editor, fields, offer):
    new = {"based_on": sets.current_version().number, "key": "NEW", "title": "New", "first": "One?", "second": "Two?"}
    editor.post(reverse("new-question", args=["breast"]), new | {"options": "Yes\nNo\nUnknown"} | fields)
    assert edit(editor, "NEW").status_code == 302
    assert (sets.current_set().questions["NEW"].offer, sets.current_version().number) == (offer, 2)
