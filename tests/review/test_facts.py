"""What follows from an answer and all that bears on it."""

import pytest
from django.urls import reverse

from ccqa_core.errors import Refusal
from patients.audit import SYSTEM
from patients.records import documents
from qa.answers import sets
from qa.answers.models import Answer, Calibrator
from qa.answers.scope import Scope
from qa.cohorts import abstracted
from qa.evaluation import calibration
from qa.facts.models import Case, Verification
from qa.facts.resolver import fact_of
from qa.pipeline import submission
from qa.registry import batches
from qa.registry.models import SignOff
from qa.review import review_queue, verifications
from qa.review.models import GoldLabel, Notice
from qa.review.verifications import Decision
from tests import factories
from tests.factories import answered, ensure_summary
from tests.registry.helpers import (
    calibrate_and_accept,
    csv_rows,
    decide,
    exported,
    groups_of,
    line_of,
    run_table,
    sign,
    work,
)
from tests.review.test_reviewing import ask, chart, flag

THERAPY = "What is her current therapy?"


def verify(actor, answer, value=None):
    job, state = answer.job, verifications.state_of(fact_of(answer))
    decision = Decision(value or "", "significant", state=state)
    verifications.verify_on_the_spot(
        actor, job.version.patient.public_id, job.public_id, decision, confirms=value is None
    )


def shown(answer):
    fact = fact_of(Answer.objects.get(pk=answer.pk))
    return fact.value, fact.status


def queued():
    return [case.answer for case in Case.objects.filter(closed_at=None).order_by("pk")]


def add_note(text="A later note.", date="2022-01-01"):
    factories.patient(text=text, date=date)


class TestChangingFacts:
    @pytest.fixture
    def therapy(self, reader, clinician):
        patient = factories.patient(text="She is on letrozole. Tamoxifen was stopped.")

        def asked(reply):
            reader.reply = reply
            return answered(submission.ask_free(clinician, patient.public_id, THERAPY))

        return asked

    def test_a_new_therapy_takes_the_place_of_the_verified_one(self, therapy, browse, clinician):
        old = therapy("Letrozole")
        verify(clinician, old)
        patient = old.job.version.patient
        assert 'class="card verified"' in chart(browse(clinician), patient)
        add_note("She now takes fulvestrant.")
        assert shown(old) == ("Letrozole", "verified_earlier")
        new = therapy("Fulvestrant")
        assert (shown(new), queued()) == (("Fulvestrant", "needs_review"), [new])
        page = chart(browse(clinician), patient)
        assert 'class="card verified"' not in page and "tag good" not in page
        assert page.count("confirmed <strong>Letrozole</strong>") == 2

    def test_the_same_value_on_a_later_record_is_the_models_word_again(self, therapy, clinician):
        verify(clinician, therapy("Letrozole"))
        add_note()
        assert shown(therapy("Letrozole")) == ("Letrozole", "needs_review")

    @pytest.mark.parametrize("reply", ["Tamoxifen", "Not documented"])
    def test_a_corrected_error_or_silence_does_not_undo_the_correction(self, therapy, clinician, reply):
        verify(clinician, therapy("Tamoxifen"), "Letrozole")
        add_note()
        assert shown(therapy(reply)) == ("Letrozole", "needs_review")

    def test_the_corrected_value_from_a_new_document_is_news(self, therapy, clinician):
        verify(clinician, therapy("Tamoxifen"), "Letrozole")
        add_note("Her current therapy is tamoxifen.")
        assert shown(therapy("Tamoxifen")) == ("Tamoxifen", "needs_review")

    def test_a_confirmation_leaves_with_its_document(self, therapy, clinician):
        verify(clinician, old := therapy("Letrozole"))
        add_note()
        documents.withdraw(clinician, old.job.version.patient.public_id, old.quotes[0]["document"], "Wrong patient")
        assert shown(therapy("Not documented"))[0] == "Not documented"

    def test_metastases_change_and_a_side_does_not(self, reader, clinician, patient):
        reader.favours = ["No", "Left"]
        for key in ("CQ12", "CQ3"):
            verify(clinician, ask(clinician, patient, key))
        add_note()
        reader.favours = ["Yes", "Right"]
        assert [shown(ask(clinician, patient, key))[0] for key in ("CQ12", "CQ3")] == ["Yes", "Left"]


