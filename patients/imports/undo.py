"""Undoes an import: what it alone brought leaves the records, and what it ended comes back."""

import datetime as dt
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils.translation import gettext as _

from ccqa_core import tasks
from ccqa_core.errors import Refusal
from ccqa_core.tasks import Claim
from patients import access, audit
from patients.audit import Actor
from patients.imports import identity
from patients.imports.locks import wait_for_other_imports
from patients.imports.models import ImportedPatient
from patients.imports.pacing import Pace
from patients.imports.record.undoing import RecordUndo
from patients.imports.storing import Lost, details_of
from patients.imports.summaries import open_run
from patients.models import AuditEvent, CareUnit, Document, DocumentChange, ImportRun, Patient, RecordVersion
from patients.privacy.register import registered
from patients.records.documents import MAX_REASON
from patients.signals import record_changed

_BARRED = "Some patients are now in care units that you are not in, and their records were left as they are."
_MERGED = "One of its patients has been merged into another since. Undo that merge first."
# What the log holds of a patient whose record no one has opened.
_UNOPENED = ("import", "view_import", "preview_import", "decide_near_match", "undo_import", "list", "search")


@transaction.atomic
def ask(actor: Actor, run_id: UUID, reason: str) -> ImportRun:
    """A worker then carries it out."""
    run = open_run(actor, run_id, "undo_import", lock=True)
    if not 0 < len(reason.strip()) <= MAX_REASON or "\0" in reason:
        raise Refusal(_("Give a reason of at most %(limit)d characters.") % {"limit": MAX_REASON})
    if run.work == ImportRun.Work.UNDO and run.status != ImportRun.Status.FAILED:
        return run
    if run.is_pending:
        raise Refusal(_("The import is still running. Cancel it first, or wait for it to end."))
    if _patients_of(run).exclude(merged_into=None).exists():
        raise Refusal(_MERGED)
    asked = {"work": ImportRun.Work.UNDO, "undone_by": actor.user, "undo_reason": reason.strip()}
    tasks.requeue(ImportRun.objects.filter(pk=run.pk), crashes=0, failure="", **asked)
    audit.record(actor, "undo_import", subject=run.public_id)
    return run


def carry_out(claim: Claim[ImportRun], actor: Actor) -> None:
    """Each patient in a transaction of their own. Doing one again changes nothing."""
    run, pace, failure = claim.task, Pace(), ""
    run.near_matches.all().delete()
    # Those who got notes come first, so that it is known by then whether the notes may go back to others.
    given = Exists(Document.objects.filter(run=run, patient=OuterRef("pk")))
    patients = list(_patients_of(run).order_by(given.desc(), "pk").values_list("pk", flat=True))
    for done, pk in enumerate(patients, 1):
        with transaction.atomic():
            wait_for_other_imports()
            patient = Patient.objects.select_for_update().filter(pk=pk).first()
            if patient and (patient.merged_into_id or _patients_of(run).filter(merged_into=patient).exists()):
                failure = _MERGED
            elif patient and (access.may_read(actor, patient) or identity.is_vacant(patient)):
                _undo_for(actor, run, patient)
            elif patient:
                failure = _BARRED
            if not claim.held().update(groups=len(patients), groups_done=done, crashes=0):
                raise Lost
        pace.give_way()
    if failure:
        claim.end(ImportRun.Status.FAILED, failure=failure)


def _patients_of(run: ImportRun) -> QuerySet[Patient]:
    named = Exists(run.imported.filter(patient=OuterRef("pk")))
    return Patient.objects.filter(named | Exists(Document.objects.filter(run=run, patient=OuterRef("pk"))))


def _undo_for(actor: Actor, run: ImportRun, patient: Patient) -> None:
    audit.record(actor, "undo_import", patient.public_id, subject=run.public_id)
    latest = patient.current_version()
    (record := RecordUndo(patient, run, latest.number + 1)).carry_out()
    for done in run.imported.filter(patient=patient).order_by("-pk"):
        _revert(actor, done, patient)
    if _came_only_by_undone(patient):
        if _is_unused(patient):
            patient.delete()
            return
        # The access log must still say whose record was opened. The next import finds no one's.
        patient.name, patient.other_names, patient.birth_date = "", [], None
        patient.save()
        for unit in patient.units.all():
            _remove_from(actor, patient, unit)
    if record.changed or patient.birth_date != latest.birth_date:
        RecordVersion.objects.create(patient=patient, number=record.number, birth_date=patient.birth_date)
        record_changed.send(Patient, patient=patient)


def _revert(actor: Actor, done: ImportedPatient, patient: Patient) -> None:
    patient.aliases.filter(pk__in=done.aliases).delete()
    for name, (before, after) in done.details.items():
        if details_of(patient)[name] == after:
            setattr(patient, name, dt.date.fromisoformat(before) if before and name == "birth_date" else before)
    patient.save()
    if done.shared and done.run.unit and patient.units.count() > 1:
        _remove_from(actor, patient, done.run.unit)


def _remove_from(actor: Actor, patient: Patient, unit: CareUnit) -> None:
    patient.units.remove(unit)
    audit.record(actor, "remove_from_unit", patient.public_id, subject=unit.name)


def _came_only_by_undone(patient: Patient) -> bool:
    return patient.imported.filter(new=True).exists() and not (
        patient.imported.exclude(run__work=ImportRun.Work.UNDO).exists()
        or patient.documents.filter(until_version=None).exists()
        or patient.near_matches.exists()
        or patient.merged.exists()
    )


def _is_unused(patient: Patient) -> bool:
    elsewhere = (each for each in registered.values() if each.model._meta.app_label not in ("patients", "imports"))
    return not (
        patient.documents.exclude(changes__action=DocumentChange.Action.UNDONE).exists()
        or AuditEvent.objects.filter(patient_id=patient.public_id).exclude(action__in=_UNOPENED).exists()
        or any(each.rows(patient).exists() for each in elsewhere)
    )
