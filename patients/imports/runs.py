"""Imports files. Each row, message, resource or document ends as added, unchanged or rejected with a reason."""

import time
from collections import defaultdict
from contextlib import suppress

from django.core.files.uploadedfile import UploadedFile
from django.db import DataError, Error, connection, transaction
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from ccqa_core.messages import Message, edited
from ccqa_core.outages import is_disk_full, is_outage
from patients import access, audit
from patients.audit import Actor
from patients.importers.files import InputFile, file_at, files_under
from patients.importers.limits import MAX_SOURCE, MEGABYTE
from patients.importers.options import Options
from patients.importers.reading import read_files
from patients.importers.rows import Rejection, Row
from patients.importers.text import normalise
from patients.imports import identity
from patients.imports.record_merge import RecordMerge
from patients.models import CareUnit, DocumentChange, ImportRun, Patient
from patients.roles import IMPORTS_RECORDS

__all__ = ["ImportStopped", "InputFile", "file_at", "files_under", "import_files", "uploaded"]

# Rows of several files are stored together, so that a patient's folder makes one version and not one a file.
_HELD_BYTES = 128 * MEGABYTE
_BYTES_AN_ENTRY = 500
_FILES_NAMED = 100
# SQLite has no queue for writers: one that waits tries again, at first every 25 ms or less, and needs a gap.
_WRITING_SECONDS, _GAP_SECONDS = 0.1, 0.027
# Any number will do that no other advisory lock has.
_IMPORT_LOCK = 0x43435141_494D50


class ImportStopped(Refusal):
    """The database or its disk gave out. Each patient is stored whole or not at all."""


def uploaded(file: UploadedFile) -> InputFile:
    return InputFile(file.name or "", file.size or 0, file.read)


def import_files(
    actor: Actor, files: list[InputFile], source: str, unit: CareUnit, options: Options | None = None
) -> ImportRun:
    access.require_role(actor, IMPORTS_RECORDS, "import")
    if not 0 < len(source) <= MAX_SOURCE or "\0" in source:
        raise Refusal(Message("A source's name takes 1 to {most} characters.", most=MAX_SOURCE))
    run = ImportRun(user=actor.user, files=[normalise(file.name) for file in files[:_FILES_NAMED]])
    work = _Import(actor, run, source, unit)
    try:
        run.save()
        for rows in read_files(files, options or Options()):
            work.take(rows)
        work.store()
        run.finished = True
        run.save()
    except BaseException as error:
        run.finished = False
        with suppress(Error):  # the first error is the one to tell of
            run.save()
        if isinstance(error, Error) and is_outage(error):
            raise _stopped(error, run) from error
        raise
    return run


class _Import:
    def __init__(self, actor: Actor, run: ImportRun, source: str, unit: CareUnit) -> None:
        self.actor, self.run, self.source, self.unit = actor, run, source, unit
        self._held: dict[tuple[str, str], list[Row]] = defaultdict(list)
        self._held_bytes = 0
        self._patients: set[int] = set()

    def take(self, rows: list[Row | Rejection]) -> None:
        for row in rows:
            if isinstance(row, Rejection):
                _note(self.run.rejected, row.where, row.reason)
            else:
                self._held[row.issuer, row.identifier].append(row)
                self._held_bytes += sum(len(entry.text) + _BYTES_AN_ENTRY for entry in row.entries)
        rows.clear()
        if self._held_bytes > _HELD_BYTES:
            self.store()

    def store(self) -> None:
        """One short transaction a patient, so that questions are not held up."""
        writing_since = time.monotonic()
        for key in list(self._held):
            rows = self._held.pop(key)
            try:
                self._store_patient(rows)
            except DataError:
                for row in rows:
                    _note(self.run.rejected, row.where, "This patient's rows hold a value that cannot be stored.")
            if connection.vendor == "sqlite" and time.monotonic() - writing_since > _WRITING_SECONDS:
                time.sleep(_GAP_SECONDS)
                writing_since = time.monotonic()
        self._held_bytes = 0

    def _store_patient(self, rows: list[Row]) -> None:
        added, taken, refused = 0, [], []
        with transaction.atomic():
            _wait_for_other_imports()
            try:
                patient = self._patient(max(rows, key=lambda row: (bool(row.birth_date), bool(row.name))))
            except Refusal as refusal:
                for row in rows:
                    _note(self.run.rejected, row.where, str(refusal))
                return
            is_new, merge = patient.pk is None, RecordMerge(patient, self.run)
            for row in rows:
                try:
                    added += merge.add(row)
                    taken.append(row)
                except Refusal as refusal:
                    refused.append(Rejection(row.where, str(refusal)))
            if taken:
                merge.save()
                identity.remember(patient, taken, self.source)
                patient.units.add(self.unit)
                audit.record(self.actor, "import", patient.public_id, subject=self.run.public_id)
        if taken:
            self._patients.add(patient.pk)
        self._count(merge, added, taken, refused)
        if is_new and patient.source != self.source:
            reason = Message(
                "Another patient has this identifier, from another issuer, and no name and birth date show them to "
                "be the same. This one is kept apart, in the source {source}.",
                source=patient.source,
            )
            _note(self.run.kept_apart, rows[0].where, reason)

    def _patient(self, row: Row) -> Patient:
        found = identity.patient_for(row, self.source)
        if found.pk is None:
            return found
        # Otherwise an upload that names a patient would be a way into the record.
        if not access.may_read(self.actor, found):
            audit.record(self.actor, "import", found.public_id, subject=self.run.public_id, allowed=False)
            raise Refusal("This patient belongs to a care unit that you are not in.")
        patient = Patient.objects.select_for_update().get(pk=found.pk)
        if (patient.identifier, patient.issuer) != (found.identifier, found.issuer):
            patient.identifier, patient.issuer = found.identifier, found.issuer
            patient.save()
        return patient

    def _count(self, merge: RecordMerge, added: int, taken: list[Row], refused: list[Rejection]) -> None:
        run = self.run
        run.patients = len(self._patients)
        run.added += added
        run.unchanged += len(taken) - added
        run.documents += sum(document.until_version is None for document in merge.new_documents)
        run.superseded += sum(change.action == DocumentChange.Action.SUPERSEDED for change in merge.changes)
        run.withdrawn += sum(change.action == DocumentChange.Action.WITHDRAWN for change in merge.changes)
        for rejection in refused:
            _note(run.rejected, rejection.where, rejection.reason)
        for row in taken:
            for entry in row.entries:
                if entry.unread:
                    _note(run.unread, row.where, entry.text)


def _wait_for_other_imports() -> None:
    """Which patient a row is about depends on those stored so far, and a new one has no row to lock."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [_IMPORT_LOCK])


def _stopped(error: Error, run: ImportRun) -> ImportStopped:
    if is_disk_full(error):
        message = _(
            "The import stopped because the database's disk is full. Patients stored so far: %(count)s. "
            "Free some space and import the same files again: what is already in is not doubled."
        )
    else:
        message = _(
            "The import stopped because the database could not be reached. Patients stored so far: %(count)s. "
            "Import the same files again: what is already in is not doubled."
        )
    return ImportStopped(message % {"count": run.patients})


def _note(notes: list[dict[str, str]], where: str, reason: str) -> None:
    notes.append({"where": edited(where, normalise), "reason": edited(reason, normalise)})
