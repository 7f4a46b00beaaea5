"""Fields that are derived from others, and those whose value the model writes."""

import pytest
from django.urls import reverse

from patients.audit import SYSTEM
from qa.answers import sets
from qa.answers.models import Answer
from qa.evaluation.grading import grade
from qa.evaluation.runs import RunOptions, start_run
from qa.facts.models import Case
from qa.facts.resolver import fact_of
from qa.pipeline import submission
from qa.registry import batches
from qa.review.labels import import_labels
from tests import factories
from tests.catalog.test_rules import TYPED
from tests.factories import answered
from tests.registry.helpers import calibrate_and_accept, csv_rows, exported, line_of, run_table, work
from tests.review.test_facts import shown, verify


def answer_to(key):
    return Answer.objects.filter(job__key=key).latest("pk")


class TestDerived:
    @pytest.fixture
    def triple_negative(self, reader, clinician, patient):
        reader.favours = ["0", "Negative", "Yes"]
        return answered(*submission.ask_standard(clinician, patient.public_id, ["CQ17"]))

    def test_its_inputs_are_asked_and_reviewed_in_its_place(self, triple_negative):
        assert [each.job.key for each in fact_of(triple_negative).inputs] == ["CQ13", "CQ14", "CQ16"]
        assert shown(triple_negative) == ("Yes", "needs_review")
        in_review = {case.answer.job.key for case in Case.objects.filter(closed_at=None)}
        assert in_review == {"CQ13", "CQ14", "CQ16", "CQ22", "CQ23"}

    def test_it_follows_a_correction_and_shows_what_it_rests_on(self, triple_negative, browse, clinician, patient):
        calibrate_and_accept(0.99)
        assert (shown(triple_negative), round(fact_of(answer_to("CQ17")).confidence, 2)) == (("Yes", "accepted"), 0.97)
        verify(clinician, answer_to("CQ13"), "90")
        assert shown(triple_negative) == ("No", "verified")
        card = browse(clinician).get(reverse("card", args=[patient.public_id, triple_negative.job.public_id])).text
        assert "Oestrogen receptor (ER): 90 %" in card and "The model answered Yes" in card

    def test_inputs_that_are_too_doubtful_together_need_a_person(self, triple_negative, clinician):
        calibrate_and_accept(0.97)
        assert [shown(answer_to(key))[1] for key in ("CQ13", "CQ17")] == ["accepted", "needs_review"]
        verify(clinician, answer_to("CQ13"))
        verify(clinician, answer_to("CQ14"))
        assert shown(triple_negative) == ("Yes", "accepted")

    @pytest.mark.parametrize(("stated", "doubted"), [("Stage IV", True), ("Stage II", False)])
    def test_a_passage_for_another_stage_puts_the_inputs_in_doubt(self, reader, model, stated, doubted):
        reader.favours = ["T2", "N1", "M0", stated]
        patient = factories.patient("L", f"Lung adenocarcinoma, pT2 pN1 M0. Oncology: {stated}.")
        answered(submission.ask_standard(SYSTEM, patient.public_id, ["LU8"], set_name="lung")[0])
        assert fact_of(answer_to("LU8")).value == "Stage IIB"
        assert bool(fact_of(answer_to("LU7")).contradictions) == doubted

    def test_the_models_own_answer_stands_where_no_rule_decides(self, reader, clinician, patient):
        reader.favours = lambda _, prompt: [
            "No" if "negative" in prompt.question and "HER2?" not in prompt.question else "Unknown"
        ]
        fact = fact_of(answered(*submission.ask_standard(clinician, patient.public_id, ["CQ17"])))
        assert (fact.value, fact.inputs) == ("No", ())

    def test_a_table_exports_it_with_its_inputs_named(self, reader, clinician, patient):
        reader.favours = ["2021", "No"]
        table = run_table(clinician, [patient], ["CQ2"])
        verify(clinician, answer_to("CQ1"))
        (row,) = csv_rows(exported(table, "csv"))
        assert (row["CQ2"], row["CQ2_status"], row["CQ2_notes"]) == ("Yes", "verified", "Computed from CQ1.")


class TestWritten:
    @pytest.fixture
    def patient(self, db):
        sets.save_set(SYSTEM, "typed", {"title": "Typed", "questions": TYPED})
        return factories.patient(text="PSA was 4.5 ng/ml. Operated in March 2019. It has spread to the liver and bone.")

    def ask(self, patient, key):
        return answered(*submission.ask_standard(SYSTEM, patient.public_id, [key], set_name="typed"))

    @pytest.mark.parametrize(
        ("key", "reply", "value", "quote"),
        [
            ("PSA", "4.5 ng/ml", "4.50", "PSA"),
            ("DAY", "March 2019", "2019-03", "Operated"),
            ("GENE", "the liver", "the liver", "It has"),
            ("SITES", " liver\n- bone", "bone; liver", "It has"),
        ],
    )
    def test_the_reply_becomes_a_value_of_its_type_with_a_passage(self, reader, patient, key, reply, value, quote):
        reader.reply = reply
        answer = self.ask(patient, key)
        assert (answer.value, answer.quotes[0]["text"].startswith(quote)) == (value, True)

    def test_a_reply_of_another_type_is_withheld_and_goes_to_review(self, reader, patient):
        reader.reply = "the liver"
        answer = self.ask(patient, "DAY")
        assert (answer.value, answer.quotes, answer.review_reasons[-1]["code"]) == ("Unknown", [], "withheld")

    def test_it_is_corrected_exported_labelled_and_graded_like_any_other(self, reader, clinician, patient):
        reader.reply = "4.5 ng/ml"
        table = batches.start_table(clinician, "Typed", [patient.pk], "typed", ["PSA"])
        work()
        verify(clinician, line_of(table, patient).answers[0], "5,25 ng/ml")
        assert csv_rows(exported(table, "csv"))[0]["PSA"] == "5.25"
        import_labels(SYSTEM, factories.table([{"patient_id": "P1", "question": "PSA", "answer": "4.5"}]), "typed")
        run = start_run(SYSTEM, RunOptions(question_set="typed"))
        factories.drain()
        assert [(each.right, each.evidence.current) for each in grade(run)] == [(True, True)]
