"""A restore takes away no more than was taken, finds a list that has moved, and says whom it leaves with nothing."""

import shutil

import pytest
from django.utils import timezone

from ccqa_core.errors import Refusal
from ccqa_site.operations.backup import dump, key_files, keys
from ccqa_site.operations.models import Removal
from ccqa_site.operations.removals import lists, recording, restoring
from ccqa_site.signin import identities
from ccqa_site.signin.models import Identity
from patients.access import accounts, emergencies, grants, units
from patients.audit import SYSTEM, Actor
from patients.duplicates.merging import merge_patients
from patients.models import EmergencyAccess, ImportRun, Patient
from patients.privacy.erasure import erase_patient
from patients.privacy.readmission import readmit_patient
from patients.records import documents
from tests import factories
from tests.operations.test_backup import new_site, own_home  # noqa: F401
from tests.operations.test_removals import _home, after_a_backup, is_barred, live_tokens, token_of  # noqa: F401
from tests.patients.test_right_patient import undone


def test_a_folder_that_is_set_after_the_backup_is_looked_in(patient, settings, tmp_path):
    with after_a_backup() as restored:
        settings.CCQA_REMOVALS_FOLDER = tmp_path / "safe"
        erase_patient(SYSTEM, patient.public_id, "Case 12")
    settings.CCQA_HOME = tmp_path / "new"
    assert (restored().complete, Patient.objects.count()) == (True, 0)


@pytest.mark.parametrize("hosts", [1, 2])
def test_a_list_moves_to_the_folder_and_is_not_missed_with_the_home(clinician, settings, tmp_path, hosts):
    token_of(clinician.user)
    for _ in range(hosts):  # whose homes have the same path
        settings.CCQA_REMOVALS_FOLDER = None
        recording.update_list()
        settings.CCQA_REMOVALS_FOLDER = tmp_path / "safe"
        recording.update_list()
    with after_a_backup() as restored:
        pass
    shutil.rmtree(settings.CCQA_HOME)
    assert (restored().complete, len(live_tokens())) == (True, 1)


def test_the_list_of_a_home_that_has_moved_is_named(patient, settings, tmp_path):
    settings.CCQA_REMOVALS_FOLDER = tmp_path / "safe"
    with after_a_backup() as restored:
        settings.CCQA_HOME = tmp_path / "moved"
        erase_patient(SYSTEM, patient.public_id, "Case 12")
        moved = lists.own_file()
    settings.CCQA_HOME = tmp_path / "new"
    result = restored()
    assert not result.complete and str(moved) in result.notes[-1]


@pytest.mark.slow
def test_a_second_restore_names_the_home_in_which_the_site_went_on(own_home, tmp_path):  # noqa: F811
    factories.patient("P1")
    backup = dump.back_up(SYSTEM, tmp_path).file
    second, third = new_site(tmp_path / "second"), new_site(tmp_path / "third")
    assert second.json("restore", backup)["removals"]["complete"]
    second.json("erase_patient", "P1", "--reason", "Case 12", "--yes")
    result = third.json("restore", backup)
    assert not result["removals"]["complete"]
    assert any(str(second.folder) in note and "has more" in note for note in result["notes"])


def test_no_list_is_asked_for_that_an_earlier_release_never_kept(db):
    Removal.objects.all().delete()
    said = " ".join(restoring.repeat(SYSTEM, {}, timezone.now().isoformat()).notes)
    assert "kept no list" in said and "all API tokens were ended" in said and "find the list" not in said


def test_someone_else_who_had_the_identifier_is_not_erased(db):
    first = factories.patient("10014", birth_date="1960-01-02")
    with after_a_backup() as restored:
        undone(ImportRun.objects.get())
        erase_patient(SYSTEM, factories.patient("10014", birth_date="1971-05-06").public_id, "Case 12")
    restored()
    assert Patient.objects.get() == first


def test_a_readmission_lets_in_both_records_of_a_merged_patient(db):
    kept, other = (factories.patient(name, f"Of {name}.") for name in ("kept", "other"))
    for each, public_id in ((kept, "0" * 32), (other, "f" * 32)):  # found in that order by either key
        Patient.objects.filter(pk=each.pk).update(public_id=public_id)
        each.refresh_from_db()
    with after_a_backup() as restored:
        merge_patients(SYSTEM, kept.public_id, other.public_id, "One person")
        erase_patient(SYSTEM, kept.public_id, "Case 12")
        readmit_patient(SYSTEM, kept.public_id, "New care")
    restored()
    assert not is_barred("other") and not is_barred("kept")


