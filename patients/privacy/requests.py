"""What an export and an erasure share: who may, for whom, and why."""

from collections.abc import Mapping
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients import access, audit
from patients.audit import SYSTEM, Actor, Basis
from patients.models import Patient
from patients.privacy.mentions import Mentions
from patients.privacy.models import MAX_REASON, PrivacyRequest
from patients.privacy.register import registered
from patients.roles import OVERSEES

ACTIONS = {
    PrivacyRequest.Kind.EXPORT: "export_patient",
    PrivacyRequest.Kind.ERASURE: "erase_patient",
    PrivacyRequest.Kind.READMISSION: "readmit_patient",
}


def identify(actor: Actor, identifier: str, source: str | None = None) -> UUID:
    """In any care unit."""
    access.require_role(actor, OVERSEES, "view_holdings")
    try:
        return access.identify(SYSTEM, identifier, source)
    except Refusal:
        audit.record(actor, "view_holdings", subject="no such patient", allowed=False)
        raise


def reach(actor: Actor, patient_id: UUID, action: str) -> Patient:
    """The caller audits what it then does."""
    access.require_role(actor, OVERSEES, action, patient_id)
    return access.readable_patients(SYSTEM).filter(public_id=patient_id).first() or access.refuse(
        actor, action, patient_id
    )


def open_summary(actor: Actor, patient_id: UUID) -> tuple[Patient, dict[str, int]]:
    patient = reach(actor, patient_id, "view_holdings")
    audit.record(actor, "view_holdings", patient_id, basis=_basis(actor))
    return patient, counts_of(patient)


def counts_of(patient: Patient) -> dict[str, int]:
    return {name: count for name, kind in registered.items() if (count := kind.rows(patient).count())}


def plain_reason(reason: str) -> str:
    reason = " ".join(reason.split())
    if not 0 < len(reason) <= MAX_REASON or not reason.isprintable():
        raise Refusal(_("Give a reason of at most %(limit)d characters.") % {"limit": MAX_REASON})
    return reason


def checked_reason(patient: Patient, reason: str) -> str:
    if Mentions.of(patient).found_in(reason := plain_reason(reason)):
        raise Refusal(_("The reason is kept after an erasure, so it must not name the patient."))
    return reason


@transaction.atomic
def note(
    actor: Actor, kind: PrivacyRequest.Kind, patient_id: UUID, reason: str, counts: Mapping[str, int]
) -> PrivacyRequest:
    done = PrivacyRequest.objects.create(
        kind=kind, patient_id=patient_id, username=actor.name, reason=reason, counts=counts
    )
    audit.record(actor, ACTIONS[kind], patient_id, subject=f"privacy request {done.pk}", basis=_basis(actor))
    return done


def history(actor: Actor) -> QuerySet[PrivacyRequest]:
    access.require_role(actor, OVERSEES, "view_privacy_requests")
    return PrivacyRequest.objects.order_by("-pk")


def _basis(actor: Actor) -> str:
    return Basis.OVERSIGHT if actor.user else Basis.COMMAND
