"""The one way to a patient. The audit row is written first, so a log that fails shows no record."""

from collections.abc import Iterable
from typing import NoReturn
from uuid import UUID

from django.core.exceptions import PermissionDenied
from django.db.models import Q, QuerySet
from django.http import Http404
from django.utils import timezone

from ccqa_core.errors import Refusal
from ccqa_core.messages import Message
from patients import audit
from patients.audit import Actor, Basis, Channel
from patients.importers.rows import FHIR_ID
from patients.models import Alias, EmergencyAccess, Patient
from patients.roles import OPENS_IN_EMERGENCY, READS_RECORDS, Role

# All that emergency access allows: reading one chart, and asking about it.
CHART_ACTIONS = frozenset(
    {
        *("view_record", "search_record", "view_document", "view_removed_documents", "view_summary", "view_tumours"),
        *("ask", "ask_again", "wait", "cancel", "view_answer", "view_quote", "flag", "watch_record"),
        "find_tumours",
    }
)


class UnknownPatient(Refusal):
    """There is no such patient, or none that is open to the actor."""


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
    return _unblinded(actor, readable_patients(actor))


def emergencies_in_force(actor: Actor) -> QuerySet[EmergencyAccess]:
    """They open pages only. A token or a batch of the same person gains nothing by them."""
    if actor.user and actor.channel == Channel.PAGE and actor.user.has_role(OPENS_IN_EMERGENCY):
        return actor.user.emergencies.filter(ends_at__gt=timezone.now(), patient__isnull=False)
    return EmergencyAccess.objects.none()


def charted_patients(actor: Actor) -> QuerySet[Patient]:
    """Whose chart shows the actor its answers. Never for lists, batches or exports: it includes emergencies."""
    either = Q(pk__in=readable_patients(actor)) | Q(pk__in=emergencies_in_force(actor).values("patient"))
    return _unblinded(actor, Patient.objects.filter(either))


def open_patient(
    actor: Actor, public_id: UUID, action: str, *, subject: object = "", repeated: bool = False
) -> Patient:
    """An outsider gets the same 404 as for a patient who does not exist."""
    patient, basis = _reach(actor, _unblinded(actor, Patient.objects.all()), public_id, action, subject)
    (audit.record_repeated if repeated else audit.record)(actor, action, public_id, subject=subject, basis=basis)
    return patient


def open_record(
    actor: Actor, public_id: UUID, action: str, *, task: str = "", subject: object = "", repeated: bool = False
) -> Patient:
    """For the record alone: by a care unit or an emergency, or with `task` by the grant for that task."""
    subject = subject or task
    if task and actor.user:
        granted = Patient.objects.filter(public_id=public_id, grants__user=actor.user, grants__task=task)
        patient, basis = granted.first() or refuse(actor, action, public_id, subject), str(Basis.TASK)
    else:
        patient, basis = _reach(actor, Patient.objects.all(), public_id, action, subject)
    (audit.record_repeated if repeated else audit.record)(actor, action, public_id, subject=subject, basis=basis)
    return patient


def _unblinded(actor: Actor, patients: QuerySet[Patient]) -> QuerySet[Patient]:
    return patients.exclude(pk__in=actor.user.grants.values("patient")) if actor.user else patients


def _reach(
    actor: Actor, among: QuerySet[Patient], public_id: UUID, action: str, subject: object
) -> tuple[Patient, str]:
    """The patient, and why they are open to the actor."""
    if patient := among.filter(public_id=public_id).first():
        if may_read(actor, patient):
            return patient, Basis.CARE_UNIT
        if action in CHART_ACTIONS and emergencies_in_force(actor).filter(patient=patient).exists():
            return patient, Basis.EMERGENCY
    return refuse(actor, action, public_id, subject)


def refuse(actor: Actor, action: str, patient_id: UUID | None = None, subject: object = "") -> NoReturn:
    audit.record(actor, action, patient_id, subject=subject, allowed=False)
    raise Http404


def identify(actor: Actor, identifier: str, source: str | None = None) -> UUID:
    """The opaque id behind an identifier, to be given to `open_patient`. Naming another unit's patient is logged."""
    try:
        return identify_among(visible_patients(actor), identifier, source)
    except UnknownPatient:
        if actor.user and (meant := _whoever_has(identifier, source)):
            audit.record(actor, "find_patient", meant, allowed=False)
        raise


def find_among(actor: Actor, patients: QuerySet[Patient], identifier: str, source: str | None, action: str) -> UUID:
    """Any miss is logged, against the patient if there is one, and tells the actor nothing of that."""
    try:
        return identify_among(patients, identifier, source)
    except UnknownPatient:
        audit.record(actor, action, _whoever_has(identifier, source), allowed=False)
        raise


def _whoever_has(identifier: str, source: str | None) -> UUID | None:
    try:
        return identify_among(Patient.objects.all(), identifier, source)
    except Refusal:
        return None


def identify_among(patients: QuerySet[Patient], identifier: str, source: str | None = None) -> UUID:
    patients = patients.filter(source=source) if source else patients
    found = dict(patients.filter(identifier=identifier.strip()).values_list("source", "public_id"))
    if len(found) > 1:
        raise Refusal(
            Message(
                "That identifier is in several sources: {sources}. Give --source.", sources=", ".join(sorted(found))
            )
        )
    if found:
        return found.popitem()[1]
    # A FHIR id such as 14 is no record number, and would answer for a patient 14 who was never imported.
    aliases = Alias.objects.filter(value=identifier.strip(), patient__in=patients).exclude(issuer=FHIR_ID)
    others = set(aliases.values_list("patient__public_id", flat=True))
    if len(others) > 1:
        raise Refusal("Several patients have that identifier. Give the record number.")
    if not others:
        raise UnknownPatient(
            Message("No patient has that identifier in the source {source}.", source=source)
            if source
            else "No patient has that identifier."
        )
    return others.pop()
