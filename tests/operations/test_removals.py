"""A restore takes away again what was taken away after its backup."""

import shutil
from contextlib import contextmanager

import pytest
from django.conf import settings as site_settings
from django.contrib.auth.hashers import make_password
from django.db import transaction
from django.utils import timezone
from django_otp.plugins.otp_totp.models import TOTPDevice

from ccqa_core.errors import Refusal
from ccqa_site.api import tokens
from ccqa_site.api.models import Token
from ccqa_site.api.scopes import scopes_for
from ccqa_site.operations.backup import dump, key_files
from ccqa_site.operations.models import Removal
from ccqa_site.operations.removals import lists, recording, restoring
from ccqa_site.signin import second_factor
from ccqa_site.signin.models import Identity, RecoveryCode
from patients.access import accounts, grants, units
from patients.audit import SYSTEM, Actor
from patients.duplicates.merging import merge_patients
from patients.duplicates.unmerging import unmerge
from patients.models import EmergencyAccess, Grant, Patient, User
from patients.privacy import returning
from patients.privacy.erasure import erase_patient
from patients.privacy.readmission import readmit_patient
from patients.records import documents
from qa.cohorts import database
from tests import factories
from tests.hospital.test_09_export_and_erasure import MARKER
from tests.operations.test_backup import new_site, own_home  # noqa: F401

TODO = "repeat what was taken away"


@pytest.fixture(autouse=True)
def _home(settings, tmp_path):
    settings.CCQA_HOME = tmp_path / "first"
    settings.CCQA_HOME.mkdir()


@contextmanager
def after_a_backup():
    """What is done within is lost from the database, as by a restore. The list keeps it."""
    recording.note(recording.Kind.BACKUP)
    recording.update_list()
    taken_at = timezone.now().isoformat()
    manifest = {"home": str(site_settings.CCQA_HOME), "removals": str(lists.own_file())}
    with transaction.atomic():
        yield lambda *given: restoring.repeat(SYSTEM, restoring.find(given, manifest), taken_at)
        assert recording.update_list() == ""
        transaction.set_rollback(True)


def token_of(user):
    return tokens.issue(Actor(user), user, "Hers", scopes_for(user), 30)[0]


def live_tokens():
    return [each for each in Token.objects.order_by("pk") if each.state == Token.State.ACTIVE]


def is_barred(identifier):
    rejected = factories.load([{"patient_id": identifier, "text": "Again."}]).rejected
    return [each["reason"] for each in rejected] == [returning.ERASED_PATIENT]


def test_accounts_and_rights_stay_taken_away(db, patient):
    names = ("zqleaver", "zqmoved", "zqforgetful", "zqphoneless", "zqcoded", "zqunbound", "zqsame")
    users = {name[2:]: factories.user(name, "clinician") for name in names}
    accounts.set_roles(SYSTEM, "zqmoved", ["clinician", "curator"])
    _, revoked, kept, _ = (token_of(users[name]) for name in ("leaver", "same", "same", "forgetful"))
    Grant.objects.create(user=users["moved"], patient=patient, task="project 1")
    Identity.objects.create(user=users["unbound"], issuer="https://idp.example", subject="1")
    for name in ("phoneless", "coded"):
        TOTPDevice.objects.create(user=users[name], confirmed=True)
        second_factor.renew_recovery_codes(Actor(users[name]))
    with after_a_backup() as restored:
        accounts.set_enabled(SYSTEM, "zqleaver", False)
        accounts.set_roles(SYSTEM, "zqmoved", ["curator", "analyst"])
        accounts.set_units(SYSTEM, "zqmoved", ["Elsewhere"])
        grants.revoke_task(SYSTEM, "zqmoved", "project 1")
        accounts.reset_password(SYSTEM, "zqforgetful")
        accounts.reset_second_factor(SYSTEM, "zqphoneless")
        second_factor.renew_recovery_codes(Actor(users["coded"]))
        Identity.objects.all().delete()
        tokens.revoke(SYSTEM, revoked.public_id)
    assert len(live_tokens()) == 4

    result = restored()
    now = {user.username[2:]: user for user in User.objects.all()}
    assert (result.complete, result.tokens_ended, live_tokens()) == (True, 0, [kept])
    assert [name for name, user in now.items() if not user.is_active] == ["leaver"]
    assert (now["moved"].roles, now["moved"].units.count(), Grant.objects.count()) == (["curator"], 0, 0)
    assert {name for name in now if now[name].password != users[name].password} == {"forgetful", "phoneless", "unbound"}
    assert (TOTPDevice.objects.get().user, RecoveryCode.objects.count(), Identity.objects.count()) == (
        now["coded"], 0, 0
    )  # fmt: skip
    assert result.notes[-1].endswith("zqforgetful, zqphoneless, zqunbound.")
    assert "zq" not in lists.own_file().read_text()
    assert lists.own_file().stat().st_mode & 0o777 == 0o600


