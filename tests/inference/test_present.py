import datetime as dt
from unittest.mock import Mock

import pytest

from patients.records.text import Record, RecordEntry
from qa.answers import assessment
from qa.catalog.fields import Field
from qa.catalog.recipes import recipe
from qa.catalog.tense import Tense, tense_of
from qa.engine.requests import Reply
from qa.inference.checks import Form
from qa.inference.context import Context
from qa.inference.free import Drafter, FreeQuestion
from qa.inference.typed import TypedDrafter
from tests.scripted import ScriptedReader

ON, OFF = "She is on letrozole.", "Letrozole is stopped."
MENTIONS = [f"Her {part} pain was put down to letrozole." for part in ("hand", "knee", "hip", "back", "neck")]
LIST = "Medications: warfarin, metoprolol, pantoprazole and paracetamol."


@pytest.mark.parametrize(
    ("question", "is_asked"),
    [
        ("Is she on letrozole?", True),
        ("Which opioid does he take?", True),
        ("Current therapy?", True),
        ("Has she still got a port?", True),
        ("Käyttääkö hän varfariinia?", True),
        ("Onko hänellä nyt kipuja?", True),
        ("Is she still on first-line letrozole?", True),
        ("Does she have a port?", True),
        ("Mikä on potilaan lääkitys?", True),
        ("Sairastaako hän nyt diabetesta?", True),
        ("Is she still on letrozole since the last visit?", True),
        ("Is she still on the letrozole that was started in March?", True),
        ("What was her current therapy?", False),
        ("What is the latest chemotherapy?", False),
        ("Is it true that she had a thrombosis?", False),
        ("Ovatko imusolmukkeet olleet suurentuneet?", False),
        ("Has she ever had letrozole?", False),
        ("Has she had letrozole?", False),
        ("Was he still on steroids?", False),
        ("Is there a history of thrombosis?", False),
        ("What is the first drug that she was given?", False),
        ("Does the record mention letrozole?", False),
        ("Onko hän saanut letrotsolia?", False),
        ("Letrozole?", False),
    ],
)
def test_which_questions_are_about_the_present(question, is_asked):
    assert (tense_of(question) == Tense.NOW) == is_asked


@pytest.fixture
def model():
    """It sees an end in the word "stopped", and otherwise says yes to any passage with the drug's name."""
    reader = ScriptedReader()
    reader.favours = ["Yes"]
    reader.ended = lambda prompt: "ended" if "stopped" in prompt or "no new" in prompt else "continues"
    reader.quotes = lambda prompt: "No" if "stopped" in prompt else True
    return reader


def context_of(model, notes, judges=True, one_day=False):
    entries = (
        RecordEntry(n, dt.date(2024, 1 if one_day else n, 1), None, "note", (), text) for n, text in enumerate(notes, 1)
    )
    return Context(Record(tuple(entries)), recipe("opened"), model, judges=judges)


def drafted(model, notes, question, form=Form.YES_NO, judges=True, one_day=False, **more):
    context = context_of(model, notes, judges, one_day)
    draft = Drafter(context, FreeQuestion(question, "en", dt.date(2025, 1, 1), form, **more)).draft()
    said = [(text, passage.text) for text, passage in draft.statements]
    return said, [each.text for each in draft.conflicts], draft.score


def test_a_stopped_drug_is_not_current_though_the_model_says_yes_of_the_whole_record(model):
    assert drafted(model, [ON, OFF], "Is she on letrozole now?")[:2] == ([("No", OFF)], [ON])


@pytest.mark.parametrize("field", [Field("yes_no"), Field("choice", ("Yes", "No"))])
def test_nor_is_it_in_a_column_of_a_table(model, field):
    drafter = TypedDrafter(context_of(model, [ON, OFF]), field, "Is she on letrozole?", "en", dt.date(2025, 1, 1))
    value, draft = drafter.draft()
    assert (value, draft.statements[0][1].text) == ("No", OFF)


def test_it_has_still_been_had(model):
    assert drafted(model, [ON, OFF], "Has she had letrozole?")[0] == [("Yes", ON)]


