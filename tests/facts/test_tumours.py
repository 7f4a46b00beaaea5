"""Tumours as rows, and the answers about each in every place that shows them."""

import json

import pytest
from django.urls import reverse

from ccqa_core.errors import Refusal
from patients.audit import SYSTEM
from patients.records import documents
from qa.answers.models import Answer, Job
from qa.answers.scope import Scope
from qa.catalog.sites import Primary
from qa.cohorts import abstracted
from qa.evaluation.calibration import calibrate_run
from qa.evaluation.runs import RunOptions, start_run
from qa.facts.models import Case
from qa.facts.proposals import request_search
from qa.facts.resolver import fact_of
from qa.facts.tumours import tumours_of
from qa.pipeline import submission
from qa.registry import batches, sign_offs
from qa.registry.lines import lines_of
from qa.review import projects
from qa.review.labels import import_labels
from qa.review.models import GoldLabel
from qa.review.tumour_decisions import Action, TumourDecision, decide, state_of
from tests import factories
from tests.api.helpers import Caller
from tests.chart.test_summary import address, cells, computed
from tests.factories import answered, drain, with_reports
from tests.registry.helpers import csv_rows, exported, groups_of, run_table, work
from tests.review.test_facts import verify

LEFT = ("2021-01-05", "Left breast, core biopsy. Invasive ductal carcinoma, grade 2. ER 90 %.")
RIGHT = ("2021-01-09", "Right breast, core biopsy. Invasive lobular carcinoma, grade 1. ER 40 %.")


@pytest.fixture(autouse=True)
def _by_tumour(reader):
    reader.favours = lambda _, prompt: ["Lobular" if "right breast" in prompt.question else "Ductal"]


@pytest.fixture
def page(browse, clinician):
    return browse(clinician)


def searched(*reports, **options):
    patient = with_reports(*reports, **options)
    request_search(SYSTEM, patient.public_id, Job.Priority.SUMMARY)
    drain()
    return patient


def listed(patient):
    return [(row.number, row.name, row.state) for row in tumours_of(patient).listed]


def summary(page, patient):
    """As an open page does, it asks again for what the search has added."""
    computed(page, patient)
    return computed(page, patient)


def subtype(actor, patient, tumour=0):
    return answered(*submission.ask_standard(actor, patient.public_id, ["CQ5"], scope=Scope(tumour=tumour)))


def reasons(fact):
    return [each["code"] for each in fact.reasons]


def in_cohort(patient, key):
    rows = (each.as_row(1) for each in abstracted.answers_about([patient.pk]))
    return [(row["tumour"], row["value"], row["review_state"]) for row in rows if row["question_key"] == key]