def test_an_import_that_was_undone_and_repeated_leaves_the_patient_in_their_unit(patient):
    documents.open_document(SYSTEM, patient.public_id, patient.documents.get().pk)
    with after_a_backup() as restored:
        undone(ImportRun.objects.get())
        assert not patient.units.exists()
        assert factories.patient() == patient
    restored()
    assert patient.units.exists()


def test_putting_back_cancels_no_later_withdrawal(patient):
    document = patient.documents.get()
    with after_a_backup() as restored:
        with recording.repeating():  # as when a sender withdraws it, which is not listed
            documents.withdraw(SYSTEM, patient.public_id, document.pk, "By the sender")
        copy = documents.restore(SYSTEM, patient.public_id, document.pk, "Hers")
        documents.withdraw(SYSTEM, patient.public_id, copy.pk, "Not hers after all")
    assert restored().counts == {"document": 1}


@pytest.mark.parametrize("leaves", ["disabled", "without the role"])
def test_it_says_when_no_administrator_or_care_unit_is_left(patient, leaves):
    factories.user("first", "administrator")
    with after_a_backup() as restored:
        factories.user("second", "administrator")
        accounts.set_enabled(SYSTEM, "first", False) if leaves == "disabled" else accounts.set_roles(
            SYSTEM, "first", []
        )
        units.place_patients(SYSTEM, accounts.care_unit("Other"), [patient.identifier])
        units.place_patients(SYSTEM, units.named("General"), [patient.identifier], remove=True)
    said = " ".join(restored().notes)
    assert "No administrator is left" in said and "no clinician finds them: 1." in said


def test_the_tokens_of_someone_whom_the_provider_refused_stay_paused(clinician):
    Identity.objects.create(user=clinician.user, issuer="https://idp.example", subject="1", vouched_at=timezone.now())
    token_of(clinician.user)
    with after_a_backup() as restored:
        identities.doubt(clinician.user)
    assert len(live_tokens()) == 1
    assert (restored().counts, live_tokens()) == ({"refusal": 1}, [])


@pytest.mark.parametrize("opened_before", [True, False])
@pytest.mark.parametrize("revoked", [True, False])
def test_emergency_access_that_was_taken_away_still_needs_a_colleague(patient, opened_before, revoked):
    outsider, officer = Actor(factories.user("outsider", "clinician", "Other")), factories.user("privacy_officer")

    def open_it():
        emergencies.open_in_emergency(outsider, patient.identifier, "Unconscious on the ward")

    if opened_before:
        open_it()
    with after_a_backup() as restored:
        open_it()
        opened = EmergencyAccess.objects.get()
        if revoked:
            grants.revoke_emergency(SYSTEM, opened.pk)
        else:
            emergencies.review(Actor(officer), opened, False, "Her neighbour")
    assert restored().counts == {"emergency": 1}
    assert not EmergencyAccess.objects.get().in_force
    with pytest.raises(Refusal, match="another clinician confirms"):
        open_it()


def test_a_backup_key_that_was_replaced_is_not_used_again(db, django_capture_on_commit_callbacks):
    leaked = keys.for_backups(SYSTEM)
    keys.confirm(SYSTEM, key_files.held())
    with after_a_backup() as restored:
        keys.renew(SYSTEM)
    with django_capture_on_commit_callbacks(execute=True):
        restored()
    assert keys.for_backups(SYSTEM) != leaked and keys.needs_copy()


def test_a_backup_says_that_the_key_of_earlier_ones_is_lost(own_home, tmp_path):  # noqa: F811
    lost = keys.for_backups(SYSTEM).public
    key_files.own_file().unlink()
    assert [lost in " ".join(dump.back_up(SYSTEM, tmp_path / name).notes) for name in "ab"] == [True, False]


def test_a_list_that_could_not_be_written_is_not_asked_for(db, settings, tmp_path, monkeypatch):
    def fail(*_):
        raise OSError

    settings.CCQA_HOME, before = tmp_path, recording.open_lists()
    monkeypatch.setattr(lists, "write", fail)
    assert "cannot be written" in recording.update_list()
    assert recording.open_lists() == before
