from typing import Any

from django.core.management.base import CommandParser

from ccqa_core.commands import Outcome
from ccqa_core.errors import Refusal
from ccqa_site.api import tokens
from ccqa_site.api.models import Token
from ccqa_site.api.scopes import TokenScope
from patients.audit import SYSTEM
from patients.commands import SiteCommand
from patients.models import DEFAULT_UNIT, User


class Command(SiteCommand):
    help = "List API tokens, add a service account, add a token for one, or approve or revoke a token."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=["list", "add-account", "add", "approve", "revoke"])
        parser.add_argument("which", nargs="?", metavar="ACCOUNT|ID")
        account = parser.add_argument_group("for add-account")
        account.add_argument("--role", action="append", default=[], choices=[r.value for r in tokens.SERVICE_ROLES])
        account.add_argument("--unit", action="append", help=f"a care unit (default, with a role: {DEFAULT_UNIT})")
        token = parser.add_argument_group("for add")
        token.add_argument("--scope", action="append", default=[], choices=TokenScope.values, help="one or several")
        token.add_argument("--name", help="what it is for (default: the account's name)")
        token.add_argument("--days", type=int, default=tokens.default_days(), help="until it expires (%(default)s)")

    def run(self, **options: Any) -> Outcome:
        action, which = options["action"], options["which"]
        if action == "list":
            rows = list(map(_described, tokens.visible_tokens(SYSTEM).order_by("pk")))
            return Outcome(rows, "\n".join(map(_line, rows)) or "There are no tokens yet.")
        if not which:
            raise Refusal(f"Say which: ccqa tokens {action} {'ACCOUNT' if action.startswith('add') else 'ID'}")
        if action == "add-account":
            units = options["unit"] or ([DEFAULT_UNIT] if options["role"] else [])
            tokens.add_service_account(SYSTEM, which, options["role"], units)
            return Outcome({"name": which}, f"Added {which}. Next: ccqa tokens add {which} --scope SCOPE")
        if action == "add":
            return self._add(which, options)
        row = _described({"approve": tokens.approve, "revoke": tokens.revoke}[action](SYSTEM, which))
        return Outcome(row, _line(row))

    def _add(self, account: str, options: dict[str, Any]) -> Outcome:
        if not (user := User.objects.filter(username=account).first()):
            raise Refusal(f"There is no account named {account}. Add it with: ccqa tokens add-account {account}")
        token, secret = tokens.issue(SYSTEM, user, options["name"] or account, options["scope"], options["days"])
        self.say(f"Token {token.public_id} expires on {token.expires_at:%Y-%m-%d}. It is shown only this once.")
        return Outcome(_described(token) | {"token": secret}, secret)


def _described(token: Token) -> dict[str, Any]:
    return {
        "id": token.public_id,
        "name": token.name,
        "user": token.user.username,
        "scopes": token.scopes,
        "state": token.state.value,
        "expires_at": token.expires_at,
        "last_used_at": token.last_used_at,
    }


def _line(row: dict[str, Any]) -> str:
    return "\t".join(
        [row["id"], row["user"], row["name"], row["state"], f"{row['expires_at']:%Y-%m-%d}", " ".join(row["scopes"])]
    )
