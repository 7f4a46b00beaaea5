"""Imports files. Each row ends as added, unchanged or rejected with a reason."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction

from patients import access, audit
from patients.audit import Actor
from patients.errors import Refusal
from patients.importers import MAX_FILE_BYTES, read_file
from patients.importers.rows import Rejection, Row, UnreadableFile
from patients.merging import RecordMerge
from patients.models import CareUnit, ImportRun, Patient
from patients.roles import IMPORTS_RECORDS


@dataclass(frozen=True)
class InputFile:
    name: str
    size: int
    read: Callable[[], bytes]

    def content(self) -> bytes:
        if self.size > MAX_FILE_BYTES:
            raise UnreadableFile(f"The file is over the limit of {MAX_FILE_BYTES // 2**20} MB. Split it.")
        try:
            return self.read()
        except OSError as error:
            raise UnreadableFile(f"The file cannot be read: {error.strerror}.") from None


def file_at(path: Path, name: str | None = None) -> InputFile:
    size = path.stat().st_size if path.exists() else 0
    return InputFile(name or path.name, size, partial(_read_to_limit, path))


def uploaded(file: UploadedFile) -> InputFile:
    return InputFile(file.name or "", file.size or 0, file.read)


def files_under(paths: Iterable[Path]) -> Iterator[InputFile]:
    for path in paths:
        if not path.exists():
            raise Refusal(f"There is no file or folder {path}.")
        if not path.is_dir():
            yield file_at(path)
            continue
        inside = [each.relative_to(path) for each in _walk(path, set())]
        shown = [each for each in inside if not any(part.startswith(".") for part in each.parts)]
        if not shown:
            raise Refusal(f"The folder {path} holds no files.")
        yield from (file_at(path / each, str(each)) for each in shown)


def import_files(actor: Actor, files: list[InputFile], source: str, unit: CareUnit) -> ImportRun:
    access.require_role(actor, IMPORTS_RECORDS, "import")
    if not 0 < len(source) <= 100:
        raise Refusal("A source's name takes 1 to 100 characters.")
    run = ImportRun.objects.create(user=actor.user, files=[file.name for file in files])
    patients: set[str] = set()
    try:
        for file in files:
            for identifier, rows in _rows_by_patient(file, run).items():
                if _import_patient(actor, run, rows, source, unit):
                    patients.add(identifier)
        run.finished = True
    finally:
        run.patients = len(patients)
        run.save()
    return run


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Unlike `rglob`, this follows links to folders and fails on one that cannot be read: neither is passed over."""
    seen.add(folder.resolve())
    for each in sorted(folder.iterdir()):
        if not each.is_dir():
            yield each
        elif each.resolve() not in seen:
            yield from _walk(each, seen)


def _read_to_limit(path: Path) -> bytes:
    """A pipe has no size to check beforehand."""
    with path.open("rb") as file:
        return file.read(MAX_FILE_BYTES + 1)


def _rows_by_patient(file: InputFile, run: ImportRun) -> dict[str, list[Row]]:
    rows: dict[str, list[Row]] = defaultdict(list)
    try:
        for row in read_file(file.name, file.content()):
            if isinstance(row, Rejection):
                _reject(run, row.where, row.reason)
            else:
                rows[row.identifier].append(row)
    except UnreadableFile as error:
        _reject(run, file.name, str(error))
    return rows


@transaction.atomic
def _import_patient(actor: Actor, run: ImportRun, rows: list[Row], source: str, unit: CareUnit) -> bool:
    """One short transaction a patient, so that questions are not held up. False if no row was taken."""
    key = {"source": source, "identifier": rows[0].identifier}
    stored = Patient.objects.select_for_update().filter(**key).first()
    # Otherwise an upload that names a patient would be a way into the record.
    if stored and not access.readable_patients(actor).filter(pk=stored.pk).exists():
        audit.record(actor, "import", stored.public_id, subject=run.public_id, allowed=False)
        for row in rows:
            _reject(run, row.where, "This patient belongs to a care unit that you are not in.")
        return False

    merge = RecordMerge(stored or Patient(**key, synthetic=rows[0].synthetic))
    outcomes = []
    for row in rows:
        try:
            outcomes.append(merge.add(row))
        except Refusal as refusal:
            _reject(run, row.where, str(refusal))
    if outcomes:
        merge.save()
        merge.patient.units.add(unit)
        audit.record(actor, "import", merge.patient.public_id, subject=run.public_id)
    run.added += sum(outcomes)
    run.unchanged += len(outcomes) - sum(outcomes)
    run.documents += len(merge.new_documents)
    return bool(outcomes)


def _reject(run: ImportRun, where: str, reason: str) -> None:
    run.rejected.append({"where": where, "reason": reason})
