"""Notes removals as the rows change, so that no way of taking something away can forget to."""

from typing import Any
from uuid import UUID

from django.apps import apps
from django.db.models import Model, QuerySet
from django.db.models.signals import m2m_changed, post_delete, post_save
from django.dispatch import receiver
from django.utils.crypto import salted_hmac
from django_otp.plugins.otp_totp.models import TOTPDevice

from ccqa_site.operations.removals.recording import Kind, note, note_each, reference_to
from ccqa_site.signin.models import Identity, RecoveryCode
from patients.access.signals import emergency_taken_away
from patients.models import Document, DocumentChange, EmergencyAccess, Grant, Patient, User
from patients.privacy.models import PrivacyRequest
from patients.signals import patient_erased, patient_readmitted

FINGERPRINT = ("source", "issuer", "own", "digest", "near", "born")
_BY_A_PERSON = {
    DocumentChange.Action.WITHDRAWN: Kind.DOCUMENT,
    DocumentChange.Action.SUPERSEDED: Kind.DOCUMENT,
    DocumentChange.Action.RESTORED: Kind.DOCUMENT_BACK,
}


def digest_of(document: Document, key: str | None = None) -> str:
    """The same for a copy that was put back, which has another key."""
    return salted_hmac("withdrawn document", f"{document.date} {document.text}", key, algorithm="sha256").hexdigest()


@receiver(patient_erased)
def _erased(erasure: PrivacyRequest, merged: list[UUID], **_: Any) -> None:
    fingerprints = list(erasure.fingerprints.values(*FINGERPRINT))
    note(Kind.ERASURE, patient=str(erasure.patient_id), merged=list(map(str, merged)), fingerprints=fingerprints)


@receiver(patient_readmitted)
def _readmitted(patient_id: UUID, **_: Any) -> None:
    note(Kind.READMISSION, patient=str(patient_id))


@receiver(emergency_taken_away)
def _emergency_taken_away(emergency: EmergencyAccess, **_: Any) -> None:
    note(Kind.EMERGENCY, user=reference_to(emergency.user), patient=str(emergency.patient_public_id))


@receiver(post_save, sender=User)
def _account_saved(instance: User, created: bool, update_fields: frozenset[str] | None, **_: Any) -> None:
    if created:
        return
    if not instance.is_active and "is_active" in (update_fields or ["is_active"]):
        note(Kind.ACCOUNT, user=reference_to(instance))
    # Django holds a new password in `_password` until the save is over, but not one that it only hashes anew.
    if getattr(instance, "_password", None) is not None:
        note(Kind.PASSWORD, user=reference_to(instance))
    elif "password" in (update_fields or ()) and not instance.has_usable_password():
        note(Kind.SIGN_ON, user=reference_to(instance))


@receiver(post_delete, sender=Identity)
def _unbound(instance: Identity, **_: Any) -> None:
    note(Kind.SIGN_ON, user=reference_to(instance.user))


@receiver(post_delete, sender=RecoveryCode)
def _code_used_or_replaced(instance: RecoveryCode, origin: object, **_: Any) -> None:
    if _is_first(origin, instance.user_id):
        note(Kind.RECOVERY_CODES, user=reference_to(instance.user))


def _app_removed(instance: TOTPDevice, **_: Any) -> None:
    if instance.confirmed:
        note(Kind.SECOND_FACTOR, user=reference_to(instance.user))


for _model in apps.get_models():
    if issubclass(_model, TOTPDevice):  # a proxy sends its signals under its own name
        post_delete.connect(_app_removed, _model)


@receiver(post_delete, sender=Grant)
def _grant_ended(instance: Grant, origin: object, **_: Any) -> None:
    """Not one that goes with its patient."""
    if getattr(origin, "model", type(origin)) is Grant and _is_first(origin, (instance.user_id, instance.task)):
        note(Kind.TASK, user=reference_to(instance.user), task=instance.task)


@receiver(post_save, sender=DocumentChange)
def _document_changed(instance: DocumentChange, created: bool, **_: Any) -> None:
    """A sender's corrections have no reason. They come again with its files."""
    if created and instance.reason and (kind := _BY_A_PERSON.get(DocumentChange.Action(instance.action))):
        note(kind, patient=str(instance.document.patient.public_id), document=digest_of(instance.document))


@receiver(m2m_changed, sender=User.groups.through)
def _roles_changed(**change: Any) -> None:
    pairs = _parted(**change)
    note_each(Kind.ROLE, ({"user": reference_to(user), "role": group.name} for user, group in pairs))


@receiver(m2m_changed, sender=User.units.through)
def _members_changed(**change: Any) -> None:
    note_each(Kind.MEMBER, ({"user": reference_to(user), "unit": unit.pk} for user, unit in _parted(**change)))


@receiver(m2m_changed, sender=Patient.units.through)
def _patients_changed(**change: Any) -> None:
    """Not one whom an undo has emptied. The undo is not repeated, so their record would be whole and out of sight."""
    pairs = [
        pair for pair in _parted(**change) if pair[0].name or pair[0].documents.filter(until_version=None).exists()
    ]
    note_each(Kind.UNIT_PATIENT, ({"patient": str(patient.public_id), "unit": unit.pk} for patient, unit in pairs))


def _parted(
    sender: type[Model], instance: Model, action: str, reverse: bool, pk_set: set[int] | None, **_: Any
) -> list[tuple[Any, Any]]:
    """The links that are about to be removed, whichever side removes them."""
    if action not in ("pre_remove", "pre_clear"):
        return []
    names = [field.name for field in sender._meta.fields if field.is_relation]
    near, far = reversed(names) if reverse else names
    links = sender._default_manager.filter(**{near: instance}, **{} if pk_set is None else {f"{far}__in": pk_set})
    return [(getattr(link, names[0]), getattr(link, names[1])) for link in links.select_related(*names)]


def _is_first(origin: object, key: object) -> bool:
    """Of the rows that one deletion takes, each of which sends a signal."""
    if not isinstance(origin, QuerySet):
        return True
    seen = vars(origin).setdefault("_noted", set())
    is_new = key not in seen
    seen.add(key)
    return is_new
