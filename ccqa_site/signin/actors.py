"""Whom the audit log names while nobody is signed in yet."""

from django.http import HttpRequest

from patients import audit
from patients.audit import Actor
from patients.models import User


def address_of(request: HttpRequest) -> str:
    return request.META.get("REMOTE_ADDR", "")


def claiming(request: HttpRequest, user: User) -> Actor:
    return Actor(user, address_of(request))


def record_refusal(request: HttpRequest, user: User | None, action: str, reason: str = "") -> None:
    """An unknown name is not logged: it is often a password typed in the wrong field."""
    if user:
        audit.record(claiming(request, user), action, subject=reason, allowed=False)
    else:
        audit.record_stranger(request, action, subject=reason)
