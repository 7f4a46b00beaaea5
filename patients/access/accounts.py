"""Users, their roles and their care units. Administrators and commands change them, and nobody changes their own."""

import secrets
from collections.abc import Iterable

from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients import access, audit, signals
from patients.access import unit_names
from patients.audit import Actor
from patients.models import CareUnit, User
from patients.roles import ADMINISTERS, Role

# No characters that look alike: the password is read off a terminal.
_ALPHABET = "abcdefghjkmnpqrstuvwxyz23456789"


def unit_name(typed: str) -> str:
    if not 0 < len(typed.strip()) <= 100 or "\0" in typed:
        raise Refusal(_("A care unit's name takes 1 to 100 characters."))
    return typed.strip()


def care_unit(name: str) -> CareUnit:
    return unit_names.find_or_add(unit_name(name))


def all_users(actor: Actor) -> QuerySet[User]:
    access.require_role(actor, ADMINISTERS, "view_users")
    return User.objects.order_by("username").prefetch_related("groups", "units")


def with_second_factor() -> set[int]:
    return {int(pk) for _receiver, ids in signals.second_factors_wanted.send(User) for pk in ids or ()}


def add_user(actor: Actor, username: str, roles: Iterable[str], units: Iterable[str]) -> str:
    """Returns the generated password."""
    access.require_role(actor, ADMINISTERS, "add_user")
    user = User(username=username)
    try:
        user.full_clean(exclude=["password"])
    except ValidationError as error:
        raise Refusal(" ".join(error.messages)) from None
    if user.username.casefold() == audit.SYSTEM.name:
        raise Refusal(_("The audit log uses that name for commands. Choose another."))
    if User.objects.filter(username__iexact=user.username).exists():
        raise Refusal(_("Another user has that name in other capitals, and the audit log would not tell them apart."))
    with transaction.atomic():
        password = _set_new_password(user)
        _record(actor, "add_user", user)
        _set_roles(actor, user, roles)
        _set_units(actor, user, units)
    return password


def set_roles(actor: Actor, username: str, roles: Iterable[str]) -> None:
    user, roles = to_change(actor, username, "change_roles"), list(roles)
    with transaction.atomic():
        if Role.ADMINISTRATOR not in roles:
            _keep_an_administrator(user)
        _set_roles(actor, user, roles)


def set_units(actor: Actor, username: str, units: Iterable[str]) -> None:
    user = to_change(actor, username, "change_units")
    with transaction.atomic():
        _set_units(actor, user, units)


def set_membership(actor: Actor, username: str, unit: CareUnit, member: bool) -> None:
    user = to_change(actor, username, "change_units")
    with transaction.atomic():
        if user.units.filter(pk=unit.pk).exists() != member:
            _set_membership(actor, user, unit, member)


def reset_password(actor: Actor, username: str) -> str:
    user = to_change(actor, username, "reset_password")
    if not user.has_usable_password():
        raise Refusal(_("That account has no password: it uses single sign-on or a token."))
    with transaction.atomic():
        _record(actor, "reset_password", user)
        return _set_new_password(user)


def reset_second_factor(actor: Actor, username: str) -> None:
    user = to_change(actor, username, "reset_second_factor")
    with transaction.atomic():
        _record(actor, "reset_second_factor", user)
        signals.second_factor_reset.send(User, user=user, actor=actor)


def set_enabled(actor: Actor, username: str, enabled: bool) -> None:
    action = "enable_user" if enabled else "disable_user"
    user = to_change(actor, username, action)
    with transaction.atomic():
        if not enabled:
            _keep_an_administrator(user)
        user.is_active = enabled
        user.save(update_fields=["is_active"])
        _record(actor, action, user)


def named(username: str) -> User:
    if user := User.objects.filter(username=username).first():
        return user
    raise Refusal(f"There is no user named {username}.")


def to_change(actor: Actor, username: str, action: str) -> User:
    access.require_role(actor, ADMINISTERS, action)
    user = named(username)
    if user == actor.user:
        audit.record(actor, action, subject=user.username, allowed=False)
        raise Refusal(_("You cannot change your own account here. Ask another administrator."))
    return user


def _keep_an_administrator(leaving: User) -> None:
    # The lock makes two administrators who remove each other take turns.
    group = Group.objects.select_for_update(no_key=True).filter(name=Role.ADMINISTRATOR).first()
    if group and list(User.objects.filter(groups=group, is_active=True)[:2]) == [leaving]:
        raise Refusal(_("That is the last administrator. Make another first."))


def _set_roles(actor: Actor, user: User, roles: Iterable[str]) -> None:
    had, wanted = set(user.roles), {Role(role) for role in roles}
    user.groups.set([Group.objects.get_or_create(name=role.value)[0] for role in wanted])
    for role in sorted(had ^ wanted):
        _record(actor, "give_role" if role in wanted else "take_role", user, role.value)


def _set_units(actor: Actor, user: User, names: Iterable[str]) -> None:
    had, wanted = set(user.units.all()), {care_unit(name) for name in names}
    for unit in sorted(had ^ wanted, key=lambda unit: unit.name):
        _set_membership(actor, user, unit, unit in wanted)


def _set_membership(actor: Actor, user: User, unit: CareUnit, member: bool) -> None:
    (user.units.add if member else user.units.remove)(unit)
    _record(actor, "join_unit" if member else "leave_unit", user, unit.name)


def _record(actor: Actor, action: str, user: User, detail: str = "") -> None:
    audit.record(actor, action, subject=f"{user.username[:60]}: {detail}" if detail else user.username)


def _set_new_password(user: User) -> str:
    password = "-".join("".join(secrets.choice(_ALPHABET) for _ in range(5)) for _ in range(3))
    user.set_password(password)
    # Hashing is slow, and saving the whole row would undo a disabling that came meanwhile.
    user.save(update_fields=["password"] if user.pk else None)
    return password
