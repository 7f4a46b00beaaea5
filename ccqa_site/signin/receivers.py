from typing import Any

from django.contrib.auth import signals
from django.db.models.signals import post_save
from django.dispatch import receiver
from django.http import HttpRequest

from ccqa_site.signin import second_factor, sessions, throttle
from ccqa_site.signin.actors import claiming
from patients import audit
from patients.models import User
from patients.signals import second_factor_reset, second_factors_wanted


@receiver(signals.user_logged_in)
def _signed_in(request: HttpRequest, user: User, **_: Any) -> None:
    sessions.note_signed_in(request, user)


@receiver(signals.user_logged_out)
def _signed_out(request: HttpRequest, user: User | None, **_: Any) -> None:
    sessions.end_current(request)
    if user:
        audit.record(claiming(request, user), "sign_out")


@receiver(post_save, sender=User)
def _account_saved(instance: User, created: bool, **_: Any) -> None:
    """Here rather than in each caller, so that no way of disabling a user can forget it."""
    # Django holds a new password in `_password` until the save is over.
    new_password = getattr(instance, "_password", None) is not None
    if not created and (new_password or not instance.is_active):
        sessions.drop_all(instance)
        throttle.forget(instance)


@receiver(second_factor_reset)
def _second_factor_reset(user: User, **_: Any) -> None:
    second_factor.remove(user)


@receiver(second_factors_wanted)
def _second_factors_wanted(**_: Any) -> set[int]:
    return second_factor.enrolled_users()
