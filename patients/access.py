"""The one way to a patient. The audit row is written first, so a log that fails shows no record."""

from collections.abc import Iterable
from uuid import UUID

from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404

from patients import audit
from patients.audit import Actor
from patients.errors import Refusal
from patients.models import Patient
from patients.roles import READS_RECORDS, Role


def require_role(actor: Actor, roles: Iterable[Role], action: str, patient_id: UUID | None = None) -> None:
    if actor.user and not actor.user.has_role(roles):
        audit.record(actor, action, patient_id, allowed=False)
        raise PermissionDenied


def visible_patients(actor: Actor) -> QuerySet[Patient]:
    """A caller that shows several of these audits each, with `audit.record_each`."""
    if actor.user is None:
        return Patient.objects.all()
    if not actor.user.has_role(READS_RECORDS):
        return Patient.objects.none()
    in_own_units = Patient.units.through.objects.filter(careunit__members=actor.user)
    return Patient.objects.filter(pk__in=in_own_units.values("patient_id"))


def open_patient(
    actor: Actor, public_id: UUID, action: str, *, subject: object = "", repeated: bool = False
) -> Patient:
    """An outsider gets the same 404 as for a patient who does not exist."""
    patient = visible_patients(actor).filter(public_id=public_id).first()
    if patient is None:
        audit.record(actor, action, public_id, subject=subject, allowed=False)
        raise Http404
    (audit.record_repeated if repeated else audit.record)(actor, action, public_id, subject=subject)
    return patient


def identify(actor: Actor, identifier: str, source: str | None = None) -> UUID:
    """The opaque id behind an identifier, to be given to `open_patient`."""
    matches = visible_patients(actor).filter(identifier=identifier.strip())
    found = dict((matches.filter(source=source) if source else matches).values_list("source", "public_id"))
    if not found:
        raise Refusal("No patient has that identifier" + (f" in the source {source}." if source else "."))
    if len(found) > 1:
        raise Refusal(f"That identifier is in several sources: {', '.join(sorted(found))}. Give --source.")
    return found.popitem()[1]
