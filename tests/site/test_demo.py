import pytest
from django.urls import reverse

from ccqa_site import demo
from patients.audit import Actor
from patients.models import Patient, User
from qa.answers.models import Job
from qa.answers.queue import turns
from qa.facts.course import course_of
from qa.inference.course.events import EventKind, Status
from tests import factories

OFFER = "Three things to try"


@pytest.fixture(autouse=True)
def _small_demo(model, settings, tmp_path, monkeypatch):
    settings.CCQA_HOME = tmp_path
    monkeypatch.setattr(demo, "PATIENTS", 3)


def start_page(browse, name):
    return browse(Actor(User.objects.get(username=name))).get(reverse("home"), follow=True).text


def test_an_older_demo_gains_the_history_once_and_works_it_out_before_what_waits(browse):
    patients = demo.ensure_patients()
    demo.ensure_users()
    demo.ensure_waiting_work(patients)
    assert OFFER not in start_page(browse, "clinician")

    history = demo.ensure_history()
    assert (demo.ensure_history(), demo.ensure_patients()) == (history, patients)
    own = Job.objects.filter(version__patient__public_id=history).order_by("pk")
    assert [job.purpose for job in own] == ["tumours", "course"]
    assert turns.next_in_turn(Job.objects.all()) == own[0]
    assert turns.next_in_turn(Job.objects.exclude(pk=own[0].pk)) == own[1]

    page = start_page(browse, "clinician")
    offered = [("overview", history), ("chart", patients[0].public_id), ("summary", patients[0].public_id)]
    assert OFFER in page and "cannot judge" not in page
    assert all(f'href="{reverse(route, args=[whose])}"' in page for route, whose in offered)

    factories.user("jdoe", "clinician")
    assert OFFER not in start_page(browse, "jdoe") + start_page(browse, demo.OUTSIDER)
    Patient.objects.filter(public_id=history).update(merged_into=patients[1])
    assert demo.ensure_history() is None
    assert OFFER not in start_page(browse, "clinician")


@pytest.mark.slow
def test_a_model_that_cannot_judge_is_said_to_show_mentions_and_shows_no_more(browse, model, reader):
    assert not any("cannot judge" in line for line in demo.model_said(model))
    model.facts = {"check": {"judges_passages": False}}
    model.save()
    history = demo.ensure_history()
    factories.drain()
    events = course_of(Patient.objects.get(public_id=history)).events
    assert {each.status for each in events if each.kind == EventKind.TREATMENT} == {Status.UNCLEAR}
    assert (demo.ensure_history(), Job.objects.filter(status__in=Job.PENDING).count()) == (history, 0)

    demo.ensure_patients()
    demo.ensure_users()
    assert any("cannot judge" in line for line in demo.model_said(model))
    assert "cannot judge a passage" in start_page(browse, "clinician")
