from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from ccqa_core.commands import Outcome, rejection_lines
from patients.audit import SYSTEM
from patients.importers.files import file_at
from qa.answers.commands import ModelCommand
from qa.catalog.questions import DEFAULT_SET
from qa.review.labels import import_labels


class Command(ModelCommand):
    help = "Import gold labels from a table with the columns patient_id, question and answer."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--set", default=DEFAULT_SET, help="the question set that the labels follow")
        parser.add_argument("--source", help="needed where several sources have the same identifiers")

    def run(self, **options: Any) -> Outcome:
        result = import_labels(SYSTEM, file_at(options["file"]), options["set"], options["source"])
        summary = f"Labels added: {result.added}, unchanged: {result.unchanged}, rejected: {len(result.rejected)}."
        return Outcome(
            asdict(result),
            summary + rejection_lines(result.rejected),
            "" if result.added or result.unchanged else f"No label was imported. {result.rejected[0]['reason']}",
        )
