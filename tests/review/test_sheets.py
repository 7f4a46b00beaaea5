"""Labelling and settling a whole tumour on one form."""

import pytest
from django.utils import timezone

from patients.audit import SYSTEM
from patients.models import AuditEvent, Patient
from patients.records.documents import withdraw
from qa.catalog.questions import NOT_APPLICABLE
from qa.facts.models import Tumour
from qa.review import annotation, projects
from qa.review.models import GoldLabel, Task
from tests import factories
from tests.review.sheets import Form, set_of_every_type
from tests.review.test_annotation import ann, bea, four, label, project_of  # noqa: F401

TYPED = {
    **{"KIND": "Invasive", "T": "pt1c", "SIZE": "18 mm", "NODES": "1 / 12", "PSA": "4,25"},
    **{"DAY": "4.3.2021", "NOTE": "<b>Seen</b>  twice.", "DRUGS": "letrozole; docetaxel"},
}
STORED = {
    **{"KIND": "Invasive", "T": "T1c", "SIZE": "18", "NODES": "1/12", "PSA": "4.3"},
    **{"DAY": "2021-03-04", "NOTE": "<b>Seen</b> twice", "DRUGS": "docetaxel; letrozole"},
}


@pytest.fixture
def team(ann, bea):  # noqa: F811
    return ann, bea


@pytest.fixture
def start(team, browse):
    def first_form(project, actor=team[0]):
        return Form.at(browse(actor), f"/annotation/{project.pk}/next/")

    return first_form


@pytest.fixture
def project(team, patient):
    return project_of(team, [patient], **set_of_every_type())


@pytest.fixture
def two_tumours(patient):
    return factories.two_tumours(patient)


def labels(**only):
    return dict(
        Task.objects.filter(annotator__username="ann", **only)
        .exclude(value="")
        .order_by("pk")
        .values_list("item__key", "value")
    )


def first_sentence(patient):
    return f"{patient.documents.earliest('pk').pk}:0:{factories.NOTE.index('.') + 1}"


@pytest.mark.slow
def test_a_hundred_tumours_take_a_hundred_screens(team, start):
    """Of 98 patients, two have two tumours. Each has every question of the default set."""
    factories.load([{"patient_id": f"P{n}", "date": "2021-03-04", "text": factories.NOTE} for n in range(98)])
    patients = list(Patient.objects.order_by("pk"))
    for patient in patients[:2]:
        for number, side in enumerate(["left", "right"], 1):
            Tumour.objects.create(
                patient=patient, number=number, site="breast", side=side, diagnosed="2021-03-04", state="confirmed"
            )
    project = project_of(team, patients, keys=())
    answers = {key: each.all_options[-1] for key, each in project.questions.questions.items()} | {"CQ1": "2021"}
    form, screens = start(project), 0
    assert "100 waiting" in form.text
    while form.keys and screens <= 100:
        form, screens = form.save(**{key: answers[key] for key in form.keys}), screens + 1
    own = Task.objects.filter(annotator=team[0].user)
    assert (screens, own.filter(saved_at=None).count(), own.count() > 2000) == (100, 0, True)
    assert "100 of 100" in form.text


def test_every_type_of_field_is_saved_with_its_passage_and_shown_again(project, start, patient):
    form = start(project)
    form.save(**TYPED, **{"passage-SIZE": first_sentence(patient)})
    assert labels() == STORED
    assert Task.objects.get(quote__isnull=False).item.key == "SIZE"
    again = Form.at(form.client, form.address)
    assert {key: again.value(key) for key in again.keys} == STORED
    assert (again.fields["passage-SIZE"], "<b>Seen" in again.text) == (first_sentence(patient), False)
    assert AuditEvent.objects.filter(action="save_label", basis="assigned task").count() == 1


def test_a_fault_saves_nothing_and_loses_nothing(project, start):
    form = start(project).save(**TYPED | {"SIZE": "huge\0", "DAY": "", "passage-T": "1:2:3"})
    for said in ("See T, SIZE, DAY.", "0 to 200 mm", "This needs an answer.", "not in this record"):
        assert said in form.text
    assert (labels(), form.value("SIZE"), start(project).value("T")) == ({}, "huge", "pt1c")
    form.save(SIZE="?", DAY="N/A")
    assert labels() == STORED | {"SIZE": "Unknown", "DAY": NOT_APPLICABLE}


