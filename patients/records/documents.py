"""Takes a document out of a record, puts it back or dates it. Each makes a new version; earlier ones stay."""

import datetime as dt
from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients import access
from patients.audit import Actor
from patients.models import Document, DocumentChange, Listing, Patient, RecordVersion
from patients.roles import WITHDRAWS_DOCUMENTS
from patients.signals import record_changed

MAX_REASON = 300
EARLIEST_DATE = dt.date(1900, 1, 1)
# After these the same text goes on in a copy.
COPIED = (DocumentChange.Action.RESTORED, DocumentChange.Action.REDATED)


def open_document(
    actor: Actor, patient_id: UUID, document_id: int, action: str = "view_document", *, part: str = ""
) -> Document:
    """`part` tells the log what was opened, if not the text."""
    subject = f"{document_id}, {part}" if part else document_id
    document = Document.objects.filter(pk=document_id, patient__public_id=patient_id).first()
    if document is None:
        access.refuse(actor, action, patient_id, subject)
    document.patient = access.open_record(actor, patient_id, action, subject=subject)
    return document


def removed_documents(patient: Patient) -> QuerySet[Document]:
    removed = patient.documents.filter(until_version__isnull=False)
    return removed.exclude(changes__action__in=COPIED).order_by("-until_version", "-pk")


def removed_ids(*patients: int) -> frozenset[int]:
    """The documents whose text may not be shown. One that was restored or dated is in or out as its copy is."""
    return _ended_ids(patients, DocumentChange.objects.filter(action__in=COPIED))


def withdrawn_ids(patient: int) -> frozenset[int]:
    """Those of them that nothing in the record has taken the place of. They may be another patient's."""
    return _ended_ids([patient], DocumentChange.objects.exclude(successor=None))


def _ended_ids(patients: Sequence[int], continued: QuerySet[DocumentChange]) -> frozenset[int]:
    ended = Document.objects.filter(patient__in=patients, until_version__isnull=False)
    out = set(ended.values_list("pk", flat=True))
    for earlier, later in continued.filter(document__in=ended).order_by("-pk").values_list("document", "successor"):
        if later not in out:
            out.discard(earlier)
    return frozenset(out)


def withdraw(
    actor: Actor, patient_id: UUID, document_id: int, reason: str, *, correction_id: int | None = None
) -> Document:
    """With `correction_id` the document is superseded by that one. Importing it again does not bring it back."""
    document = _open_to_change(actor, patient_id, document_id, "withdraw_document", reason)
    with transaction.atomic():
        number = _next_version(document)
        if document.until_version is not None:
            raise Refusal(_("This document is already out of the record."))
        others = document.patient.documents.filter(until_version=None).exclude(pk=document.pk)
        if correction_id is not None and not others.filter(pk=correction_id).exists():
            raise Refusal(_("The correction must be another document in this patient's record."))
        document.until_version = number
        document.save(update_fields=["until_version"])
        action = DocumentChange.Action.WITHDRAWN if correction_id is None else DocumentChange.Action.SUPERSEDED
        document.changes.create(action=action, user=actor.user, reason=reason.strip(), successor_id=correction_id)
        _add_version(document.patient, number)
    return document


def restore(actor: Actor, patient_id: UUID, document_id: int, reason: str) -> Document:
    """Gives a copy, since the versions between must go on lacking the original."""
    document = _open_to_change(actor, patient_id, document_id, "restore_document", reason)
    with transaction.atomic():
        number = _next_version(document)
        if not removed_documents(document.patient).filter(pk=document.pk).exists():
            raise Refusal(_("This document is in the record, or has been restored already."))
        copy = _copy(document, number)
        document.changes.create(
            action=DocumentChange.Action.RESTORED, user=actor.user, reason=reason.strip(), successor=copy
        )
        _add_version(document.patient, number)
    return copy


def set_date(actor: Actor, patient_id: UUID, document_id: int, date: dt.date, reason: str = "") -> Document:
    """Gives a copy with that date, which takes the document's place."""
    document = _open_to_change(actor, patient_id, document_id, "date_document", reason, needs_reason=False)
    if not (document.patient.birth_date or EARLIEST_DATE) <= date <= timezone.localdate():
        raise Refusal(_("The date must be between the patient's birth and today."))
    with transaction.atomic():
        number = _next_version(document)
        if document.until_version is not None:
            raise Refusal(_("This document is already out of the record."))
        if document.date == date:
            raise Refusal(_("The document has that date already."))
        if document.patient.documents.filter(until_version=None, date=date, text=document.text).exists():
            raise Refusal(_("The record already has this text on that date. Withdraw this document instead."))
        for each in (*_other_half(document), document):
            copy = _copy(each, number, date=date)
            each.until_version = number
            each.save(update_fields=["until_version"])
            each.changes.create(
                action=DocumentChange.Action.REDATED, user=actor.user, reason=reason.strip(), successor=copy
            )
        _add_version(document.patient, number)
    return copy


def given_dates(patient: Patient) -> dict[tuple[dt.date | None, str], dt.date | None]:
    """The date that a person gave, by the date and the text with which a file would bring that document again."""
    changes = DocumentChange.objects.filter(document__patient=patient, successor__isnull=False)
    if not changes.filter(action=DocumentChange.Action.REDATED).exists():
        return {}
    onward = changes.filter(action__in=(*COPIED, DocumentChange.Action.REREAD)).select_related("document", "successor")
    by_document = {change.document_id: change for change in onward.order_by("pk")}
    dates: dict[tuple[dt.date | None, str], dt.date | None] = {}
    for change in by_document.values():
        if change.action == DocumentChange.Action.REDATED:
            forms, seen = [change.document], set()
            while (step := by_document.get(forms[-1].pk)) and step.successor and step.pk not in seen:
                seen.add(step.pk)
                forms.append(step.successor)
            dates |= {(change.document.date, each.text): forms[-1].date for each in forms}
    return dates


def _other_half(document: Document) -> list[Document]:
    """A file that was read in part gives its text, and an entry that says what is missing. They are dated together."""
    alike = document.patient.documents.filter(until_version=None, date=document.date, original=document.original_id)
    others = list(alike.exclude(pk=document.pk)[:2]) if document.original_id else []
    return others if [each.unread for each in others] == [not document.unread] else []


def _copy(document: Document, number: int, **changed: Any) -> Document:
    stored = Document.objects.values().get(pk=document.pk)
    copy = Document.objects.create(**stored | {"id": None, "until_version": None} | changed)
    Listing.objects.bulk_create(
        Listing(document=copy, source=listing.source, time=listing.time, since_version=number)
        for listing in document.listings.order_by("pk")
    )
    return copy


def _open_to_change(
    actor: Actor, patient_id: UUID, document_id: int, action: str, reason: str, *, needs_reason: bool = True
) -> Document:
    access.require_role(actor, WITHDRAWS_DOCUMENTS, action, patient_id)
    if (needs_reason and not reason.strip()) or len(reason.strip()) > MAX_REASON or "\0" in reason:
        raise Refusal(_("Give a reason of at most %(limit)d characters.") % {"limit": MAX_REASON})
    return open_document(actor, patient_id, document_id, action)


def _next_version(document: Document) -> int:
    """Locks the patient against imports and other changes, and reads the document afresh."""
    document.patient = Patient.objects.select_for_update().get(pk=document.patient_id)
    document.refresh_from_db(fields=["until_version"])
    return document.patient.current_version().number + 1


def _add_version(patient: Patient, number: int) -> None:
    RecordVersion.objects.create(patient=patient, number=number, birth_date=patient.birth_date)
    record_changed.send(Patient, patient=patient)
