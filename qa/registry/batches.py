"""Making, finding, stopping and resuming tables, clinic lists and screens. A user sees only their patients' rows."""

import datetime as dt
from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from ccqa_core.tasks import Progress
from patients import access, audit
from patients.audit import Actor
from patients.roles import ASKS_QUESTIONS, EVALUATES, READS_RECORDS
from qa.answers.language_models.registry import model_named
from qa.answers.models import Job
from qa.answers.sets import current_version
from qa.registry import scheduler
from qa.registry.models import (
    Batch,
    Column,
    Decision,
    Row,
    calibrator_is_withdrawn,
    record_is_newer,
    tumours_have_changed,
)

MAX_PATIENTS = {Batch.Kind.TABLE: 20_000, Batch.Kind.CLINIC: 500, Batch.Kind.SCREEN: 20_000}
MAX_NAME_LENGTH = 100


def start_table(
    actor: Actor,
    name: str,
    patients: Sequence[int],
    set_name: str,
    keys: Sequence[str] = (),
    *,
    columns: Sequence[Column] = (),
    queues_doubts: bool = True,
) -> Batch:
    """`patients` are primary keys, as `picking` gives them. With no keys, the whole set is asked.

    With no set, the table has only `columns`, which are unsaved, and those that are added later.
    """
    access.require_role(actor, ASKS_QUESTIONS, "start_table")
    version, in_order = current_version(set_name) if set_name else None, []
    if version:
        wanted = {version.question_set.question(key).key for key in keys}
        if not (in_order := [key for key in version.question_set.questions if not wanted or key in wanted]):
            raise Refusal(_("That set has no questions yet."))
    fields = {"set_version": version, "keys": in_order, "queues_doubts": queues_doubts}
    return _start(actor, Batch.Kind.TABLE, name, patients, columns, **fields)


def start_clinic(actor: Actor, name: str, patients: Sequence[int], day: dt.date) -> Batch:
    access.require_role(actor, ASKS_QUESTIONS, "start_clinic")
    return _start(actor, Batch.Kind.CLINIC, name, patients, day=day)


def visible_batches(actor: Actor, kind: str) -> QuerySet[Batch]:
    found = Batch.objects.filter(kind=kind).select_related("set_version", "created_by", "run_by")
    if actor.user is None:
        return found
    own_patients = Row.objects.filter(batch=OuterRef("pk"), patient__in=access.visible_patients(actor))
    return found.filter(Exists(own_patients) | Q(created_by=actor.user))


def open_batch(actor: Actor, kind: str, batch_id: UUID, action: str) -> Batch:
    """It gives no patient. Whatever shows rows takes them from `visible_rows`, and audits each."""
    access.require_role(actor, READS_RECORDS, action)
    batch = visible_batches(actor, kind).filter(public_id=batch_id).first()
    return batch or access.refuse(actor, action, subject=batch_id)


def visible_rows(actor: Actor, batch: Batch) -> QuerySet[Row]:
    return batch.rows.filter(patient__in=access.visible_patients(actor)).select_related("patient").order_by("pk")


def open_row(actor: Actor, batch: Batch, patient_id: UUID, action: str) -> Row:
    patient = access.open_patient(actor, patient_id, action, subject=batch.subject)
    row = batch.rows.filter(patient=patient).select_related("patient").first()
    return row or access.refuse(actor, action, patient_id, batch.subject)


def left_out(actor: Actor, batch: Batch) -> int:
    return batch.rows.exclude(patient__in=access.visible_patients(actor)).count()


def may_change(actor: Actor, batch: Batch) -> bool:
    if actor.user is None:
        return True
    return actor.user.has_role(ASKS_QUESTIONS) and (batch.created_by == actor.user or not left_out(actor, batch))


def may_delete(actor: Actor, batch: Batch) -> bool:
    return may_change(actor, batch) and (actor.user in (None, batch.created_by) or actor.person.has_role(EVALUATES))


def progress_of(rows: QuerySet[Row]) -> Progress:
    """In patients."""
    return Progress.of(rows, "state")


def unfinished(rows: QuerySet[Row]) -> QuerySet[Row]:
    """Those that `resume` would ask again: cancelled, failed, or with an earlier record, tumours or calibrator."""
    behind = ~Q(state=Row.State.DONE) | record_is_newer() | tumours_have_changed() | calibrator_is_withdrawn()
    return rows.exclude(state__in=Row.PENDING).filter(behind)


def cancel(actor: Actor, batch: Batch) -> None:
    """What has been answered is kept."""
    require_may_change(actor, batch, f"cancel_{batch.kind}")
    scheduler.settle(batch)
    with transaction.atomic():
        # These first: once none is waiting, no worker adds to the jobs that are read next.
        batch.rows.filter(state=Row.State.WAITING).update(state=Row.State.STOPPED)
        _stop(batch.rows.all())
        Batch.objects.filter(pk=batch.pk).update(cancelled=True)


def resume(actor: Actor, batch: Batch, row: Row | None = None) -> None:
    require_may_change(actor, batch, f"resume_{batch.kind}")
    model_named()
    scheduler.settle(batch)
    rows = visible_rows(actor, batch).filter(**{"pk": row.pk} if row else {})
    with transaction.atomic():
        _take_over(actor, batch)
        Row.objects.filter(pk__in=unfinished(rows).values("pk")).update(state=Row.State.WAITING, failure="")
    scheduler.feed(batch)


