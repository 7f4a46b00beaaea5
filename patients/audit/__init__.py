"""Who did what to which patient. Rows hold ids only, never a note or a question."""

import datetime as dt
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from uuid import UUID

from django.core.exceptions import PermissionDenied
from django.db.models import TextChoices
from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from patients.audit.chain import log_writer
from patients.models import AuditEvent, User

REPEAT_WINDOW = dt.timedelta(minutes=1)


class Channel(TextChoices):
    PAGE = "page", _("Page")
    API = "api", _("API")
    COMMAND = "command", _("Command")
    WORKER = "worker", _("Background work")


class Basis(TextChoices):
    """Why a patient was open to the actor."""

    CARE_UNIT = "care unit", _("Care unit")
    TASK = "assigned task", _("Assigned task")
    EMERGENCY = "emergency", _("Emergency access")
    OVERSIGHT = "oversight", _("Oversight")
    ADMINISTRATION = "administration", _("Administration")
    COMMAND = "command line", _("Command line")


@dataclass(frozen=True)
class Actor:
    """With no user it is the system: whoever may run commands on this machine."""

    user: User | None
    address: str = ""
    channel: Channel = Channel.PAGE
    # Which API token was used: its public id, never the secret.
    token: str = ""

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


SYSTEM = Actor(None, channel=Channel.COMMAND)


@dataclass
class Trail:
    """The rows that one request has written, whether or not they were committed."""

    request: HttpRequest
    events: list[AuditEvent] = field(default_factory=list)

    @property
    def patient_id(self) -> UUID | None:
        """The patient whom the URL names."""
        match = self.request.resolver_match
        named = match.kwargs.get("patient_id") if match else None
        return UUID(str(named)) if named else None  # the API's router gives it as text


_trail: ContextVar[Trail | None] = ContextVar("audit_trail", default=None)


@contextmanager
def trail_of(request: HttpRequest) -> Iterator[Trail]:
    token = _trail.set(trail := Trail(request))
    try:
        yield trail
    finally:
        _trail.reset(token)


def record(
    actor: Actor,
    action: str,
    patient_id: UUID | None = None,
    *,
    subject: object = "",
    allowed: bool = True,
    basis: str = "",
) -> None:
    if not allowed and patient_id is None and (trail := _trail.get()):
        patient_id = trail.patient_id
    _write([_event(actor, action, patient_id, subject, allowed, basis)])


def record_each(
    actor: Actor, action: str, patient_ids: Iterable[UUID], *, subject: object = "", basis: str = ""
) -> None:
    _write([_event(actor, action, each, subject, True, basis) for each in patient_ids])


def record_repeated(
    actor: Actor, action: str, patient_id: UUID | None, *, subject: object = "", allowed: bool = True, basis: str = ""
) -> None:
    """For polls and retries: one row a minute says as much as two hundred."""
    _write_unless_recent(_event(actor, action, patient_id, subject, allowed, basis))


def record_stranger(
    request: HttpRequest,
    action: str,
    patient_id: UUID | None = None,
    *,
    subject: object = "",
    channel: Channel = Channel.PAGE,
) -> None:
    """A refusal of someone unknown. Once a minute, since anyone who can reach the site can cause it."""
    event = _event(Actor(None, request.META.get("REMOTE_ADDR", ""), channel), action, patient_id, subject, False, "")
    event.username = ""
    _write_unless_recent(event)


def _write_unless_recent(event: AuditEvent) -> None:
    same = ("patient_id", "username", "address", "channel", "token", "action", "subject", "allowed", "basis")
    recent = AuditEvent.objects.filter(at__gt=timezone.now() - REPEAT_WINDOW)
    if not recent.filter(**{name: getattr(event, name) for name in same}).exists():
        _write([event])


def _write(events: list[AuditEvent]) -> None:
    log_writer.append(events)
    if trail := _trail.get():
        trail.events += events


def _event(
    actor: Actor, action: str, patient_id: UUID | None, subject: object, allowed: bool, basis: str
) -> AuditEvent:
    basis = (basis or Basis.CARE_UNIT) if actor.user else Basis.COMMAND
    return AuditEvent(
        username=actor.name,
        user_id=actor.user.pk if actor.user else None,
        address=_fitted(actor.address, 64),
        channel=str(actor.channel),
        token=_fitted(actor.token, 64),
        action=_fitted(action, 40),
        allowed=allowed,
        basis=str(basis) if allowed and patient_id else "",
        patient_id=UUID(str(patient_id)) if patient_id else None,
        subject=_fitted(subject, 100),
    )


def _fitted(value: object, length: int) -> str:
    """What both databases store unchanged, so that the row is written and its signature holds."""
    return str(value)[:length].replace("\0", "?").encode(errors="replace").decode()
