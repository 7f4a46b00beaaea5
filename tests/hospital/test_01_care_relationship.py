"""Without a care relationship or an assigned task, a patient is closed, and the attempt is logged.

tests/routes walks every route for the same.
"""

import pytest
from django.db import transaction
from django.http import HttpResponse
from django.urls import path

from ccqa_site import urls
from patients import access
from patients.access import accounts
from patients.audit import SYSTEM, Actor
from patients.models import Grant
from qa.pipeline import submission
from tests import factories
from tests.auditing import new_rows


def _within_a_transaction(request, patient_id):
    with transaction.atomic():
        return HttpResponse(access.open_patient(Actor.of(request), patient_id, "view_record").identifier)


def _without_logging(request, patient_id):
    return HttpResponse(status=403)


urlpatterns = [
    *urls.urlpatterns,
    path("rolls-back/<uuid:patient_id>/", _within_a_transaction),
    path("forgets/<uuid:patient_id>/", _without_logging),
]


@pytest.mark.parametrize(
    ("role", "unit"), [("clinician", "Elsewhere"), ("administrator", "General"), ("privacy_officer", "General")]
)
def test_the_chart_a_poll_and_a_question_are_refused_and_logged(browse, clinician, patient, model, role, unit):
    job = submission.ask_free(clinician, patient.public_id, "What is she allergic to?")
    client, chart = browse(Actor(factories.user("other", role, unit))), f"/patients/{patient.public_id}/"
    with new_rows() as rows:
        responses = [
            client.get(chart),
            client.post(f"{chart}record/", {"search": "penicillin"}),
            client.get(f"{chart}questions/{job.public_id}/"),
            client.post(f"{chart}ask/", {"text": "Which side?"}),
        ]
    assert {response.status_code for response in responses} <= {403, 404}
    assert [(row.username, row.patient_id, row.allowed) for row in rows] == [("other", patient.public_id, False)] * 4


def test_a_search_finds_nobody_outside_ones_units(browse, clinician, stranger, patient):
    assert str(patient.public_id) in browse(clinician).post("/search/", {"search": "penicillin"}).text
    assert str(patient.public_id) not in browse(stranger).post("/search/", {"search": "penicillin"}).text


def test_leaving_the_unit_closes_the_chart_at_once(browse, clinician, patient):
    client = browse(clinician)
    assert client.get(f"/patients/{patient.public_id}/").status_code == 200
    accounts.set_units(SYSTEM, "clinician", [])
    assert client.get(f"/patients/{patient.public_id}/").status_code == 404


def test_a_task_opens_the_record_for_that_task_only(browse, patient):
    annotator = Actor(factories.user("annotator", unit="Elsewhere"))
    Grant.objects.create(user=annotator.user, patient=patient, task="project 1")
    with new_rows() as rows:
        assert access.open_record(annotator, patient.public_id, "annotate", task="project 1") == patient
        assert browse(annotator).get(f"/patients/{patient.public_id}/").status_code == 404
    assert (rows[0].basis, rows[-1].allowed) == ("assigned task", False)


def test_someone_not_signed_in_is_logged_once_a_minute(client, patient):
    with new_rows() as rows:
        for _ in range(3):
            assert client.get(f"/patients/{patient.public_id}/").status_code == 302
    assert [(row.username, row.address, row.patient_id, row.allowed) for row in rows] == [
        ("", "127.0.0.1", patient.public_id, False)
    ]


@pytest.mark.urls(__name__)
@pytest.mark.parametrize("view", ["rolls-back", "forgets"])
def test_a_refusal_is_logged_whatever_the_view_does(browse, stranger, patient, view):
    client = browse(stranger)
    with new_rows() as rows:
        assert client.get(f"/{view}/{patient.public_id}/").status_code in (403, 404)
    assert [(row.username, row.patient_id, row.allowed) for row in rows] == [("stranger", patient.public_id, False)]


def test_a_wrong_address_within_an_open_chart_is_no_refusal(browse, clinician, patient):
    client = browse(clinician)
    with new_rows() as rows:
        assert client.get(f"/patients/{patient.public_id}/summary/?set=none").status_code == 404
    assert rows == []