def test_the_last_word_counts(model):
    ((answer, _),), *_ = drafted(model, [ON, OFF, "Letrozole is resumed."], "Is she on letrozole?")
    assert answer == "Yes"


def test_what_was_denied_and_has_come_since_is_there(model):
    notes = ["No effusion.", "CT shows an effusion."]
    model.favours, model.quotes = ["No"], lambda prompt: "No" if "No effusion" in prompt else "Yes"
    assert drafted(model, notes, "Is there an effusion?")[:2] == ([("Yes", notes[1])], notes[:1])


def test_no_new_metastases_do_not_end_the_old_ones(model):
    notes = ["She has bone metastases.", "The scan shows no new bone metastases."]
    model.quotes = lambda prompt: "No" if "no new" in prompt else True
    assert drafted(model, notes, "Does she have bone metastases?")[0] == [("Yes", notes[0])]


@pytest.mark.parametrize(("drug", "answer"), [("warfarin", "No"), ("metoprolol", "Yes")])
def test_a_drug_that_is_left_off_a_list_is_doubted(model, drug, answer):
    model.quotes = lambda prompt: prompt.count(drug) == 2
    ((said, _),), conflicts, score = drafted(model, [LIST, LIST.replace("warfarin", "apixaban")], f"Is he on {drug}?")
    assert (said, conflicts, score <= 0.5) == (answer, [LIST] * (answer == "No"), answer == "No")


def test_a_written_answer_that_has_ended_is_asked_for_again(model):
    notes = ["Her therapy is letrozole.", OFF, "Her therapy is capecitabine."]
    model.write = lambda prompt, *_, **__: Reply(
        "capecitabine" if "No longer letrozole" in prompt.stem else "letrozole", (-0.1,), True
    )
    assert drafted(model, notes, "What is her therapy?", Form.FACT)[:2] == ([("capecitabine", notes[2])], notes[:1])


@pytest.mark.parametrize("form", [Form.FACT, Form.LIST])
def test_if_nothing_takes_its_place_the_end_is_shown_against_it(model, form):
    model.reply = "letrozole"
    _, conflicts, score = drafted(model, ["Her therapy is letrozole.", OFF], "What is her therapy?", form)
    assert conflicts == [OFF]
    assert score <= 0.5


def test_a_dose_ends_with_its_drug(model):
    model.reply = "20 mg"
    notes = ["Tamoxifen 20 mg.", "Tamoxifen is stopped."]
    _, conflicts, score = drafted(model, notes, "What is her tamoxifen dose?", Form.FACT)
    assert (conflicts, score) == (notes[1:], 0.5)


def test_text_that_is_copied_forward_undoes_no_stop(model):
    model.favours = ["No"]
    model.quotes = lambda prompt: "No" if "stopped" in prompt else "Yes"
    assert drafted(model, [ON, OFF, ON], "Is she on letrozole?")[0] == [("No", OFF)]


@pytest.mark.parametrize(
    ("notes", "question", "options"),
    [
        ([ON, OFF, ON], "Is she on letrozole?", {}),
        ([ON, OFF], "Is she on letrozole?", {"one_day": True}),
        (
            ["She is on letrozole therapy.", "Letrozole therapy is stopped.", "Letrozole is resumed."],
            "Is she on letrozole therapy?",
            {},
        ),
    ],
)
def test_an_end_that_may_not_be_the_last_word_only_casts_doubt(model, notes, question, options):
    ((answer, _),), conflicts, score = drafted(model, notes, question, **options)
    assert (answer, conflicts[0], score) == ("Yes", notes[1], 0.5)


@pytest.mark.parametrize("count", [1, 5])
def test_mere_mentions_do_not_hide_the_end(model, count):
    model.quotes = lambda prompt: "No" if "stopped" in prompt else "Unknown" if "pain" in prompt else True
    notes = [ON, OFF, *MENTIONS[:count]]
    assert drafted(model, notes, "Is she on letrozole?")[0] == [("No", OFF)]