def add_patients(actor: Actor, batch: Batch, patients: Sequence[int]) -> None:
    require_may_change(actor, batch, f"add_to_{batch.kind}")
    present = set(batch.rows.values_list("patient", flat=True))
    new = checked_patients(actor, batch.kind, patients, present)
    with transaction.atomic():
        _take_over(actor, batch)
        Row.objects.bulk_create((Row(batch=batch, patient_id=each) for each in new), ignore_conflicts=True)
    scheduler.feed(batch)


def remove_patient(actor: Actor, batch: Batch, patient_id: UUID) -> None:
    action = f"remove_from_{batch.kind}"
    require_may_change(actor, batch, action)
    row = open_row(actor, batch, patient_id, action)
    if row.sign_offs.filter(ended_at=None).exists():
        raise Refusal(_("This row has been signed off. Withdraw the sign-off first."))
    if row.decisions.exists():
        raise Refusal(_("A decision on this patient has been recorded, so they stay in the screen."))
    if batch.kind == Batch.Kind.SCREEN and batch.screen.adds_patients:
        raise Refusal(_("This screen takes in all who match its filters. Record a decision on the patient instead."))
    with transaction.atomic():
        _stop(Row.objects.filter(pk=row.pk))
        row.delete()


def delete(actor: Actor, batch: Batch) -> None:
    """The answers and their reviews belong to the patients, and stay."""
    _require(actor, batch, f"delete_{batch.kind}", may_delete(actor, batch))
    if has_decisions(batch):
        raise Refusal(_("Decisions have been recorded in this screen, so it is kept."))
    cancel(actor, batch)
    while some := list(batch.rows.values_list("pk", flat=True)[:500]):
        Row.objects.filter(pk__in=some).delete()
    batch.delete()


def has_decisions(batch: Batch) -> bool:
    return Decision.objects.filter(row__batch=batch).exists()


def ask_anew(actor: Actor, batch: Batch) -> None:
    """Within the transaction that changes its questions. Answers to those that stay are used again."""
    Batch.objects.filter(pk=batch.pk).update(revision=F("revision") + 1)
    _take_over(actor, batch)
    _stop(batch.rows.all())
    batch.rows.update(state=Row.State.WAITING, failure="")


def new_batch(actor: Actor, kind: Batch.Kind, name: str, **fields: Any) -> Batch:
    """Unsaved."""
    shared = {"created_by": actor.user, "run_by": actor.user, "run_from": actor.address}
    return Batch(kind=kind, name=checked_name(name), **shared, **fields)


def checked_name(name: str) -> str:
    if not 0 < len(name := one_line(name)) <= MAX_NAME_LENGTH:
        raise Refusal(_("Give a name of at most %(most)d characters.") % {"most": MAX_NAME_LENGTH})
    return name


def one_line(text: str) -> str:
    """What a person typed, as both databases can store it."""
    return " ".join(text.replace("\0", " ").encode(errors="replace").decode().split())


def require_may_change(actor: Actor, batch: Batch, action: str) -> None:
    _require(actor, batch, action, may_change(actor, batch))


def refuse_unless_may_change(actor: Actor, batch: Batch, action: str) -> None:
    """For the page of a change. The change itself is logged when it is made."""
    if not may_change(actor, batch):
        _require(actor, batch, action, allowed=False)


def _start(
    actor: Actor, kind: Batch.Kind, name: str, patients: Sequence[int], columns: Sequence[Column] = (), **fields: Any
) -> Batch:
    batch = new_batch(actor, kind, name, **fields)
    state = Row.State.WAITING if batch.set_version or batch.day or columns else Row.State.DONE
    rows = [Row(batch=batch, patient_id=each, state=state) for each in checked_patients(actor, kind, patients, set())]
    with transaction.atomic():
        batch.save()
        for column in columns:
            column.batch, column.number = batch, Column.next_number(batch)
            column.save()
        Row.objects.bulk_create(rows)
        audit.record(actor, f"start_{kind}", subject=batch.subject)
    scheduler.feed(batch)
    return batch


def checked_patients(actor: Actor, kind: str, patients: Sequence[int], present: set[int]) -> list[int]:
    model_named()
    if not patients:
        raise Refusal(_("No patient has been picked."))
    new = [each for each in dict.fromkeys(patients) if each not in present]
    if (total := len(new) + len(present)) > (most := MAX_PATIENTS[Batch.Kind(kind)]):
        raise Refusal(_("That makes %(total)d patients, and the limit is %(most)d.") % {"total": total, "most": most})
    if not set(access.visible_patients(actor).values_list("pk", flat=True)).issuperset(new):
        access.refuse(actor, f"add_to_{kind}")
    return new


def _stop(rows: QuerySet[Row]) -> None:
    asked = rows.filter(state=Row.State.ASKED)
    theirs = list(asked.values_list("jobs", flat=True))
    asked.update(state=Row.State.STOPPED)
    scheduler.drop(Job.objects.filter(pk__in=theirs))


def _take_over(actor: Actor, batch: Batch) -> None:
    batch.run_by, batch.run_from, batch.cancelled = actor.user, actor.address, False
    batch.save(update_fields=["run_by", "run_from", "cancelled"])


def _require(actor: Actor, batch: Batch, action: str, allowed: bool) -> None:
    audit.record(actor, action, subject=batch.subject, allowed=allowed)
    if not allowed:
        raise PermissionDenied
