"""Emergency access: a clinician opens one chart outside their units, for a while, and answers for it afterwards."""

import datetime as dt
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients import access, audit
from patients.audit import Actor, Basis, Channel
from patients.models import AuditEvent, EmergencyAccess, Patient, User
from patients.roles import OPENS_IN_EMERGENCY, OVERSEES

OPEN = "open_emergency"
SHORTEST_REASON, LONGEST_TEXT = 10, 300
# Enough for slips of the finger, and too few to learn who is a patient here.
MOST_MISSES_AN_HOUR = 10
_MISS = "no such patient"


def open_in_emergency(actor: Actor, identifier: str, reason: str, source: str | None = None) -> UUID:
    """Gives the patient's opaque id. One who is open to the actor already gets no grant."""
    access.require_role(actor, OPENS_IN_EMERGENCY, OPEN)
    if actor.channel != Channel.PAGE:
        access.refuse(actor, OPEN)
    reason = " ".join(reason.split())
    if not SHORTEST_REASON <= len(reason) <= LONGEST_TEXT:
        limits = {"least": SHORTEST_REASON, "most": LONGEST_TEXT}
        raise Refusal(_("Give a reason of %(least)s to %(most)s characters.") % limits)
    with transaction.atomic():
        User.objects.select_for_update(no_key=True).get(pk=actor.person.pk)  # so that the limits hold for two windows
        try:
            return _open(actor, _found(actor, identifier, source), reason)
        except Refusal as caught:
            refusal = caught  # raised after the commit, which keeps its row in the log
    raise refusal


def own_in_force(actor: Actor) -> list[EmergencyAccess]:
    access.require_role(actor, OPENS_IN_EMERGENCY, OPEN)
    own = list(access.emergencies_in_force(actor).select_related("patient").order_by("-pk"))
    audit.record_each(actor, "list", (each.patient_public_id for each in own), basis=Basis.EMERGENCY)
    return own


def end_own(actor: Actor, patient_id: UUID) -> None:
    access.require_role(actor, OPENS_IN_EMERGENCY, "end_emergency", patient_id)
    # One that has just run out is ended as far as its holder cares.
    latest = actor.person.emergencies.filter(patient_public_id=patient_id).order_by("pk").last()
    end(actor, latest or access.refuse(actor, "end_emergency", patient_id), Basis.EMERGENCY)


@transaction.atomic
def end(actor: Actor, emergency: EmergencyAccess, basis: Basis) -> bool:
    """Whether it was still in force. The caller has checked the actor's right."""
    now = timezone.now()
    if ended := EmergencyAccess.objects.filter(pk=emergency.pk, ends_at__gt=now).update(
        ends_at=now, ended_by=actor.user
    ):
        audit.record(actor, "end_emergency", emergency.patient_public_id, subject=subject_of(emergency), basis=basis)
    return bool(ended)


def for_review(actor: Actor, action: str = "view_emergencies") -> QuerySet[EmergencyAccess]:
    """A caller that shows them audits each."""
    access.require_role(actor, OVERSEES, action)
    return EmergencyAccess.objects.select_related("user", "patient", "reviewed_by", "ended_by")


def open_for_review(actor: Actor, emergency_id: int, action: str = "view_emergency") -> EmergencyAccess:
    found = for_review(actor, action).filter(pk=emergency_id).first() or access.refuse(actor, action)
    audit.record(actor, action, found.patient_public_id, subject=subject_of(found), basis=Basis.OVERSIGHT)
    return found


def review(actor: Actor, emergency: EmergencyAccess, justified: bool, note: str) -> None:
    """The verdict is final. Access that was not justified ends at once."""
    action = "emergency_justified" if justified else "emergency_not_justified"
    access.require_role(actor, OVERSEES, action, emergency.patient_public_id)
    if emergency.user == actor.user:
        audit.record(actor, action, emergency.patient_public_id, subject=subject_of(emergency), allowed=False)
        raise Refusal(_("This emergency access is your own, so another privacy officer must review it."))
    if len(note := note.strip()) > LONGEST_TEXT:
        raise Refusal(_("A comment takes at most %(most)s characters.") % {"most": LONGEST_TEXT})
    if not justified and not note:
        raise Refusal(_("Say in the comment why it was not justified."))
    with transaction.atomic():
        verdict = {"justified": justified, "review_note": note, "reviewed_by": actor.user}
        waiting = EmergencyAccess.objects.filter(pk=emergency.pk, reviewed_at=None)
        if not waiting.update(**verdict, reviewed_at=timezone.now()):
            raise Refusal(_("Someone has reviewed this already."))
        audit.record(actor, action, emergency.patient_public_id, subject=subject_of(emergency), basis=Basis.OVERSIGHT)
        if not justified:
            end(actor, emergency, Basis.OVERSIGHT)


def subject_of(emergency: EmergencyAccess) -> str:
    return f"emergency {emergency.pk}"


def _found(actor: Actor, identifier: str, source: str | None) -> Patient:
    """The limits come first, so that a refusal by them says nothing of the identifier."""
    now = timezone.now()
    misses = AuditEvent.objects.filter(username=actor.name, action=OPEN, subject=_MISS)
    opened = actor.person.emergencies.filter(opened_at__gt=now - dt.timedelta(days=1))
    if (
        opened.count() >= settings.CCQA_EMERGENCIES_A_DAY
        or misses.filter(at__gt=now - dt.timedelta(hours=1)).count() >= MOST_MISSES_AN_HOUR
    ):
        audit.record(actor, OPEN, subject="limit reached", allowed=False)
        raise Refusal(
            _("You have reached the limit on emergency access. An administrator can add the patient to your care unit.")
        )
    try:
        return Patient.objects.get(public_id=access.identify_among(Patient.objects.all(), identifier, source))
    except Refusal as refusal:
        audit.record(actor, OPEN, subject=_MISS, allowed=False)
        if isinstance(refusal, access.UnknownPatient):
            raise Refusal(_("No patient has exactly that identifier.")) from None
        raise Refusal(_("Several patients have that identifier. Give the source, or the record number.")) from None


def _open(actor: Actor, patient: Patient, reason: str) -> UUID:
    if not access.may_read(actor, patient) and not access.emergencies_in_force(actor).filter(patient=patient).exists():
        now = timezone.now()
        emergency = EmergencyAccess.objects.create(
            user=actor.person,
            patient=patient,
            patient_public_id=patient.public_id,
            reason=reason,
            opened_at=now,
            ends_at=now + dt.timedelta(minutes=settings.CCQA_EMERGENCY_MINUTES),
        )
        audit.record(actor, OPEN, patient.public_id, subject=subject_of(emergency), basis=Basis.EMERGENCY)
    return patient.public_id
