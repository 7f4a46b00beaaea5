from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from ccqa_core.commands import Outcome
from ccqa_core.errors import Refusal
from patients.audit import SYSTEM
from patients.importers.files import file_at
from qa.answers import sets
from qa.answers.commands import ModelCommand
from qa.catalog.definitions import read_definition
from qa.catalog.question_sets import QuestionSet
from qa.review.set_edits import Change, Verdict, changes_of, cost_of, save_edit


class Command(ModelCommand):
    help = "List question sets, export one as JSON, or import a JSON or TOML file as its next version."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=["list", "export", "import"])
        parser.add_argument("name", nargs="?")
        parser.add_argument("file", nargs="?", type=Path)
        parser.add_argument("--meaning", choices=["same", "new"], help="of the questions that the file rewords")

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
            definition = read_definition(file_at(file).content())
            verdicts = {each.key: _verdict(each, options["meaning"]) for each in changes_of(name, definition)}
            version = save_edit(SYSTEM, name, definition, None, verdicts)
        return Outcome(_describe(version.question_set), _line(version.question_set))


def _verdict(change: Change, meaning: str | None) -> Verdict:
    if change.reworded and change.has_work and not meaning:
        raise Refusal(f"{cost_of(change)} Give --meaning same to keep them, or --meaning new if they no longer count.")
    formerly = change.after.formerly if change.after else {}
    renamed = {old: new for new, names in formerly.items() for old in names if old in change.gone_options}
    if meaning == "same" and set(change.gone_options) - renamed.keys() and set(change.new_options) - formerly.keys():
        raise Refusal(f'Say what the new options of {change.key} were, as in "formerly": {{"New name": ["Old name"]}}.')
    return Verdict(meaning == "same" or not change.reworded, renamed)


def _describe(each: QuestionSet) -> dict[str, Any]:
    return {"name": each.name, "version": each.number, "title": each.title, "keys": list(each.questions)}


def _line(each: QuestionSet) -> str:
    return f"{each.name}, version {each.number}: {each.title}, {len(each.questions)} questions"
