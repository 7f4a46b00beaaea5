import datetime as dt

import pytest
from django.utils import timezone

from ccqa_core.errors import Refusal
from patients.audit import SYSTEM
from patients.models import Document
from qa.answers.models import Job, LanguageModel
from qa.answers.scope import Scope
from qa.catalog.recipes import recipe_names
from qa.pipeline import submission
from tests import factories
from tests.answers.test_answering import codes, free

THERAPY = "She was given docetaxel in 2019. Letrozole was started afterwards."


@pytest.fixture(params=recipe_names())
def every_recipe(request, model):
    LanguageModel.objects.update(recipe=request.param)


def quoted(answer):
    return [quote["text"] for quote in answer.quotes]


def page(browse, actor, patient):
    return browse(actor).get(f"/patients/{patient.public_id}/").text


def test_an_answer_comes_with_the_passage_that_states_it(reader, patient, every_recipe):
    answer = free(patient, "How large is the carcinoma?")
    (quote,) = answer.quotes
    assert (answer.value, quote["text"], quote["date"]) == ("18 mm", "Invasive ductal carcinoma, 18 mm.", "2021-03-04")
    assert Document.objects.get(pk=quote["document"]).text[quote["start"] : quote["end"]] == quote["text"]
    assert list(answer.probabilities) == ["18 mm"]
    assert f"Today is {timezone.localdate()}" in reader.prompts[0].question


def test_a_question_is_asked_as_typed_even_if_it_is_a_standard_one(reader, patient):
    assert free(patient, "Which breast has the cancer?").job.key == ""
    assert "Which breast has the cancer?" in reader.prompts[0].question


def test_an_answer_comes_in_the_askers_language(reader):
    patient = factories.patient(text="Potilaalla on lääkeaineallergia: penisilliini.")
    reader.favours = ["Yes"]
    assert free(patient, "Onko potilaalla lääkeaineallergioita?").shown == "Kyllä"
    reader.reply = "Tieto puuttuu."
    answer = free(patient, "Mikä on potilaan veriryhmä?")
    assert (answer.shown, answer.outcome, answer.quotes, answer.withheld) == ("Ei kirjattu", "not_documented", [], 0)


def test_a_reply_that_no_passage_supports_is_withheld(reader, patient, every_recipe, browse, clinician):
    reader.reply, reader.quotes = "Lobular", False
    answer = free(patient, "What type is the carcinoma?")
    assert (answer.shown, answer.quotes, answer.withheld) == ("Not documented", [], 1)
    assert "Lobular<" not in page(browse, clinician, patient)


def test_a_figure_that_its_passage_lacks_is_pointed_out(reader, patient):
    reader.reply = "47 mm"
    assert "stray_figure" in codes(free(patient, "How large is the carcinoma?"))


@pytest.mark.parametrize("option", ["Yes", "No"])
def test_a_yes_or_no_needs_a_passage_that_says_so(reader, patient, every_recipe, option):
    reader.favours, reader.copies = [option], "She is allergic to penicillin."
    reader.quotes = lambda prompt: "Question: Is she allergic" in prompt and "penicillin" in prompt
    assert (free(patient, "Is she allergic?").shown, free(patient, "Does she smoke?").shown) == (
        option,
        "Not documented",
    )


def test_the_model_may_name_a_passage_that_was_not_proposed(reader, patient):
    reader.favours, reader.copies = ["Yes"], '"she is allergic to penicillin"'
    assert quoted(free(patient, "Has any antibiotic disagreed with her?")) == ["She is allergic to penicillin."]
    reader.copies = "She once took amoxicillin and fainted."
    assert free(patient, "Has any antibiotic upset her?").quotes == []


def test_a_reply_that_begins_like_not_documented_is_shown_as_written(reader):
    patient = factories.patient(text="The CT shows new ground-glass opacity.")
    reader.reply = "No mention of ILD, but the CT shows new ground-glass opacity"
    assert free(patient, "What is known of ILD?").shown == reader.reply


@pytest.mark.parametrize(("question", "reply"), [("Does she smoke?", ""), ("What about her smoking?", "Smokes daily")])
def test_a_later_note_that_changes_the_matter_is_shown_too(reader, browse, clinician, question, reply):
    factories.patient(text="She smokes daily.", date="2019-01-02")
    patient = factories.patient(text="She has given up smoking.", date="2023-05-06")
    reader.favours, reader.reply, reader.quotes = ["Yes"], reply, lambda prompt: "No" if "given up" in prompt else "Yes"
    answer = free(patient, question)
    assert [quote["date"] for quote in answer.passages] == ["2019-01-02", "2023-05-06"]
    assert "conflict" in codes(answer)
    assert "A later entry may say otherwise." in page(browse, clinician, patient)
    opened = browse(clinician).get(f"/patients/{patient.public_id}/questions/{answer.job.public_id}/quotes/1/")
    assert "She has given up smoking.</mark>" in opened.text


