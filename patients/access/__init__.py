"""The one way to a patient. The audit row is written first, so a log that fails shows no record."""

from collections.abc import Iterable
from typing import NoReturn
from uuid import UUID

from django.core.exceptions import PermissionDenied
from django.db.models import Q, QuerySet
from django.db.models.functions import Coalesce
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
        *("find_tumours", "view_course", "work_out_course", "view_board_sheet"),
    }
)
# These take a record for the current one. Reviews, labels, runs and tables go on with the version that they have.
_ON_CURRENT_RECORD = {
    *(CHART_ACTIONS - {"view_record", "flag", "cancel"}),
    *("import_labels", "evaluate", "export_course", "set_board_question", "pin_answer"),
    *("confirm_event", "correct_event", "reject_event", "add_event"),
}


class UnknownPatient(Refusal):
    """There is no such patient, or none that is open to the actor."""


class MergedAway(Refusal):
    def __init__(self, patient: Patient) -> None:
        super().__init__("This patient has been merged into another. Look the identifier up again.")
        self.patient = patient


def require_role(actor: Actor, roles: Iterable[Role], action: str, patient_id: UUID | None = None) -> None:
    if actor.user and not actor.user.has_role(roles):
        audit.record(actor, action, patient_id, allowed=False)
        raise PermissionDenied


def readable_patients(actor: Actor) -> QuerySet[Patient]:
    """Whose records the actor may read. A caller that shows several audits each, with `audit.record_each`.

    With those merged into another, whose answers and labels remain. Lists and counts filter by `merged_into=None`.
    """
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
    among = _unblinded(actor, Patient.objects.all())
    patient, basis = _reach(actor, among, public_id, action, subject, current=action in _ON_CURRENT_RECORD)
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
        patient, basis = _reach(actor, Patient.objects.all(), public_id, action, subject, current=True)
    (audit.record_repeated if repeated else audit.record)(actor, action, public_id, subject=subject, basis=basis)
    return patient


def _unblinded(actor: Actor, patients: QuerySet[Patient]) -> QuerySet[Patient]:
    if actor.user is None:
        return patients
    # Merged patients share documents, so the answers about one give away those about the other.
    kept = actor.user.grants.values(kept=Coalesce("patient__merged_into", "patient"))
    return patients.exclude(pk__in=kept).exclude(merged_into__in=kept)


def _reach(
    actor: Actor, among: QuerySet[Patient], public_id: UUID, action: str, subject: object, *, current: bool
) -> tuple[Patient, str]:
    """The patient, and why they are open to the actor."""
    if patient := among.filter(public_id=public_id).first():
        basis = _basis(actor, patient, action)
        if current and patient.merged_into and (basis or _basis(actor, patient.merged_into, action)):
            audit.record(actor, action, public_id, subject="merged into another", allowed=False)
            raise MergedAway(patient)
        if basis:
            return patient, basis
    return refuse(actor, action, public_id, subject)


def _basis(actor: Actor, patient: Patient, action: str) -> Basis | None:
    if may_read(actor, patient):
        return Basis.CARE_UNIT
    in_emergency = action in CHART_ACTIONS and emergencies_in_force(actor).filter(patient=patient).exists()
    return Basis.EMERGENCY if in_emergency else None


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
    """The identifier of one who was merged into another names that other."""
    in_source = Patient.objects.filter(source=source) if source else Patient.objects.all()
    found = _holders(in_source.filter(identifier=identifier.strip()), patients)
    if len(found) > 1:
        sources = ", ".join(sorted(found.values()))
        raise Refusal(Message("That identifier is in several sources: {sources}. Give the source.", sources=sources))
    # A FHIR id such as 14 is no record number, and would answer for a patient 14 who was never imported.
    aliases = Alias.objects.filter(value=identifier.strip()).exclude(issuer=FHIR_ID)
    found = found or _holders(in_source.filter(pk__in=aliases.values("patient")), patients)
    if len(found) > 1:
        raise Refusal("Several patients have that identifier. Give the record number.")
    if not found:
        raise UnknownPatient(
            Message("No patient has that identifier in the source {source}.", source=source)
            if source
            else "No patient has that identifier."
        )
    return found.popitem()[0]


def _holders(bearers: QuerySet[Patient], among: QuerySet[Patient]) -> dict[UUID, str]:
    """Who holds each one's record, with the bearer's source. If only a merged one is open, opening it says so."""
    found = {}
    for pk, kept, source in bearers.values_list("pk", "merged_into", "source"):
        for each in filter(None, (kept, pk)):
            if public_id := among.filter(pk=each).values_list("public_id", flat=True).first():
                found[public_id] = source
                break
    return found