def test_what_only_looks_like_a_removal_is_not_repeated(db, settings):
    user = factories.user("clinician")
    User.objects.update(password=make_password("a long enough password", "short"))
    with after_a_backup() as restored:
        assert User.objects.get().check_password("a long enough password")
        assert "$short$" not in User.objects.get().password  # hashed anew
        with pytest.raises(ZeroDivisionError), transaction.atomic():
            accounts.set_enabled(SYSTEM, "clinician", False)
            raise ZeroDivisionError
        late = factories.user("late", "clinician")
        accounts.set_enabled(SYSTEM, "late", False)
    User.objects.create(pk=late.pk, username="another with that key")
    assert restored().counts == {}
    assert User.objects.filter(is_active=True).count() == 2 and User.objects.get(pk=user.pk).roles


def test_what_was_given_back_before_the_backup_stays(clinician):
    accounts.set_enabled(SYSTEM, "clinician", False)
    accounts.set_enabled(SYSTEM, "clinician", True)
    with after_a_backup() as restored:
        pass
    assert (restored().counts, User.objects.get().is_active) == ({}, True)


def test_patients_stay_erased_and_out_of_their_units(clinician):
    gone, twin, back, moved, redone = (factories.patient(f"{MARKER}{n}", name=f"Anna {MARKER}") for n in range(5))
    misfiled, doubted = (factories.patient(moved.identifier, text).documents.latest("pk") for text in ("His.", "Hers."))
    later = timezone.now() + timezone.timedelta(hours=1)
    EmergencyAccess.objects.create(user=clinician.user, patient=moved, patient_public_id=moved.public_id, ends_at=later)
    with after_a_backup() as restored:
        merge_patients(SYSTEM, gone.public_id, twin.public_id, "One person")
        Patient.objects.filter(pk=redone.pk).delete()
        for each in (gone, back, factories.patient(redone.identifier), factories.patient("newcomer")):
            erase_patient(SYSTEM, each.public_id, f"Case of the ward {MARKER}x")
        readmit_patient(SYSTEM, back.public_id, "New care")
        for document in (misfiled, doubted):
            documents.withdraw(SYSTEM, moved.public_id, document.pk, "Wrong patient")
        documents.restore(SYSTEM, moved.public_id, doubted.pk, "Hers after all")
        units.place_patients(SYSTEM, units.named("General"), [moved.identifier], remove=True)

    assert restored().counts == {"erasure": 4, "readmission": 1, "document": 1, "unit_patient": 1}
    assert (Patient.objects.get(), moved.units.count(), EmergencyAccess.objects.get().in_force) == (moved, 0, False)
    assert list(documents.removed_documents(moved)) == [misfiled]
    assert all(map(is_barred, [gone.identifier, twin.identifier, redone.identifier, "newcomer"]))
    assert not is_barred(back.identifier)
    assert MARKER not in lists.own_file().read_text()


@pytest.mark.parametrize("erased", [0, 1])
def test_an_erasure_takes_no_one_along_whose_merge_was_undone(db, erased):
    pair = [factories.patient(name, f"Of {name}.") for name in ("kept", "other")]
    merge_patients(SYSTEM, *(ids := [each.public_id for each in pair]), "One person")
    with after_a_backup() as restored:
        unmerge(SYSTEM, *ids, "Two after all")
        erase_patient(SYSTEM, ids[erased], "Case 12")
    assert restored().complete
    assert Patient.objects.get() == pair[1 - erased]


def test_an_erasure_that_needs_a_person_is_named(db):
    ids = [factories.patient(name, f"Of {name}.").public_id for name in ("kept", "other")]
    merge_patients(SYSTEM, *ids, "One person")
    factories.patient("kept", "Whose is this?")
    with after_a_backup() as restored:
        unmerge(SYSTEM, *ids, "Two after all", moved=[])
        erase_patient(SYSTEM, ids[1], "Case 12")
    result = restored()
    assert (result.complete, Patient.objects.count()) == (False, 2)
    assert "could not be repeated" in result.notes[-1] and str(ids[1]) in result.notes[-1]


