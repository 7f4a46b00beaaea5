import datetime as dt
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.http import Http404
from django.utils import timezone

from ccqa_core.errors import Refusal
from patients.access import accounts
from patients.audit import SYSTEM, Actor
from patients.models import AuditEvent, User
from qa.catalog.questions import NOT_APPLICABLE
from qa.evaluation import adjudication, runs
from qa.evaluation.models import Judgement
from qa.pipeline import submission
from qa.review import annotation, flags, projects, review_queue
from qa.review.models import GoldLabel, Task
from qa.review.projects import ProjectPlan
from qa.review.verifications import Decision
from tests import factories
from tests.factories import answered


@pytest.fixture
def ann(db):
    return Actor(factories.user("ann", "annotator", "Elsewhere"))


@pytest.fixture
def bea(db):
    return Actor(factories.user("bea", "annotator", "Elsewhere"))


def project_of(annotators, patients, keys=("CQ3",), **design):
    ids = [getattr(patient, "public_id", patient) for patient in patients]
    return projects.create_project(
        SYSTEM, ProjectPlan("Gold", ids, [each.user for each in annotators], keys=keys, **design)
    )


def label(actor, *values):
    return [annotation.save_label(actor, annotation.waiting_tasks(actor).first().public_id, value) for value in values]


def gold():
    return [(each.value, each.origin) for each in GoldLabel.objects.filter(current=True).order_by("version")]


@pytest.fixture
def four(db):
    return [factories.patient(f"P{n}") for n in range(4)]


def test_agreement_is_counted_and_disagreements_are_left_out_or_settled(ann, bea, curator, four):
    project = project_of([ann, bea], four)
    label(ann, "Left", "Left", "Right", "Right")
    label(bea, "Left", "Right", "Right", "Left")
    labelled = projects.labelled_items(curator, project)
    figures = projects.agreement_of(labelled)["CQ3"]
    assert [figures[name] for name in ("finished", "agreement", "kappa", "disagreed")] == [4, 0.5, 0.0, 2]
    projects.settle(curator, project, labelled[1].item.pk, "left", example=False)
    assert projects.publish(curator, project) == 3
    assert gold() == [("Left", "agreed"), ("Left", "settled"), ("Right", "agreed")]

    projects.settle(curator, project, labelled[1].item.pk, "", example=False)
    projects.publish(curator, project)
    assert (len(gold()), GoldLabel.objects.count()) == (2, 3)


def test_a_reserved_item_is_never_scored_and_serves_as_the_example(ann, bea, curator, four, study):
    project = project_of([ann, bea], four)
    for actor in (ann, bea):
        label(actor, "Left", "Left", "Right", "Left")
    projects.settle(curator, project, project.items.order_by("pk")[2].pk, "Right", example=True)
    projects.publish(curator, project)
    report = study.report(study.run(with_example=True))
    assert (report["n"], report["left_out"]) == (3, {runs.RESERVED: 1})
    assert study.reader.readings[-1].examples[0][1].endswith("right")


def test_the_record_is_frozen(ann, bea, patient, browse):
    project = project_of([ann, bea], [patient])
    factories.patient(text="A later note.", date="2022-01-01")
    page = browse(ann).get(f"/annotation/{project.pk}/next/", follow=True).text
    assert "penicillin" in page
    assert "A later note" not in page
    assert AuditEvent.objects.filter(username="ann", basis="assigned task").exists()


def test_the_second_round_waits_for_the_gap_and_is_blind_to_the_first(ann, patient, browse):
    project = project_of([ann], [patient], design="repeat", gap_days=60)
    (first,) = label(ann, "Bilateral")
    second = Task.objects.get(round=2)
    assert second.opens_at > timezone.now() + dt.timedelta(days=59)
    with pytest.raises(Http404):
        annotation.save_label(ann, second.public_id, "Left")
    Task.objects.filter(round=2).update(opens_at=timezone.now())
    client = browse(ann)
    assert client.get(f"/annotation/{first.public_id}/").status_code == 404
    page = client.get(f"/annotation/{project.pk}/next/", follow=True).text
    assert "round 2" in page
    assert " checked" not in page