class TestTheList:
    def test_a_new_note_costs_only_itself_and_numbers_last(self, reader):
        patient = searched(RIGHT)
        reader.checks.clear()
        searched(LEFT)
        assert listed(patient) == [(1, "Right breast, 2021", "proposed"), (2, "Left breast, 2021", "proposed")]
        assert ["Left" in prompt for _, prompt in reader.checks] == [True]

    @pytest.mark.parametrize("decision", [TumourDecision(Action.REJECT, 2), TumourDecision(Action.MERGE, 2, into=1)])
    def test_what_a_person_set_aside_stays_so_until_a_new_report_tells_of_it(self, clinician, decision):
        patient = searched(LEFT, RIGHT)
        decide(clinician, patient.public_id, decision)
        searched(("2022-01-01", "A note on something else."))
        assert (len(listed(patient)), tumours_of(patient).possible) == (1, [])
        searched(("2024-05-05", "Right breast, excision: invasive carcinoma."))
        assert [row.number for row in tumours_of(patient).possible] == [2]

    def test_a_correction_and_a_split_outlast_the_next_search(self, clinician):
        patient = searched(LEFT, ("2024-01-01", "Left breast: lobular carcinoma."))
        decide(clinician, patient.public_id, TumourDecision(Action.CORRECT, 1, Primary("breast", "right", "2020-12")))
        decide(
            clinician, patient.public_id, TumourDecision(Action.ADD, 1, Primary("breast", "left", "2024"), quotes=[1])
        )
        searched(("2025-01-01", "A note on something else."))
        assert listed(patient) == [(1, "Right breast, 2020", "confirmed"), (2, "Left breast, 2024", "confirmed")]
        assert [[quote["date"] for quote in row.quotes] for row in tumours_of(patient).rows] == [
            [LEFT[0]],
            ["2024-01-01"],
        ]

    def test_after_a_side_is_corrected_the_old_side_may_have_a_new_cancer_and_the_new_side_no_twin(self, clinician):
        patient = searched(LEFT)
        decide(clinician, patient.public_id, TumourDecision(Action.CORRECT, 1, Primary("breast", "right", "2021")))
        searched(("2021-02-05", "Right breast, excision: invasive ductal carcinoma."))
        searched(("2025-05-05", "Left breast, excision: invasive lobular carcinoma."))
        searched(("2025-06-06", "A note on something else."))
        assert [(row.name, row.state, len(row.quotes)) for row in tumours_of(patient).rows] == [
            ("Right breast, 2021", "confirmed", 2),
            ("Left breast, 2025", "possible", 1),
        ]

    def test_a_proposal_leaves_with_its_document_at_once(self, page, clinician):
        patient = searched(LEFT, RIGHT)
        documents.withdraw(clinician, patient.public_id, patient.documents.get(date=RIGHT[0]).pk, "Wrong patient")
        assert [number for number, *_ in listed(patient)] == [1]
        assert "lobular" not in page.get(reverse("tumours", args=[patient.public_id])).text

    def test_a_form_sent_twice_saves_once_and_a_stale_one_not_at_all(self, page):
        patient = searched(LEFT)
        url, sent = reverse("decide-tumour", args=[patient.public_id]), {"state": state_of(tumours_of(patient))}
        added = sent | {"action": "add", "site": "colorectal", "diagnosed": "3/2019"}
        assert [page.post(url, added).status_code for _ in range(2)] == [302, 302]
        assert listed(patient)[1:] == [(2, "Colon or rectum, 2019", "confirmed")]
        assert "the tumours have changed" in page.post(url, sent | {"action": "reject", "number": 1}).text
        assert "a past year, month or day" in page.post(url, added | {"diagnosed": "soon"}).text

    def test_two_tumours_cannot_share_a_name(self, clinician):
        with pytest.raises(Refusal, match="could not tell the two apart"):
            twin = Primary("breast", "left", "2021")
            decide(clinician, searched(LEFT).public_id, TumourDecision(Action.ADD, 1, twin))

    def test_one_that_is_listed_again_cannot_either(self, clinician):
        patient = searched(LEFT, RIGHT)
        decide(clinician, patient.public_id, TumourDecision(Action.REJECT, 2))
        decide(clinician, patient.public_id, TumourDecision(Action.ADD, 0, Primary("breast", "right", "2021")))
        with pytest.raises(Refusal, match="could not tell the two apart"):
            decide(clinician, patient.public_id, TumourDecision(Action.CONFIRM, 2))

    def test_the_api_searches_lists_and_asks_about_one(self, clinician):
        api, root = Caller(clinician), f"/patients/{with_reports(LEFT, RIGHT).public_id}"
        assert api.post(f"{root}/tumours/search").json() == {"search": "queued", "items": [], "possible": []}
        drain()
        _, right = api.get(f"{root}/tumours").json()["items"]
        assert list(right) == ["id", "site", "side", "diagnosed", "confirmed", "question_set", "quotes"]
        (asked,) = api.post(f"{root}/questions", {"keys": ["CQ5"], "scope": {"tumour": right["id"]}}).json()["items"]
        drain()
        assert api.get(f"{root}/questions/{asked['id']}").json()["answer"]["answer"] == "Lobular"
        assert api.post(f"{root}/questions", {"keys": ["CQ5"], "scope": {"tumour": 3}}).status_code == 422


