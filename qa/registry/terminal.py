"""Batches on the command line: picking their patients, waiting for them, and how far they have come."""

from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser
from tqdm import tqdm

from ccqa_core.errors import Refusal
from patients.audit import SYSTEM
from patients.importers.files import file_at
from patients.records import patient_picker
from qa.pipeline import worker
from qa.registry import batches, scheduler
from qa.registry.models import Batch, Row


def add_arguments(parser: CommandParser) -> None:
    parser.add_argument("--patients", type=Path, metavar="FILE", help="identifiers, or a table with patient_id")
    parser.add_argument("--all", action="store_true", help="every patient, or every one of --source")
    parser.add_argument("--source", default="", help="needed where several sources have the same identifiers")
    parser.add_argument("--name", help="default: the name of the file of patients")
    parser.add_argument("--no-wait", action="store_true", help="leave the work to the site's worker")


def picked_patients(options: dict[str, Any]) -> tuple[list[int], str]:
    """With the batch's name."""
    listed = options["patients"]
    if bool(listed) == options["all"]:
        raise Refusal("Give either --patients FILE or --all.")
    if listed:
        identifiers = patient_picker.identifiers_in_file(file_at(listed))
        patients = patient_picker.find(SYSTEM, identifiers, options["source"]).complete()
    else:
        found = patient_picker.matching(SYSTEM, patient_picker.Filters(source=options["source"]))
        patients = list(found.values_list("pk", flat=True))
    return patients, options["name"] or (listed.stem[: batches.MAX_NAME_LENGTH] if listed else "All patients")


def check_target(target: Path) -> None:
    if target.is_dir() or not target.parent.is_dir():
        raise Refusal(f"{target} is not a file in a folder that exists.")


def run_until_done(batch: Batch, command: str) -> None:
    rows = batch.rows.all()
    try:
        with tqdm(desc=batch.subject.capitalize(), total=rows.count(), unit="patient", mininterval=2) as bar:
            while batches.progress_of(rows).pending:
                worker.run_until_done(scheduler.queued_jobs(batch), pause=0.5)
                scheduler.feed(batch)
                bar.update(batches.progress_of(rows).ended - bar.n)
    except KeyboardInterrupt:
        batches.cancel(SYSTEM, batch)
        raise Refusal(f"It is cancelled. Go on with: ccqa {command} resume {batch.pk}") from None


def progress_facts(batch: Batch) -> dict[str, Any]:
    scheduler.settle(batch)
    progress = batches.progress_of(batch.rows.all())
    counts = {"patients": progress.total, "done": progress.done, "failed": progress.failed}
    return {"name": batch.name, "state": progress.state, **counts}


def failure_of(batch: Batch) -> str:
    failed = batch.rows.filter(state=Row.State.FAILED)
    if (row := failed.first()) is None:
        return ""
    reason = row.failure or row.jobs.exclude(failure="").values_list("failure", flat=True).first()
    return f"{failed.count()} of {batch.rows.count()} patients failed. The first: {reason}"
