"""Imports files. Each row, message, resource or document ends as added, unchanged or rejected with a reason."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from uuid import UUID, uuid4

from django.conf import settings
from django.db import Error
from django.db.models.functions import Now

from ccqa_core import tasks
from ccqa_core.errors import Refusal
from ccqa_core.messages import Message
from ccqa_core.outages import is_disk_full, is_outage
from ccqa_core.tasks import Claim
from patients import access, audit
from patients.audit import Actor
from patients.importers.files import InputFile
from patients.importers.limits import MAX_SOURCE
from patients.importers.options import Options
from patients.importers.reading import read_files
from patients.importers.rows import Rejection
from patients.importers.text import normalise
from patients.imports import notes, uploads
from patients.imports.choices import Choices
from patients.imports.models import ImportNote
from patients.imports.pacing import Pace
from patients.imports.spool import Spool, spool_in
from patients.imports.storing import Lost, store_group
from patients.imports.summaries import open_run
from patients.models import CareUnit, ImportRun
from patients.roles import IMPORTS_RECORDS

INTERRUPTED = "The import was interrupted. Import the same files again: what is already in is not doubled."
_FILES_NAMED = 100
_NOTES_AT_ONCE = 500
_REPORT_SECONDS = 2


class ImportStopped(Refusal):
    """The database or its disk gave out. Each patient is stored whole or not at all."""


def import_files(
    actor: Actor, files: list[InputFile], source: str, unit: CareUnit, choices: Choices | None = None
) -> ImportRun:
    """Here and now."""
    choices = choices or Choices()
    with _begun(actor, files, source, unit, choices) as claim:
        read_and_store(claim, actor, files, choices)
        claim.end(ImportRun.Status.DONE, finished=True)
    claim.task.refresh_from_db()
    return claim.task


def queue_files(
    actor: Actor, files: list[InputFile], source: str, unit: CareUnit, choices: Choices, *, from_feed: bool = False
) -> ImportRun:
    """Keeps the files for a worker."""
    with _begun(actor, files, source, unit, choices, from_feed) as claim:
        uploads.keep(claim.task, files)
        stored = replace(choices, address=actor.address).to_json()
        tasks.requeue(claim.held(), work=ImportRun.Work.UPLOADED, choices=stored)
    claim.task.refresh_from_db()
    return claim.task


def cancel(actor: Actor, run_id: UUID) -> ImportRun:
    """The patients who are stored by then stay."""
    run = open_run(actor, run_id, "cancel_import")
    reading = ImportRun.objects.filter(pk=run.pk, work__in=[ImportRun.Work.AT_HAND, ImportRun.Work.UPLOADED])
    if tasks.cancel(reading):
        audit.record(actor, "cancel_import", subject=run.public_id)
    run.refresh_from_db()
    return run


def read_and_store(claim: Claim[ImportRun], actor: Actor, files: Iterable[InputFile], choices: Choices) -> None:
    """Goes on from the last patient stored. Raises Lost."""
    run, pace = claim.task, Pace()
    with spool_in(settings.CCQA_HOME) as spool:
        count = _read(claim, files, choices.reading, spool)
        # After an upgrade the files may read otherwise, and then no place in them is known to be reached.
        done = run.groups_done if (count, spool.count()) == (run.rows_read, run.groups) else 0
        claim.held().update(rows_read=count, groups=spool.count(), groups_done=done)
        for rows in spool.groups(skipping=done):
            store_group(claim, actor, choices, rows)
            pace.give_way()


def why_stopped(error: BaseException, run: ImportRun) -> str:
    """Nothing for an error that is not the database's or the disk's."""
    with suppress(Error):
        run.refresh_from_db()
    if is_disk_full(error):
        return Message(
            "The import stopped because the database's disk is full. Patients stored so far: {count}. "
            "Free some space and import the same files again: what is already in is not doubled.",
            count=run.patients,
        )
    if is_outage(error):
        return Message(
            "The import stopped because the database could not be reached. Patients stored so far: {count}. "
            "Import the same files again: what is already in is not doubled.",
            count=run.patients,
        )
    return ""


@contextmanager
def _begun(
    actor: Actor, files: list[InputFile], source: str, unit: CareUnit, choices: Choices, from_feed: bool = False
) -> Iterator[Claim[ImportRun]]:
    access.require_role(actor, IMPORTS_RECORDS, "import")
    if not 0 < len(source) <= MAX_SOURCE or "\0" in source:
        raise Refusal(Message("A source's name takes 1 to {most} characters.", most=MAX_SOURCE))
    run = ImportRun(
        user=actor.user,
        files=[normalise(file.name) for file in files[:_FILES_NAMED]],
        from_feed=from_feed,
        source=source,
        unit=unit,
        status=ImportRun.Status.RUNNING,
        claim=uuid4(),
        lease_until=Now() + ImportRun.LEASE,
    )
    claim = Claim([run])
    try:
        run.save()
        with tasks.staying_alive(claim.renew), suppress(Lost):
            yield claim
    except BaseException as error:
        stopped = why_stopped(error, run) if run.pk else ""
        with suppress(Error):  # the first error is the one to tell of
            claim.end(ImportRun.Status.FAILED, failure=stopped or INTERRUPTED)
        if stopped:
            raise ImportStopped(stopped) from error
        raise


def _read(claim: Claim[ImportRun], files: Iterable[InputFile], options: Options, spool: Spool) -> int:
    run, count, reported = claim.task, 0, time.monotonic()
    rejected: list[ImportNote] = []
    run.notes.filter(of_reading=True).delete()
    for count, row in enumerate(read_files(files, options), 1):
        if isinstance(row, Rejection):
            rejected.append(notes.note(run, ImportNote.Kind.REJECTED, row.where, row.reason, of_reading=True))
        else:
            spool.add(row)
        if len(rejected) >= _NOTES_AT_ONCE or time.monotonic() - reported > _REPORT_SECONDS:
            if not claim.held().update(rows_read=max(count, run.rows_read)):
                raise Lost
            ImportNote.objects.bulk_create(rejected)
            rejected, reported = [], time.monotonic()
    ImportNote.objects.bulk_create(rejected)
    return count