@pytest.mark.parametrize("form", ["fact", "list"])
@pytest.mark.parametrize("same_entry", [False, True])
def test_a_note_or_an_addendum_that_ends_a_therapy_is_shown_beside_it(reader, form, same_entry):
    taking, stopped = "She is on tamoxifen.", "Tamoxifen was stopped for good."
    factories.patient(text=f"{taking} {stopped}" if same_entry else taking, date="2019-01-02")
    patient = factories.patient(text="All is well." if same_entry else stopped, date="2023-05-06")
    reader.form, reader.reply, reader.quotes = form, "Tamoxifen", lambda prompt: "No" if "stopped" in prompt else "Yes"
    assert [quote["text"] for quote in free(patient, "Which drug is she on?").passages] == [taking, stopped]


def test_an_earlier_answers_date_does_not_vouch_for_a_follow_ups(reader):
    patient = factories.patient(text="Surgery was on 4.3.2019. Radiotherapy started on 9.9.2019.")
    reader.reply = "4.3.2019"
    first = free(patient, "When was surgery?").job
    reader.quotes = lambda prompt: "Passage: Radiotherapy" in prompt
    assert "stray_figure" in codes(free(patient, "And radiotherapy?", follows=first.public_id))


@pytest.mark.parametrize(("text", "stray"), [("Mastectomy today.", False), ("Mastectomy in 2015.", True)])
def test_an_entrys_date_speaks_only_for_a_passage_with_none(reader, text, stray):
    reader.reply = "2021-03-04"
    assert ("stray_figure" in codes(free(factories.patient(text=text), "When was the mastectomy?"))) == stray


def test_a_sentence_that_recurs_is_quoted_on_the_day_that_is_meant(reader):
    for date in ("2019-01-02", "2023-05-06"):
        patient = factories.patient(text="Docetaxel was given today.", date=date)
    reader.reply = "2019-01-02"
    assert free(patient, "When was docetaxel first given?").quotes[0]["date"] == "2019-01-02"
    assert "[2019-01-02, 2023-05-06] Docetaxel" in reader.prompts[0].question


def test_the_date_of_birth_is_a_passage(reader):
    reader.reply = "3 February 1960"
    answer = free(factories.patient(birth_date="1960-02-03"), "When was she born?")
    assert (answer.shown, quoted(answer)) == (reader.reply, ["Date of birth: 1960-02-03"])


@pytest.mark.parametrize(
    ("reply", "shown"), [("No, she is not allergic.", "Not documented"), ("Yes, to penicillin", None)]
)
def test_a_written_yes_or_no_is_checked_as_one_unless_it_says_more(reader, patient, reply, shown):
    reader.form, reader.reply, reader.favours = "fact", reply, ["Unknown"]
    assert free(patient, "Is she allergic?").shown == (shown or reply)


def test_a_model_that_is_no_judge_quotes_by_words_alone_and_says_so(reader, patient, browse, clinician):
    LanguageModel.objects.update(facts={"check": {"judges_passages": False}})
    reader.favours = ["No"]
    assert quoted(free(patient, "How large is the carcinoma?")) == ["Invasive ductal carcinoma, 18 mm."]
    assert [free(patient, text).shown for text in ("Is she allergic?", "Does she smoke?")] == ["No", "Not documented"]
    reader.reply = "47 mm"
    assert free(patient, "What size is the carcinoma?").shown == "Not documented"
    assert {name for name, _ in reader.checks} == {"form"}
    assert page(browse, clinician, patient).count("This passage was not checked") == 2


def test_a_list_keeps_a_minus_sign(reader):
    reader.form, reader.reply = "list", "-2.7 at the hip\n- -1.1 at the spine"
    answer = free(factories.patient(text="T-scores: -2.7 at the hip and -1.1 at the spine."), "Which T-scores?")
    assert answer.shown == "-2.7 at the hip; -1.1 at the spine"


def test_each_item_of_a_list_has_its_own_passage(reader, every_recipe):
    patient = factories.patient(text=THERAPY)
    reader.form, reader.reply = "list", "Docetaxel\n- Letrozole\n- letrozole\n- Trastuzumab"
    reader.quotes = lambda prompt: "Trastuzumab" not in prompt
    answer = free(patient, "Which drugs was she given?")
    assert [(item["text"].lower(), quoted(answer)[item["quote"]]) for item in answer.items] == [
        ("docetaxel", "She was given docetaxel in 2019."),
        ("letrozole", "Letrozole was started afterwards."),
    ]
    assert (answer.withheld, codes(answer)[-1]) == (1, "part_withheld")


