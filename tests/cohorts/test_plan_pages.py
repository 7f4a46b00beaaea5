"""From a question or from nothing, through the plan's form, to a result."""

import json
from urllib.parse import urlencode

import pytest
from django.core.management import CommandError, call_command
from django.http import QueryDict
from django.urls import reverse

from qa.cohorts.charts import chart_for
from qa.cohorts.demo.vocabulary import concept_id
from qa.cohorts.models import Inquiry
from qa.cohorts.plan_forms import PlanForm
from qa.cohorts.planning.outline import Outline
from tests.cohorts.test_cohort_pages import send
from tests.cohorts.test_course_tables import treated  # noqa: F401
from tests.cohorts.test_loading import cohorts

LETROZOLE = {"row0-kind": "Drug", "row0-concepts": f"{concept_id('letrozole')}|Letrozole"}


@pytest.fixture(autouse=True)
def _database(omop_file):
    pass


def as_shown(inquiry):
    """What a browser sends if nothing is changed."""
    form = PlanForm(Outline.from_json(inquiry.working["plan"]))
    rows = list(form.rows)
    data = {field.html_name: field.value() or "" for each in (form.measure, *(r.form for r in rows)) for field in each}
    data |= {f"{each.form.prefix}-concepts": [f"{key}|{name}" for key, name in each.row.concepts] for each in rows}
    return {name: value for name, value in data.items() if value}


@pytest.mark.parametrize(
    "question",
    [
        "How many women over 50 had radiotherapy within 200 days after breast cancer, by decade of birth?",
        "What is the median time in weeks from breast cancer to radiotherapy?",
    ],
)
def test_an_answered_question_has_a_plan_that_gives_the_same_result(browse, analyst, reader, question):
    asked, page = send(client := browse(analyst), "cohort-ask", question=question)
    assert asked.rows and "Edit the plan" in page, asked.failure
    planned, page = send(client, "plan-run", title="Again", **as_shown(asked))
    assert (planned.rows, planned.question) == (asked.rows, "Again") and "plan that the asker confirmed" in page


def test_a_declined_question_gives_no_number_until_its_plan_is_confirmed(browse, analyst, reader):
    asked, page = send(client := browse(analyst), "cohort-ask", question="What is the incidence of breast cancer?")
    assert (asked.status, asked.rows) == ("declined", None) and "Check this plan" in page
    planned, page = send(client, "plan-run", **as_shown(asked))
    assert planned.columns == ["cases", "person_years", "per_1000_person_years"] and planned.rows
    assert "Those who had the outcome before the first day are left out" in page


def test_sql_that_the_model_wrote_is_shown_and_not_run_for_a_result(browse, analyst, reader):
    reader.reply, reader.favours = (
        "COUNT(*) FROM person",
        lambda record, prompt: [line[0] for line in prompt.question.splitlines() if "into account" in line],
    )
    asked, page = send(client := browse(analyst), "cohort-ask", question="How many patients wheeze?")
    assert not asked.sql and "Let the model write SQL" in page
    written, page = send(client, "inquiry-repeat", asked.public_id, written="1")
    assert (written.rows, written.sql) == (None, "SELECT COUNT(*) FROM person") and "Read the SQL" in page


def test_the_form_is_edited_without_running_anything(browse, analyst):
    client = browse(analyst)
    assert "The number of patients who have a diagnosis." in client.get(reverse("plan-new")).text
    page = client.post(reverse("plan-edit"), LETROZOLE | {"add": "1"}).text
    assert "drug exposure to Letrozole and have a diagnosis" in page
    page = client.post(reverse("plan-edit"), LETROZOLE | {"row0-was": "Condition"}).text
    assert "Letrozole" not in page
    assert "The number of patients." in client.post(reverse("plan-edit"), LETROZOLE | {"removed": "0"}).text
    found = client.post(reverse("plan-concepts", args=[0]), {"row0-kind": "Drug", "row0-search": "therapy"}).text
    assert "Endocrine therapy" in found and "Radiotherapy" not in found


def test_a_plan_that_is_wrong_is_refused_with_the_reason(browse, analyst):
    client = browse(analyst)
    survival = {"plan-measure": "survival", "row0-role": "index", "row1-kind": "Death", "row1-role": "outcome"}
    for fields, reason in (
        ({"row0-age": "old"}, "Row A: “old” is no limit"),
        ({"row0-since": "30.2.2020"}, "A: Starts on or after"),
        ({"row0-kind": "Treatment", "row0-values": "letrozol"}, "called “letrozol”"),
        ({"plan-group0": "breast:CQ99"}, "Grouped by"),
        (survival | {"plan-step": "0"}, "steps of a month"),
    ):
        response = client.post(reverse("plan-run"), LETROZOLE | fields)
        assert response.status_code == 422 and reason in response.text, fields
    assert client.post(reverse("plan-run"), LETROZOLE | {"over": "own"}).status_code == 403
    assert "records no death" in send(client, "plan-run", **LETROZOLE, **survival)[1]
    assert "no such concept" in send(client, "plan-run", **LETROZOLE | {"row0-kind": "Condition"})[1]


