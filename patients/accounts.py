import secrets
from collections.abc import Iterable

from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.db import transaction

from patients import audit
from patients.audit import Actor
from patients.errors import Refusal
from patients.models import CareUnit, User
from patients.roles import Role

# No characters that look alike: the password is read off a terminal.
_ALPHABET = "abcdefghjkmnpqrstuvwxyz23456789"


def care_unit(name: str) -> CareUnit:
    if not 0 < len(name.strip()) <= 100:
        raise Refusal("A care unit's name takes 1 to 100 characters.")
    return CareUnit.objects.get_or_create(name=name.strip())[0]


@transaction.atomic
def add_user(actor: Actor, username: str, roles: Iterable[str], units: Iterable[str]) -> str:
    """Returns the generated password."""
    user = User(username=username)
    try:
        user.full_clean(exclude=["password"])
    except ValidationError as error:
        raise Refusal(" ".join(error.messages)) from None
    if username.casefold() == audit.SYSTEM.name:
        raise Refusal("The audit log uses that name for commands. Choose another.")
    password = _set_new_password(user)
    user.groups.set(Group.objects.get_or_create(name=Role(role).value)[0] for role in roles)
    user.units.set(care_unit(name) for name in units)
    audit.record(actor, "add_user", subject=user.pk)
    return password


@transaction.atomic
def reset_password(actor: Actor, username: str) -> str:
    user = _named(username)
    audit.record(actor, "reset_password", subject=user.pk)
    return _set_new_password(user)


@transaction.atomic
def set_enabled(actor: Actor, username: str, enabled: bool) -> None:
    user = _named(username)
    user.is_active = enabled
    user.save()
    audit.record(actor, "enable_user" if enabled else "disable_user", subject=user.pk)


def _named(username: str) -> User:
    if user := User.objects.filter(username=username).first():
        return user
    raise Refusal(f"There is no user named {username}.")


def _set_new_password(user: User) -> str:
    password = "-".join("".join(secrets.choice(_ALPHABET) for _ in range(5)) for _ in range(3))
    user.set_password(password)
    user.save()
    return password