@pytest.mark.parametrize(
    ("answer", "ruled_out"), [({"KIND": "In situ", "SIZE": "1"}, "SIZE"), ({"SIZE": "1"}, "NODES")]
)
def test_an_earlier_answer_rules_a_question_out_whatever_stands_in_it(project, start, answer, ruled_out):
    start(project).save(**TYPED | answer)
    assert labels() == STORED | answer | {ruled_out: NOT_APPLICABLE}


def test_a_draft_outlasts_the_session_and_is_nobody_elses(project, start, team, patient, curator):
    form = start(project)
    told = form.draft(KIND="Invasive", T="T9", SIZE="1 mm", PSA="4,25", **{"passage-T": first_sentence(patient)}).json()
    assert (told["PSA"]["read"], told["SIZE"]["excludes"]) == ("Read as 4.3", "NODES")
    assert "takes: T1a" in told["T"]["fault"]
    form.client.logout()
    assert form.draft(T="T2a").url.startswith("/sign-in/")
    again = start(project)
    assert [again.value(key) for key in ("KIND", "T", "SIZE")] == ["Invasive", "T9", "1 mm"]
    assert (again.fields["passage-T"], "typed-NODES" in again.fields, labels()) == (first_sentence(patient), False, {})
    assert start(project, team[1]).value("KIND") == ""
    assert form.draft(T="T2a").status_code == 404
    projects.close_project(curator, project)
    assert not Task.objects.filter(draft__isnull=False).exists()


def test_the_form_that_was_left_half_done_comes_first(team, four, start):  # noqa: F811
    project = project_of(team, four)
    first = start(project)
    second = Form.at(first.client, f"/annotation/{project.pk}/next/?after={project.items.earliest('pk').pk}")
    second.draft(CQ3="Left")
    assert start(project).address == second.address != first.address


@pytest.mark.parametrize("design", [{}, {"design": "repeat", "gap_days": 0}])
def test_a_form_sent_twice_goes_on_as_one_does_and_a_late_draft_changes_nothing(team, patient, start, design):
    form = start(project_of(team[:1] if design else team, [patient], **set_of_every_type(), **design))
    answers = TYPED | {"KIND": "In situ", "SIZE": ""}
    assert form.save(**answers).address == form.save(**answers).address
    form.draft(T="T2a")
    assert labels(round=1) == STORED | {"KIND": "In situ", "SIZE": NOT_APPLICABLE}
    assert not Task.objects.filter(draft__isnull=False).exists()


def test_going_back_mends_a_form_and_a_stale_window_is_told(project, start):
    stale = start(project)
    assert "Mend the last one" in stale.save(**TYPED).text
    back = Form.at(stale.client, stale.address)
    back.draft(T="T2a")
    assert ("changed this form since" in Form.at(stale.client, stale.address).text, labels()) == (True, STORED)
    back.save(T="T2a")
    assert "T" not in stale.draft(T="T3a").json()
    refused = stale.save(**TYPED | {"T": "T3a", "NOTE": STORED["NOTE"]})
    assert ("saved as “T2a” from another window" in refused.text, labels()["T"]) == (True, "T2a")
    refused.save()
    assert labels() == STORED | {"T": "T3a"}


def test_a_form_closes_whole_so_that_it_does_not_show_where_a_colleague_differs(project, start, team, curator):
    start(project, team[1]).save(**TYPED | {"T": "T4a"})
    form = start(project)
    form.save(**TYPED)
    back = Form.at(form.client, form.address)
    assert "T4a" not in back.fields.values()
    projects.publish(curator, project)
    assert not annotation.amendable_tasks(team[0], project).exists()
    assert "not open to change" in Form.at(form.client, form.address).text
    assert ("Nothing was saved" in back.save(T="T4a").text, labels()) == (True, STORED)


def test_a_patient_half_labelled_one_question_at_a_time_is_finished_on_the_form(team, patient, start):
    project = project_of(team, [patient], keys=("CQ3", "CQ4", "CQ5"))
    label(team[0], "Left", "DCIS")
    Task.objects.exclude(saved_at=None).update(saved_at=timezone.now() - annotation.AMENDING)
    form = start(project)
    assert (form.keys, "By your label for CQ4" in form.text) == (["CQ5"], True)
    form.save()
    assert labels() == {"CQ3": "Left", "CQ4": "DCIS", "CQ5": NOT_APPLICABLE}