def test_nor_the_start(model):
    model.favours = ["No"]
    model.quotes = lambda prompt: "No" if "not on" in prompt else "Unknown" if "pain" in prompt else "Yes"
    assert drafted(model, ["She is not on letrozole.", ON, *MENTIONS], "Is she on letrozole?")[0] == [("Yes", ON)]


def test_a_second_end_in_the_words_of_the_first_casts_doubt(model):
    model.quotes = lambda prompt: "No" if "stopped" in prompt else "Unknown" if "pain" in prompt else True
    notes = [ON, OFF, "Letrozole is resumed.", OFF, MENTIONS[0]]
    ((answer, _),), conflicts, score = drafted(model, notes, "Is she on letrozole?")
    assert (answer, conflicts[0], score) == ("Yes", OFF, 0.5)


def test_a_name_with_a_case_ending_is_the_same_name(model):
    notes = ["Marevan on käytössä.", "Marevan stopped."]
    assert drafted(model, notes, "Käyttääkö hän nyt Marevania?")[0] == [("No", notes[1])]


def test_a_column_gets_no_value_that_it_does_not_offer(model):
    field = Field("choice", ("Yes", "Previously", "Never"))
    drafter = TypedDrafter(context_of(model, [ON, OFF]), field, "Is she on letrozole?", "en", dt.date(2025, 1, 1))
    value, draft = drafter.draft()
    assert (value, draft.conflicts[0].text, draft.score) == ("Yes", OFF, 0.5)


@pytest.mark.parametrize(("raw", "conflict", "shown"), [(0.5, 1, 0.5), (0.5, 0, 0.9), (0.8, 1, 0.9)])
def test_a_calibrator_does_not_lift_the_doubt(monkeypatch, raw, conflict, shown):
    monkeypatch.setattr(assessment.FreeCalibrator, "from_dict", lambda _: Mock(predict=lambda _: 0.9))
    monkeypatch.setattr(assessment, "_track_record", lambda *_: "")
    assert assessment.assess_free({"Yes": raw}, "Yes", {"conflict": conflict}, Mock()).confidence == shown


def test_an_end_that_reads_as_a_yes_turns_no_answer(model):
    model.quotes = True
    assert drafted(model, [ON, OFF], "Is she on letrozole?")[0][0][0] == "Yes"


@pytest.mark.parametrize(
    ("notes", "question"),
    [
        (
            ["Allergies: penicillin, codeine, latex.", "Avoid codeine, latex, and contrast."],
            "Is penicillin an allergy?",
        ),
        ([LIST, "Discontinued medications: metoprolol."], "Is he on warfarin?"),
        (["She takes hydrocortisone.", "Hydrochlorothiazide is stopped."], "Is she on hydrocortisone?"),
    ],
)
def test_other_things_end_nothing(model, notes, question):
    model.quotes = lambda prompt: notes[0] in prompt
    assert drafted(model, notes, question)[:2] == ([("Yes", notes[0])], [])


def test_a_model_that_cannot_judge_passages_turns_no_answer(model):
    model.favours = ["No"]
    notes = ["There is no effusion.", "There is still no effusion."]
    assert drafted(model, notes, "Is there an effusion?", judges=False)[0][0][0] == "No"


def test_a_follow_up_has_its_own_subject_and_may_borrow_the_tense(model):
    notes = ["She is on letrozole and zoledronate.", OFF]
    model.ended = lambda prompt: "ended" if "stopped" in prompt and "of letrozole" in prompt else "continues"
    earlier = [("Has she had letrozole?", "Yes")]
    assert drafted(model, notes, "Is she on zoledronate too?", earlier=earlier)[0] == [("Yes", notes[0])]
    assert drafted(model, notes, "And letrozole?", earlier=[("Is she on zoledronate?", "Yes")])[0] == [("No", OFF)]


def test_the_year_of_the_tumour_in_focus_does_not_make_it_a_question_about_the_past(model):
    focus = "Answer only about the cancer of the left breast (2021)."
    assert drafted(model, [ON, OFF], f"Is she on letrozole? {focus}", focus=focus)[0] == [("No", OFF)]
