"""What all commands share: `--json`, and failures as one message rather than a traceback."""

import json
from dataclasses import dataclass
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.core.serializers.json import DjangoJSONEncoder
from django.db import DatabaseError

from ccqa_core.errors import Refusal


@dataclass(frozen=True)
class Outcome:
    """A command's result, for programs and for people. With a `failure` it is printed, and the exit is 1."""

    data: Any
    text: str
    failure: str = ""


class JsonCommand(BaseCommand):
    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        "--version",
        "--settings",
        "--pythonpath",
        "--no-color",
        "--force-color",
        "-v",
    }
    expected_errors: tuple[type[Exception], ...] = (Refusal,)

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        parser = super().create_parser(prog_name, subcommand, **kwargs)
        parser.add_argument("--json", action="store_true", help="print the result as one JSON value")
        return parser

    def check_ready(self) -> None:
        """Raises if the command cannot run here."""

    def run(self, **options: Any) -> Outcome | None:
        raise NotImplementedError

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            self.check_ready()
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


def rejection_lines(rejected: list[dict[str, str]]) -> str:
    return "".join(f"\n  {each['where']}: {each['reason']}" for each in rejected)