@pytest.mark.parametrize("outline", [Outline("incidence", per=10**6), Outline("patients", groups=["year"], top=3)])
def test_the_form_gives_back_what_a_question_put_in_it(outline):
    shown = {field.html_name: field.value() for field in PlanForm(outline).measure if field.value() is not None}
    form = PlanForm.sent(QueryDict(urlencode(shown)))
    assert (form.outline, form.problems) == (outline, [])


def test_a_plan_sent_twice_is_run_once_and_is_named_by_its_reading(browse, analyst):
    (client := browse(analyst)).post(reverse("plan-run"), LETROZOLE)
    send(client, "plan-run", **LETROZOLE)
    assert Inquiry.objects.count() == 1
    assert "The number of patients who have a drug exposure to Letrozole" in client.get(reverse("cohorts")).text


def test_a_cohort_that_is_picked_by_its_future_is_warned_of(browse, analyst):
    fields = LETROZOLE | {"plan-measure": "incidence", "row1-kind": "Condition", "row1-role": "index"}
    fields |= {"row2-kind": "Procedure", "row2-role": "outcome"}
    client, warning = browse(analyst), "Row A can depend on what happened after the index"
    assert warning in client.post(reverse("plan-edit"), fields).text
    assert send(client, "plan-run", **fields)[1].count(warning) == 2  # above the result, and in its form
    timed = client.post(reverse("plan-edit"), fields | {"row0-relation": "before", "row0-anchor": "B"}).text
    assert "It will compute" in timed and "can depend" not in timed
    assert "Row A can hold at any time" in client.post(reverse("plan-edit"), fields | {"row1-role": "cohort"}).text


def test_a_question_is_not_the_title_of_a_plan_that_leaves_out_a_part_of_it(browse, analyst, reader):
    question = "What is the incidence of breast cancer in frail women?"
    asked, page = send(browse(analyst), "cohort-ask", question=question)
    assert asked.working["left_out"] and 'name="title" value=""' in page


def test_groups_by_year_get_a_line_each_that_breaks_at_a_missing_year():
    rows = [[year, sex, 9, 2.5] for year in (2018, 2019, 2020, 2021) for sex in "FM" if (year, sex) != (2020, "M")]
    curves = chart_for(["year", "sex", "cases", "percent"], rows)["curves"]
    assert [[len(line.split()) for line in curve["lines"]] for curve in curves] == [[4], [2, 1]]


def test_a_plan_over_abstracted_events_is_drawn_as_a_curve(browse, researcher, treated):  # noqa: F811
    fields = {"plan-measure": "survival", "plan-follow_up": "record", "plan-step": "0", "over": "own"}
    fields |= {"row0-kind": "Finding", "row0-role": "index", "row0-values": "Distant metastasis"}
    fields |= {"row1-kind": "Treatment", "row1-role": "outcome", "row1-values": "endocrine"}
    inquiry, page = send(browse(researcher), "plan-run", **fields)
    assert [row[:4] for row in inquiry.rows] == [[0, 3, 3, 0]], inquiry.failure
    assert "<polyline" in page and "events that a model found" in page


def test_the_command_gives_the_proposal_and_no_number(reader, capsys):
    with pytest.raises(CommandError, match="Not answered"):
        call_command("cohorts", "ask", "What is the incidence of breast cancer?", "--json")
    printed = json.loads(capsys.readouterr().out)
    assert (printed["sql"], printed["plan"]["measure"]) == (None, "incidence")
    assert cohorts("sql", printed["proposed_sql"], "--json")["rows"][0][0] > 5


def test_the_command_runs_what_was_assumed_only_when_told(reader, capsys):
    question = "How many patients are there by age group?"
    with pytest.raises(CommandError, match="leaves something open"):
        call_command("cohorts", "ask", question)
    assert "add --assume" in capsys.readouterr().out
    printed = cohorts("ask", question, "--assume", "--json")
    assert printed["columns"] == ["age_from", "patients"] and "bands of 10" in printed["reading"]
    assert printed["assumed"] == ["It does not say how wide the age groups are."]
