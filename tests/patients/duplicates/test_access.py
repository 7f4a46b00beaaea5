"""Who may merge, who sees what afterwards, and what is left of the merged patient."""

import threading

import pytest
from django.core.exceptions import PermissionDenied
from django.core.management import CommandError
from django.db import connection
from django.http import Http404

from ccqa_core.errors import Refusal
from patients import access
from patients.access import accounts, emergencies, units
from patients.audit import SYSTEM, Actor, logs
from patients.duplicates.merging import Unsettled
from patients.duplicates.models import Merge
from patients.models import Document, Grant, Patient
from patients.privacy.erasure import erase_patient
from patients.search.across_patients import search_records
from patients.search.directory import list_patients
from patients.search.models import Word
from patients.signals import patient_erasing
from tests import factories
from tests.auditing import new_rows
from tests.patients.duplicates.helpers import command, merge, part, stored, texts

pytestmark = pytest.mark.django_db


def test_only_clinicians_and_curators_who_read_both_by_a_unit_may_merge(clinician, reviewer, curator):
    kept, other, foreign = stored("A"), stored("B"), stored("C", unit="Elsewhere")
    with pytest.raises(PermissionDenied):
        merge(kept, other, reviewer)
    emergencies.open_in_emergency(clinician, "C", "Unconscious on arrival.")
    Grant.objects.create(user=clinician.user, patient=other, task="labels")
    for pair in [(kept, foreign), (foreign, kept), (kept, other)]:
        with pytest.raises(Http404):
            merge(*pair, clinician, add_units=False)
    merge(kept, other, curator)
    assert kept not in access.visible_patients(clinician), "its answers would give away the annotated record's"


@pytest.mark.parametrize("add_units", [True, False])
def test_the_others_units_are_added_only_by_choice(add_units, stranger):
    kept, other = stored("A"), stored("B", unit="Elsewhere")
    with pytest.raises(Unsettled, match="Elsewhere"):
        merge(kept, other)
    with new_rows() as rows:
        merge(kept, other, add_units=add_units)
        assert access.may_read(stranger, kept) == add_units
        part(kept, other)
    changes = [row.action for row in rows if row.action in logs.ACCESS_CHANGES]
    both = ["add_to_unit", "merge_patients", "remove_from_unit", "unmerge_patients"]
    assert changes == (both if add_units else both[1::2])
    assert list(access.readable_patients(stranger)) == [other]


def test_the_merged_patient_leaves_lists_and_its_identifier_leads_to_the_kept_one(clinician):
    kept, other = stored("1004", "Ours."), stored("X77", "Penicillin.", source="lab")
    merge(kept, other)
    assert [row.patient for search in ("", "x77") for row in list_patients(clinician, search)[1]] == [kept, kept]
    assert [hits.patient for hits in search_records(clinician, "penicillin").patients] == [kept]
    assert [row["id"] for row in command("list_patients")] == ["1004"]
    assert command("units", "list")[0]["patients"] == 1
    assert {access.identify(clinician, "X77", source) for source in (None, "lab")} == {kept.public_id}
    with pytest.raises(access.MergedAway):
        access.open_patient(clinician, other.public_id, "ask")
    units.place_patients(SYSTEM, accounts.care_unit("General"), ["1004"], remove=True)
    assert not access.readable_patients(clinician).exists()


def test_erasing_the_kept_patient_erases_both_and_leaves_one_log():
    kept, other, heard = stored("KEPT-1"), stored("TWIN-1", "Zqmarker."), []
    merge(kept, other)
    with pytest.raises(Refusal, match="Erase that one"):
        erase_patient(SYSTEM, other.public_id, "Request 1")

    def listen(patient, **_):
        heard.append(patient.identifier)

    patient_erasing.connect(listen)
    erase_patient(SYSTEM, kept.public_id, "Request 1")
    patient_erasing.disconnect(listen)
    assert sorted(heard) == ["KEPT-1", "TWIN-1"]
    assert not any(model.objects.exists() for model in (Patient, Merge, Word))
    for identifier in heard:
        imports = {row["patient_id"] for row in command("audit_log", identifier) if row["action"] == "import"}
        assert imports == {str(kept.public_id), str(other.public_id)}


def test_after_a_wrong_merge_the_logs_part_and_erasure_reaches_the_copies():
    kept, other = stored("KEPT-1", "Ours."), stored("TWIN-1", "Zqmarker.")
    merge(kept, other)
    part(kept, other)
    assert {row["patient_id"] for row in command("audit_log", "KEPT-1")} == {str(kept.public_id)}
    erase_patient(SYSTEM, other.public_id, "Request 1")
    assert not Document.objects.filter(text__contains="Zqmarker").exists()
    assert texts(kept) == ["Ours."]


def test_the_commands():
    stored("1004", "Ours.", "Both.")
    stored("1004", "Theirs.", "Both.", source="lab", unit="Lab")
    merging = ("merge_patients", "1004", "1004", "--source", "hospital", "--other-source", "lab", "--reason", "Same.")
    with pytest.raises(CommandError, match="--add-units or --no-add-units"):
        command(*merging)
    done = command(*merging, "--no-add-units")
    assert (done["documents_added"], done["documents_shared"], done["version"]) == (1, 1, 2)
    assert (done["units_gaining"], done["units_added"], done["units_losing"]) == (["General"], [], ["Lab"])
    with pytest.raises(CommandError, match="the same patient already"):
        command(*merging)
    factories.patient("1004", "Later.")
    with pytest.raises(CommandError, match="--move"):
        command("unmerge_patients", "1004", "--reason", "Two.")
    undone = command("unmerge_patients", "1004", "--reason", "Two.", "--move")
    assert (undone["kept_documents"], undone["other_documents"]) == (3, 2)


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
def test_two_people_who_merge_opposite_ways_at_once_make_one_merge():
    actors = [Actor(factories.user(name, "clinician")) for name in ("one", "two")]
    pair, start, refused = [stored("A", "a"), stored("B", "b")], threading.Barrier(2), []

    def attempt(actor, kept, other):
        start.wait()
        try:
            merge(kept, other, actor)
        except Refusal as refusal:
            refused.append(refusal)
        finally:
            connection.close()

    threads = [threading.Thread(target=attempt, args=(actors[n], pair[n], pair[1 - n])) for n in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(refused) == 1
    assert texts(Merge.objects.get().kept) == ["a", "b"]
