from typing import Any

from django.core.management.base import CommandParser

from ccqa_core.commands import Outcome
from ccqa_core.errors import Refusal
from patients.access import grants
from patients.audit import SYSTEM
from patients.commands import SiteCommand


class Command(SiteCommand):
    help = "List the access that comes from assigned tasks and emergencies, or revoke a user's."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=["list", "revoke"])
        parser.add_argument("name", nargs="?", help="the user")
        which = parser.add_mutually_exclusive_group()
        which.add_argument("--task", help="as `list` names it")
        which.add_argument("--emergencies", action="store_true", help="all that the user has in force")

    def run(self, **options: Any) -> Outcome:
        name = options["name"]
        if options["action"] == "list":
            return _list()
        if not name or not (options["task"] or options["emergencies"]):
            raise Refusal("Say whose and which: ccqa grants revoke NAME --task TASK, or NAME --emergencies")
        if options["task"]:
            revoked = grants.revoke_task(SYSTEM, name, options["task"])
        else:
            held = grants.emergency_grants(SYSTEM).filter(user__username=name)
            revoked = sum(grants.revoke_emergency(SYSTEM, each.pk) for each in held)
        if not revoked:
            raise Refusal(f"{name} has no such grant. `ccqa grants list` shows them.")
        return Outcome({"name": name, "revoked": revoked}, f"Grants revoked: {revoked}.")


def _list() -> Outcome:
    tasks = grants.task_grants(SYSTEM)
    emergencies = [
        {"name": each.user.username, "opened_at": each.opened_at, "ends_at": each.ends_at}
        for each in grants.emergency_grants(SYSTEM)
    ]
    lines = [f"{each['name']}\t{each['task']}\t{each['patients']} patients" for each in tasks]
    lines += [f"{each['name']}\temergency\tuntil {each['ends_at']:%Y-%m-%d %H:%M %Z}" for each in emergencies]
    return Outcome({"tasks": tasks, "emergencies": emergencies}, "\n".join(lines) or "There are no grants.")
