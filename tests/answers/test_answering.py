import pytest

from patients.audit import SYSTEM
from patients.models import Document
from qa.answers.models import Answer
from qa.facts.models import Flag
from qa.facts.resolver import fact_of
from qa.pipeline import submission
from tests import factories
from tests.factories import answered


def standard(patient, key, language="en"):
    return answered(submission.ask_standard(SYSTEM, patient.public_id, [key], language)[0])


def free(patient, text, actor=SYSTEM, **options):
    return answered(submission.ask_free(actor, patient.public_id, text, **options))


def codes(answer):
    return [reason["code"] for reason in fact_of(answer).reasons]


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
    reader.favours, reader.quotes = ["Lobular"], lambda prompt: "Answer: Lobular" not in prompt
    assert standard(patient, "CQ5").quotes == []
    reader.favours, reader.quotes = ["40"], lambda prompt: "ER 90" in prompt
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
    reader.favours = ["18", "T3"]
    size, stage = standard(patient, "CQ9"), standard(patient, "CQ8")
    assert codes(size)[-1] == codes(stage)[-1] == "contradiction"
    assert Flag.objects.filter(cause="contradiction", raised_by=None).count() == 2


def test_a_reply_outside_the_options_lowers_the_score_and_goes_to_review(reader, patient):
    reader.favours, reader.mass = ["T2"], 0.02
    answer = standard(patient, "CQ8")
    assert answer.confidence < 0.02
    assert "outside_options" in codes(answer)


def test_a_passage_that_the_model_turns_down_is_not_shown(reader, patient):
    reader.favours, reader.quotes = ["Left"], False
    answer = standard(patient, "CQ3")
    assert (answer.value, answer.quotes, codes(answer)) == ("Left", [], ["not_calibrated", "no_passage"])
    assert codes(standard(patient, "CQ3")) == ["not_calibrated", "no_passage"]


def test_a_later_report_with_another_result_is_shown_too(reader):
    factories.patient(text="Biopsy: HER2 negative.", date="2019-01-02")
    patient = factories.patient(text="Liver biopsy: HER2 positive.", date="2023-05-06")
    reader.favours = ["Negative"]
    answer = standard(patient, "CQ16")
    assert [quote["date"] for quote in answer.passages] == ["2019-01-02", "2023-05-06"]
    assert "conflict" in codes(answer)


def test_an_answer_whose_passage_was_never_checked_is_not_repeated(reader, patient):
    reader.favours = ["Left"]
    assert standard(patient, "CQ3").repeats is None
    assert standard(patient, "CQ3").repeats is not None
    Answer.objects.update(method="")
    assert standard(patient, "CQ3").repeats is None
