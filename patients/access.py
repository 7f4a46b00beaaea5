"""The one way to a patient. The audit row is written first, so a log that fails shows no record."""

from collections.abc import Iterable
from typing import NoReturn
from uuid import UUID

from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404

from patients import audit
from patients.audit import Actor
from patients.errors import Refusal
from patients.importers.rows import FHIR_ID
from patients.models import Alias, Patient
from patients.roles import READS_RECORDS, Role


def require_role(actor: Actor, roles: Iterable[Role], action: str, patient_id: UUID | None = None) -> None:
    if actor.user and not actor.user.has_role(roles):
        audit.record(actor, action, patient_id, allowed=False)
        raise PermissionDenied


def readable_patients(actor: Actor) -> QuerySet[Patient]:
    """Whose records the actor may read. A caller that shows several audits each, with `audit.record_each`."""
    if actor.user is None:
        return Patient.objects.all()
    if not actor.user.has_role(READS_RECORDS):
        return Patient.objects.none()
    in_own_units = Patient.units.through.objects.filter(careunit__members=actor.user)
    return Patient.objects.filter(pk__in=in_own_units.values("patient_id"))


def may_read(actor: Actor, patient: Patient) -> bool:
    """For a caller with many patients to check: `readable_patients` lists a unit's whole membership each time."""
    user = actor.user
    return user is None or (user.has_role(READS_RECORDS) and patient.units.filter(members=user).exists())


def visible_patients(actor: Actor) -> QuerySet[Patient]:
    """Whose answers and labels the actor may see too: not those that they are annotating, whatever their roles."""
    readable = readable_patients(actor)
    return readable.exclude(pk__in=actor.user.grants.values("patient")) if actor.user else readable


def open_patient(
    actor: Actor, public_id: UUID, action: str, *, subject: object = "", repeated: bool = False
) -> Patient:
    """An outsider gets the same 404 as for a patient who does not exist."""
    patient = _among(visible_patients(actor), actor, public_id, action, subject)
    (audit.record_repeated if repeated else audit.record)(actor, action, public_id, subject=subject)
    return patient


def open_record(actor: Actor, public_id: UUID, action: str, *, task: str = "") -> Patient:
    """For the record alone: by a care unit, or with `task` by the grant for that task."""
    if task and actor.user:
        allowed = Patient.objects.filter(grants__user=actor.user, grants__task=task)
    else:
        allowed = readable_patients(actor)
    patient = _among(allowed, actor, public_id, action, task)
    audit.record(actor, action, public_id, subject=task, basis="assigned task" if task else "")
    return patient


def _among(allowed: QuerySet[Patient], actor: Actor, public_id: UUID, action: str, subject: object) -> Patient:
    return allowed.filter(public_id=public_id).first() or refuse(actor, action, public_id, subject)


def refuse(actor: Actor, action: str, patient_id: UUID | None = None, subject: object = "") -> NoReturn:
    audit.record(actor, action, patient_id, subject=str(subject)[:100], allowed=False)
    raise Http404


def identify(actor: Actor, identifier: str, source: str | None = None) -> UUID:
    """The opaque id behind an identifier, to be given to `open_patient`."""
    patients = visible_patients(actor).filter(source=source) if source else visible_patients(actor)
    found = dict(patients.filter(identifier=identifier.strip()).values_list("source", "public_id"))
    if len(found) > 1:
        raise Refusal(f"That identifier is in several sources: {', '.join(sorted(found))}. Give --source.")
    if found:
        return found.popitem()[1]
    # A FHIR id such as 14 is no record number, and would answer for a patient 14 who was never imported.
    aliases = Alias.objects.filter(value=identifier.strip(), patient__in=patients).exclude(issuer=FHIR_ID)
    others = set(aliases.values_list("patient__public_id", flat=True))
    if len(others) > 1:
        raise Refusal("Several patients have that identifier. Give the record number.")
    if not others:
        raise Refusal("No patient has that identifier" + (f" in the source {source}." if source else "."))
    return others.pop()
