"""Emergency access needs a reason, expires, and is listed for review."""

import datetime as dt
from dataclasses import replace

import pytest
from django.db.models import F
from django.http import Http404
from django.utils import timezone

from ccqa_core.errors import Refusal
from patients import access
from patients.access import accounts, emergencies, grants
from patients.audit import SYSTEM, Actor, Channel
from patients.models import EmergencyAccess, Grant, User
from qa.answers.models import Job
from qa.registry import batches
from tests import factories
from tests.auditing import new_rows

REASON = "Unconscious <b>on arrival</b>; allergies needed."


@pytest.fixture
def opened(stranger, patient):
    emergencies.open_in_emergency(stranger, "P1", REASON)
    return EmergencyAccess.objects.get()


@pytest.fixture
def officer(db):
    return Actor(factories.user("officer", "privacy_officer"))


def request_access(client, identifier="P1", reason=REASON, **more):
    return client.post("/emergency/", {"identifier": identifier, "reason": reason, **more}, follow=True)


def test_it_opens_the_chart_and_its_questions_and_says_so(browse, stranger, patient, reader, settings):
    settings.CCQA_EMERGENCY_MINUTES = 30
    client, chart = browse(stranger), f"/patients/{patient.public_id}/"
    with new_rows() as rows:
        page = request_access(client)
        assert client.post(f"{chart}ask/", {"key": "CQ3"}).status_code == 200
        factories.drain()
        assert client.get(f"{chart}questions/{Job.objects.get().public_id}/").status_code == 200
        assert "In force until" in client.get(f"{chart}summary/").text
    assert page.redirect_chain == [(chart, 302)]
    assert all(text in page.text for text in ("penicillin", "In force until", "Ask about this patient"))
    assert {"open_emergency", "view_record", "ask", "view_answer", "view_summary"} <= {row.action for row in rows}
    assert {(row.basis, row.patient_id) for row in rows} == {("emergency", patient.public_id)}
    granted = EmergencyAccess.objects.get()
    assert granted.ends_at - granted.opened_at == dt.timedelta(minutes=30)


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"reason": ""}, "required"),
        ({"reason": "a" + " " * 20 + "b"}, "Give a reason of 10 to 300"),
        ({"reason": "x" * 301}, "at most 300"),
        ({"identifier": "P"}, "No patient has exactly that identifier"),
        ({"identifier": "P1\0"}, "Null characters"),
    ],
)
def test_it_needs_a_reason_and_the_exact_identifier(browse, stranger, patient, fields, said):
    assert said in request_access(browse(stranger), **fields).text
    assert not EmergencyAccess.objects.exists()


def test_an_identifier_of_two_sources_needs_the_source(browse, stranger, patient):
    factories.load([{"patient_id": "P1", "text": "Another person."}], source="south")
    assert "Give the source" in request_access(browse(stranger)).text
    assert "Another person." in request_access(browse(stranger), source="south").text


def test_it_expires(browse, stranger, patient, opened):
    EmergencyAccess.objects.update(ends_at=timezone.now())
    assert browse(stranger).get(f"/patients/{patient.public_id}/").status_code == 404


def test_its_holder_can_end_it(browse, stranger, patient, opened):
    client = browse(stranger)
    assert "no emergency access in force" in client.post(f"/emergency/{patient.public_id}/end/", follow=True).text
    assert client.get(f"/patients/{patient.public_id}/").status_code == 404


def test_it_opens_nothing_but_that_chart(browse, stranger, patient, model, opened):
    other, client, document = factories.patient("P2"), browse(stranger), patient.documents.get()
    assert client.get(f"/patients/{other.public_id}/").status_code == 404
    assert str(patient.public_id) not in client.get("/patients/").text
    assert str(patient.public_id) not in client.post("/search/", {"search": "penicillin"}).text
    address = f"/patients/{patient.public_id}/documents/{document.pk}/"
    assert client.get(address).status_code == 200
    assert client.post(address, {"reason": "Wrong patient."}).status_code == 404
    assert factories.load([{"patient_id": "P1", "text": "More."}], stranger, unit="Elsewhere").rejected
    for closed in (
        lambda: batches.start_table(stranger, "Table", [patient.pk], "breast", ["CQ3"]),
        lambda: batches.start_clinic(stranger, "Clinic", patients=[patient.pk], day=timezone.localdate()),
        lambda: access.open_patient(stranger, patient.public_id, "export_table"),
        lambda: access.open_patient(replace(stranger, channel=Channel.API), patient.public_id, "view_record"),
        lambda: access.open_patient(replace(stranger, channel=Channel.WORKER), patient.public_id, "ask"),
    ):
        with pytest.raises(Http404):
            closed()


def test_it_goes_with_the_role_and_lifts_no_blinding(stranger, patient, opened):
    Grant.objects.create(user=stranger.user, patient=patient, task="project 1")
    assert access.open_record(stranger, patient.public_id, "view_record") == patient
    with pytest.raises(Http404):
        access.open_patient(stranger, patient.public_id, "view_answer")
    accounts.set_roles(SYSTEM, "stranger", ["reviewer"])
    with pytest.raises(Http404):
        access.open_record(Actor(User.objects.get(username="stranger")), patient.public_id, "view_record")


def test_a_patient_who_is_open_already_needs_no_more(browse, clinician, stranger, opened):
    assert "In force until" not in request_access(browse(clinician)).text
    request_access(browse(stranger))
    assert EmergencyAccess.objects.count() == 1


