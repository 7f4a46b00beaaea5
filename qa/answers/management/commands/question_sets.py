from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from ccqa_core.commands import Outcome
from ccqa_core.errors import Refusal
from patients.audit import SYSTEM
from patients.records.imports import file_at
from qa.answers import sets
from qa.answers.commands import ModelCommand
from qa.catalog.definitions import read_definition
from qa.catalog.questions import QuestionSet


class Command(ModelCommand):
    help = "List question sets, export one as JSON, or import a JSON or TOML file as its next version."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=["list", "export", "import"])
        parser.add_argument("name", nargs="?")
        parser.add_argument("file", nargs="?", type=Path)

    def run(self, **options: Any) -> Outcome:
        action, name, file = options["action"], options["name"], options["file"]
        if action == "list":
            found = [sets.current_set(each) for each in sets.set_names()]
            return Outcome([_describe(each) for each in found], "\n".join(map(_line, found)))
        if not file:
            raise Refusal(f"Name the set and the file: ccqa question_sets {action} NAME FILE")
        if action == "export":
            version = sets.current_version(name)
            file.write_bytes(sets.export_set(version).encode())
        else:
            version = sets.save_set(SYSTEM, name, read_definition(file_at(file).content()))
        return Outcome(_describe(version.question_set), _line(version.question_set))


def _describe(each: QuestionSet) -> dict[str, Any]:
    return {"name": each.name, "version": each.number, "title": each.title, "keys": list(each.questions)}


def _line(each: QuestionSet) -> str:
    return f"{each.name}, version {each.number}: {each.title}, {len(each.questions)} questions"
