"""How a session begins, stays alive and ends."""

import datetime as dt
import uuid
from typing import Any

from django.conf import settings
from django.contrib import auth
from django.contrib.auth.models import AnonymousUser
from django.contrib.sessions.backends.db import SessionStore
from django.db import transaction
from django.db.models import Q
from django.http import HttpRequest
from django.utils import timezone

from ccqa_site.signin.actors import address_of, claiming
from ccqa_site.signin.models import SignIn
from patients import audit
from patients.audit import Actor
from patients.models import User

Method = SignIn.Method

_SESSION_KEY = "sign_in"
_CURRENT, _BEGINNING = "ccqa.sign_in", "ccqa.sign_in_beginning"
# Spares the database a write for every click.
_TOUCH_INTERVAL = dt.timedelta(seconds=10)


def may_use_password(username: str) -> bool:
    return settings.CCQA_PASSWORD_SIGN_IN or username in settings.CCQA_FALLBACK_ACCOUNTS


def begin(request: HttpRequest, user: User, method: Method, refresh_token: str | None = None) -> None:
    """Single sign-on gives a `refresh_token`, which is empty if the provider gave none."""
    _leave(request)
    request.META[_BEGINNING] = _new_row(user, method, refresh_token)
    auth.login(request, user)
    clear_expired()


def begin_halfway(request: HttpRequest, user: User, refresh_token: str | None = None) -> None:
    """Django is not told of the user, so to every page this is a stranger."""
    _leave(request)
    request.session.cycle_key()
    _attach(request, _new_row(user, Method.HALFWAY, refresh_token))


def complete(request: HttpRequest, user: User) -> None:
    """A halfway sign-in, whose code was right."""
    if (halfway := current(request)) and halfway.vouched_at:
        begin(request, user, Method.SINGLE_SIGN_ON, halfway.refresh_token and halfway.read_refresh_token())
    else:
        begin(request, user, Method.SECOND_FACTOR)


@transaction.atomic
def note_signed_in(request: HttpRequest, user: User) -> None:
    row = request.META.pop(_BEGINNING, None) or SignIn(user=user, method=Method.OTHER)
    audit.record(claiming(request, user), "sign_in", subject=row.method)
    _attach(request, row)


def carry_on(request: HttpRequest, method: Method | None = None) -> None:
    """For the browser whose own change has just ended all the user's sessions."""
    if row := current(request):
        row.pk, row.active_at = uuid.uuid4(), timezone.now()
        if method and row.method != Method.SINGLE_SIGN_ON:
            row.method = method
        _attach(request, row)


def _new_row(user: User, method: Method, refresh_token: str | None) -> SignIn:
    row = SignIn(user=user, method=method)
    if refresh_token is not None:
        row.vouched_at = row.asked_at = timezone.now()
        row.keep_refresh_token(refresh_token)
    return row


def _attach(request: HttpRequest, row: SignIn) -> None:
    row.address = address_of(request)
    row.save(force_insert=True)
    request.META[_CURRENT], request.session[_SESSION_KEY] = row, str(row.pk)


def current(request: HttpRequest) -> SignIn | None:
    if _CURRENT not in request.META:
        request.META[_CURRENT] = _find(request)
    return request.META[_CURRENT]


def user_of(request: HttpRequest) -> User | AnonymousUser:
    row = current(request)
    return auth.get_user(request) if row and row.method != Method.HALFWAY else AnonymousUser()


def halfway_user(request: HttpRequest) -> User | None:
    row = current(request)
    return row.user if row and row.method == Method.HALFWAY else None


def extend(request: HttpRequest, *, at_once: bool = False) -> None:
    row, now = current(request), timezone.now()
    if row and (at_once or now - row.active_at > _TOUCH_INTERVAL):
        row.active_at = now
        SignIn.objects.filter(pk=row.pk).update(active_at=now)


def state(request: HttpRequest) -> dict[str, Any]:
    """What a page needs to warn in time, and to take the record off the screen."""
    if not (request.user.is_authenticated and (row := current(request))):
        return {"user": None, "seconds_left": 0, "extendable": False}
    return {
        "user": row.user_id,
        "seconds_left": round((row.ends_at - timezone.now()).total_seconds(), 1),
        "extendable": row.ends_at < row.latest_end,
    }


def end_current(request: HttpRequest) -> None:
    if key := request.session.get(_SESSION_KEY):
        SignIn.objects.filter(pk=key).delete()
    request.META[_CURRENT] = None


def lapse_current(request: HttpRequest, reason: str) -> None:
    if row := current(request):
        _lapse(row, reason)
    request.META[_CURRENT] = None
    request.session.flush()


def of_user(user: User) -> list[SignIn]:
    rows = SignIn.objects.filter(user=user).select_related("user").order_by("-active_at")
    return [row for row in rows if not _reason_to_end(row)]


@transaction.atomic
def end_all(actor: Actor, user: User) -> int:
    ended = drop_all(user)
    audit.record(actor, "end_sessions", subject=user.username)
    return ended


def drop_all(user: User) -> int:
    """For a caller that audits the cause."""
    return SignIn.objects.filter(user=user).delete()[0]


def clear_expired() -> None:
    now = timezone.now()
    idle = Q(active_at__lte=now - dt.timedelta(seconds=settings.CCQA_IDLE_SECONDS))
    too_old = Q(started_at__lte=now - dt.timedelta(seconds=settings.SESSION_COOKIE_AGE))
    for row in SignIn.objects.filter(idle | too_old).select_related("user"):
        _lapse(row, _reason_to_end(row))
    SessionStore.clear_expired()


def _find(request: HttpRequest) -> SignIn | None:
    key = request.session.get(_SESSION_KEY)
    row = SignIn.objects.filter(pk=key).select_related("user").first() if key else None
    if row and (reason := _reason_to_end(row)):
        _lapse(row, reason)
        row = None
    if row is None and (key or auth.SESSION_KEY in request.session):
        request.session.flush()
    return row


def _reason_to_end(row: SignIn) -> str:
    if row.ends_at <= timezone.now():
        if row.ends_at == row.vouched_until:
            return "not vouched for"
        return "idle" if row.ends_at < row.latest_end else "time limit"
    if not row.user.is_active:
        return "disabled"
    by_password = not row.vouched_at and row.method in (Method.HALFWAY, Method.PASSWORD, Method.SECOND_FACTOR)
    if by_password and not may_use_password(row.user.username):
        return "passwords turned off"
    if row.method == Method.PASSWORD and settings.CCQA_REQUIRE_SECOND_FACTOR:
        return "second factor required"
    return ""


@transaction.atomic
def _lapse(row: SignIn, reason: str) -> None:
    # Of two processes that notice, one deletes, and that one logs.
    if SignIn.objects.filter(pk=row.pk).delete()[0] and row.method != Method.HALFWAY:
        audit.record(Actor(row.user, row.address), "session_lapsed", subject=reason)


def _leave(request: HttpRequest) -> None:
    """Whoever was signed in at this browser before."""
    if request.user.is_authenticated:
        auth.logout(request)
    else:
        end_current(request)
