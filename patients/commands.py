"""What all commands share: `--json`, and failures as one message rather than a traceback."""

import json
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.core.serializers.json import DjangoJSONEncoder
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor

from patients import access
from patients.audit import SYSTEM
from patients.errors import Refusal
from patients.importers.rows import UnreadableFile
from patients.ledger import seals
from patients.models import Patient


@dataclass(frozen=True)
class Outcome:
    """A command's result, for programs and for people. With a `failure` it is printed, and the exit is 1."""

    data: Any
    text: str
    failure: str = ""


class SiteCommand(BaseCommand):
    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        "--version",
        "--settings",
        "--pythonpath",
        "--no-color",
        "--force-color",
        "-v",
    }
    expected_errors: tuple[type[Exception], ...] = (Refusal, UnreadableFile)
    needs_home = True

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        parser = super().create_parser(prog_name, subcommand, **kwargs)
        parser.add_argument("--json", action="store_true", help="print the result as one JSON value")
        return parser

    def run(self, **options: Any) -> Outcome | None:
        raise NotImplementedError

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            if self.needs_home:
                _require_home()
            outcome = self.run(**options)
        except (CommandError, BrokenPipeError):
            raise
        except self.expected_errors as error:
            raise CommandError(str(error)) from error
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            raise CommandError(f"{where}{error.strerror or error}.") from error
        except DatabaseError as error:
            raise CommandError(f"The database failed: {str(error).partition(chr(10))[0]}") from error
        except Exception as error:
            raise CommandError(f"Unexpected {type(error).__name__}. --traceback shows where.") from error
        if outcome is None:
            return
        if options["json"]:
            self.stdout.write(json.dumps(outcome.data, cls=DjangoJSONEncoder, allow_nan=False))
        elif outcome.text:
            self.stdout.write(outcome.text)
        if outcome.failure:
            raise CommandError(outcome.failure)

    def say(self, message: str) -> None:
        """Progress goes to standard error, which leaves standard output to the result."""
        self.stderr.write(message, style_func=str)


def add_patient_arguments(parser: CommandParser) -> None:
    parser.add_argument("id", help="the patient's identifier, as the source gave it")
    parser.add_argument("--source", help="needed where several sources have that identifier")


def patient_from(options: dict[str, Any], action: str) -> Patient:
    return access.open_patient(SYSTEM, access.identify(SYSTEM, options["id"], options["source"]), action)


def rejection_lines(rejected: list[dict[str, str]]) -> str:
    return "".join(f"\n  {each['where']}: {each['reason']}" for each in rejected)


def _require_home() -> None:
    if not settings.CCQA_HOME.is_dir():
        raise Refusal(f"There is no CCQA installation in {settings.CCQA_HOME}. Run: ccqa init")
    executor = MigrationExecutor(connection)
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        raise Refusal("The database is new, or from an older release. Run: ccqa init")
    seals.require_key()
