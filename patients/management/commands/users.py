from typing import Any

from django.core.management.base import CommandParser
from django.db import transaction

from ccqa_core.commands import Outcome
from ccqa_core.errors import Refusal
from patients.access import accounts, units
from patients.audit import SYSTEM
from patients.commands import SiteCommand
from patients.models import DEFAULT_UNIT, User
from patients.roles import Role

ACTIONS = ["list", "add", "set", "reset", "reset-second-factor", "disable", "enable"]


class Command(SiteCommand):
    help = "List users, add one, set their roles and units, reset a password or a second factor, disable or enable one."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=ACTIONS)
        parser.add_argument("name", nargs="?")
        parser.add_argument("--role", action="append", choices=Role.values, help="may be given several times")
        parser.add_argument("--unit", action="append", help=f"a care unit (for `add`, by default {DEFAULT_UNIT})")
        parser.add_argument("--no-units", action="store_true", help="put the user in no care unit")

    def run(self, **options: Any) -> Outcome:
        action, name, roles = options["action"], options["name"], options["role"]
        if options["unit"] and options["no_units"]:
            raise Refusal("Give --unit or --no-units, not both.")
        unit_names = [] if options["no_units"] else options["unit"]
        if action == "list":
            rows = [_row(user) for user in accounts.all_users(SYSTEM)]
            return Outcome(rows, "\n".join(map(_line, rows)) or "There are no users yet.")
        if not name:
            raise Refusal(f"Name the user: ccqa users {action} NAME")
        if action == "set":
            return _set(name, roles, unit_names)
        if action in ("disable", "enable"):
            accounts.set_enabled(SYSTEM, name, action == "enable")
            return Outcome({"name": name, "enabled": action == "enable"}, f"{name} is {action}d.")
        if action == "reset-second-factor":
            accounts.reset_second_factor(SYSTEM, name)
            return Outcome({"name": name, "second_factor": False}, f"{name} has no second factor now.")
        if action == "reset":
            password = accounts.reset_password(SYSTEM, name)
        elif roles:
            password = accounts.add_user(SYSTEM, name, roles, [DEFAULT_UNIT] if unit_names is None else unit_names)
        else:
            raise Refusal(f"Give at least one --role: {', '.join(Role.values)}.")
        return Outcome({"name": name, "password": password}, f"The password of {name} is {password}")


@transaction.atomic
def _set(name: str, roles: list[str] | None, unit_names: list[str] | None) -> Outcome:
    if roles is None and unit_names is None:
        raise Refusal("Give --role, --unit or --no-units. Each replaces what the user has.")
    if roles is not None:
        accounts.set_roles(SYSTEM, name, roles)
    if unit_names is not None:
        # Only units that exist: a misspelt one would take the user's patients away.
        accounts.set_units(SYSTEM, name, [units.named(each).name for each in unit_names])
    row = _row(accounts.named(name))
    return Outcome(row, _line(row))


def _row(user: User) -> dict[str, Any]:
    names = sorted(unit.name for unit in user.units.all())
    return {"name": user.username, "roles": user.roles, "units": names, "enabled": user.is_active}


def _line(row: dict[str, Any]) -> str:
    disabled = "" if row["enabled"] else "\tdisabled"
    return f"{row['name']}\t{', '.join(row['roles'])}\t{', '.join(row['units'])}{disabled}"