def test_two_tumours_have_a_form_each_and_the_patients_questions_come_once(team, two_tumours, start):
    project = project_of(team, [two_tumours], keys=("CQ1", "CQ4", "CQ5"))
    left = start(project)
    right = left.save(CQ1="2021", CQ4="DCIS")
    assert (left.keys, right.keys) == (["CQ1", "CQ4", "CQ5"], ["CQ4", "CQ5"])
    assert [each.name in form.text for form in (left, right) for each in Tumour.objects.order_by("number")] == [
        1,
        0,
        0,
        1,
    ]
    right.save(CQ4="Invasive", CQ5="Lobular")
    assert (labels(item__tumour=1)["CQ5"], labels(item__tumour=2)["CQ5"]) == (NOT_APPLICABLE, "Lobular")

    # An answer about the patient that is mended rules the other tumour's out, and then in again.
    reopened = Form.at(left.client, left.address).save(CQ1="None")
    assert (reopened.address, labels(item__tumour=2)) == (right.address, {})
    reopened = Form.at(left.client, left.address).save(CQ1="2021", CQ4="DCIS")
    assert (reopened.address, reopened.value("CQ5")) == (right.address, "Lobular")


def test_a_later_note_is_announced_and_a_withdrawn_one_stops_the_save(project, start, patient):
    form, marked = start(project), {"passage-T": first_sentence(patient)}
    factories.patient(text="A later note.", date="2022-01-01")
    assert ("has changed since" in form.text, "has changed since" in start(project).text) == (False, True)
    withdraw(SYSTEM, patient.public_id, patient.documents.earliest("pk").pk, "Another patient's.")
    refused = form.save(**TYPED, **marked)
    assert ("has been withdrawn" in refused.text, "Resection" in refused.text, labels()) == (True, False, {})
    refused.save()
    assert (labels(), Task.objects.filter(quote__isnull=False).exists()) == (STORED, False)


class TestSettling:
    @pytest.fixture
    def first(self, team, four, start, curator, browse):  # noqa: F811
        """They differ on the first patient and the third."""
        project = project_of(team, four[:3], **set_of_every_type())
        differing = [{"KIND": "In situ", "T": "T2a", "DAY": "2020"}, {}, {"T": "T3a"}]
        for actor, changes in zip(team, ([{}] * 3, differing), strict=True):
            form = start(project, actor)
            for change in changes:
                form = form.save(**TYPED | change)
        page = browse(curator).get(f"/projects/{project.pk}/")
        return Form.at(browse(curator), f"/projects/{project.pk}/items/{page.context['to_settle'].pk}/")

    def test_a_tumours_disagreements_take_one_screen(self, first, curator):
        assert first.keys == ["KIND", "T", "SIZE", "DAY"]
        second = first.save(KIND="In situ", T="t4b", **{"example-T": "on"})
        last = second.save(**{"value-T": "T3a"})
        assert (second.keys, last.keys, "Disagreed (1)" in last.text) == (["T"], [], True)
        projects.publish(curator, last.response.context["project"])
        settled = GoldLabel.objects.filter(origin="settled").order_by("pk").values_list("value", "example")
        assert list(settled) == [("In situ", False), ("T4b", True), ("T3a", False)]

    def test_a_fault_or_a_stale_window_settles_nothing(self, first):
        refused = first.save(KIND="Invasive", T="T9")
        assert ("takes: T1a" in refused.text, refused.value("KIND")) == (True, "Invasive")
        assert Form.at(first.client, first.address).value("KIND") == ""
        assert first.save(KIND="Invasive").address == first.save(KIND="Invasive").address
        assert "from another window" in first.save(KIND="Unknown").text
        Form.at(first.client, first.address).save(KIND="")
        assert Form.at(first.client, first.address).value("KIND") == ""

    def test_one_tumour_does_not_rule_out_a_question_about_the_patient(self, team, two_tumours, start, curator, browse):
        project = project_of(team, [two_tumours], keys=("CQ4", "CQ18"))
        assert project.items.get(key="CQ18").tumour == 0
        for actor, given in zip(team, ("Yes", "No"), strict=True):
            start(project, actor).save(CQ18=given, CQ4="DCIS").save(CQ4="Invasive")
        Form.at(browse(curator), f"/projects/{project.pk}/items/{project.items.get(key='CQ18').pk}/").save(CQ18="Yes")
        assert project.items.get(key="CQ18").settled_value == "Yes"
