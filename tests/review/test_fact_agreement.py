"""Whatever has happened, every way of reading an answer gives the same value and status."""

import random
from contextlib import suppress

import pytest
from django.urls import reverse

from ccqa_core.errors import Refusal
from patients.audit import SYSTEM
from patients.records import documents
from qa.answers import sets
from qa.answers.models import Answer, Calibrator
from qa.cohorts import abstracted
from qa.evaluation import calibration
from qa.facts.identity import identity_of
from qa.facts.models import Case
from qa.registry import batches
from qa.review import flags, review_queue, set_edits
from qa.review.verifications import Decision
from tests import factories
from tests.api.helpers import Caller
from tests.certificates import certifying_all
from tests.registry.helpers import csv_rows, exported, groups_of, line_of, run_table, work
from tests.review.test_facts import verify

pytestmark = pytest.mark.slow

VALUES = {"CQ4": ["DCIS", "Invasive"], "CQ13": ["0", "90"], "CQ17": ["Yes", "No"], "CQ12": ["Yes", "No", "Unknown"]}
STEPS = 20
SUMMARY_TAGS = {
    "disputed": "Disputed",
    "accepted": "Not verified",
    "verified": "Verified",
    "corrected": "Verified",
    "verified_earlier": "Verified on an earlier record",
    "not_applicable": None,
}


class Site:
    def __init__(self, seed, reader, clinician, reviewer, patient):
        self.random, self.reader = random.Random(seed), reader
        self.clinician, self.reviewer, self.patient = clinician, reviewer, patient
        self.change_mind()
        self.table = run_table(clinician, [patient], list(VALUES))

    def change_mind(self):
        chosen = {key: self.random.choice(values) for key, values in VALUES.items()}
        by_wording = {
            text.rstrip("?"): chosen[key] for key in VALUES for text in sets.current_set().question(key).wordings
        }
        self.reader.favours = lambda _, prompt: [v for text, v in by_wording.items() if text in prompt.question]

    def any_answer(self):
        return self.random.choice(line_of(self.table, self.patient).answers)

    def import_note(self):
        factories.patient(text=f"Note {self.random.random()}. ER 90 %. DCIS.", date="2022-01-01")
        self.change_mind()

    def withdraw(self):
        if len(found := list(self.patient.documents.filter(until_version=None).order_by("pk"))) > 1:
            documents.withdraw(self.clinician, self.patient.public_id, self.random.choice(found).pk, "Wrong patient")

    def ask_again(self):
        batches.resume(self.clinician, self.table)
        work()

    def correct(self):
        answer = self.any_answer()
        verify(self.clinician, answer, self.random.choice(VALUES[answer.job.key]))

    def dispute(self):
        flags.flag_answer(self.clinician, self.patient.public_id, self.any_answer().job.public_id, "Wrong.")

    def review(self):
        if case := review_queue.queue_for(self.reviewer).first():
            review_queue.take_case(self.reviewer, case.public_id)
            # The inputs of a derived answer come to review too.
            job = case.answer.job
            value = self.random.choice(VALUES.get(job.key, job.standard_question.all_options))
            review_queue.decide(self.reviewer, case.public_id, Decision(value, "significant"))

    def edit_set(self):
        definition = sets.current_version().definition
        key = self.random.choice(list(VALUES))
        definition["questions"][key]["wordings"][0] += "?"
        set_edits.save_edit(SYSTEM, "breast", definition, None, {key: set_edits.Verdict(same_meaning=True)})

    def calibrate(self):
        calibrator = certifying_all()
        Answer.objects.filter(job__purpose="chart").update(calibrator=calibrator, confidence=0.97, review_reasons=[])

    def withdraw_calibrator(self):
        if calibrator := Calibrator.objects.filter(in_use=True).last():
            calibration.withdraw(SYSTEM, calibrator.pk)

    def step(self):
        steps = [self.import_note, self.withdraw, self.dispute, self.edit_set, self.calibrate, self.withdraw_calibrator]
        with suppress(Refusal):
            self.random.choice([*steps, *[self.ask_again, self.correct, self.review] * 2])()


@pytest.mark.parametrize("seed", range(4))
def test_the_chart_summary_table_export_cohort_and_api_agree(seed, reader, browse, clinician, reviewer, patient):
    site, client, api = Site(seed, reader, clinician, reviewer, patient), browse(clinician), Caller(clinician)
    for _ in range(STEPS):
        site.step()
        line, (row,) = line_of(site.table, patient), csv_rows(exported(site.table, "csv"))
        summary = client.get(reverse("summary-answers", args=[patient.public_id])).context["summary"]
        summarised = {each.key: each.cells[0] for _, rows in summary.groups for each in rows}
        cohort = {each.job.key: each for each in abstracted.answers_about([patient.pk])}
        for cell in line.cells:
            key, job, doubtful = cell.question.key, cell.job.public_id, cell.doubtful
            given = api.get(f"/patients/{patient.public_id}/questions/{job}").json()["answer"]
            assert (row[key], row[f"{key}_status"]) == (given["answer"], given["status"]) == (cell.value, cell.state)
            assert (given["needs_review"], row[f"{key}_evidence"]) == (
                doubtful,
                " | ".join(quote["text"] for quote in given["quotes"]),
            )
            card = client.get(reverse("card", args=[patient.public_id, job])).text
            assert f">{cell.label}</p>" in card
            assert ('class="card verified"' in card) == (cell.state in ("verified", "corrected"))
            tag = summarised[key].review and summarised[key].review[0]
            assert summarised[key].value == cell.label
            assert tag == SUMMARY_TAGS[cell.state] if cell.state != "needs_review" else tag not in SUMMARY_TAGS.values()
            assert (key not in cohort) == (cell.state == "not_applicable")
            if key in cohort:
                assert cohort[key].as_row(1)["value"] == cell.value
                assert (cohort[key].state == "needs_review") == (doubtful or line.outdated)
        assert not (line.doubtful and "ready" in groups_of(site.table, patient))
        automatic = Case.objects.filter(closed_at=None, urgency__lt=Case.Urgency.DISPUTED)
        assert len({identity_of(case.answer.job, line.tumours) for case in automatic}) == len(automatic)
