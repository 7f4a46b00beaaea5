import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from patients.audit import SYSTEM
from patients.errors import Refusal
from patients.models import Document
from qa.answers import asking
from qa.answers.grounding import figures_not_in
from qa.answers.models import Answer
from qa.answers.passages import MAX_LENGTH, sentence_spans
from qa.review.models import Flag
from tests import factories
from tests.factories import answered


def standard(patient, key, language="en"):
    return answered(asking.ask_standard(SYSTEM, patient.public_id, [key], language)[0])


def free(patient, text, actor=SYSTEM, **options):
    return answered(asking.ask_free(actor, patient.public_id, text, **options))


def codes(answer):
    return [reason["code"] for reason in Answer.objects.get(pk=answer.pk).review_reasons]


def test_a_standard_answer_keeps_what_made_it(reader, model, patient):
    reader.favours = ["Left"]
    answer = standard(patient, "cq3", "fi")
    assert (answer.value, answer.shown, answer.outcome) == ("Left", "Vasen", "stated")
    assert sum(answer.probabilities.values()) == pytest.approx(1)
    assert (answer.calibrated, codes(answer)) == (False, ["not_calibrated"])
    assert (answer.model_sha256, answer.job.version.number) == (model.sha256, 1)
    assert answer.scores["mentions"] == [1, 0, 0, 0]
    (quote,) = answer.quotes
    assert Document.objects.get(pk=quote["document"]).text[quote["start"] : quote["end"]] == quote["text"]
    assert quote["text"] == "Resection of the left breast."


def test_a_quote_is_never_for_another_option(reader, patient):
    reader.favours = ["Lobular"]
    assert standard(patient, "CQ5").quotes == []
    reader.favours = ["40"]
    assert standard(patient, "CQ13").quotes == []


def test_a_number_that_the_record_states_is_always_scored(reader, patient):
    reader.favours = ["40"]
    assert set(standard(patient, "CQ13").probabilities) == {"40", "90", "Unknown"}


def test_each_wordings_own_answer_is_kept(reader, patient):
    reader.favours = lambda _, prompt: ["Left" if "Which breast" in prompt.question else "Right"]
    assert standard(patient, "CQ3").wording_answers == ["Left", "Right"]


@pytest.mark.parametrize(("option", "outcome"), [("Yes", "stated"), ("No", "no"), ("Unknown", "not_documented")])
def test_no_and_not_documented_are_different_outcomes(reader, patient, option, outcome):
    reader.favours = [option]
    assert standard(patient, "CQ18").outcome == free(patient, "Is she allergic?").outcome == outcome


def test_contradicting_answers_both_go_to_review(reader, patient):
    reader.favours = ["90", "Yes"]
    receptor, triple_negative = standard(patient, "CQ13"), standard(patient, "CQ17")
    assert codes(receptor) == codes(triple_negative) == ["not_calibrated", "contradiction"]
    assert Flag.objects.filter(cause="contradiction", raised_by=None).count() == 2


def test_a_free_question_is_asked_as_typed_even_if_it_is_a_standard_one(reader, patient):
    answer = free(patient, "Which breast has the cancer?")
    assert (answer.job.key, answer.value) == ("", reader.reply)
    assert "Which breast has the cancer?" in reader.prompts[0].question


def test_a_free_answer_comes_in_the_askers_language(reader, patient):
    reader.favours = ["Yes"]
    assert free(patient, "Onko potilaalla lääkeaineallergioita?").shown == "Kyllä"
    reader.reply = "Tieto puuttuu."
    answer = free(patient, "Mikä on potilaan veriryhmä?")
    assert (answer.shown, answer.outcome, answer.quotes) == ("Ei kirjattu", "not_documented", [])


def test_an_unsupported_free_answer_scores_lower(reader, patient):
    reader.favours = ["Yes"]
    supported = free(patient, "How large is the carcinoma?")
    reader.quotes = False
    unsupported = free(patient, "How large was the carcinoma?")
    assert supported.quotes[0]["text"] == "Invasive ductal carcinoma, 18 mm."
    assert unsupported.quotes == []
    assert unsupported.confidence < supported.confidence


def test_a_figure_that_the_record_lacks_is_pointed_out(reader, patient):
    reader.reply = "47 mm"
    assert "stray_figure" in codes(free(patient, "How large is the carcinoma?"))


def test_advice_is_declined_without_asking_the_model(reader, patient):
    answer = free(patient, "Should we start chemotherapy?")
    assert (answer.outcome, answer.confidence, reader.readings) == ("declined", None, [])


def test_a_follow_up_carries_the_askers_last_answer(reader, patient, clinician, colleague):
    first = free(patient, "How large is the carcinoma?", clinician)
    free(patient, "What is she allergic to?", colleague)
    reader.prompts.clear()
    assert free(patient, "And when?", clinician, may_follow_last=True).job.follows == first.job
    assert "How large is the carcinoma?" in reader.prompts[0].question
    assert "18 mm" in reader.prompts[0].question
    assert free(patient, "When was the operation?", clinician, may_follow_last=True).job.follows is None


def test_a_follow_up_cannot_reach_another_patients_answer(reader, patient):
    elsewhere = free(factories.patient("P2"), "How large is the carcinoma?")
    assert free(patient, "And when?", follows=elsewhere.job.public_id).job.follows is None


@pytest.mark.parametrize("text", ["", " \n", "x" * 601])
def test_an_empty_or_endless_question_is_refused(model, patient, text):
    with pytest.raises(Refusal):
        asking.ask_free(SYSTEM, patient.public_id, text)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.lists(st.sampled_from(["A.", " ", "\n", ". ", "ä🙂", "Label:", "1.5", ", ", "x" * 150, "\u00a0"])).map("".join)
)
def test_passages_hold_every_character_once(text):
    passages = [text[start:end] for start, end in sentence_spans(text)]
    assert "".join("".join(passages).split()) == "".join(text.split())
    assert all(passage == passage.strip() and 0 < len(passage) <= MAX_LENGTH for passage in passages)


def test_a_sentence_wrapped_over_lines_keeps_its_negation():
    text = "The CT shows no\nliver metastases.\nER: 90 %\nPR: 10 %"
    assert [text[start:end] for start, end in sentence_spans(text)] == [
        "The CT shows no\nliver metastases.",
        "ER: 90 %",
        "PR: 10 %",
    ]


def test_a_no_that_no_passage_supports_is_not_documented(reader, patient):
    reader.favours = ["No"]
    answer = free(patient, "Does she smoke?")
    assert (answer.shown, sorted(answer.probabilities)) == ("Not documented", ["Not documented", "Yes"])


def test_a_small_model_chooses_a_date_of_the_record(reader, patient):
    answer = free(patient, "When was the resection?")
    assert (answer.value, answer.quotes[0]["text"]) == ("2021-03-04", "Resection of the left breast.")


@pytest.mark.parametrize(("claim", "strays"), [("4.3.2021, 1,8 cm", []), ("3/18/2021, 8.1 cm", ["3/18/2021", "8.1"])])
def test_dates_and_decimals_are_checked_whole(claim, strays):
    assert figures_not_in(claim, "[2021-03-04] 18 mm, or 1.8 cm") == strays


def test_a_follow_up_to_a_cancelled_question_fails_clearly(reader, patient):
    first = asking.ask_free(SYSTEM, patient.public_id, "How large is the carcinoma?")
    second = asking.ask_free(SYSTEM, patient.public_id, "And when?", follows=first.public_id)
    asking.cancel_question(SYSTEM, patient.public_id, first.public_id)
    factories.drain()
    second.refresh_from_db()
    assert "has no answer" in second.failure