@pytest.mark.slow
class TestAnswers:
    def test_a_summary_has_a_column_for_each_and_the_model_reads_every_entry(self, page, reader):
        patient = with_reports(LEFT, RIGHT)
        assert 'hx-trigger="load"' in computed(page, patient).text
        response = computed(page, patient)
        assert [(cell.tumour.side, cell.value) for cell in cells(response, "CQ5")] == [
            ("left", "Ductal"),
            ("right", "Lobular"),
        ]
        assert [(cell.columns, cell.tumour) for cell in cells(response, "CQ18")] == [(2, None)]
        assert not any(cell.differing for cell in cells(response, "CQ5"))
        assert "Histological subtype [Right breast, 2021]: Lobular" in response.context["text"]
        assert all(LEFT[1] in each.record and RIGHT[1] in each.record for each in reader.readings)
        assert not (Answer.objects.filter(job__key="CQ5", job__scope={}).exists() or Case.objects.exists())

    def test_another_sites_cancer_gets_no_column_but_is_kept_apart(self, page):
        response = summary(page, with_reports(LEFT, ("2023-01-01", "Rectum: adenocarcinoma.")))
        assert [cell.tumour.name for cell in cells(response, "CQ11")] == ["Left breast, 2021"]

    @pytest.mark.parametrize("second", ["2010-01-09", "2021-01-09", "2024-01-09", "added"])
    @pytest.mark.parametrize(("rejected", "left"), [(2, "Other"), (1, "Ductal")])
    def test_a_correction_stays_with_the_only_tumour_when_a_second_comes(self, page, clinician, second, rejected, left):
        patient = searched(LEFT)
        verify(clinician, subtype(clinician, patient), "Other")
        if second == "added":
            decide(clinician, patient.public_id, TumourDecision(Action.ADD, 0, Primary("breast", "right", "")))
        else:
            searched((second, RIGHT[1]))
        assert [cell.value for cell in cells(summary(page, patient), "CQ5")] == ["Other", "Lobular"]
        decide(clinician, patient.public_id, TumourDecision(Action.REJECT, rejected))
        assert [cell.value for cell in cells(summary(page, patient), "CQ5")] == [left]
        assert [value for _, value, _ in in_cohort(patient, "CQ5")] == [left]

    def test_what_was_verified_while_a_tumour_was_set_aside_is_not_that_ones(self, page, clinician):
        patient = searched(LEFT, RIGHT)
        decide(clinician, patient.public_id, TumourDecision(Action.REJECT, 2))
        verify(clinician, subtype(clinician, patient), "Other")
        decide(clinician, patient.public_id, TumourDecision(Action.CONFIRM, 2))
        assert [cell.value for cell in cells(summary(page, patient), "CQ5")] == ["Other", "Lobular"]

    def test_a_verification_that_may_be_of_either_sends_the_one_that_differs_to_review(self, page, clinician):
        patient = with_reports(LEFT, RIGHT)
        verify(clinician, subtype(clinician, patient), "Lobular")
        found = [cell.fact for cell in cells(summary(page, patient), "CQ5")]
        assert ["decided_otherwise" in reasons(fact) for fact in found] == [True, False]

    def test_a_question_that_names_no_tumour_takes_no_tumours_place(self, reader, page, clinician):
        reader.favours = lambda _, prompt: ["Ductal" if "left breast" in prompt.question else "Other"]
        patient = with_reports(LEFT, ("2023-01-01", "Rectum: adenocarcinoma."))
        summary(page, patient)
        assert "several_tumours" in reasons(fact_of(subtype(clinician, patient)))
        assert in_cohort(patient, "CQ5") == [(1, "Ductal", "needs_review")]

    def test_the_cohort_table_follows_when_two_tumours_come_to_share_an_answer(self, reader, page, clinician):
        reader.favours = ["No"]
        patient = with_reports(LEFT, ("2024-06-01", RIGHT[1]))
        for cell in cells(summary(page, patient), "CQ18"):
            verify(clinician, cell.fact.answer)
        decide(clinician, patient.public_id, TumourDecision(Action.CORRECT, 2, Primary("breast", "right", "2021-02")))
        verify(clinician, cells(summary(page, patient), "CQ18")[0].fact.answer, "Yes")
        assert in_cohort(patient, "CQ18") == [(None, "Yes", "verified")]

    def test_a_correction_of_one_tumour_is_not_the_others_even_after_a_merge(self, page, clinician):
        patient = searched(LEFT, RIGHT)
        verify(clinician, subtype(clinician, patient, 2), "Other")
        assert (fact_of(subtype(clinician, patient, 1)).value, GoldLabel.objects.get().tumour) == ("Ductal", 2)
        decide(clinician, patient.public_id, TumourDecision(Action.MERGE, 2, into=1))
        assert [cell.value for cell in cells(summary(page, patient), "CQ5")] == ["Ductal"]

    def test_an_answer_that_may_blend_two_needs_review(self, clinician):
        answer = subtype(clinician, searched(LEFT, RIGHT))
        assert "several_tumours" in reasons(fact_of(answer))

    def test_a_possible_tumour_is_said_on_the_summary_until_a_person_decides(self, page, clinician, model):
        model.facts = {"check": {"judges_passages": False}}
        model.save()
        patient = with_reports(LEFT, RIGHT)
        assert "may tell of another tumour" in summary(page, patient).context["text"]
        decide(clinician, patient.public_id, TumourDecision(Action.CONFIRM, 2))
        assert 'hx-trigger="load"' in page.get(address(patient)).text
        assert len(cells(summary(page, patient), "CQ5")) == 2


