"""Whose readings reach the disk, and when they leave it. The model is llama.cpp with random weights."""

import datetime as dt
from pathlib import Path

import pytest
from django.utils import timezone

from ccqa_site.worker import serving
from patients.audit import SYSTEM
from patients.privacy.erasure import erase_patient
from qa.answers.language_models import engines, lockers
from qa.answers.models import Job, ReadState
from qa.answers.queue import erased_records
from qa.answers.sets import current_version
from qa.engine.gguf_file import sha256_of, size_and_stamp
from qa.facts.set_jobs import ensure_answers
from qa.pipeline import submission
from qa.registry import batches
from tests import factories
from tests.engine.tiny_model import write_tiny_model
from tests.factories import answered
from tests.patients.duplicates.helpers import merge, part, stored, withdraw

NOTE = "Invasive ductal carcinoma of the left breast, with clear margins."


@pytest.fixture(autouse=True)
def tiny_model(transactional_db, settings, tmp_path):
    settings.CCQA_KEEP_FOLDER = tmp_path / "kept"
    path = write_tiny_model(tmp_path / "tiny.gguf")
    size, stamp = size_and_stamp(path)
    factories.model(file=str(path), sha256=sha256_of(path), size=size, modified_ns=stamp)
    yield
    engines.unload()


def reused_after_restart(patient, key="CQ3", priority=Job.Priority.WAITING_PERSON):
    """The share of the record that was not read again."""
    (job,) = submission.ask_standard(SYSTEM, patient.public_id, [key])
    Job.objects.filter(pk=job.pk).update(priority=priority)
    engines.unload()
    answer = answered(job)
    engines.finish_writing()
    return answer.timings["reused_tokens"] / answer.record_tokens


def owners():
    return {path.parent for path in lockers.folder().path.glob("*/*")} - {lockers.for_instructions().path}


@pytest.mark.parametrize("in_a_table_before", [False, True])
def test_a_clinics_list_read_overnight_answers_at_once_after_a_restart(clinician, monkeypatch, in_a_table_before):
    patient = factories.patient(text=NOTE)
    if in_a_table_before:
        one_question(clinician, patient.public_id)
        serving.serve_queue()
        assert owners() == set()
    monkeypatch.setattr("qa.registry.asking.ensure_summaries", one_question)
    batches.start_clinic(clinician, "Clinic", [patient.pk], timezone.localdate() + dt.timedelta(days=1))
    serving.serve_queue()
    serving.serve_queue()
    assert reused_after_restart(patient, "CQ4") == 1


def one_question(actor, patient_id):
    return ensure_answers(actor, patient_id, current_version("breast"), ["CQ3"])


def test_a_table_of_many_writes_nothing_but_takes_what_is_there():
    asked, only_in_table = factories.patient("P1", NOTE), factories.patient("P2", f"Earlier: {NOTE}")
    assert reused_after_restart(asked) == 0
    ReadState.objects.update(keep_until=timezone.now())
    assert [reused_after_restart(each, "CQ4", Job.Priority.BATCH) for each in (asked, only_in_table)] == [1, 0]
    assert owners() == {lockers.for_record(asked.current_version()).path}


def test_the_parts_of_a_long_record_are_kept_too(settings):
    settings.CCQA_MAX_CONTEXT, settings.CCQA_KEEP_MB = 1600, 0
    patient = stored("P1", *(f"Note {number}. {NOTE * 4}" for number in range(6)))
    assert reused_after_restart(patient) == 0
    assert reused_after_restart(patient, "CQ4") >= 1
    assert (
        Job.objects.latest("pk").answer.parts
        == len(list(lockers.for_record(patient.current_version()).path.iterdir()))
        > 1
    )


def test_nothing_is_written_with_no_room_given(settings):
    settings.CCQA_KEEP_DISK_GB = 0
    patient = factories.patient(text=NOTE)
    assert [reused_after_restart(patient, key) for key in ("CQ3", "CQ4")] == [0, 0]
    assert not settings.CCQA_KEEP_FOLDER.exists()


def test_an_erasure_takes_the_patients_states_here_at_once_and_on_another_host_by_its_sweep(settings, tmp_path):
    erased, other = factories.patient("P1", NOTE), factories.patient("P2", f"Earlier: {NOTE}")
    for host, key in (("here", "CQ3"), ("there", "CQ4")):
        settings.CCQA_KEEP_FOLDER = tmp_path / host
        assert [reused_after_restart(each, key) for each in (erased, other)] == [0, 0]
    erased_records.forget_erased()
    assert len(owners()) == 2

    assert erase_patient(SYSTEM, erased.public_id, "Case 12").wiped
    assert owners() == {lockers.for_record(other.current_version()).path}
    settings.CCQA_KEEP_FOLDER = tmp_path / "here"
    erased_records.forget_erased()
    assert owners() == {lockers.for_record(other.current_version()).path}


@pytest.mark.parametrize("how", ["withdrawn", "unmerged"])
def test_what_may_be_someone_elses_does_not_stay_in_a_state(how):
    patient = stored("P1", NOTE, "Misfiled.")
    other = stored("P2", "Another person's note.", source="elsewhere")
    if how == "unmerged":
        merge(patient, other)
    reused_after_restart(patient)
    factories.patient("P1", "A new note changes no key.")
    lockers.sweep()
    assert len(owners()) == 1
    withdraw(patient, "Misfiled.") if how == "withdrawn" else part(patient, other, moved=[])
    lockers.sweep()
    assert owners() == set()


def test_a_question_that_waited_while_a_document_was_withdrawn_stores_nothing():
    patient = stored("P1", NOTE, "Misfiled.")
    (job,) = submission.ask_standard(SYSTEM, patient.public_id, ["CQ3"])
    withdraw(patient, "Misfiled.")
    answered(job)
    engines.finish_writing()
    assert owners() == set()


def test_a_disk_that_fails_stops_no_worker_and_no_question(monkeypatch):
    def refuse(*_):
        raise PermissionError(13, "Permission denied")

    patient = factories.patient(text=NOTE)
    (job,) = submission.ask_standard(SYSTEM, patient.public_id, ["CQ3"])
    monkeypatch.setattr(erased_records, "_erasures_seen", None)
    glob = Path.glob
    monkeypatch.setattr(Path, "glob", lambda path, pattern: (refuse if "kept" in path.parts else glob)(path, pattern))
    serving.serve_queue()
    assert Job.objects.get(pk=job.pk).status == Job.Status.DONE
