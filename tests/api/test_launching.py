import re

import pytest
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from ccqa_site.api import launch_links, tokens
from ccqa_site.api.models import Launch
from patients.audit import SYSTEM
from patients.models import AuditEvent
from tests import factories
from tests.api.helpers import Caller, failure, logged

CODE = "010203A9991"


@pytest.fixture
def patient(db):
    return factories.patient(CODE)


@pytest.fixture
def records_system(db):
    account = tokens.add_service_account(SYSTEM, "records", [], [])
    return Caller(secret=tokens.issue(SYSTEM, account, "Records", ["launches:write"], 1)[1])


def link(caller, identifier=CODE, **more):
    return caller.post("/launches", {"identifier": identifier, **more}).json()["path"]


def test_a_link_opens_the_chart_once_after_signing_in(client, records_system, clinician, patient):
    clinician.user.set_password("a long password")
    clinician.user.save()
    sign_in = client.get(path := link(records_system)).url
    opened = client.post(sign_in, {"username": "clinician", "password": "a long password"}, follow=True)
    assert [url for url, _ in opened.redirect_chain] == [path, f"/patients/{patient.public_id}/"]
    assert CODE not in sign_in + str(list(AuditEvent.objects.values())) + str(list(Launch.objects.values()))
    made = AuditEvent.objects.get(action="create_launch", username="records")
    assert logged(subject=made.subject, username="clinician") == [("view_record", patient.public_id)]
    assert client.get(path).status_code == 410


def test_a_link_expires_and_keeps_to_its_user(browse, records_system, clinician, colleague, patient):
    path = link(records_system, username="Clinician")
    assert "another user" in browse(colleague).get(path).text
    assert browse(clinician).get(path).status_code == 302
    path = link(records_system)
    Launch.objects.update(expires_at=timezone.now())
    assert browse(clinician).get(path).status_code == 410
    assert not Launch.objects.exists()


def test_an_unknown_patient_and_another_units_look_the_same(browse, records_system, stranger, patient):
    client = browse(stranger)
    pages = []
    for identifier in (CODE, "010203A9992"):
        response = client.get(link(records_system, identifier))
        content = response.text.partition("<main")[2].partition("</main>")[0]
        pages.append((response.status_code, re.sub(rf"\w{{64}}|{identifier}", "", content)))
    assert pages[0] == pages[1]
    assert f'action="{reverse("emergency")}"' in content
    assert f'value="{identifier}"' in content
    assert logged(allowed=False) == [("launch", patient.public_id), ("launch", None)]


def test_a_form_opens_a_chart_only_from_a_listed_page(
    browse, clinician, patient, records_system, settings, monkeypatch
):
    def post(origin, identifier=CODE):
        return Client(enforce_csrf_checks=True).post("/open/", {"identifier": identifier}, headers={"Origin": origin})

    assert post("https://records.example.org").status_code == 403
    settings.CCQA_LAUNCH_ORIGINS = ["https://records.example.org"]
    assert post("https://other.example.org").status_code == 403
    assert post("https://records.example.org", "").status_code == 400
    response = post("https://records.example.org")
    assert (response.status_code, response.cookies) == (303, {})
    monkeypatch.setattr(launch_links, "MAX_WAITING", 1)
    assert post("https://records.example.org").status_code == 429
    assert link(records_system)
    failure(records_system.post("/launches", {"identifier": CODE}), 429)
    assert browse(clinician).get(response.url).url == f"/patients/{patient.public_id}/"