def test_a_day_allows_only_so_many(stranger, opened, settings):
    settings.CCQA_EMERGENCIES_A_DAY = 1
    second = factories.patient("P2")
    with new_rows() as rows, pytest.raises(Refusal, match="limit"):
        emergencies.open_in_emergency(stranger, "P2", REASON)
    assert [(row.action, row.allowed) for row in rows] == [("open_emergency", False)]
    EmergencyAccess.objects.update(opened_at=F("opened_at") - dt.timedelta(days=1))
    assert emergencies.open_in_emergency(stranger, "P2", REASON) == second.public_id


def test_identifiers_cannot_be_tried_one_after_another(stranger, patient):
    for number in range(emergencies.MOST_MISSES_AN_HOUR):
        with pytest.raises(Refusal, match="No patient"):
            emergencies.open_in_emergency(stranger, f"X{number}", REASON)
    with pytest.raises(Refusal, match="limit"):
        emergencies.open_in_emergency(stranger, "P1", REASON)


def test_an_officer_reviews_it_once_and_an_unjustified_one_ends(browse, officer, stranger, patient, opened):
    browse(stranger).get(f"/patients/{patient.public_id}/")
    client, address = browse(officer), f"/oversight/emergencies/{opened.pk}/"
    assert "Unconscious &lt;b&gt;" in client.get("/oversight/emergencies/").text
    assert "Read the record" in client.get(address).text
    assert "Say in the comment" in client.post(address, {"verdict": "not-justified"}).text
    after = client.post(address, {"verdict": "not-justified", "note": "No visit that day."}, follow=True).text
    assert "No emergency access awaits" in after
    assert "reviewed this already" in client.post(address, {"verdict": "justified"}).text
    assert "Not justified" in client.get("/oversight/emergencies/?reviewed").text
    opened.refresh_from_db()
    assert (opened.justified, opened.reviewed_by, opened.in_force) == (False, officer.user, False)


def test_nobody_reviews_their_own(browse, stranger, opened):
    accounts.set_roles(SYSTEM, "stranger", ["clinician", "privacy_officer"])
    with new_rows() as rows:
        page = browse(stranger).post(f"/oversight/emergencies/{opened.pk}/", {"verdict": "justified"}).text
    assert "is your own" in page
    assert not rows[-1].allowed
    assert EmergencyAccess.objects.get().reviewed_at is None


def test_it_still_awaits_review_when_the_patient_is_gone(browse, officer, patient, opened):
    patient.delete()
    assert "An erased patient" in browse(officer).get("/oversight/emergencies/").text


def confirm(client, username="stranger", identifier="P1"):
    form = {"do": "confirm", "confirm-username": username, "confirm-identifier": identifier}
    return client.post("/emergency/", form, follow=True).text


def test_after_not_justified_it_takes_a_colleague(browse, officer, stranger, patient, opened):
    emergencies.review(officer, opened, False, "No visit that day.")
    chart, witness = f"/patients/{patient.public_id}/", Actor(factories.user("witness", "clinician", "Elsewhere"))
    with new_rows() as rows:
        assert all("another clinician confirms" in request_access(browse(stranger)).text for _ in range(2))
    assert [row.action for row in rows if row.patient_id] == ["request_emergency"]
    assert browse(stranger).get(chart).status_code == 404
    assert "someone else must confirm" in confirm(browse(stranger))
    listed = browse(officer).get("/oversight/emergencies/").text
    assert all(text in listed for text in ("Asked for, not opened", "Not justified before: 1"))

    assert "has not asked" in confirm(browse(witness), identifier="P2")
    assert "You have confirmed" in confirm(browse(witness))
    assert [browse(each).get(chart).status_code for each in (witness, stranger)] == [404, 200]
    assert "witness" in browse(officer).get(f"/oversight/emergencies/{EmergencyAccess.objects.latest('pk').pk}/").text
    emergencies.end_own(stranger, patient.public_id)
    assert "has not asked" in confirm(browse(witness))
    assert "another clinician confirms" in request_access(browse(stranger)).text


def test_a_verdict_closes_no_other_patient_and_no_other_clinician(officer, stranger, patient, opened):
    emergencies.review(officer, opened, False, "No visit that day.")
    factories.patient("P2")
    for actor, identifier in ((stranger, "P2"), (Actor(factories.user("other", "clinician", "Elsewhere")), "P1")):
        assert access.open_record(actor, emergencies.open_in_emergency(actor, identifier, REASON), "view_record")


def test_a_verdict_also_ends_access_that_was_opened_again_meanwhile(officer, stranger, patient, opened):
    emergencies.end_own(stranger, patient.public_id)
    emergencies.open_in_emergency(stranger, "P1", REASON)
    emergencies.review(officer, opened, False, "No visit that day.")
    assert not access.emergencies_in_force(stranger).exists()


def test_a_verdict_follows_the_patient_through_a_merge(officer, stranger, patient, opened):
    emergencies.review(officer, opened, False, "No visit that day.")
    patient.merged_into = factories.patient("P2")
    patient.save()
    with pytest.raises(Refusal, match="another clinician"):
        emergencies.open_in_emergency(stranger, "P2", REASON)


def test_revoked_access_takes_a_colleague_until_it_is_found_justified(officer, stranger, clinician, patient, opened):
    grants.revoke_emergency(SYSTEM, opened.pk)
    with pytest.raises(Refusal, match="another clinician"):
        emergencies.open_in_emergency(stranger, "P1", REASON)
    EmergencyAccess.objects.update(opened_at=F("opened_at") - emergencies.WAITS_FOR_COLLEAGUE)
    with pytest.raises(Refusal, match="within the last hour"):
        emergencies.confirm(clinician, "stranger", "P1")
    emergencies.review(officer, opened, True, "")
    assert emergencies.open_in_emergency(stranger, "P1", REASON) == patient.public_id