class TestTables:
    def test_each_tumour_is_a_row_of_every_export_and_of_the_cohort_table(self, clinician):
        patient, other = with_reports(LEFT, RIGHT), with_reports(LEFT, identifier="P2")
        table = run_table(clinician, [patient, other], ["CQ5", "CQ18"])
        for name, column in (("csv", "CQ5"), ("csv-long", "answer")):
            rows = [row for row in csv_rows(exported(table, name)) if row.get("question", "CQ5") == "CQ5"]
            assert [(row["patient_id"], row["tumour_side"], row[column]) for row in rows] == [
                ("P1", "left", "Ductal"),
                ("P1", "right", "Lobular"),
                ("P2", "", "Ductal"),
            ]
        assert len({each["fullUrl"] for each in json.loads(exported(table, "fhir"))["entry"]}) == 4
        counted = [each.as_row(1) for each in abstracted.answers_about([patient.pk])]
        assert sorted((row["question_key"], row["tumour"] or 0) for row in counted) == [
            ("CQ18", 0),
            ("CQ5", 1),
            ("CQ5", 2),
        ]
        assert batches.progress_of(table.rows.all()).done == 2

    def test_patients_with_one_tumour_get_no_more_columns(self, clinician):
        (row,) = csv_rows(exported(run_table(clinician, [with_reports(LEFT)]), "csv"))
        assert not any(name.startswith("tumour") for name in row)

    def test_each_is_signed_by_itself_and_lapses_when_the_tumours_change(self, page, clinician):
        patient = with_reports(LEFT, RIGHT)
        table = run_table(clinician, [patient], ["CQ5"])
        for number, line in enumerate(lines_of(table, list(table.rows.all())), 1):
            assert "signed" not in groups_of(table, patient)
            verify(clinician, line.answers[0])
            sign_offs.sign_off(clinician, table, patient.public_id, line.fingerprint, number)
        assert groups_of(table, patient) == {"signed"}
        assert "Lobular" in page.get(reverse("table-row", args=[table.public_id, patient.public_id]) + "?tumour=2").text
        decide(clinician, patient.public_id, TumourDecision(Action.REJECT, 2))
        assert {row["lapsed_because"] for row in csv_rows(exported(table, "csv"))} == {"tumours_changed"}
        assert groups_of(table, patient) >= {"lapsed", "unfinished"}
        batches.resume(clinician, table)
        work()
        assert [(row["CQ5"], row["CQ5_status"]) for row in csv_rows(exported(table, "csv"))] == [("Ductal", "verified")]

    def test_asking_again_does_not_bring_a_lapsed_signature_back(self, clinician):
        patient = with_reports(LEFT, RIGHT)
        table = run_table(clinician, [patient], ["CQ5"])
        line = lines_of(table, list(table.rows.all()))[1]
        verify(clinician, line.answers[0])
        sign_offs.sign_off(clinician, table, patient.public_id, line.fingerprint, 2)
        decide(clinician, patient.public_id, TumourDecision(Action.CORRECT, 2, Primary("breast", "right", "2015")))
        batches.resume(clinician, table)
        work()
        assert [each.signing_state for each in lines_of(table, list(table.rows.all()))] == ["unsigned"] * 2


class TestLabels:
    def test_annotators_label_each_tumour(self, curator):
        annotators = [factories.user(name, "annotator") for name in ("first", "second")]
        plan = projects.ProjectPlan("Two", [searched(LEFT, RIGHT).public_id], annotators, keys=["CQ1", "CQ5"])
        items = projects.create_project(curator, plan).items.order_by("pk")
        assert [(item.key, item.about and item.about.side) for item in items] == [
            ("CQ1", None),
            ("CQ5", "left"),
            ("CQ5", "right"),
        ]

    def test_labels_of_tumours_calibrate_answers_about_tumours_and_no_others(self, clinician):
        names = [searched(LEFT, RIGHT, identifier=f"B{n}").identifier for n in range(10)]
        truth = {1: "Ductal", 2: "Lobular", 3: "Other"}
        rows = [
            {"patient_id": name, "question": "CQ5", "answer": truth[n], "tumour": n} for name in names for n in truth
        ]
        result = import_labels(SYSTEM, factories.table(rows))
        assert (result.added, result.rejected[0]["reason"]) == (20, "The patient has no tumour 3.")
        run = start_run(SYSTEM, RunOptions(keys=["CQ5"]))
        drain()
        calibrator = calibrate_run(SYSTEM, run.pk)
        assert [right for _, _, right, *_ in calibrator.outcomes] == [True] * 20
        patient = searched(LEFT, RIGHT)
        assert (subtype(clinician, patient, 2).calibrator, subtype(clinician, patient).calibrator) == (calibrator, None)
