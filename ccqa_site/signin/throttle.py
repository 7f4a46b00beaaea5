"""Limits on wrong passwords. They are counted in the database, so that all web processes share them.

A limit can be turned against the owner of an account. So a browser from which the owner has signed in is counted on
its own, and a crowded address still admits those who have signed in from it before.
"""

import datetime as dt
import hashlib
import secrets
from ipaddress import ip_network

from django.conf import settings
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.crypto import salted_hmac

from ccqa_site.proxies import parse_address
from ccqa_site.signin.actors import address_of
from ccqa_site.signin.models import Attempt, KnownPlace
from patients import audit
from patients.audit import Actor
from patients.models import User

WINDOW_MINUTES = 15
PER_ACCOUNT_AND_PLACE = 5
PER_ACCOUNT = 20
PER_ADDRESS = 100
KNOWN_FOR = dt.timedelta(days=90)
BROWSER_COOKIE = "ccqa_browser"


def open_attempt(request: HttpRequest, username: str) -> Attempt:
    """Stored before the password is checked, so that guesses sent together see each other."""
    Attempt.objects.filter(at__lte=timezone.now() - dt.timedelta(minutes=WINDOW_MINUTES)).delete()
    browser = _digest(request.COOKIES.get(BROWSER_COOKIE, ""))
    return Attempt.objects.create(
        account=_account(username),
        address=_network(request),
        browser=browser if is_known(username, browser) else "",
    )


def account_is_locked(attempt: Attempt) -> bool:
    others = Attempt.objects.filter(account=attempt.account, browser=attempt.browser, throttled=False)
    others = others.exclude(pk=attempt.pk)
    here = others if attempt.browser else others.filter(address=attempt.address)
    return here.count() >= PER_ACCOUNT_AND_PLACE or others.count() >= PER_ACCOUNT


def address_is_crowded(attempt: Attempt) -> bool:
    from_there = Attempt.objects.filter(address=attempt.address, browser="", throttled=False)
    return not attempt.browser and from_there.count() > PER_ADDRESS


def is_known(username: str, place: str) -> bool:
    return KnownPlace.objects.filter(user__username=username, place=place, at__gt=timezone.now() - KNOWN_FOR).exists()


def turn_away(attempt: Attempt) -> bool:
    """Whether it is the first in a minute: the rest would only flood the audit log."""
    alike = Attempt.objects.filter(account=attempt.account, address=attempt.address, throttled=True)
    if alike.filter(at__gt=timezone.now() - dt.timedelta(minutes=1)).exists():
        attempt.delete()
        return False
    Attempt.objects.filter(pk=attempt.pk).update(throttled=True)
    return True


def succeed(attempt: Attempt) -> None:
    Attempt.objects.filter(account=attempt.account, address=attempt.address, browser=attempt.browser).delete()


def remember(request: HttpRequest, response: HttpResponse, user: User) -> None:
    token = request.COOKIES.get(BROWSER_COOKIE, "")
    # Kept only if it is ours, and then for all who share the workstation.
    if not (token and KnownPlace.objects.filter(place=_digest(token)).exists()):
        token = secrets.token_urlsafe(32)
    KnownPlace.objects.filter(at__lte=timezone.now() - KNOWN_FOR).delete()
    KnownPlace.objects.bulk_create(
        [KnownPlace(user=user, place=place) for place in (_network(request), _digest(token))],
        update_conflicts=True,
        unique_fields=["user", "place"],
        update_fields=["at"],
    )
    response.set_cookie(BROWSER_COOKIE, token, KNOWN_FOR, secure=settings.CCQA_HTTPS, httponly=True, samesite="Lax")


def forget(user: User) -> None:
    Attempt.objects.filter(account=_account(user.username)).delete()


@transaction.atomic
def unlock(actor: Actor, user: User) -> None:
    audit.record(actor, "unlock_user", subject=user.username)
    forget(user)


def _account(username: str) -> str:
    return salted_hmac(__name__, username, algorithm="sha256").hexdigest()[:8]


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def _network(request: HttpRequest) -> str:
    """One IPv6 machine may use any address of its /64."""
    address = parse_address(address_of(request))
    return str(ip_network((address, 64), strict=False)) if address and address.version == 6 else str(address or "")
