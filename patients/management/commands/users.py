from typing import Any

from django.core.management.base import CommandParser

from patients import accounts
from patients.audit import SYSTEM
from patients.commands import Outcome, SiteCommand
from patients.errors import Refusal
from patients.models import DEFAULT_UNIT, User
from patients.roles import Role


class Command(SiteCommand):
    help = "List users, add one with a generated password, reset a password, or disable or enable one."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=["list", "add", "reset", "disable", "enable"])
        parser.add_argument("name", nargs="?")
        parser.add_argument("--role", action="append", choices=Role.values, help="may be given several times")
        parser.add_argument("--unit", action="append", help=f"a care unit (default: {DEFAULT_UNIT})")

    def run(self, **options: Any) -> Outcome:
        action, name = options["action"], options["name"]
        if action == "list":
            return self._list()
        if not name:
            raise Refusal(f"Name the user: ccqa users {action} NAME")
        if action in ("disable", "enable"):
            accounts.set_enabled(SYSTEM, name, action == "enable")
            return Outcome({"name": name, "enabled": action == "enable"}, f"{name} is {action}d.")
        if action == "reset":
            password = accounts.reset_password(SYSTEM, name)
        elif options["role"]:
            password = accounts.add_user(SYSTEM, name, options["role"], options["unit"] or [DEFAULT_UNIT])
        else:
            raise Refusal(f"Give at least one --role: {', '.join(Role.values)}.")
        return Outcome({"name": name, "password": password}, f"The password of {name} is {password}")

    def _list(self) -> Outcome:
        rows: list[dict[str, Any]] = [
            {
                "name": u.username,
                "roles": u.roles,
                "units": [x.name for x in u.units.all()],
                "enabled": u.is_active,
            }
            for u in User.objects.order_by("username")
        ]
        lines = [
            f"{r['name']}\t{', '.join(r['roles'])}\t{', '.join(r['units'])}" + ("" if r["enabled"] else "\tdisabled")
            for r in rows
        ]
        return Outcome(rows, "\n".join(lines) or "There are no users yet.")