def test_a_slip_can_be_mended_for_a_short_while(ann, bea, patient):
    project_of([ann, bea], [patient])
    (task,) = label(ann, "Right")
    with pytest.raises(Refusal, match="another window"):
        annotation.save_label(ann, task.public_id, "Left")
    annotation.save_label(ann, task.public_id, "Left", was="Right")
    Task.objects.filter(pk=task.pk).update(saved_at=timezone.now() - annotation.AMENDING)
    with pytest.raises(Http404):
        annotation.save_label(ann, task.public_id, "Right")
    assert Task.objects.get(pk=task.pk).value == "Left"


@pytest.mark.parametrize("design", [{}, {"design": "repeat", "gap_days": 0}])
def test_a_double_enter_goes_on_as_one_does(ann, bea, patient, browse, design):
    project_of([ann] if design else [ann, bea], [patient], keys=("CQ9",), **design)
    task, client = annotation.waiting_tasks(ann).first(), browse(ann)
    first, second = (client.post(f"/annotation/{task.public_id}/", {"value": "Not documented"}) for _ in range(2))
    assert first.url == second.url
    assert Task.objects.get(pk=task.pk).value == "Unknown"


def test_a_question_that_does_not_apply_makes_no_gold(ann, bea, curator, patient, browse):
    project = project_of([ann, bea], [patient], keys=("CQ4", "CQ5"))
    label(ann, "DCIS")
    assert "By your label for CQ4" in browse(ann).get(f"/annotation/{project.pk}/next/", follow=True).text
    label(ann, NOT_APPLICABLE)
    label(bea, "DCIS", NOT_APPLICABLE)
    assert projects.publish(curator, project) == 1


def test_nobody_opens_or_saves_anothers_task(ann, bea, patient, browse):
    project_of([ann, bea], [patient])
    path = f"/annotation/{Task.objects.get(annotator=ann.user).public_id}/"
    assert [browse(bea).get(path).status_code, browse(bea).post(path, {"value": "Left"}).status_code] == [404, 404]
    assert not Task.objects.exclude(value="").exists()


@pytest.mark.parametrize(("count", "design"), [(1, "panel"), (2, "repeat")])
def test_a_design_needs_its_annotators(ann, bea, patient, count, design):
    with pytest.raises(Refusal, match="annotator"):
        project_of([ann, bea][:count], [patient], design=design)


