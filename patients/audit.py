"""Who did what to which patient. Rows hold ids only, never a note or a question."""

import datetime as dt
from collections.abc import Iterable
from dataclasses import dataclass
from uuid import UUID

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from django.utils import timezone

from patients.models import AuditEvent, User

REPEAT_WINDOW = dt.timedelta(minutes=1)


@dataclass(frozen=True)
class Actor:
    """With no user it is the system: whoever may run commands on this machine."""

    user: User | None
    address: str = ""

    @classmethod
    def of(cls, request: HttpRequest) -> "Actor":
        if not isinstance(request.user, User):
            raise PermissionDenied
        return cls(request.user, request.META.get("REMOTE_ADDR", ""))

    @property
    def person(self) -> User:
        """For what only a person can do."""
        if self.user is None:
            raise PermissionDenied
        return self.user

    @property
    def name(self) -> str:
        return self.user.username if self.user else "system"


SYSTEM = Actor(None)


def record(
    actor: Actor,
    action: str,
    patient_id: UUID | None = None,
    *,
    subject: object = "",
    allowed: bool = True,
    basis: str = "",
) -> None:
    _event(actor, action, patient_id, str(subject), allowed, basis).save()


def record_each(actor: Actor, action: str, patient_ids: Iterable[UUID], *, subject: object = "") -> None:
    AuditEvent.objects.bulk_create(_event(actor, action, each, str(subject), True) for each in patient_ids)


def record_repeated(actor: Actor, action: str, patient_id: UUID, *, subject: object = "") -> None:
    """For polls: one row a minute says as much as two hundred."""
    recent = AuditEvent.objects.filter(
        patient_id=patient_id,
        at__gt=timezone.now() - REPEAT_WINDOW,
        username=actor.name,
        action=action,
        subject=str(subject),
        allowed=True,
    )
    if not recent.exists():
        record(actor, action, patient_id, subject=subject)


def _event(
    actor: Actor, action: str, patient_id: UUID | None, subject: str, allowed: bool, basis: str = ""
) -> AuditEvent:
    basis = basis or ("care unit" if actor.user else "command line")
    return AuditEvent(
        username=actor.name,
        user_id=actor.user.pk if actor.user else None,
        address=actor.address,
        action=action,
        allowed=allowed,
        basis=basis if allowed and patient_id else "",
        patient_id=patient_id,
        subject=subject,
    )
