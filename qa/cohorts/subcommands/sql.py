"""Run one SELECT through the guard."""

from argparse import ArgumentParser
from collections.abc import Callable
from typing import Any

from ccqa_core.commands import Outcome
from patients.audit import SYSTEM
from qa.cohorts import inquiries
from qa.cohorts.subcommands import results


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("sql", metavar="SELECT")
    results.add_arguments(parser)


def run(options: dict[str, Any], say: Callable[[str], None]) -> Outcome:
    inquiry = inquiries.submit_sql(SYSTEM, options["sql"], patient_level=not options["aggregates"])
    results.wait(inquiry, say)
    return results.outcome(inquiry)