@pytest.mark.parametrize("roles", [["annotator"], ["annotator", "clinician", "reviewer", "curator"]])
def test_no_route_shows_an_annotator_an_answer_or_another_label(
    roles, study, bea, clinician, reviewer, patient, browse
):
    """The model, the gold, a reviewer and a colleague all say 137, which stands nowhere else."""
    accounts.add_user(SYSTEM, "ann", roles, ["General"])
    ann = Actor(User.objects.get(username="ann"))
    client, study.reader.favours = browse(ann), ["137"]
    answer = answered(submission.ask_standard(clinician, patient.public_id, ["CQ9"])[0])
    client.get(f"/patients/{patient.public_id}/")
    review_queue.take_case(reviewer, answer.cases.get().public_id)
    review_queue.decide(reviewer, answer.cases.get().public_id, Decision("136", "significant"))
    flags.flag_answer(clinician, patient.public_id, answer.job.public_id, "It is 137 mm.")
    study.label({"P1": "137"}, key="CQ9")
    run = study.run()
    adjudication.adjudicate_run(SYSTEM, run.pk)
    adjudication.sample_daily_use(SYSTEM, 5, 1)
    Judgement.objects.update(claimed_by=ann.user)
    project = project_of([ann, bea], [patient], keys=["CQ9"])
    label(bea, "137")

    job, item = f"/patients/{patient.public_id}/questions/{answer.job.public_id}/", project.items.get()
    closed = [
        *(job + end for end in ("", "quotes/0/", "quotes/verified/")),
        *(f"/review/{case.public_id}/" for case in answer.cases.all()),
        *(f"/judging/{each.public_id}/" for each in Judgement.objects.all()),
        f"/annotation/{item.tasks.get(annotator=bea.user).public_id}/",
        f"/projects/{project.pk}/items/{item.pk}/",
        *(f"/evaluation/runs/{run.pk}/{end}" for end in ("", "answers/", f"answers/{run.items.get().pk}/")),
        *(f"/evaluation/runs/{run.pk}/report.{kind}" for kind in ("csv", "json", "html")),
    ]
    assert {client.get(path).status_code for path in closed} <= {403, 404}
    posts = [f"/patients/{patient.public_id}/ask/", job + "cancel/", job + "flag/", f"/projects/{project.pk}/publish/"]
    assert {client.post(path, {"key": "CQ9", "reason": "x"}).status_code for path in posts} <= {403, 404}
    others = [
        "/notices/",
        "/review/",
        f"/patients/{patient.public_id}/?all",
        f"/projects/{project.pk}/?state=unfinished",
    ]
    for path in [*others, f"/annotation/{project.pk}/next/", "/evaluation/daily-use/"]:
        assert not re.search(r"\b13[67]\b(?![-\w])", client.get(path, follow=True).text), path
    guess = {"file": SimpleUploadedFile("l.csv", b"patient_id,question,answer\nP1,CQ9,137"), "question_set": "breast"}
    assert "Unchanged: 1" not in client.post("/evaluation/labels/", guess).text

    projects.close_project(SYSTEM, project)
    assert ("137 mm" in client.get(f"/patients/{patient.public_id}/").text) == ("clinician" in roles)
    assert not annotation.waiting_tasks(ann)


def test_a_curator_sets_a_project_up_and_settles_it_in_the_browser(ann, bea, curator, four, browse):
    client = browse(curator)
    form = {"name": "Gold", "question_set": "breast", "keys": "cq3", "sample": 2, "design": "panel", "gap_days": 0}
    url = client.post("/projects/new/", form | {"annotators": [ann.user.pk, bea.user.pk]}).url
    first, second = label(ann, "Left", "Left")
    label(bea, "Right", "Right")
    assert "Disagreed (2)" in client.get(url).text
    assert "takes: Left, Right" in client.post(f"{url}items/{first.item_id}/", {"value": "Up"}).text
    assert client.post(f"{url}items/{first.item_id}/", {"value": "Left"}).url == f"{url}items/{second.item_id}/"
    assert "1 gold label published" in client.post(f"{url}publish/", follow=True).text


def test_publishing_touches_an_earlier_label_only_where_the_project_speaks_against_it(ann, bea, curator, four, study):
    study.label(dict.fromkeys(["P0", "P1", "P2"], "Left"))
    project = project_of([ann, bea], four[:3])
    label(ann, NOT_APPLICABLE, "Left", "Right")
    label(bea, NOT_APPLICABLE, "Right", "Right")
    for settled in ("Left", ""):
        projects.settle(curator, project, project.items.order_by("pk")[1].pk, settled, example=False)
        projects.publish(curator, project)
    assert gold() == [("Left", "import"), ("Right", "agreed")]


def test_a_leavers_items_are_handed_over(ann, bea, curator, four, browse):
    project, cat = project_of([ann, bea], four), Actor(factories.user("cat", "annotator"))
    label(ann, "Left")
    path, client = f"/projects/{project.pk}/", browse(curator)
    assert "not yet in this project" in client.post(path, {"leaver": ann.user.pk, "successor": bea.user.pk}).text
    client.post(path, {"leaver": ann.user.pk, "successor": cat.user.pk})
    label(cat, "Left", "Left", "Left")
    assert (ann.user.grants.count(), Task.objects.filter(annotator=ann.user).count()) == (0, 1)
