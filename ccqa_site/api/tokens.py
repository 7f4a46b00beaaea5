"""Making, approving and revoking tokens.

No one makes a token for another person. An administrator makes them for service accounts, and one that could reach
a record works only once a privacy officer has approved it: so no one gains a way to read records unnoticed.
"""

import datetime as dt
import secrets
from collections.abc import Iterable, Sequence
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.db.models.signals import post_save
from django.dispatch import receiver
from django.utils import timezone
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from ccqa_site.api.models import MAX_NAME, ServiceAccount, Token, digest_of, rights_of
from ccqa_site.api.scopes import TokenScope, scopes_for
from ccqa_site.operations.removals import recording
from patients import access, audit
from patients.access import accounts
from patients.audit import Actor
from patients.models import User
from patients.roles import ADMINISTERS, OVERSEES, Role

# The other roles have no routes in the API.
SERVICE_ROLES = (Role.CLINICIAN, Role.CURATOR)
DEFAULT_DAYS = 90
MAX_LIVE_TOKENS = 20


def default_days() -> int:
    return min(DEFAULT_DAYS, settings.CCQA_TOKEN_MAX_DAYS)


def add_service_account(actor: Actor, name: str, roles: Sequence[str], units: Iterable[str]) -> User:
    access.require_role(actor, ADMINISTERS, "add_service_account")
    if not set(roles) <= set(SERVICE_ROLES):
        raise Refusal(_("A service account can be a clinician or a curator, or have no role."))
    with transaction.atomic():
        accounts.add_user(actor, name, roles, units)
        user = accounts.named(User.normalize_username(name))
        user.set_unusable_password()
        user.save()
        ServiceAccount.objects.create(user=user)
        audit.record(actor, "add_service_account", subject=user.username)
    return user


def service_accounts() -> QuerySet[User]:
    return User.objects.filter(service_account__isnull=False).order_by("username")


def issue(actor: Actor, user: User, name: str, scopes: Iterable[str], days: int) -> tuple[Token, str]:
    """Also returns the secret, which is kept nowhere."""
    if hasattr(user, "service_account"):
        access.require_role(actor, ADMINISTERS, "create_token")
    elif user != actor.user:
        audit.record(actor, "create_token", subject=user.username, allowed=False)
        raise Refusal(_("A person makes their own tokens, in the browser. Use a service account for another system."))
    wanted = [scope for scope in TokenScope.values if scope in set(scopes)]
    _check(user, name := name.strip(), wanted, days)
    public_id = secrets.token_hex(6)
    secret = f"ccqa_{public_id}_{secrets.token_hex(32)}"
    with transaction.atomic():
        token = Token.objects.create(
            public_id=public_id,
            digest=digest_of(secret),
            name=name,
            user=user,
            scopes=wanted,
            password_digest=digest_of(user.password),
            created_by=actor.user,
            expires_at=timezone.now() + dt.timedelta(days=days),
            # Whoever runs commands can read every record as it is.
            approved_rights=None if actor.user else rights_of(user),
        )
        audit.record(actor, "create_token", subject=_subject(token))
    return token, secret


def approve(actor: Actor, public_id: str, rights_seen: Sequence[str] | None = None) -> Token:
    """`rights_seen` are those that the page showed, so that rights widened since are not approved unseen."""
    access.require_role(actor, OVERSEES, "approve_token")
    token = _open(actor, public_id, "approve_token")
    if token.state != Token.State.UNAPPROVED:
        raise Refusal(_("This token does not await approval."))
    if actor.user and actor.user == token.created_by:
        audit.record(actor, "approve_token", subject=_subject(token), allowed=False)
        raise Refusal(_("You made this token, so another privacy officer must approve it."))
    token.approved_rights, token.approved_by = rights_of(token.user), actor.user
    if rights_seen is not None and set(rights_seen) != set(token.approved_rights):
        raise Refusal(_("The account's roles or units have just changed. Check them, and approve again."))
    with transaction.atomic():
        token.save(update_fields=["approved_rights", "approved_by"])
        audit.record(actor, "approve_token", subject=_subject(token))
    return token


def revoke(actor: Actor, public_id: str) -> Token:
    token = _open(actor, public_id, "revoke_token")
    with transaction.atomic():
        if end(Token.objects.filter(pk=token.pk)):
            audit.record(actor, "revoke_token", subject=_subject(token))
    token.refresh_from_db()
    return token


@transaction.atomic
def end(tokens: QuerySet[Token]) -> int:
    """For good: a restore brings none back. The caller audits the cause."""
    live = list(tokens.filter(revoked_at=None).values_list("public_id", flat=True))
    recording.note_each(recording.Kind.TOKEN, ({"token": each} for each in live))
    return Token.objects.filter(public_id__in=live, revoked_at=None).update(revoked_at=timezone.now())


def oversees(actor: Actor) -> bool:
    return actor.user is None or actor.user.has_role(ADMINISTERS | OVERSEES)


def visible_tokens(actor: Actor) -> QuerySet[Token]:
    """One may revoke any that one sees."""
    tokens = Token.objects.select_related("user__service_account", "created_by", "approved_by").order_by("-pk")
    return tokens if oversees(actor) else tokens.filter(user=actor.user)


@receiver(post_save, sender=User)
def _revoke_with_user(instance: User, **kwargs: Any) -> None:
    """Enabling the user again must not bring back a token that was the reason for disabling them."""
    if not instance.is_active and not kwargs["raw"]:
        end(Token.objects.filter(user=instance))


def _check(user: User, name: str, scopes: list[str], days: int) -> None:
    if not user.is_active:
        raise Refusal(_("This account is disabled."))
    if not 0 < len(name) <= MAX_NAME or not name.isprintable():
        raise Refusal(_("A token's name takes 1 to %(most)s characters, on one line.") % {"most": MAX_NAME})
    if not 0 < days <= settings.CCQA_TOKEN_MAX_DAYS:
        raise Refusal(_("A token lasts from 1 to %(most)s days.") % {"most": settings.CCQA_TOKEN_MAX_DAYS})
    if not scopes:
        raise Refusal(_("Choose at least one scope."))
    if beyond := [scope for scope in scopes if scope not in scopes_for(user)]:
        raise Refusal(_("The account has no role that allows %(scopes)s.") % {"scopes": ", ".join(beyond)})
    live = user.tokens.filter(revoked_at=None, expires_at__gt=timezone.now(), password_digest=digest_of(user.password))
    if live.count() >= MAX_LIVE_TOKENS:
        raise Refusal(_("An account has at most %(most)s tokens. Revoke one first.") % {"most": MAX_LIVE_TOKENS})


def _open(actor: Actor, public_id: str, action: str) -> Token:
    token = visible_tokens(actor).filter(public_id=public_id).first()
    if token is None and actor.user is None:
        raise Refusal("There is no token with that id. List them with: ccqa tokens list")
    return token or access.refuse(actor, action, subject=f"token {public_id}")


def _subject(token: Token) -> str:
    return f"token {token.public_id} of {token.user.username}"
