"""Working out a course, keeping it up to date, and deciding on its events."""

import datetime as dt
import io
import json

import pytest
from django.core.management import call_command
from django.urls import reverse

from patients.audit import SYSTEM
from patients.privacy.erasure import erase_patient
from patients.records.documents import withdraw
from qa.chart.models import Visit
from qa.facts.course import course_of
from qa.facts.models import CourseEvent, EntryReading
from qa.review.event_decisions import state_of
from tests import factories
from tests.course.helpers import row_named, work_out

STOP = "Olaparib is stopped for good. Eribulin started."


def send(client, patient, name, action, /, **fields):
    row = row_named(patient, name) if name else None
    shown = {"shown": f"{row.number}:{state_of(row)}"} if row else {}
    address = reverse("decide-event", args=[patient.public_id, row.number if row else 0])
    return client.post(address, {"action": action, **shown, **fields}, headers={"HX-Request": "true"})


def test_the_command_works_it_out_and_gives_events_and_lines(history):
    shown = io.StringIO()
    call_command("course", "P1", "--json", stdout=shown)
    course = json.loads(shown.getvalue())
    assert {"kind", "name", "start", "end", "status", "quotes", "needs_review"} <= course["events"][0].keys()
    assert [(line["number"], line["held"]) for line in course["lines"][-2:]] == [(1, False), (2, True)]
    assert {"diagnosis", "BRCA2", "allergy: penicillin"} <= {event["name"] for event in course["events"]}


def test_a_new_note_costs_only_itself_and_events_keep_their_numbers(history, reader):
    before = {each.name: each.number for each in work_out(history).events}
    reader.checks.clear()
    factories.patient("P1", f"{STOP} Had epirubicin x4.", "2024-10-01")
    course = work_out(history)
    asked = {prompt.split("\n")[0] for name, prompt in reader.checks if name in ("treatment", "finding", "choose")}
    assert asked == {"Olaparib is stopped for good.", "Eribulin started."}
    assert before.items() <= {each.name: each.number for each in course.events}.items()
    assert [each.name for each in course.therapy.events] == ["eribulin"]


def test_an_event_leaves_with_its_document_at_once(history, clinician):
    work_out(history)
    withdraw(clinician, history.public_id, history.documents.get(date="2018-03-20").pk, "Another patient's")
    assert course_of(history).allergies.events == []


def test_a_correction_changes_the_line_and_outlasts_a_new_note(history, browse, clinician):
    work_out(history)
    fields = {"kind": "treatment", "name": "Talzenna", "status": "held", "start": "03/2024"}
    client = browse(clinician)
    assert [send(client, history, "olaparib", "correct", **fields).status_code for _ in range(2)] == [204, 204]
    factories.patient("P1", "ECOG 2.", "2024-10-01")
    last = work_out(history).lines[-1]
    assert (last.drugs[0].name, last.drugs[0].confirmed, last.start, last.held) == (
        "talazoparib",
        True,
        "2024-03",
        True,
    )


def test_a_later_stop_shows_on_a_confirmed_drug_as_unconfirmed(history, browse, clinician):
    work_out(history)
    send(browse(clinician), history, "olaparib", "confirm")
    factories.patient("P1", STOP, "2024-10-01")
    (drug,) = [each for each in work_out(history).events if each.name == "olaparib"]
    assert (drug.status, drug.confirmed) == ("stopped", False)


def test_a_rejected_event_stays_out_and_an_added_one_is_not_doubled(history, browse, clinician):
    work_out(history)
    client = browse(clinician)
    send(client, history, "bone metastasis", "reject")
    for _click in range(2):
        send(
            client, history, "", "add", kind="treatment", name="eribulin", status="given", start="2024-10", ongoing="on"
        )
    factories.patient("P1", STOP, "2024-10-01")
    names = [each.name for each in work_out(history).events]
    assert ("bone metastasis" in names, names.count("eribulin")) == (False, 1)


def test_a_decision_on_an_event_that_has_changed_is_refused(history, browse, clinician):
    work_out(history)
    row = row_named(history, "olaparib")
    factories.patient("P1", STOP, "2024-10-01")
    work_out(history)
    response = send(browse(clinician), history, "olaparib", "confirm", shown=f"{row.number}:{state_of(row)}")
    assert (response.status_code, "has changed since" in response.text) == (422, True)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"start": "soon"}, "Give a date"),
        ({"start": "2024", "end": "2023"}, "ends before"),
        ({"name": "FOLFOX"}, "a regimen"),
        ({"name": "letrozole + ribociclib"}, "a regimen"),
        ({"kind": "disease", "status": "present", "name": "liver and bone metastases"}, "each site"),
        ({"status": "planned", "start": "9999"}, "Give a date"),
        ({"status": "present"}, "status"),
    ],
)
def test_a_bad_event_is_refused_with_what_was_typed(history, browse, clinician, fields, message):
    typed = {"kind": "treatment", "name": "<b>XY-12</b>", "status": "given"} | fields
    response = send(browse(clinician), history, "", "add", **typed)
    assert (response.status_code, message in response.text, "<b>XY" in response.text) == (422, True, False)
    assert not CourseEvent.objects.exists()


def test_the_overview_shows_what_is_new_since_the_last_visit_however_often_it_is_opened(history, browse, clinician):
    work_out(history)
    client, address = browse(clinician), reverse("overview", args=[history.public_id])
    assert client.get(address).context["news"] is None
    then = Visit.objects.get().at - dt.timedelta(days=30)
    Visit.objects.update(at=then)
    CourseEvent.objects.update(created_at=then, changed_at=then)
    factories.patient("P1", STOP, "2024-10-01")
    work_out(history)
    for _opening in range(2):
        news = client.get(address).context["news"]
        assert ({event.name for _, event in news.events}, news.entry_count) == ({"olaparib", "eribulin"}, 1)


def test_a_markers_results_are_one_piece_of_news(note, browse, clinician):
    patient = note("Seen.", "2024-01-01")
    client, address = browse(clinician), reverse("overview", args=[patient.public_id])
    client.get(address)
    Visit.objects.update(at=Visit.objects.get().at - dt.timedelta(days=30))
    for month in (3, 2):
        note(f"CA 15-3 {month}0.", f"2024-0{month}-01")
    news = client.get(address).context["news"]
    assert ([event.value for _, event in news.events], news.event_count) == (["30"], 2)


def test_an_erased_patient_leaves_no_events(history):
    work_out(history)
    erase_patient(SYSTEM, history.public_id, "Request 1")
    assert not CourseEvent.objects.exists() and not EntryReading.objects.exists()
