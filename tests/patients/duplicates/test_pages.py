import pytest
from django.urls import reverse

from patients.access import accounts
from patients.audit import SYSTEM, Actor
from patients.duplicates.likely import likely_twins
from patients.duplicates.models import Merge
from qa.facts.models import Case
from qa.registry import batches
from qa.review import annotation, projects
from tests import factories
from tests.api.helpers import Caller
from tests.patients.duplicates.helpers import current, merge, stored, texts
from tests.registry import helpers as registry

pytestmark = pytest.mark.django_db


def address(route, *patients):
    return reverse(route, args=[each.public_id for each in patients])


def test_likely_twins_are_those_alike_whom_nothing_tells_apart(clinician):
    ann = {"name": "Ann Example", "birth_date": "1960-03-02"}
    stored("qa1002"), stored("QA1002", name="Eva Example"), stored("QA-1002", unit="Elsewhere")
    stored("1004"), stored("001004"), stored("77"), stored("77", source="lab")
    stored("5", birth_date="1950-01-01"), stored("05", birth_date="1970-01-01")
    stored("X", **ann), stored("Y", **ann), stored("Z", name="Ann Example")
    pairs = [(kept.identifier, other.identifier) for kept, other in likely_twins(clinician)]
    assert pairs == [("QA1002", "qa1002"), ("1004", "001004"), ("77", "77"), ("X", "Y")]


def test_from_picking_two_to_undoing_the_merge(browse, clinician):
    accounts.set_units(SYSTEM, "clinician", ["General", "Lab"])
    kept, other, client = stored("A", "Ours."), stored("B", "<b>Theirs.", unit="Lab"), browse(clinician)
    assert "has exactly that identifier" in client.post(reverse("duplicates"), {"kept": "A", "other": "C"}).text
    page = client.post(reverse("duplicates"), {"kept": "A", "other": "B"}, follow=True)
    assert "&lt;b&gt;Theirs." in page.text
    comparing, merged = address("merge-patients", kept, other), address("merge", kept, other)
    filled = {"reason": "Same.", "add_units": "no", "confirmed": "on", "state": page.context["form"]["state"].value()}
    for name in filled:
        assert client.post(comparing, filled | {name: ""}).status_code == 200
    assert [client.post(comparing, filled).url for _ in range(2)] == [merged, merged]
    assert merged in client.get(reverse("duplicates") + "?merged").text

    factories.patient("A", "Later.")
    assert "the record has changed" in client.post(merged, {"reason": "Two.", "version": 2}).text
    undoing = {"reason": "Two.", "version": 3, "moved": current(kept, "Later.").pk}
    assert all("The merge is undone" in client.post(merged, undoing, follow=True).text for _ in range(2))
    assert (texts(kept), texts(other)) == (["Ours."], ["<b>Theirs.", "Later."])
    assert "has changed since you opened this" in client.post(comparing, filled).text, "Back, and the old form again"
    assert Merge.objects.count() == 1


def test_old_links_say_where_the_record_is(browse, clinician, stranger, reviewer):
    kept, other = stored("KEPT-1"), stored("TWIN-1", unit="Elsewhere")
    merge(kept, other, add_units=False)
    for route in ("chart", "summary", "tumours", "removed-documents"):
        page = browse(clinician).get(address(route, other))
        assert (page.status_code, address("chart", kept) in page.text) == (410, True)
    poll = browse(stranger).get(reverse("record-changes", args=[other.public_id, 1]), headers={"HX-Request": "true"})
    page = browse(stranger).get(poll["HX-Redirect"])
    assert "not in your care units" in page.text
    assert "KEPT-1" not in page.text
    assert "merged" in Caller(clinician).get(f"/patients/{other.public_id}/questions").json()["error"]["message"]
    accounts.set_units(SYSTEM, "reviewer", [])
    assert browse(reviewer).get(address("chart", other)).status_code == 404


def test_work_on_the_merged_patient_goes_on_and_shows_as_outdated(browse, study, curator, reviewer):
    kept, other = stored("A", "Ours."), stored("B", factories.NOTE)
    study.label({"B": "Left"})
    run, table = study.run(), registry.run_table(curator, [other], ["CQ3"])
    annotator = factories.user("annotator")
    project = projects.create_project(
        curator, projects.ProjectPlan("Sides", [other.public_id], [annotator], "repeat", keys=["CQ3"])
    )
    merge(kept, other)

    assert registry.line_of(table, other).outdated
    task = annotation.waiting_tasks(Actor(annotator)).get()
    pages = {
        curator: [
            reverse("table", args=[table.public_id]),
            reverse("table-row", args=[table.public_id, other.public_id]),
            reverse("run-answer", args=[run.pk, run.items.get().pk]),
            reverse("project", args=[project.pk]),
        ],
        reviewer: [reverse("case", args=[Case.objects.get().public_id])],
        Actor(annotator): [reverse("task", args=[task.public_id])],
    }
    assert {browse(actor).get(each).status_code for actor, own in pages.items() for each in own} == {200}
    batches.resume(curator, table)
    assert "has been merged into another" in table.rows.get().failure