@pytest.mark.parametrize("fate", ["lost", "older than the backup", "damaged"])
def test_without_a_whole_list_all_tokens_end_and_the_rest_is_asked_for(clinician, fate):
    token_of(clinician.user)
    recording.update_list()
    older = lists.own_file().read_text()
    with after_a_backup() as restored:
        pass
    lists.own_file().write_text({"damaged": lists.own_file().read_text() + '{"public', "lost": ""}.get(fate, older))
    result = restored()
    assert (result.complete, result.tokens_ended, live_tokens()) == (False, 1, [])
    assert TODO in " ".join(result.notes)
    assert Removal.objects.filter(kind="token").count() == 1
    assert (recording.update_list(), lists.read(lists.own_file()).damaged_lines) == ("", 0)


@pytest.mark.parametrize("named", [True, False])
def test_the_list_of_each_host_is_asked_for(clinician, colleague, settings, tmp_path, named):
    first, second = settings.CCQA_HOME, tmp_path / "second"
    token_of(colleague.user)
    settings.CCQA_HOME = second
    recording.update_list()
    settings.CCQA_HOME = first
    with after_a_backup() as restored:
        settings.CCQA_HOME = second
        accounts.set_enabled(SYSTEM, "clinician", False)
    settings.CCQA_HOME = first
    result = restored(*[second] * named)
    assert (result.complete, len(live_tokens())) == (named, int(named))
    assert User.objects.get(username="clinician").is_active != named
    assert ("that the host" in result.notes[0]) != named
    # The restored site has only this host, so its next restore needs no other list.
    with after_a_backup() as restored_again:
        pass
    assert restored_again().complete


def test_a_list_that_could_not_be_written_is_made_good(clinician, settings, tmp_path):
    settings.CCQA_REMOVALS_FOLDER = tmp_path / "elsewhere"
    settings.CCQA_REMOVALS_FOLDER.write_text("in the way")
    accounts.set_enabled(SYSTEM, "clinician", False)
    assert "cannot be written" in recording.update_list()
    settings.CCQA_REMOVALS_FOLDER.unlink()
    assert recording.update_list() == ""
    assert "account" in [each.kind for each in lists.read(lists.named(tmp_path / "elsewhere")).entries]

    settings.CCQA_HOME = tmp_path / "rehearsal"
    recording.update_list()
    for path, message in [(tmp_path / "elsewhere", "several lists"), (tmp_path / "none", "no list")]:
        with pytest.raises(Refusal, match=message):
            lists.named(path)


@pytest.mark.slow
def test_a_restore_into_a_new_home_with_the_old_one_and_without(own_home, tmp_path):  # noqa: F811
    leaver, stayer = (factories.user(name, "clinician") for name in ("leaver", "stayer"))
    token_of(leaver), token_of(stayer)
    gone, _ = factories.patient(f"{MARKER}1", f"{MARKER} note"), factories.patient("P2")
    (tmp_path / "person.csv").write_text(f"person_id,person_source_value\n1,{MARKER}1\n2,P2\n")
    database.load(SYSTEM, tmp_path, "hospital")
    backup = dump.back_up(SYSTEM, tmp_path).file
    erase_patient(SYSTEM, gone.public_id, "Case 12")
    accounts.set_enabled(SYSTEM, "leaver", False)

    site = new_site(tmp_path / "new")
    repeated = {"erasure": 1, "account": 1}
    removals = site.json("restore", backup)["removals"]
    assert (removals["complete"], removals["tokens_ended"]) == (True, 0)
    assert removals["repeated"].items() >= repeated.items()
    assert [file for file in site.folder.rglob("*") if file.is_file() and MARKER.encode() in file.read_bytes()] == []
    assert site.rows("SELECT identifier FROM patients_patient") == [("P2",)]
    assert site.rows("SELECT user_id FROM api_token WHERE revoked_at IS NULL") == [(stayer.pk,)]
    assert site.json("audit_log", "--verify")

    shutil.move(key_files.own_file(), tmp_path / "key")
    lists.own_file().unlink()
    blind, third = new_site(tmp_path / "blind"), new_site(tmp_path / "third")
    assert "Give your copy with --key" in blind.run("restore", backup).stderr
    assert list(blind.folder.iterdir()) == []
    result = blind.json("restore", backup, "--key", tmp_path / "key")
    assert result["removals"] == {"complete": False, "repeated": {}, "tokens_ended": 2}
    assert TODO in " ".join(result["notes"])
    # The restored site's list goes on from the lost one.
    again = third.json("restore", backup, "--key", tmp_path / "key", "--removals", site.folder / "home")
    assert again["removals"] == removals
