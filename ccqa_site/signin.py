"""Signing in and out goes into the audit log."""

from typing import Any

from django.contrib.auth import signals
from django.dispatch import receiver
from django.http import HttpRequest

from patients import audit
from patients.audit import Actor
from patients.models import User


@receiver(signals.user_logged_in)
def _signed_in(request: HttpRequest, user: User, **_: Any) -> None:
    audit.record(Actor(user, request.META.get("REMOTE_ADDR", "")), "sign_in")


@receiver(signals.user_logged_out)
def _signed_out(request: HttpRequest, user: User | None, **_: Any) -> None:
    if user:
        audit.record(Actor.of(request), "sign_out")


@receiver(signals.user_login_failed)
def _refused(credentials: dict[str, str], request: HttpRequest | None = None, **_: Any) -> None:
    # An unknown name is not logged: it is often a password typed in the wrong field.
    if request and (user := User.objects.filter(username=credentials.get("username")).first()):
        audit.record(Actor(user, request.META.get("REMOTE_ADDR", "")), "sign_in", allowed=False)
