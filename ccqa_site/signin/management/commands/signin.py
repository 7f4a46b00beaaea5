from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from ccqa_core.commands import Outcome
from ccqa_core.errors import Refusal
from ccqa_site.signin import identities, oidc, sessions, throttle
from ccqa_site.signin.provider_settings import Provider
from patients.access import accounts
from patients.audit import SYSTEM
from patients.commands import SiteCommand
from patients.models import User

ACTIONS = ("unlock", "end-sessions", "bind", "unbind", "check-provider")


class Command(SiteCommand):
    help = "Unlock a user, end their sessions, move them to or from single sign-on, or check the provider."
    expected_errors = (Refusal, oidc.Failure)

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=ACTIONS)
        parser.add_argument("name", nargs="?", help="the user")
        parser.add_argument("--subject", help="for bind: the user's `sub` claim at the identity provider")

    def run(self, **options: Any) -> Outcome:
        action, name = options["action"], options["name"]
        if action == "check-provider":
            issuer = oidc.discover(_provider())["issuer"]
            return Outcome({"issuer": issuer}, f"{issuer} answers. Only a sign-in tests the client's id and secret.")
        if not name:
            raise Refusal(f"Name the user: ccqa signin {action} NAME")
        if (user := User.objects.filter(username=name).first()) is None:
            raise Refusal(f"There is no user named {name}.")
        return _act(action, user, options["subject"])


def _act(action: str, user: User, subject: str | None) -> Outcome:
    name = user.username
    match action:
        case "unlock":
            throttle.unlock(SYSTEM, user)
            return Outcome({"name": name}, f"The wrong passwords given for {name} are forgotten.")
        case "end-sessions":
            ended = sessions.end_all(SYSTEM, user)
            return Outcome({"name": name, "ended": ended}, f"{name} is signed out everywhere.")
        case "bind":
            if not subject:
                raise Refusal("Give the user's `sub` claim at the identity provider, with --subject.")
            identities.bind(SYSTEM, user, _provider(), subject)
            return Outcome({"name": name, "subject": subject}, f"{name} now signs in through single sign-on.")
    identities.unbind(SYSTEM, user)
    password = accounts.reset_password(SYSTEM, name)
    return Outcome({"name": name, "password": password}, f"{name} is a local account, with the password {password}")


def _provider() -> Provider:
    if settings.CCQA_OIDC is None:
        raise Refusal("Single sign-on is not set up. Set CCQA_OIDC_ISSUER and CCQA_OIDC_CLIENT_ID.")
    return settings.CCQA_OIDC
