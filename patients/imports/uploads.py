"""Files that wait for a worker. They are kept in the database, which is all that the hosts share."""

import io
import tempfile
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import IO

from django.conf import settings
from django.core.files.uploadedfile import TemporaryUploadedFile, UploadedFile
from django.db import connection
from django.db.models import Max, QuerySet

from patients.importers.files import InputFile, file_at
from patients.importers.limits import MEGABYTE
from patients.importers.rows import UnreadableFile
from patients.importers.text import normalise
from patients.imports import notes
from patients.imports.models import ImportNote, UploadPiece
from patients.imports.pacing import Pace
from patients.models import ImportRun

_PIECE_BYTES = 2 * MEGABYTE


def uploaded(file: UploadedFile) -> InputFile:
    if isinstance(file, TemporaryUploadedFile):
        return file_at(Path(file.temporary_file_path()), file.name)
    return InputFile(file.name or "", file.size or 0, file.read)


def keep(run: ImportRun, files: Iterable[InputFile]) -> None:
    pace = Pace()
    for number, file in enumerate(files):
        piece = partial(UploadPiece.objects.create, run=run, file=number, name=normalise(file.name), size=file.size)
        try:
            with file.stream() as stream:
                piece(data=stream.read(_PIECE_BYTES))
                while data := stream.read(_PIECE_BYTES):
                    piece(data=data)
                    pace.give_way()
        except UnreadableFile as error:
            notes.note(run, ImportNote.Kind.REJECTED, file.name, str(error)).save()


def kept_files(run: ImportRun) -> Iterator[InputFile]:
    last = run.pieces.aggregate(last=Max("file"))["last"]
    for number in range(0 if last is None else last + 1):
        pieces = run.pieces.filter(file=number).order_by("pk")
        if about := pieces.values_list("name", "size").first():
            yield InputFile(*about, partial(_content, pieces), open=partial(_copy, pieces))


def discard(run: ImportRun) -> None:
    """A piece at a time, so that no one waits for the database."""
    if connection.vendor == "sqlite":
        # A feed may go on sending an erased patient, whose rejected rows would linger in free pages.
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA secure_delete = on")
    pace = Pace()
    for pk in list(run.pieces.values_list("pk", flat=True)):
        UploadPiece.objects.filter(pk=pk).delete()
        pace.give_way()


def _data(pieces: QuerySet[UploadPiece]) -> Iterator[bytes]:
    for pk in list(pieces.values_list("pk", flat=True)):
        yield from map(bytes, pieces.filter(pk=pk).values_list("data", flat=True))


def _content(pieces: QuerySet[UploadPiece]) -> bytes:
    content = io.BytesIO()
    content.writelines(_data(pieces))
    return content.getvalue()


def _copy(pieces: QuerySet[UploadPiece]) -> IO[bytes]:
    copy = tempfile.TemporaryFile(dir=settings.CCQA_HOME)  # noqa: SIM115
    copy.writelines(_data(pieces))
    copy.seek(0)
    return copy
