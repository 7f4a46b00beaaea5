import datetime as dt
import math
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser
from django.utils import timezone
from tqdm import tqdm

from ccqa_core.commands import Outcome
from ccqa_core.errors import Refusal
from ccqa_core.files import write_private
from patients import access
from patients.audit import SYSTEM
from patients.importers.files import file_at
from patients.records import patient_picker
from qa.answers.commands import ModelCommand
from qa.catalog.questions import DEFAULT_SET
from qa.chart.searching import search_now
from qa.facts.set_choice import OfferedSets, set_with
from qa.pipeline import worker
from qa.registry import batches, exports, scheduler
from qa.registry.models import Batch, Row
from qa.registry.row_filters import sift

BY_SUFFIX = {".csv": "csv", ".xlsx": "xlsx", ".json": "fhir"}
SEARCHED_FIRST = 9


class Command(ModelCommand):
    help = "Run, list, export, cancel or resume registry tables, or prepare a clinic's summaries. Ctrl-C cancels."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=["run", "clinic", "list", "export", "cancel", "resume"])
        parser.add_argument("table", nargs="?", type=int, metavar="TABLE", help="its number")
        parser.add_argument("--patients", type=Path, metavar="FILE", help="identifiers, or a table with patient_id")
        parser.add_argument("--all", action="store_true", help="every patient, or every one of --source")
        parser.add_argument("--source", default="", help="needed where several sources have the same identifiers")
        parser.add_argument("--name", help="default: the name of the file of patients")
        parser.add_argument("--set", help="default: the one that has --keys, or that most patients' tumours choose")
        parser.add_argument("--keys", default="", help="such as CQ3,CQ5; default: the whole set")
        parser.add_argument("--day", type=dt.date.fromisoformat, help="of a clinic, as YYYY-MM-DD; default: tomorrow")
        parser.add_argument("--no-wait", action="store_true", help="leave the work to the site's worker")
        parser.add_argument("--to", type=Path, metavar="FILE", help="export to a .csv, .xlsx or .json (FHIR) file")
        parser.add_argument("--format", choices=list(exports.FORMATS), help="default: by the ending of --to")
        parser.add_argument("--signed", action="store_true", help="export only the rows that are signed off")

    def run(self, **options: Any) -> Outcome:
        action = options["action"]
        if action == "list":
            listed = [_facts(batch) for batch in Batch.objects.order_by("pk")]
            return Outcome(listed, "\n".join(map(_text, listed)) or "There are no tables yet.")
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
            _run_until_done(batch)
        facts = _facts(batch)
        if format_name:
            write_private(options["to"], exports.export(SYSTEM, batch, format_name, options["signed"]))
            facts["file"] = str(options["to"])
        return Outcome(facts, _text(facts), _failure(batch, facts) if runs else "")


def _start(options: dict[str, Any]) -> Batch:
    listed = options["patients"]
    if bool(listed) == options["all"]:
        raise Refusal("Give either --patients FILE or --all.")
    if listed:
        patients = patient_picker.find(
            SYSTEM, patient_picker.identifiers_in_file(file_at(listed)), options["source"]
        ).complete()
    else:
        found = patient_picker.matching(SYSTEM, patient_picker.Filters(source=options["source"]))
        patients = list(found.values_list("pk", flat=True))
    name = options["name"] or (listed.stem[: batches.MAX_NAME_LENGTH] if listed else "All patients")
    if options["action"] == "clinic":
        day = options["day"] or timezone.localdate() + dt.timedelta(days=1)
        return batches.start_clinic(SYSTEM, name, patients, day)
    keys = options["keys"].replace(",", " ").split()
    set_name = options["set"] or (set_with(keys) if keys else _set_of(patients, may_search=not options["no_wait"]))
    return batches.start_table(SYSTEM, name, patients, set_name, keys)


def _set_of(patients: list[int], may_search: bool) -> str:
    """A few from all along the list are searched for tumours first. The table would search them anyway."""
    sample = patients[:: math.ceil(len(patients) / SEARCHED_FIRST) or 1] if may_search else []
    for patient_id in access.visible_patients(SYSTEM).filter(pk__in=sample).values_list("public_id", flat=True):
        with suppress(Refusal):  # the table says so in that patient's row
            search_now(access.open_patient(SYSTEM, patient_id, "find_tumours"))
    chosen = OfferedSets().for_most(sample or patients)
    return chosen.name if chosen else DEFAULT_SET


def _numbered(number: int | None) -> Batch:
    if number and (batch := Batch.objects.filter(pk=number).first()):
        return batch
    raise Refusal("Give the number of a table. List them with: ccqa registry list")


def _format(options: dict[str, Any]) -> str:
    target = options["to"]
    if target is None or not (name := options["format"] or BY_SUFFIX.get(target.suffix.lower())):
        raise Refusal("Give --to with a file name that ends in .csv, .xlsx or .json.")
    if options["action"] == "clinic" or options["no_wait"]:
        raise Refusal("--to needs a table's answers, so it goes with neither clinic nor --no-wait.")
    if target.is_dir() or not target.parent.is_dir():
        raise Refusal(f"{target} is not a file in a folder that exists.")
    return name


def _run_until_done(batch: Batch) -> None:
    rows = batch.rows.all()
    try:
        with tqdm(desc=batch.subject.capitalize(), total=rows.count(), unit="patient", mininterval=2) as bar:
            while batches.progress_of(rows).pending:
                worker.run_until_done(scheduler.queued_jobs(batch), pause=0.5)
                scheduler.feed(batch)
                bar.update(batches.progress_of(rows).ended - bar.n)
    except KeyboardInterrupt:
        batches.cancel(SYSTEM, batch)
        raise Refusal(f"It is cancelled. Go on with: ccqa registry resume {batch.pk}") from None


def _facts(batch: Batch) -> dict[str, Any]:
    scheduler.settle(batch)
    progress = batches.progress_of(batch.rows.all())
    facts = {"table": batch.pk, "kind": batch.kind, "name": batch.name, "state": progress.state}
    facts |= {"patients": progress.total, "done": progress.done, "failed": progress.failed}
    if batch.kind == Batch.Kind.TABLE:
        facts["question_set"] = batch.asks.name
        groups = sift(batch, batches.visible_rows(SYSTEM, batch))
        facts |= {"in_review": len(groups["review"]), "signed": len(groups["signed"]), "lapsed": len(groups["lapsed"])}
    return facts


def _text(facts: dict[str, Any]) -> str:
    text = "{kind} {table} ({name}), {state}: {done} of {patients} patients done, {failed} failed."
    text += (
        " {in_review} in review, {signed} signed off, {lapsed} lapsed. Set: {question_set}."
        if "signed" in facts
        else ""
    )
    text += " Wrote {file}." if "file" in facts else ""
    return text.format_map(facts | {"kind": facts["kind"].capitalize()})


def _failure(batch: Batch, facts: dict[str, Any]) -> str:
    if (row := batch.rows.filter(state=Row.State.FAILED).first()) is None:
        return ""
    reason = row.failure or row.jobs.exclude(failure="").values_list("failure", flat=True).first()
    return f"{facts['failed']} of {facts['patients']} patients failed. The first: {reason}"