class TestRules:
    def test_a_correction_makes_a_contradiction(self, reader, clinician, patient):
        reader.favours = ["18", "T1c"]
        size, stage = ask(clinician, patient, "CQ9"), ask(clinician, patient, "CQ8")
        calibrate_and_accept()
        assert shown(stage) == ("T1c", "accepted")
        verify(clinician, size, "43")
        assert (shown(stage), shown(size)) == (("T1c", "needs_review"), ("43", "corrected"))
        assert Case.objects.get().flags.get().cause == "contradiction"

    def test_a_correction_unsettles_an_earlier_confirmation_once(self, reader, clinician, colleague, patient):
        reader.favours = ["18", "T1c"]
        size, stage = ask(clinician, patient, "CQ9"), ask(clinician, patient, "CQ8")
        verify(clinician, stage)
        verify(clinician, size, "43")
        assert (shown(stage), queued()) == (("T1c", "needs_review"), [stage])
        verify(colleague, stage)
        assert (shown(stage), shown(size), queued()) == (("T1c", "verified"), ("43", "corrected"), [])

    def test_dcis_verified_on_an_earlier_record_hides_no_metastasis(self, reader, clinician, patient):
        reader.favours = ["DCIS", "Yes"]
        verify(clinician, ask(clinician, patient, "CQ4"))
        add_note("Liver metastases.")
        ask(clinician, patient, "CQ4")
        assert shown(ask(clinician, patient, "CQ12")) == ("Yes", "needs_review")

    def test_what_was_ruled_out_returns_to_the_queue(self, reader, clinician, patient):
        reader.favours = lambda _, prompt: ["DCIS" if "DCIS" in prompt.question else "Unknown"]
        kind, grade = line_of(run_table(clinician, [patient], ["CQ4", "CQ7"]), patient).answers
        verify(clinician, kind)
        assert queued() == []
        verify(clinician, kind, "Invasive")
        assert queued() == [grade]

    def test_a_row_signed_before_a_question_was_ruled_out_is_listed_as_lapsed(self, reader, clinician, patient):
        reader.favours = lambda _, prompt: ["DCIS" if "DCIS" in prompt.question else "Unknown"]
        table = run_table(clinician, [patient], ["CQ4", "CQ7"])
        calibrate_and_accept()
        sign(clinician, table, patient)
        assert groups_of(table, patient) == {"signed"}
        SignOff.objects.update(answers={"CQ4": "DCIS", "CQ7": "Unknown"})
        assert groups_of(table, patient) == {"lapsed", "ready"}

    def test_a_correction_ends_a_contradiction_and_its_case(self, reader, clinician, patient):
        reader.favours = ["DCIS", "Ductal"]
        kind, subtype = ask(clinician, patient, "CQ4"), ask(clinician, patient, "CQ5")
        Answer.objects.update(review_reasons=[])
        assert (shown(subtype), len(queued())) == (("Ductal", "needs_review"), 2)
        verify(clinician, kind, "Invasive")
        assert (shown(subtype), queued()) == (("Ductal", "accepted"), [])

    def test_a_row_of_dcis_is_signed_and_exported_as_not_applying(self, reader, clinician, reviewer, patient):
        reader.favours = lambda _, prompt: ["DCIS" if "DCIS" in prompt.question else "Unknown"]
        table = run_table(clinician, [patient], ["CQ4", "CQ7", "CQ9"])
        assert line_of(table, patient).values == {"CQ4": "DCIS", "CQ7": "Unknown", "CQ9": "Unknown"}
        decide(reviewer, table, patient, "Unknown", "CQ7")
        decide(reviewer, table, patient, "DCIS", "CQ4")
        assert (queued(), groups_of(table, patient)) == ([], {"ready"})
        assert sign(reviewer, table, patient).answers == {
            "CQ4": "DCIS",
            "CQ7": "Does not apply",
            "CQ9": "Does not apply",
        }
        (row,) = csv_rows(exported(table, "csv"))
        assert (row["CQ9"], row["CQ9_status"], row["CQ9_model_answer"]) == (
            "Does not apply",
            "not_applicable",
            "Unknown",
        )

    @pytest.mark.parametrize(("right", "value"), [("DCIS", "Does not apply"), ("Invasive", "Yes")])
    def test_a_question_about_both_breasts_is_ruled_out_only_by_both(self, reader, clinician, patient, right, value):
        reader.favours = ["DCIS", "Yes"]
        add_note("Right breast: a carcinoma.")
        for side, kind in (("", "DCIS"), ("left", "DCIS"), ("right", right)):
            (job,) = submission.ask_standard(clinician, patient.public_id, ["CQ4"], scope=Scope(side=side))
            verify(clinician, answered(job), kind)
        assert shown(ask(clinician, patient, "CQ18"))[0] == value


class TestCalibrators:
    def test_withdrawing_one_takes_back_what_it_accepted(self, reader, clinician, reviewer, patient):
        reader.favours = ["Left", "Ductal"]
        table = run_table(clinician, [patient])
        calibrate_and_accept()
        sign(reviewer, table, patient)
        calibration.withdraw(SYSTEM, Calibrator.objects.get().pk)
        (row,) = csv_rows(exported(table, "csv"))
        assert (row["CQ3_status"], row["CQ3_confidence"], row["sign_off"]) == ("needs_review", "", "lapsed")
        assert {(each.state, each.confidence) for each in abstracted.answers_about([patient.pk])} == {
            ("needs_review", None)
        }
        assert groups_of(table, patient) == {"lapsed", "unfinished"}
        decide(reviewer, table, patient, "Left")
        batches.resume(clinician, table)
        work()
        assert [cell.state for cell in line_of(table, patient).cells] == ["verified", "needs_review"]
        assert groups_of(table, patient) == {"lapsed", "review"}

    def test_its_page_says_when_a_question_has_been_edited(self, study, browse, curator):
        study.patients("Q", 12)
        page = reverse("calibrator", args=[calibration.calibrate_run(SYSTEM, study.run().pk).pk])
        assert "No longer covered" not in browse(curator).get(page).text
        definition = sets.current_version().definition
        definition["questions"]["CQ3"]["wordings"][0] = "Which breast has it?"
        sets.save_set(SYSTEM, "breast", definition)
        text = browse(curator).get(page).text
        assert "No longer covered" in text and "it no longer covers them: CQ3." in text


