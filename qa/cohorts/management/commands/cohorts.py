from argparse import SUPPRESS
from typing import Any

from django.core.management.base import CommandParser

from ccqa_core.commands import Outcome
from qa.answers.commands import ModelCommand
from qa.cohorts.errors import CohortError
from qa.cohorts.subcommands import ask, evaluate, ingest, load, sql

SUBCOMMANDS = {"load": load, "sql": sql, "ask": ask, "ingest": ingest, "evaluate": evaluate}


class Command(ModelCommand):
    help = "Questions about many patients, over an OMOP database."
    expected_errors = (*ModelCommand.expected_errors, CohortError)

    def add_arguments(self, parser: CommandParser) -> None:
        subparsers = parser.add_subparsers(dest="subcommand", required=True)
        for name, module in SUBCOMMANDS.items():
            subparser = subparsers.add_parser(name, help=module.__doc__, description=module.__doc__)
            module.add_arguments(subparser)
            # With a default, these would undo the same options given before the subcommand.
            subparser.add_argument("--json", action="store_true", default=SUPPRESS, help="print one JSON value")
            subparser.add_argument("--traceback", action="store_true", default=SUPPRESS, help=SUPPRESS)

    def run(self, **options: Any) -> Outcome:
        return SUBCOMMANDS[options["subcommand"]].run(options, self.say)
