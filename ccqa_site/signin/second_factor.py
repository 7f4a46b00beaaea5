"""Codes from an authenticator app, and recovery codes for when the phone is lost."""

import hashlib
import math
import re
import secrets

from django.conf import settings
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from ccqa_core.errors import Refusal
from ccqa_site.signin import sessions
from ccqa_site.signin.models import AuthenticatorApp, RecoveryCode
from ccqa_site.signin.passwords import Throttled
from patients import audit
from patients.audit import Actor
from patients.models import User

RECOVERY_CODES = 10
KEY_BYTES = 20


def is_enrolled(user: User) -> bool:
    return AuthenticatorApp.objects.filter(user=user, confirmed=True).exists()


def enrolled_users() -> set[int]:
    return set(AuthenticatorApp.objects.filter(confirmed=True).values_list("user_id", flat=True))


def key_is_lost(user: User) -> bool:
    """The user stays enrolled, or the password alone would let them in."""
    return any(not each.is_readable for each in AuthenticatorApp.objects.filter(user=user, confirmed=True))


def recovery_codes_left(user: User) -> int:
    return RecoveryCode.objects.filter(user=user).count()


@transaction.atomic
def start_enrolment(user: User) -> AuthenticatorApp:
    """Always with a new key: whoever saw an earlier one may not have been the owner."""
    AuthenticatorApp.objects.filter(user=user, confirmed=False).delete()
    device = AuthenticatorApp(user=user, name="app", confirmed=False)
    device.set_key(secrets.token_bytes(KEY_BYTES))
    device.save()
    return device


def unconfirmed_device(user: User, device_id: int | None) -> AuthenticatorApp | None:
    device = AuthenticatorApp.objects.filter(user=user, pk=device_id, confirmed=False).first()
    return device if device and device.is_readable else None


@transaction.atomic
def confirm(actor: Actor, device_id: int, code: str) -> list[str] | None:
    """Replaces any earlier app, and ends the user's sessions. Returns new recovery codes, or None for a wrong code."""
    devices = AuthenticatorApp.objects.filter(user=actor.person)
    device = devices.select_for_update().filter(pk=device_id, confirmed=False).first()
    if device is None or not _ready(device).verify_token(_bare(code)):
        audit.record(actor, "enrol_second_factor", allowed=False)
        return None
    devices.exclude(pk=device_id).delete()
    devices.update(confirmed=True)
    sessions.drop_all(actor.person)
    audit.record(actor, "enrol_second_factor")
    return _new_recovery_codes(actor.person)


@transaction.atomic
def verify(actor: Actor, code: str) -> bool:
    """The row is locked, so that a code sent twice at once is accepted once."""
    device = AuthenticatorApp.objects.select_for_update().filter(user=actor.person, confirmed=True).first()
    if device is None:
        return False
    _ready(device)
    if RecoveryCode.objects.filter(user=actor.person, digest=_digest(code)).delete()[0]:
        device.throttle_reset()
        audit.record(actor, "use_recovery_code")
        return True
    if device.is_readable and device.verify_token(_bare(code)):
        return True
    audit.record(actor, "second_factor", allowed=False)
    return False


@transaction.atomic
def renew_recovery_codes(actor: Actor) -> list[str]:
    if not is_enrolled(actor.person):
        raise Refusal(_("Set up an authenticator app first."))
    audit.record(actor, "renew_recovery_codes")
    return _new_recovery_codes(actor.person)


@transaction.atomic
def remove_own(actor: Actor) -> None:
    if settings.CCQA_REQUIRE_SECOND_FACTOR:
        raise Refusal(_("This site requires a second factor."))
    audit.record(actor, "remove_second_factor")
    remove(actor.person)


def remove(user: User) -> None:
    """For a caller that audits the cause."""
    AuthenticatorApp.objects.filter(user=user).delete()
    RecoveryCode.objects.filter(user=user).delete()
    sessions.drop_all(user)


@transaction.atomic
def encrypt_again(actor: Actor) -> tuple[int, list[str]]:
    """With today's secret key. Gives how many keys there were, and the users whose key cannot be read."""
    devices = list(AuthenticatorApp.objects.select_for_update().filter(confirmed=True))
    lost = sorted(each.user.username for each in devices if not each.is_readable)
    readable = [each for each in devices if each.is_readable]
    for device in readable:
        device.set_key(device.bin_key)
        device.save(update_fields=["key"])
    audit.record(actor, "rekey_second_factors")
    return len(readable), lost


def _ready(device: AuthenticatorApp) -> AuthenticatorApp:
    """Each wrong code doubles the wait, whichever browser sent it."""
    allowed, why = device.verify_is_allowed()
    if allowed:
        return device
    seconds = max(1, math.ceil((why["locked_until"] - timezone.now()).total_seconds()))
    raise Throttled(
        ngettext(
            "The last code was wrong. Try again in %(seconds)d second.",
            "The last code was wrong. Try again in %(seconds)d seconds.",
            seconds,
        )
        % {"seconds": seconds}
    )


def _new_recovery_codes(user: User) -> list[str]:
    # At 112 bits each, a plain digest keeps them safe. django-otp's own are stored as they are.
    codes = ["-".join(secrets.token_hex(2) for _group in range(7)) for _code in range(RECOVERY_CODES)]
    RecoveryCode.objects.filter(user=user).delete()
    RecoveryCode.objects.bulk_create(RecoveryCode(user=user, digest=_digest(code)) for code in codes)
    return codes


def _bare(code: str) -> str:
    return re.sub(r"[\s-]", "", code).lower()


def _digest(code: str) -> str:
    return hashlib.sha256(_bare(code).encode()).hexdigest()
