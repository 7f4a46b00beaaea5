"""Answer a question in plain words with a query and its result."""

from argparse import ArgumentParser
from collections.abc import Callable
from typing import Any

from ccqa_core.commands import Outcome
from patients.audit import SYSTEM
from qa.cohorts import inquiries
from qa.cohorts.subcommands import results


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("question")
    parser.add_argument("--model", help="instead of the model in use")
    parser.add_argument("--write-sql", action="store_true", help="if it is declined, let the model propose SQL")
    parser.add_argument("--assume", action="store_true", help="run its plan even if the question leaves something open")
    results.add_arguments(parser)


def run(options: dict[str, Any], say: Callable[[str], None]) -> Outcome:
    patient_level = not options["aggregates"]
    inquiry = inquiries.ask(
        SYSTEM,
        options["question"],
        patient_level=patient_level,
        model_name=options["model"],
        written=options["write_sql"],
    )
    results.wait(inquiry, say)
    if not (options["assume"] and inquiry.working.get("assumed")):
        return results.outcome(inquiry)
    confirmed = inquiries.submit_sql(
        SYSTEM, inquiry.working["proposed_sql"], patient_level=patient_level, question=inquiry.question
    )
    results.wait(confirmed, say)
    return results.outcome(confirmed, inquiry.working | {"method": "composed"})
