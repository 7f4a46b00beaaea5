import os
from typing import Any

from django.core.management.base import CommandParser

from ccqa_core.commands import Outcome
from ccqa_core.errors import Refusal
from patients.audit import SYSTEM
from qa.answers.commands import ModelCommand
from qa.tuning import claims, terminal
from qa.tuning.launcher import hosts_turn
from qa.tuning.lifecycle import cancel_tuning, open_tuning, visible_tunings
from qa.tuning.report import describe


class Command(ModelCommand):
    help = "List, show, cancel or resume tunings. `work` runs those that wait, and ends; workers start it themselves."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=["list", "show", "cancel", "resume", "work"])
        parser.add_argument("number", type=int, nargs="?")

    def run(self, **options: Any) -> Outcome:
        action = options["action"]
        if action == "list":
            reports = [describe(each) for each in visible_tunings(SYSTEM).order_by("pk")]
            return Outcome(reports, "\n".join(terminal.text(each).partition("\n")[0] for each in reports))
        if action == "work":
            return Outcome({"tunings": _work()}, "")
        if options["number"] is None:
            raise Refusal(f"Give the tuning's number: ccqa tunings {action} NUMBER")
        tuning = open_tuning(SYSTEM, options["number"])
        if action == "resume":
            terminal.require_extra()
            return terminal.run_until_done(tuning)
        if action == "cancel":
            cancel_tuning(SYSTEM, tuning)
            tuning.refresh_from_db()
        report = describe(tuning)
        return Outcome(report, "\n".join(filter(None, [terminal.text(report), tuning.failure])))


def _work() -> list[int]:
    terminal.require_extra()
    os.nice(10)
    done = []
    with hosts_turn() as free:
        while free and (waiting := claims.unattended().first()):
            if claim := claims.claim(waiting.pk):
                terminal.run_here(claim)
                done.append(waiting.pk)
    return done
