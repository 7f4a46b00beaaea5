"""From the provider's claims to an account here."""

import logging
import re
import secrets
from collections.abc import Iterator
from itertools import count

from django.contrib.auth.models import Group
from django.db import IntegrityError, transaction
from django.utils import timezone

from ccqa_core.errors import Refusal
from ccqa_site.operations.removals import recording
from ccqa_site.signin import sessions
from ccqa_site.signin.claims import Claims, rights_from
from ccqa_site.signin.models import Identity
from ccqa_site.signin.provider_settings import Provider, Rights
from patients import audit
from patients.access import units
from patients.audit import SYSTEM, Actor
from patients.models import CareUnit, User

logger = logging.getLogger(__name__)


def is_bound(user: User) -> bool:
    return Identity.objects.filter(user=user).exists()


def is_still_admitted(user: User) -> bool:
    """As far as is known, they could sign in today."""
    identity = Identity.objects.filter(user=user).first()
    return identity.is_vouched_for if identity else sessions.may_use_password(user.username)


def account_for(provider: Provider, claims: Claims, address: str) -> User:
    """It may be a disabled one, which is then left as it is. Raises `GroupsUnknown` before any is made or changed."""
    rights = rights_from(provider, claims)
    try:
        user = bound_to(provider, claims["sub"]) or _create(provider, claims, address)
    except IntegrityError:  # another request took the subject or the name meanwhile
        user = bound_to(provider, claims["sub"]) or _create(provider, claims, address)
    if user.is_active:
        vouch(Actor(user, address), rights)
    return User.objects.get(pk=user.pk)


def vouch(actor: Actor, rights: Rights | None) -> None:
    if rights is not None:
        _give(actor, rights)
    Identity.objects.filter(user=actor.person).update(vouched_at=timezone.now())


@transaction.atomic
def doubt(user: User) -> bool:
    """Their API tokens stop until the provider vouches for them again. Gives whether it had."""
    if had := Identity.objects.filter(user=user).exclude(vouched_at=None).update(vouched_at=None):
        recording.note(recording.Kind.REFUSAL, user=recording.reference_to(user))
    return bool(had)


@transaction.atomic
def bind(actor: Actor, user: User, provider: Provider, subject: str) -> None:
    """Moves a local account to single sign-on, with its history. Its password stops working."""
    if not (0 < len(subject) <= 255 and subject.isprintable()):
        raise Refusal("A subject takes 1 to 255 printable characters.")
    if hasattr(user, "service_account"):
        raise Refusal(f"{user.username} is a service account, which nobody signs in to.")
    if (holder := bound_to(provider, subject)) and holder != user:
        raise Refusal(f"That subject belongs to {holder.username}. First run: ccqa signin unbind {holder.username}")
    Identity.objects.update_or_create(user=user, defaults={"issuer": provider.issuer, "subject": subject})
    user.set_unusable_password()
    user.save(update_fields=["password"])
    sessions.drop_all(user)
    audit.record(actor, "bind_identity", subject=user.username)


@transaction.atomic
def unbind(actor: Actor, user: User) -> None:
    """The account is a local one again, with a password that nobody knows until it is reset."""
    if not Identity.objects.filter(user=user).delete()[0]:
        raise Refusal(f"{user.username} does not use single sign-on.")
    user.set_password(secrets.token_urlsafe(32))
    user.save(update_fields=["password"])
    audit.record(actor, "unbind_identity", subject=user.username)


def bound_to(provider: Provider, subject: str) -> User | None:
    identity = Identity.objects.filter(issuer=provider.issuer, subject=subject).select_related("user").first()
    return identity.user if identity else None


@transaction.atomic
def _create(provider: Provider, claims: Claims, address: str) -> User:
    user = User(username=_free_name(claims))
    user.set_unusable_password()
    user.save()
    Identity.objects.create(user=user, issuer=provider.issuer, subject=claims["sub"])
    audit.record(Actor(user, address), "add_user", subject=user.username)
    return user


def _free_name(claims: Claims) -> str:
    offered = next(claims[key] for key in ("preferred_username", "email", "sub") if claims.get(key))
    stem = re.sub(r"[^\w.@+-]+", "_", User.normalize_username(str(offered)))[:140]
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(
        name
        for name in names
        if name.casefold() != SYSTEM.name and not User.objects.filter(username__iexact=name).exists()
    )


def _units_of(rights: Rights) -> Iterator[CareUnit]:
    for name in rights.units:
        try:
            yield units.once_named(name)
        except Refusal as refusal:
            logger.warning("A unit of CCQA_OIDC_GROUPS is given to nobody. %s", refusal)


@transaction.atomic
def _give(actor: Actor, rights: Rights) -> None:
    """Not through `accounts`, which would keep a last administrator whom the provider has removed."""
    user = actor.person
    wanted = set(_units_of(rights))
    rights = Rights(rights.roles, frozenset(unit.name for unit in wanted))
    held = Rights(frozenset(user.roles), frozenset(user.units.values_list("name", flat=True)))
    if held == rights:
        return
    user.groups.set(Group.objects.get_or_create(name=role)[0] for role in rights.roles)
    user.units.set(wanted)
    if held.roles and not rights.roles:
        logger.warning("%s has lost every role: no group of theirs in CCQA_OIDC_GROUPS gives one.", user.username)
    audit.record(actor, "sync_user", subject=user.username)
    changes = {
        "give_role": rights.roles - held.roles,
        "take_role": held.roles - rights.roles,
        "join_unit": rights.units - held.units,
        "leave_unit": held.units - rights.units,
    }
    for action, names in changes.items():
        for name in sorted(names):
            audit.record(actor, action, subject=f"{user.username[:60]}: {name}")
