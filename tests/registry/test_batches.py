import pytest
from django.core.exceptions import PermissionDenied
from django.http import Http404

from ccqa_core.errors import Refusal
from patients.audit import SYSTEM
from patients.models import CareUnit, User
from qa.answers.models import Answer, Job
from qa.facts.set_jobs import ensure_answers
from qa.registry import asking, batches, scheduler
from qa.registry.models import Batch
from tests import factories
from tests.registry.helpers import KEYS, groups_of, line_of, logged, many, run_table, start, work


def progress(table):
    scheduler.settle(table)
    return batches.progress_of(table.rows.all())


def answer_count():
    return Answer.objects.filter(job__purpose="chart").count()


def test_patients_go_into_the_queue_a_few_at_a_time_and_each_is_logged(clinician, reader):
    patients = many(12)
    table = start(clinician, patients)
    assert Job.objects.exclude(key="").count() == scheduler.AHEAD * len(KEYS)
    assert set(Job.objects.values_list("priority", flat=True)) == {Job.Priority.BATCH}
    work()
    assert (progress(table).state, progress(table).done, len(reader.readings)) == ("finished", 12, 12)
    assert line_of(table, patients[-1]).values == {"CQ3": "Left", "CQ5": "Ductal"}
    assert logged("ask", username="clinician") == [each.public_id for each in patients]


def test_a_later_batch_does_not_wait_for_a_long_one(clinician, patient):
    long = start(clinician, many(15))
    short = start(clinician, [patient])
    work(scheduler.AHEAD + 1)
    assert (progress(short).state, progress(long).state) == ("finished", "running")


@pytest.mark.slow
def test_what_has_been_answered_is_not_asked_again(clinician):
    patients = many(scheduler.MAX_TURN + 2)
    run_table(clinician, patients, ["CQ3"])
    asked = Job.objects.count()
    assert (progress(run_table(clinician, patients, ["cq3"])).done, Job.objects.count()) == (len(patients), asked)


def test_cancel_keeps_the_answers_and_resume_asks_the_rest(clinician):
    patients = many(8)
    table = start(clinician, patients)
    work(2)
    batches.cancel(clinician, table)
    work()
    assert (progress(table).state, progress(table).done, answer_count()) == ("cancelled", 2, 4)
    assert {cell.state for each in patients[2:] for cell in line_of(table, each).cells} == {"not_asked"}
    batches.resume(clinician, table)
    work()
    assert (progress(table).state, progress(table).done, answer_count()) == ("finished", 8, 16)


def test_cancel_spares_what_another_table_or_a_person_waits_for(clinician, colleague):
    shared, awaited, own = patients = many(3)
    table, other = start(clinician, patients), start(colleague, [shared])
    ensure_answers(colleague, awaited.public_id, table.set_version, KEYS, priority=Job.Priority.WAITING_PERSON)
    batches.cancel(clinician, table)
    work()
    assert {job.version.patient for job in Job.objects.filter(status="cancelled")} == {own}
    assert progress(other).done == 1


def test_a_cancel_that_comes_while_a_patient_is_being_asked_holds(clinician, patient, monkeypatch):
    def ask_and_cancel(*arguments):
        asked = ensure_answers(*arguments)
        batches.cancel(clinician, Batch.objects.get())
        return asked

    monkeypatch.setattr(asking, "ensure_answers", ask_and_cancel)
    assert progress(start(clinician, [patient])).state == "cancelled"
    assert set(Job.objects.values_list("status", flat=True)) == {"cancelled"}


def test_a_failed_patient_holds_nobody_up_and_can_be_asked_again(clinician, reader):
    patients = many(3)

    def fail_first():
        if Job.objects.filter(status="running", version__patient=patients[0]).exists():
            raise RuntimeError

    reader.while_reading = fail_first
    table = run_table(clinician, patients)
    assert (progress(table).done, progress(table).failed) == (2, 1)
    assert "unexpected error" in line_of(table, patients[0]).cells[0].failure
    assert "unfinished" in groups_of(table, patients[0])
    reader.while_reading = lambda: None
    batches.resume(clinician, table)
    work()
    assert (progress(table).done, progress(table).failed) == (3, 0)


@pytest.mark.parametrize("loss", ["unit", "account"])
def test_access_is_checked_when_a_patients_turn_comes(clinician, loss):
    patients = many(scheduler.AHEAD + 1)
    table = start(clinician, patients)
    if loss == "unit":
        patients[-1].units.clear()
    else:
        User.objects.update(is_active=False)
    work()
    assert "may no longer ask" in line_of(table, patients[-1]).cells[0].failure
    assert logged("ask", allowed=False) == [patients[-1].public_id]


def test_only_ones_own_patients_and_only_with_a_role_that_asks(patient, stranger, reviewer, clinician, monkeypatch):
    with pytest.raises(Http404):
        start(stranger, [patient])
    with pytest.raises(PermissionDenied):
        start(reviewer, [patient])
    with pytest.raises(Refusal, match="No patient"):
        start(clinician, [])
    monkeypatch.setitem(batches.MAX_PATIENTS, "table", 1)
    with pytest.raises(Refusal, match="limit is 1"):
        start(clinician, many(2))
    assert not Batch.objects.exists()


def test_who_sees_part_of_a_table_cannot_change_it(patient, stranger, colleague):
    table = start(SYSTEM, [patient, *many(1, unit="Elsewhere")])
    for actor in (stranger, colleague):
        assert batches.left_out(actor, table) == 1
        with pytest.raises(PermissionDenied):
            batches.cancel(actor, table)
    colleague.user.units.add(CareUnit.objects.get(name="Elsewhere"))
    assert (batches.may_change(colleague, table), batches.may_delete(colleague, table)) == (True, False)


def test_patients_are_added_and_removed_and_deleting_keeps_their_answers(table, clinician, patient):
    second = factories.patient("P2")
    batches.add_patients(clinician, table, [patient.pk, second.pk])
    work()
    batches.remove_patient(clinician, table, patient.public_id)
    assert [(row.patient, row.state) for row in table.rows.all()] == [(second, "done")]
    batches.delete(clinician, table)
    assert (Batch.objects.count(), answer_count()) == (0, 4)