class TestTheQueue:
    def test_a_question_has_one_case_on_its_newest_answer(self, reader, clinician, patient):
        case = ask(clinician, patient).cases.get()
        add_note()
        ask(clinician, patient)
        sets.save_set(SYSTEM, "breast", sets.current_version().definition | {"title": "Ours"})
        newest = ask(clinician, patient)
        assert (queued(), newest.cases.get(), case.flags.count()) == ([newest], case, len(newest.review_reasons))

    def test_a_case_under_review_stays_as_it_was_opened(self, reader, clinician, reviewer, patient):
        reader.favours = ["Left"]
        old = ask(clinician, patient)
        case = review_queue.take_case(reviewer, old.cases.get().public_id)
        add_note()
        reader.favours = ["Right"]
        new = ask(clinician, patient)
        assert queued() == [old]
        review_queue.decide(reviewer, case.public_id, Decision("Left"))
        assert queued() == [new]

    def test_a_summary_queues_nothing_until_a_table_takes_its_answers(self, reader, clinician, patient):
        ensure_summary(clinician, patient.public_id)
        work()
        assert (Answer.objects.exclude(job__key="").count(), queued()) == (27, [])
        run_table(clinician, [patient])
        assert sorted(answer.job.key for answer in queued()) == ["CQ3", "CQ5"]


class TestOnTheSpot:
    @pytest.fixture
    def answer(self, reader, clinician, patient):
        reader.favours = ["Right"]
        return ask(clinician, patient)

    def post(self, client, answer, **form):
        job = answer.job
        form.setdefault("state", verifications.state_of(fact_of(answer)))
        return client.post(reverse("verify", args=[job.version.patient.public_id, job.public_id]), form)

    def test_a_correction_stands_tells_others_and_ends_the_case(self, browse, answer, clinician, colleague, patient):
        chart(browse(colleague), patient)
        form = {"value": "Left", "significance": "significant", "state": verifications.state_of(fact_of(answer))}
        for _ in range(2):
            assert "Corrected by clinician" in self.post(browse(clinician), answer, **form).text
        assert (Verification.objects.count(), queued(), Notice.objects.get().user) == (1, [], colleague.user)
        assert GoldLabel.objects.get().from_review

    def test_one_can_mend_ones_own_word_but_not_anothers(self, browse, answer, clinician, colleague, patient):
        self.post(browse(clinician), answer, confirms="1")
        self.post(browse(clinician), answer, value="Left", significance="insignificant")
        assert "/verify/" not in chart(browse(colleague), patient)
        refused = self.post(browse(colleague), answer, value="Right", significance="significant")
        assert (refused.status_code, shown(answer)) == (422, ("Left", "corrected"))

    def test_a_dispute_is_left_to_a_reviewer(self, answer, clinician, colleague):
        flag(colleague, answer)
        with pytest.raises(Refusal, match="a reviewer decides"):
            verify(clinician, answer)

    def test_an_outdated_answer_is_asked_again_first(self, answer, clinician):
        add_note()
        with pytest.raises(Refusal, match="Ask again"):
            verify(clinician, answer)

    def test_nobody_confirms_what_they_have_not_seen(self, browse, answer, clinician):
        assert "has changed since it was shown" in self.post(browse(clinician), answer, confirms="1", state="").text
        assert not Verification.objects.exists()


class TestOpenPages:
    def test_a_page_hears_of_a_new_entry_and_of_a_withdrawn_one(self, browse, clinician, patient):
        client, watch = browse(clinician), reverse("record-changes", args=[patient.public_id, 1])
        assert watch in chart(client, patient)
        quiet = client.get(watch)
        assert (quiet.status_code, quiet.get("HX-Trigger")) == (204, None)
        add_note()
        assert "new entries" in client.get(watch).text
        documents.withdraw(clinician, patient.public_id, patient.documents.earliest("pk").pk, "Wrong patient")
        assert "document-removed" in client.get(watch)["HX-Trigger"]

    def test_a_notice_opens_an_answer_of_a_summary(self, browse, reader, clinician, colleague, patient):
        reader.favours = ["Right"]
        ensure_summary(clinician, patient.public_id)
        work()
        browse(colleague).get(reverse("summary", args=[patient.public_id]))
        verify(clinician, Answer.objects.get(job__key="CQ3"), "Left")
        client = browse(colleague)
        link = client.get("/notices/").text.split('<th scope="row"><a href="')[1].partition("#")[0]
        assert '<p class="value">Left</p>' in client.get(link).text
