import math
from collections import Counter
from types import SimpleNamespace

import pytest
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from ccqa_core.errors import Refusal
from patients.access.grants import revoke_task
from patients.audit import SYSTEM, Actor
from patients.models import Patient
from qa.review import annotation, assignments, projects
from qa.review.models import Project, Task
from tests import factories
from tests.review.test_annotation import ann, bea, gold, label, project_of  # noqa: F401


@pytest.fixture
def ten(db):
    factories.load([{"patient_id": f"P{n}", "date": "2021-03-04", "text": factories.NOTE} for n in range(10)])
    return list(Patient.objects.order_by("pk"))


@pytest.fixture
def team(ann, bea):  # noqa: F811
    return ann, bea


def label_all(actor, value):
    return label(actor, *[value] * annotation.waiting_tasks(actor).count())


def labels_by_patient():
    return sorted(Counter(Task.objects.values_list("item__version", flat=True)).values())


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(1, 5), st.integers(0, 40), st.floats(0, 1))
def test_work_is_even_and_nobody_labels_a_patient_twice_in_a_round(people, patients, share):
    users, doubled = [SimpleNamespace(pk=n) for n in range(people)], math.ceil(patients * share)
    shared = [[(u.pk, n) for u, n in each] for each in assignments.share_out(users, Counter(), patients, doubled)]
    loads = [sum(pk == user.pk for each in shared for pk, _ in each) for user in users]
    assert sorted(len(set(each)) for each in shared) == [1] * (patients - doubled) + [2] * doubled
    assert max(loads) - min(loads) <= 1
    assert people == 1 or all(number == 1 for each in shared for _, number in each)


def test_single_labels_say_so_and_agreement_is_of_the_doubled_sample(team, curator, ten):
    project = project_of(team, ten, design="single")
    assert [each.user.grants.count() for each in team] == [6, 6]
    label_all(team[0], "Left")
    label_all(team[1], "Right")
    labelled = projects.labelled_items(curator, project)
    figures = projects.agreement_of(labelled)["CQ3"]
    assert [figures[name] for name in ("total", "finished", "agreement", "disagreed")] == [2, 2, 0, 2]
    disputed = next(each for each in labelled if each.state == "disagreed")
    projects.settle(curator, project, disputed.item.pk, "Bilateral", example=False)
    assert projects.publish(curator, project) == 9
    assert Counter(gold()) == {("Left", "single"): 4, ("Right", "single"): 4, ("Bilateral", "settled"): 1}


def test_a_lone_annotator_labels_the_sample_again_after_the_gap(team, curator, ten):
    project = project_of(team[:1], ten, design="single", gap_days=3)
    assert len(label_all(team[0], "Left")) == 10
    assert (annotation.waiting_tasks(team[0]).count(), projects.publish(curator, project)) == (0, 8)
    Task.objects.filter(round=2).update(opens_at=timezone.now())
    label_all(team[0], "Left")
    projects.publish(curator, project)
    assert Counter(origin for _, origin in gold()) == {"single": 8, "agreed": 2}


def test_patients_added_one_by_one_keep_the_share_and_the_balance(team, curator, ten):
    project = project_of(team, ten[:1], design="single")
    assert [projects.add_patients(curator, project, [each.public_id]) for each in ten] == [0] + [1] * 9
    assert labels_by_patient() == [1] * 8 + [2] * 2
    assert [annotation.waiting_tasks(each).count() for each in team] == [6, 6]
    projects.close_project(curator, project)
    with pytest.raises(Refusal, match="closed"):
        projects.add_patients(curator, project, [ten[0].public_id])


def test_adding_patients_gives_no_access_back_that_was_revoked(team, curator, ten):
    project = project_of(team, ten[:2], design="single")
    revoke_task(SYSTEM, "bea", project.task_name)
    projects.add_patients(curator, project, [each.public_id for each in ten])
    assert not team[1].user.grants.exists()


def test_one_pass_is_the_default_and_a_double_click_adds_patients_once(team, curator, ten, browse):
    client = browse(curator)
    assert '<option value="single" selected>' in client.get("/projects/new/").text
    form = {"name": "Gold", "question_set": "breast", "keys": "CQ3", "sample": 5, "design": "single"}
    url = client.post("/projects/new/", form | {"annotators": [team[0].user.pk]}).url
    assert [client.post(url, {"had": 5, "sample": 3}).status_code for _ in range(2)] == [302, 200]
    assert (labels_by_patient(), Project.objects.get().gap_days) == ([1] * 6 + [2] * 2, 3)
    client.post(url, {"had": 8, "sample": 50})
    assert "not in the project already" in client.post(url, {"had": 10, "sample": 1}).text


def test_what_a_successor_has_labelled_already_comes_as_a_second_round(team, curator, ten):
    project = project_of(team, ten, design="single", gap_days=3)
    label_all(team[1], "Left")
    projects.hand_over(curator, project, team[0].user, team[1].user)
    assert len(label_all(team[1], "Left")) == 4
    assert Task.objects.filter(annotator=team[1].user, round=2, opens_at__gt=timezone.now()).count() == 2

    cat = Actor(factories.user("cat", "annotator"))
    projects.hand_over(curator, project, team[1].user, cat.user)
    assert (len(label_all(cat, "Left")), assignments.team_of(project)) == (2, [cat.user])
