"""The one place where a password is checked."""

from django.contrib.auth import authenticate
from django.contrib.auth.hashers import make_password
from django.http import HttpRequest
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from ccqa_site.signin import sessions, throttle
from ccqa_site.signin.actors import record_refusal
from ccqa_site.signin.models import Identity
from patients.models import User


class Throttled(Refusal):
    pass


def check(request: HttpRequest, username: str, password: str, action: str) -> User | None:
    """Neither the outcome nor the work done tells whether there is such an account."""
    named = User.objects.filter(username=username).first()
    attempt = throttle.open_attempt(request, username)
    wait = {"minutes": throttle.WINDOW_MINUTES}
    if throttle.account_is_locked(attempt):
        if throttle.turn_away(attempt):
            record_refusal(request, named, "sign_in_throttled", "account")
        raise Throttled(_("Too many wrong passwords. Try again in %(minutes)d minutes.") % wait)

    crowded = throttle.address_is_crowded(attempt)
    admitted = not crowded or throttle.is_known(username, attempt.address)
    local = not Identity.objects.filter(user__username=username).exists()
    if admitted and local and sessions.may_use_password(username):
        if user := authenticate(request, username=username, password=password):
            throttle.succeed(attempt)
            return user
    else:
        make_password(password)  # takes as long as a check

    if not crowded:
        record_refusal(request, named, action)
        return None
    record_refusal(request, named, "sign_in_throttled", "address")
    message = _(
        "Many sign-ins from this address have failed. Check what you typed, or try again in %(minutes)d minutes."
    )
    raise Throttled(message % wait)
