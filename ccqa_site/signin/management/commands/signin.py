from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from ccqa_core.commands import Outcome
from ccqa_core.errors import Refusal
from ccqa_site.api import tokens
from ccqa_site.signin import identities, oidc, second_factor, sessions, throttle
from ccqa_site.signin.failures import Failure
from ccqa_site.signin.provider_settings import Provider
from patients.access import accounts
from patients.audit import SYSTEM
from patients.commands import SiteCommand
from patients.models import User

ACTIONS = ("unlock", "end-sessions", "bind", "unbind", "check-provider", "rekey")


class Command(SiteCommand):
    help = (
        "Unlock a user, end their sessions, move them to or from single sign-on, check the provider, "
        "or encrypt the second factors with a new secret key."
    )
    expected_errors = (Refusal, Failure)

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=ACTIONS)
        parser.add_argument("name", nargs="?", help="the user")
        parser.add_argument("--subject", help="for bind: the user's `sub` claim at the identity provider")
        parser.add_argument("--keep-tokens", action="store_true", help="for end-sessions: leave the API tokens")

    def run(self, **options: Any) -> Outcome:
        action, name = options["action"], options["name"]
        if action == "check-provider":
            issuer = oidc.discover(_provider())["issuer"]
            return Outcome({"issuer": issuer}, f"{issuer} answers. Only a sign-in tests the client's id and secret.")
        if action == "rekey":
            return _rekey()
        if not name:
            raise Refusal(f"Name the user: ccqa signin {action} NAME")
        if (user := User.objects.filter(username=name).first()) is None:
            raise Refusal(f"There is no user named {name}.")
        if action == "end-sessions":
            return _end_sessions(user, options["keep_tokens"])
        return _act(action, user, options["subject"])


def _act(action: str, user: User, subject: str | None) -> Outcome:
    name = user.username
    match action:
        case "unlock":
            throttle.unlock(SYSTEM, user)
            return Outcome({"name": name}, f"The wrong passwords given for {name} are forgotten.")
        case "bind":
            if not subject:
                raise Refusal("Give the user's `sub` claim at the identity provider, with --subject.")
            identities.bind(SYSTEM, user, _provider(), subject)
            return Outcome({"name": name, "subject": subject}, f"{name} now signs in through single sign-on.")
    identities.unbind(SYSTEM, user)
    password = accounts.reset_password(SYSTEM, name)
    return Outcome({"name": name, "password": password}, f"{name} is a local account, with the password {password}")


def _end_sessions(user: User, keep_tokens: bool) -> Outcome:
    """Whoever had one of the sessions could have made a token."""
    ended = sessions.end_all(SYSTEM, user)
    live = [] if keep_tokens else [token for token in user.tokens.all() if not token.has_ended]
    for token in live:
        tokens.revoke(SYSTEM, token.public_id)
    return Outcome(
        {"name": user.username, "ended": ended, "tokens_revoked": len(live)},
        f"{user.username} is signed out everywhere. API tokens revoked: {len(live)}.",
    )


def _rekey() -> Outcome:
    encrypted, lost = second_factor.encrypt_again(SYSTEM)
    cure = (
        f"The keys of {', '.join(lost)} cannot be read. Put the earlier secret key in CCQA_OLD_SECRET_KEYS. "
        "If it is lost, they sign in with a recovery code, or after: ccqa users reset-second-factor NAME"
    )
    text = f"Second factors encrypted with this secret key: {encrypted}."
    return Outcome({"encrypted": encrypted, "unreadable": lost}, text, cure if lost else "")


def _provider() -> Provider:
    if settings.CCQA_OIDC is None:
        raise Refusal("Single sign-on is not set up. Set CCQA_OIDC_ISSUER and CCQA_OIDC_CLIENT_ID.")
    return settings.CCQA_OIDC
