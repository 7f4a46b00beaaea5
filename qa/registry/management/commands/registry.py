import datetime as dt
import math
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser
from django.utils import timezone

from ccqa_core.commands import Outcome
from ccqa_core.errors import Refusal
from ccqa_core.files import write_private
from patients import access
from patients.audit import SYSTEM
from qa.answers.commands import ModelCommand
from qa.catalog.questions import DEFAULT_SET
from qa.chart.searching import search_now
from qa.facts.set_choice import OfferedSets, set_with
from qa.registry import batches, exports, row_index, terminal
from qa.registry.columns import editing
from qa.registry.models import Batch, Column
from qa.registry.row_filters import is_settled_in_table, sift

BY_SUFFIX = {".csv": "csv", ".xlsx": "xlsx", ".json": "fhir"}
SEARCHED_FIRST = 9
# Screens have a command of their own.
_TABLES = Batch.objects.exclude(kind=Batch.Kind.SCREEN)


class Command(ModelCommand):
    help = "Run, list, export, cancel or resume registry tables, or prepare a clinic's summaries. Ctrl-C cancels."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=["run", "clinic", "list", "export", "cancel", "resume"])
        parser.add_argument("table", nargs="?", type=int, metavar="TABLE", help="its number")
        terminal.add_arguments(parser)
        parser.add_argument("--set", help="default: the one that has --keys, or that most patients' tumours choose")
        parser.add_argument("--keys", default="", help="such as CQ3,CQ5; default: the whole set")
        parser.add_argument("--question", action="append", metavar="TEXT", help="a column of your own; may be repeated")
        parser.add_argument(
            "--type",
            action="append",
            help="of each question or all: any, yes_no, choice:A,B, code:T1,T2, number:UNIT, ratio, date, text, list",
        )
        parser.add_argument(
            "--settle-in-table", action="store_true", help="keep doubtful answers out of the review queue"
        )
        parser.add_argument("--day", type=dt.date.fromisoformat, help="of a clinic, as YYYY-MM-DD; default: tomorrow")
        parser.add_argument("--to", type=Path, metavar="FILE", help="export to a .csv, .xlsx or .json (FHIR) file")
        parser.add_argument("--format", choices=list(exports.FORMATS), help="default: by the ending of --to")
        parser.add_argument("--signed", action="store_true", help="export only the rows that are signed off")

    def run(self, **options: Any) -> Outcome:
        action = options["action"]
        if action == "list":
            listed = [_facts(batch) for batch in _TABLES.order_by("pk")]
            return Outcome(listed, "\n".join(map(_text, listed)) or "There are no tables yet.")
        if action != "run" and (options["question"] or options["type"]):
            raise Refusal("--question and --type go with run.")
        # Before hours of work, not after.
        format_name = _format(options) if options["to"] or action == "export" else ""
        batch = _start(options) if action in ("run", "clinic") else _numbered(options["table"])
        if format_name and batch.kind != Batch.Kind.TABLE:
            raise Refusal("That is a clinic's list, which has nothing to export.")
        if action == "cancel":
            batches.cancel(SYSTEM, batch)
        if action == "resume":
            batches.resume(SYSTEM, batch)
        runs = action in ("run", "clinic", "resume") and not options["no_wait"]
        if runs:
            terminal.run_until_done(batch, "registry")
        facts = _facts(batch)
        if format_name:
            write_private(options["to"], exports.export(SYSTEM, batch, format_name, options["signed"]))
            facts["file"] = str(options["to"])
        return Outcome(facts, _text(facts), terminal.failure_of(batch) if runs else "")


def _start(options: dict[str, Any]) -> Batch:
    columns = _columns(options)
    patients, name = terminal.picked_patients(options)
    if options["action"] == "clinic":
        day = options["day"] or timezone.localdate() + dt.timedelta(days=1)
        return batches.start_clinic(SYSTEM, name, patients, day)
    keys = options["keys"].replace(",", " ").split()
    set_name = options["set"] or (set_with(keys) if keys else "")
    if not (set_name or columns):
        set_name = _set_of(patients, may_search=not options["no_wait"])
    queues = not options["settle_in_table"]
    return batches.start_table(SYSTEM, name, patients, set_name, keys, columns=columns, queues_doubts=queues)


def _columns(options: dict[str, Any]) -> list[Column]:
    texts, types = options["question"] or [], options["type"] or [""]
    if options["type"] and len(types) not in ({1, len(texts)} if texts else ()):
        raise Refusal("Give one --type for all the questions, or one for each --question.")
    if len(texts) > editing.MAX_COLUMNS:
        raise Refusal(f"A table takes at most {editing.MAX_COLUMNS} questions of its own.")
    parted = (each.partition(":") for each in cycle(types))
    return [
        editing.new_column(text, "" if kind == "any" else kind, detail.split(","), detail)
        for text, (kind, _, detail) in zip(texts, parted, strict=False)
    ]


def _set_of(patients: list[int], may_search: bool) -> str:
    """A few from all along the list are searched for tumours first. The table would search them anyway."""
    sample = patients[:: math.ceil(len(patients) / SEARCHED_FIRST) or 1] if may_search else []
    for patient_id in access.visible_patients(SYSTEM).filter(pk__in=sample).values_list("public_id", flat=True):
        with suppress(Refusal):  # the table says so in that patient's row
            search_now(access.open_patient(SYSTEM, patient_id, "find_tumours"))
    chosen = OfferedSets().for_most(sample or patients)
    return chosen.name if chosen else DEFAULT_SET


def _numbered(number: int | None) -> Batch:
    if number and (batch := _TABLES.filter(pk=number).first()):
        return batch
    raise Refusal("Give the number of a table. List them with: ccqa registry list")


def _format(options: dict[str, Any]) -> str:
    target = options["to"]
    if target is None or not (name := options["format"] or BY_SUFFIX.get(target.suffix.lower())):
        raise Refusal("Give --to with a file name that ends in .csv, .xlsx or .json.")
    if options["action"] == "clinic" or options["no_wait"]:
        raise Refusal("--to needs a table's answers, so it goes with neither clinic nor --no-wait.")
    terminal.check_target(target)
    return name


def _facts(batch: Batch) -> dict[str, Any]:
    facts = {"table": batch.pk, "kind": batch.kind} | terminal.progress_facts(batch)
    if batch.kind == Batch.Kind.TABLE:
        facts["question_set"] = batch.question_set.name or None
        if columns := batch.running_columns:
            facts["questions"] = {each.key: each.text for each in columns}
        if is_settled_in_table(batch):
            row_index.refresh_all(batch)
        groups = sift(batch, batches.visible_rows(SYSTEM, batch))
        facts |= {"in_review": len(groups["review"]), "signed": len(groups["signed"]), "lapsed": len(groups["lapsed"])}
    return facts


def _text(facts: dict[str, Any]) -> str:
    text = "{kind} {table} ({name}), {state}: {done} of {patients} patients done, {failed} failed."
    text += " {in_review} in review, {signed} signed off, {lapsed} lapsed." if "signed" in facts else ""
    text += " Set: {question_set}." if facts.get("question_set") else ""
    text += " Wrote {file}." if "file" in facts else ""
    return text.format_map(facts | {"kind": facts["kind"].capitalize()})
