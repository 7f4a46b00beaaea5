"""Emergency access: a clinician opens one chart outside their units, for a while, and answers for it afterwards."""

import datetime as dt
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Count, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients import access, audit
from patients.access.signals import emergency_taken_away
from patients.audit import Actor, Basis, Channel
from patients.models import AuditEvent, EmergencyAccess, Patient, User
from patients.roles import OPENS_IN_EMERGENCY, OVERSEES

OPEN, REQUEST, CONFIRM = "open_emergency", "request_emergency", "confirm_emergency"
SHORTEST_REASON, LONGEST_TEXT = 10, 300
# Enough for slips of the finger, and too few to learn who is a patient here.
MOST_MISSES_AN_HOUR = 10
_MISS = "no such patient"
WAITS_FOR_COLLEAGUE = dt.timedelta(hours=1)


def open_in_emergency(actor: Actor, identifier: str, reason: str, source: str | None = None) -> UUID:
    """Gives the patient's opaque id. One who is open to the actor already gets no grant.

    Where it needs a colleague to `confirm`, the request is stored and a refusal says so.
    """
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


def confirm(actor: Actor, username: str, identifier: str, source: str | None = None) -> None:
    """Opens the chart to the colleague who has asked, and not to the actor, who answers for it with them."""
    access.require_role(actor, OPENS_IN_EMERGENCY, CONFIRM)
    if actor.channel != Channel.PAGE:
        access.refuse(actor, CONFIRM)
    if (asked := _waiting_for(username, identifier, source)) is None:
        audit.record(actor, CONFIRM, allowed=False)
        raise Refusal(_("That colleague has not asked for that patient within the last hour."))
    patient_id, subject = asked.patient_public_id, subject_of(asked)
    if asked.user == actor.user or (asked.patient and _was_taken_away(actor.person, asked.patient)):
        audit.record(actor, CONFIRM, patient_id, subject=subject, allowed=False)
        raise Refusal(_("Your own emergency access to this patient was taken away, so someone else must confirm."))
    with transaction.atomic():
        if _waiting().filter(pk=asked.pk).update(confirmed_by=actor.user, ends_at=_end_after(timezone.now())):
            audit.record(actor, CONFIRM, patient_id, subject=subject, basis=Basis.EMERGENCY)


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
        ends_at=now, ended_by=actor.user, revoked=basis == Basis.ADMINISTRATION
    ):
        audit.record(actor, "end_emergency", emergency.patient_public_id, subject=subject_of(emergency), basis=basis)
        if basis == Basis.ADMINISTRATION:
            emergency_taken_away.send(EmergencyAccess, emergency=emergency)
    return bool(ended)


def take_away(actor: Actor, user: User, patient: Patient, reason: str) -> bool:
    """For a restore whose backup lacks the verdict, or the access itself. Gives whether anything changed."""
    if _was_taken_away(user, patient):
        return False
    emergency = user.emergencies.filter(_about(patient), justified=None).last() or EmergencyAccess(
        user=user, patient=patient, patient_public_id=patient.public_id, reason=reason, ends_at=timezone.now()
    )
    emergency.revoked, emergency.ends_at = True, min(emergency.ends_at, timezone.now())
    emergency.save()
    audit.record(actor, "end_emergency", patient.public_id, subject=subject_of(emergency))
    return True


def unjustified_counts() -> dict[int, int]:
    """By user, for the reviews."""
    return dict(EmergencyAccess.objects.filter(justified=False).values_list("user").annotate(Count("pk")))


def for_review(actor: Actor, action: str = "view_emergencies") -> QuerySet[EmergencyAccess]:
    """A caller that shows them audits each."""
    access.require_role(actor, OVERSEES, action)
    return EmergencyAccess.objects.select_related("user", "patient", "reviewed_by", "ended_by", "confirmed_by")


def open_for_review(actor: Actor, emergency_id: int, action: str = "view_emergency") -> EmergencyAccess:
    found = for_review(actor, action).filter(pk=emergency_id).first() or access.refuse(actor, action)
    audit.record(actor, action, found.patient_public_id, subject=subject_of(found), basis=Basis.OVERSIGHT)
    return found


def review(actor: Actor, emergency: EmergencyAccess, justified: bool, note: str) -> None:
    """The verdict is final. Access that was not justified ends at once."""
    action = "emergency_justified" if justified else "emergency_not_justified"
    access.require_role(actor, OVERSEES, action, emergency.patient_public_id)
    if actor.user and actor.user in (emergency.user, emergency.confirmed_by):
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
            emergency_taken_away.send(EmergencyAccess, emergency=emergency)
            end(actor, emergency, Basis.OVERSIGHT)
            # It may have run out, and been opened again before the verdict.
            if emergency.patient:
                unchecked = emergency.user.emergencies.filter(confirmed_by=None, reviewed_at=None)
                for later in unchecked.filter(_about(emergency.patient)):
                    end(actor, later, Basis.OVERSIGHT)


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
    if access.may_read(actor, patient) or access.emergencies_in_force(actor).filter(patient=patient).exists():
        return patient.public_id
    needs_colleague, now = _was_taken_away(actor.person, patient), timezone.now()
    if not _waiting().filter(user=actor.person, patient=patient).exists():
        emergency = EmergencyAccess.objects.create(
            user=actor.person,
            patient=patient,
            patient_public_id=patient.public_id,
            reason=reason,
            opened_at=now,
            ends_at=now if needs_colleague else _end_after(now),
            needs_colleague=needs_colleague,
        )
        action = REQUEST if needs_colleague else OPEN
        audit.record(actor, action, patient.public_id, subject=subject_of(emergency), basis=Basis.EMERGENCY)
    if needs_colleague:
        raise Refusal(
            _(
                "Your earlier emergency access to this patient was found not justified, or was revoked. "
                "The chart opens to you once another clinician confirms the emergency, on this page in their own "
                "account, within an hour. They can also open the chart themselves."
            )
        )
    return patient.public_id


def _end_after(start: dt.datetime) -> dt.datetime:
    return start + dt.timedelta(minutes=settings.CCQA_EMERGENCY_MINUTES)


def _about(patient: Patient) -> Q:
    """That person, whichever of their merged records was opened."""
    kept = patient.merged_into_id or patient.pk
    return Q(patient=kept) | Q(patient__merged_into=kept)


def _was_taken_away(user: User, patient: Patient) -> bool:
    revoked = Q(justified=None, revoked=True)
    return user.emergencies.filter(_about(patient), Q(justified=False) | revoked).exists()


def _waiting() -> QuerySet[EmergencyAccess]:
    recent = EmergencyAccess.objects.filter(opened_at__gt=timezone.now() - WAITS_FOR_COLLEAGUE)
    return recent.filter(needs_colleague=True, confirmed_by=None, reviewed_at=None)


def _waiting_for(username: str, identifier: str, source: str | None) -> EmergencyAccess | None:
    """Looked for among that colleague's requests, so that it tells nothing of who else is a patient."""
    asked = _waiting().filter(user__username__iexact=username.strip())
    try:
        patient_id = access.identify_among(Patient.objects.filter(pk__in=asked.values("patient")), identifier, source)
    except Refusal:
        return None
    return asked.filter(patient_public_id=patient_id).first()
