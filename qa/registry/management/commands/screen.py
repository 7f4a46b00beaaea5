import json
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from ccqa_core.commands import Outcome
from ccqa_core.errors import Refusal
from ccqa_core.files import write_private
from patients.audit import SYSTEM
from patients.importers.decoding import decode
from patients.importers.files import file_at
from patients.records.patient_picker import Filters
from qa.answers.commands import ModelCommand
from qa.registry import batches, row_index, terminal
from qa.registry.models import Batch, Criterion, Standing
from qa.registry.screening import drafts, log, screens, watching
from qa.registry.screening.drafts import Draft


class Command(ModelCommand):
    help = "Screen patients by a trial's criteria, or list, export, cancel or resume screens. Ctrl-C cancels."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=["split", "run", "list", "export", "cancel", "resume"])
        parser.add_argument("screen", nargs="?", type=int, metavar="SCREEN", help="its number")
        parser.add_argument("--criteria", type=Path, metavar="FILE", help="as text, under their two headings")
        terminal.add_arguments(parser)
        parser.add_argument("--watch", action="store_true", help="screen again when a record changes")
        parser.add_argument("--to", type=Path, metavar="FILE", help="export the log to a .csv or .jsonl file")

    def run(self, **options: Any) -> Outcome:
        action, target = options["action"], options["to"]
        if action == "list":
            listed = [_facts(each) for each in Batch.objects.filter(kind=Batch.Kind.SCREEN).order_by("pk")]
            return Outcome(listed, "\n".join(map(_text, listed)) or "There are no screens yet.")
        if action == "split":
            shown = [_described(each) for each in drafts.as_criteria(self._drafts(options["criteria"]))]
            return Outcome(shown, "\n".join(map(_line, shown)))
        if target or action == "export":
            _check_target(target, options["no_wait"])
        batch = self._start(options) if action == "run" else _numbered(options["screen"])
        if action in ("cancel", "resume"):
            (batches.cancel if action == "cancel" else batches.resume)(SYSTEM, batch)
        if runs := action in ("run", "resume") and not options["no_wait"]:
            terminal.run_until_done(batch, "screen")
        facts = _facts(batch)
        if target:
            lines = (f"{json.dumps(each, ensure_ascii=False)}\n".encode() for each in log.entries(SYSTEM, batch))
            write_private(target, log.as_csv(SYSTEM, batch) if target.suffix.lower() == ".csv" else lines)
            facts["file"] = str(target)
        return Outcome(facts, _text(facts), terminal.failure_of(batch) if runs else "")

    def _drafts(self, path: Path | None) -> list[Draft]:
        """Nobody has confirmed the computations, so none of them rules a patient out."""
        if path is None:
            raise Refusal("Give --criteria FILE.")
        if (file := file_at(path)).size > 4 * drafts.MAX_PASTED:
            raise Refusal(f"The criteria take at most {drafts.MAX_PASTED} characters in all.")
        found, split = drafts.from_pasted(decode(file.content()), Criterion.Way.CHECKED)
        if not split.headed:
            self.say("No heading says which are exclusions, so all are taken as inclusions.")
        for line in split.passed_over:
            self.say(f"Passed over, as no criterion: {line}")
        return found

    def _start(self, options: dict[str, Any]) -> Batch:
        found = self._drafts(options["criteria"])
        patients, _ = terminal.picked_patients(options)
        name = options["name"] or options["criteria"].stem[: batches.MAX_NAME_LENGTH]
        batch = screens.start(SYSTEM, screens.Plan(name, found, watching=options["watch"]), patients)
        if options["all"]:
            watching.follow(SYSTEM, batch, Filters(source=options["source"]))
        return batch


def _check_target(target: Path | None, no_wait: bool) -> None:
    if target is None or target.suffix.lower() not in (".csv", ".jsonl"):
        raise Refusal("Give --to with a file name that ends in .csv or .jsonl.")
    if no_wait:
        raise Refusal("--to needs the answers, so it does not go with --no-wait.")
    terminal.check_target(target)


def _numbered(number: int | None) -> Batch:
    if number and (batch := Batch.objects.filter(pk=number, kind=Batch.Kind.SCREEN).first()):
        return batch
    raise Refusal("Give the number of a screen. List them with: ccqa screen list")


def _described(criterion: Criterion) -> dict[str, Any]:
    kind = "exclusion" if criterion.exclusion else "inclusion"
    computation = None if criterion.way == Criterion.Way.READ else criterion.formula
    return {"key": criterion.key, "kind": kind, "criterion": criterion.text, "computation": computation}


def _line(described: dict[str, Any]) -> str:
    computed = f"\n     Computed: {described['computation']}" if described["computation"] else ""
    return f"{described['key']:<5}{described['criterion']}{computed}"


def _facts(batch: Batch) -> dict[str, Any]:
    facts = {"screen": batch.pk} | terminal.progress_facts(batch)
    row_index.refresh_all(batch)
    groups = (each for each in Standing.Group if each != Standing.Group.UNANSWERED)
    return facts | {each.name.lower(): batch.rows.filter(standing__group=each).count() for each in groups}


def _text(facts: dict[str, Any]) -> str:
    text = (
        "Screen {screen} ({name}), {state}: {done} of {patients} patients done, {failed} failed. "
        "{likely} likely, {possible} possible, {unlikely} unlikely, {ruled_out} ruled out."
    )
    return (text + " Wrote {file}." * ("file" in facts)).format_map(facts)
