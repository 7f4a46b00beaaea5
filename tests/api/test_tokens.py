import io
import json
import re
import uuid

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from ccqa_core.errors import Refusal
from ccqa_site.api import tokens
from ccqa_site.api.models import Token, rights_of
from patients.access import accounts
from patients.audit import SYSTEM, Actor
from patients.models import User
from tests import factories
from tests.api.helpers import Caller, failure, logged

FIND = ("/patients/find", {"identifier": "P1"})


@pytest.fixture
def administrator(db):
    return Actor(factories.user("administrator"))


@pytest.fixture
def officer(db):
    return Actor(factories.user("privacy_officer"))


def made(client, path, *scopes):
    page = client.post(path, {"name": "<b>Feed</b>", "scopes": scopes, "days": 30}).text
    assert "<b>" not in page
    return Caller(secret=re.search(r"ccqa_\w{12}_\w{64}", page).group())


def command(*arguments):
    call_command("tokens", *arguments, "--json", stdout=(printed := io.StringIO()), stderr=io.StringIO())
    return json.loads(printed.getvalue())


def test_a_token_is_shown_once_stored_hashed_and_revoked(browse, clinician, colleague, patient):
    client = browse(clinician)
    caller, token = made(client, "/tokens/new/", "patients:read"), Token.objects.get()
    assert caller.secret[-64:] not in client.get("/tokens/").text + str(Token.objects.values().get())
    assert caller.post(*FIND).status_code == 200
    assert "scope questions:write" in failure(caller.post(f"/patients/{patient.public_id}/questions"), 403)
    assert logged(allowed=False) == [("use_token", patient.public_id)]
    assert browse(colleague).post(f"/tokens/{token.public_id}/revoke/").status_code == 404
    browse(clinician).post(f"/tokens/{token.public_id}/revoke/")
    assert "revoked" in failure(caller.post(*FIND), 401)


def test_a_token_ends_with_its_time_its_user_and_its_password(clinician):
    caller = Caller(clinician)
    Token.objects.update(expires_at=timezone.now())
    assert "expired" in failure(caller.get("/token"), 401)
    caller = Caller(clinician)
    for enabled in (False, True):
        accounts.set_enabled(SYSTEM, "clinician", enabled)
        assert "revoked" in failure(caller.get("/token"), 401)
    caller = Caller(Actor(User.objects.get(username="clinician")))
    assert caller.get("/token").json()["roles"] == ["clinician"]
    accounts.reset_password(SYSTEM, "clinician")
    assert "password" in failure(caller.get("/token"), 401)


def test_an_ended_token_cannot_fill_the_log(clinician, patient):
    caller = Caller(clinician)
    Token.objects.update(expires_at=timezone.now())
    for _ in range(5):
        for patient_id in (patient.public_id, uuid.uuid4()):
            failure(caller.post(f"/patients/{patient_id}/questions"), 401)
    rows = [(action, meant) for action in ("use_token", "not_signed_in") for meant in (patient.public_id, None)]
    assert logged(allowed=False) == rows


def test_a_token_follows_its_users_roles_and_units(clinician, patient):
    with pytest.raises(Refusal, match="no role that allows runs:read"):
        Caller(clinician, ["runs:read"])
    caller = Caller(clinician)
    clinician.user.units.clear()
    failure(caller.post(*FIND), 404)
    clinician.user.groups.clear()
    failure(caller.post(*FIND), 403)


def test_no_one_makes_a_token_for_another_person(browse, administrator, clinician):
    assert browse(administrator).get(f"/tokens/accounts/{clinician.user.pk}/new/").status_code == 404
    with pytest.raises(Refusal, match="their own"):
        tokens.issue(administrator, clinician.user, "Theirs", ["patients:read"], 1)
    with pytest.raises(CommandError, match="their own"):
        command("add", "clinician", "--scope", "patients:read")
    assert not Token.objects.exists()


def test_a_service_token_reads_nothing_until_an_officer_has_seen_its_rights(browse, administrator, officer, patient):
    account = {"name": "feed", "roles": ["clinician"], "units": ["General"]}
    path = browse(administrator).post("/tokens/accounts/new/", account).url
    caller = made(browse(administrator), path, "patients:read")
    token = Token.objects.get()
    assert not token.user.has_usable_password()
    assert "approval" in failure(caller.post(*FIND), 401)
    approval = f"/tokens/{token.public_id}/approve/", {"rights": rights_of(token.user)}
    assert browse(administrator).post(*approval).status_code == 403
    administrator.user.groups.add(*officer.user.groups.all())
    assert "another privacy officer" in browse(administrator).post(*approval).text
    browse(officer).post(*approval)
    assert caller.post(*FIND).status_code == 200

    token.user.units.add(accounts.care_unit("Psychiatry"))
    assert "approval" in failure(caller.post(*FIND), 401)
    assert "Psychiatry" in browse(officer).post(*approval).text
    failure(caller.post(*FIND), 401)
    assert made(browse(administrator), path, "launches:write").post("/launches", FIND[1]).status_code == 201


def test_the_command_manages_service_tokens(patient):
    command("add-account", "feed", "--role", "curator")
    added = command("add", "feed", "--scope", "labels:write", "--days", "2")
    caller = Caller(secret=added["token"])
    assert caller.get("/labels").status_code == 200
    assert command("revoke", added["id"])["state"] == "revoked"
    assert [(each["id"], "token" in each) for each in command("list")] == [(added["id"], False)]
    for arguments, told in [
        (["add", "feed"], "at least one scope"),
        (["add", "feed", "--scope", "runs:read", "--days", "366"], "1 to 365 days"),
        (["add", "nobody"], "no account"),
        (["revoke", "nothing"], "no token"),
    ]:
        with pytest.raises(CommandError, match=told):
            command(*arguments)


def test_a_stranger_cannot_fill_the_log_with_made_up_patients(db):
    for _ in range(3):
        failure(Caller(secret="ccqa_guess").get(f"/patients/{uuid.uuid4()}/questions"), 401)
    assert logged() == [("not_signed_in", None)]


def test_a_service_account_is_stored_under_its_normal_name(db):
    assert tokens.add_service_account(SYSTEM, "\N{LATIN SMALL LIGATURE FI}ler", [], []).username == "filer"