def test_each_sentence_of_a_summary_is_cited(reader):
    reader.form, reader.reply = "summary", "She had docetaxel in 2019. Then she started letrozole."
    answer = free(factories.patient(text=THERAPY), "Summarise her treatment")
    assert (answer.shown, [item["quote"] for item in answer.items]) == (reader.reply, [0, 1])


def test_a_request_for_advice_gets_the_records_words_and_can_be_insisted_on(reader, browse, clinician):
    patient = factories.patient(text=THERAPY)
    reader.form, reader.reply, reader.favours = "advice", "Go ahead", ["Yes"]
    reader.quotes = lambda prompt: "No" if "Passage: Letrozole" in prompt else "Yes"
    declined = free(patient, "Is it OK to have docetaxel started?")
    assert (declined.outcome, declined.confidence, reader.prompts) == ("declined", None, [])
    assert quoted(declined) == ["She was given docetaxel in 2019."]
    assert 'name="insist"' in page(browse, clinician, patient)
    browse(clinician).post(f"/patients/{patient.public_id}/ask/", {"text": declined.job.text, "insist": "true"})
    assert factories.answered(Job.objects.latest("pk")).outcome != "declined"


def test_an_answer_is_repeated_only_on_the_day_that_its_prompt_named(reader, patient):
    free(patient, "How large is the carcinoma?")
    assert free(patient, "How large is the carcinoma?").repeats
    Job.objects.update(finished_at=timezone.now() - dt.timedelta(days=1))
    assert not free(patient, "How large is the carcinoma?").repeats


def test_a_follow_up_carries_the_askers_last_answer(reader, patient, clinician, colleague):
    first = free(patient, "How large is the carcinoma?", clinician)
    free(patient, "What is she allergic to?", colleague)
    reader.prompts.clear()
    reader.follows_up = True
    assert free(patient, "And when?", clinician, may_follow_last=True).job.follows == first.job
    assert "How large is the carcinoma?\nEarlier answer: 18 mm" in reader.prompts[0].question
    assert free(patient, "And when?", clinician, may_follow_last=True).job.follows == first.job
    reader.follows_up = False
    assert free(patient, "When was the operation?", clinician, may_follow_last=True).job.follows is None


def test_a_scope_is_inherited_only_when_that_is_asked_for(reader, patient, clinician):
    reader.follows_up = True
    first = free(patient, "How large is the carcinoma?", clinician, scope=Scope(side="left")).job
    unasked = free(patient, "And its type?", clinician, may_follow_last=True).job
    assert (unasked.follows, unasked.scope) == (None, {})
    assert free(patient, "And its type?", clinician, follows=first.public_id).job.scope == first.scope


@pytest.mark.parametrize("asked_first", [True, False])
def test_a_question_after_a_cancelled_one_stands_alone(reader, patient, clinician, asked_first):
    reader.follows_up = True
    first = submission.ask_free(clinician, patient.public_id, "Which carcinoma?")
    steps = [
        lambda: submission.cancel_question(clinician, patient.public_id, first.public_id),
        lambda: submission.ask_free(clinician, patient.public_id, "How large was it?", may_follow_last=True),
    ]
    for step in steps[::-1] if asked_first else steps:
        step()
    assert factories.answered(Job.objects.latest("pk")).job.follows is None


def test_a_follow_up_to_a_cancelled_question_fails_clearly(reader, patient, browse, clinician):
    first = submission.ask_free(SYSTEM, patient.public_id, "How large is the carcinoma?")
    second = submission.ask_free(SYSTEM, patient.public_id, "And when?", follows=first.public_id)
    submission.cancel_question(SYSTEM, patient.public_id, first.public_id)
    factories.drain()
    second.refresh_from_db()
    assert "has no answer" in second.failure
    assert "Ask on its own" in page(browse, clinician, patient)


def test_a_follow_up_cannot_reach_another_patients_answer(reader, patient):
    elsewhere = free(factories.patient("P2"), "How large is the carcinoma?")
    assert free(patient, "And when?", follows=elsewhere.job.public_id).job.follows is None


@pytest.mark.parametrize("text", ["", " \n", "x" * 601])
def test_an_empty_or_endless_question_is_refused(model, patient, text):
    with pytest.raises(Refusal):
        submission.ask_free(SYSTEM, patient.public_id, text)


def test_a_period_says_that_undated_entries_were_read_and_the_disclaimer_stands_once(reader, browse, clinician):
    patient = factories.patient(date="")
    free(patient, "How large is the carcinoma?")
    assert "undated entry" not in page(browse, clinician, patient)
    free(patient, "How large is the carcinoma?", scope=Scope(since=dt.date(2020, 1, 1)))
    shown = page(browse, clinician, patient)
    assert "1 undated entry was read too" in shown
    assert (shown.count("Undated · Show in the record"), shown.count("not the chance of being right")) == (2, 1)
