"""Reads files of any format. Each row, message, resource or document gives a Row or a Rejection."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import replace

from patients.importers.contents import Content, LooseDocument, Sheet, contents
from patients.importers.documents import loose
from patients.importers.files import InputFile
from patients.importers.formats import Format
from patients.importers.options import Options
from patients.importers.rows import Rejection, Row, UnreadableFile
from patients.importers.standards import cda, hl7v2
from patients.importers.standards.fhir import FhirFiles
from patients.importers.tables.layout import guess_uses, layout_of
from patients.importers.tables.records import read_row
from patients.importers.tables.table import Table


def read_files(files: Iterable[InputFile], options: Options) -> Iterator[Row | Rejection]:
    """FHIR's rows come last."""
    fhir = FhirFiles()
    for file in files:
        for content in contents(file):
            yield from [content] if isinstance(content, Rejection) else read_content(content, options, fhir)
    for rows in fhir.read():
        yield from rows


def read_file(name: str, data: bytes, options: Options | None = None) -> list[Row | Rejection]:
    return list(read_files([InputFile(name, len(data), lambda: data)], options or Options()))


def table_rows(table: Table, options: Options) -> Iterator[Row | Rejection]:
    """UnreadableFile comes from the call, never from iterating."""
    if next(table.rows(), None) is None:
        raise UnreadableFile("The table has no rows below its first line. It needs a header and rows.")
    layout = layout_of(table, guess_uses(table, options.uses(table)), options.day_first)
    return (row if isinstance(row, Rejection) else read_row(row, layout) for row in table.rows())


def read_content(content: Content, options: Options, fhir: FhirFiles) -> Iterator[Row | Rejection]:
    """FHIR is left in `fhir`. Its rows get no place, since their reading depends on the other files."""
    if isinstance(content, LooseDocument):
        # The same words may be another day's note, so here the path counts too.
        digest = _digest(content.data, content.file.folder, content.file.name)
        for row in loose.read(content.file, content.data, options):
            yield row if isinstance(row, Rejection) else _placed(row, digest)
        return
    try:
        if isinstance(content, Sheet):
            for row in table_rows(content.table, options):
                position = row.where.removeprefix(content.where)
                yield row if isinstance(row, Rejection) else _placed(row, content.digest, position)
        elif content.format is Format.FHIR:
            fhir.add(content.where, content.text)
        else:
            digest, empty = _digest(b"", content.text), True
            for row in (cda if content.format is Format.CDA else hl7v2).read(content.where, content.text):
                position, empty = row.where.removeprefix(content.where), False
                yield row if isinstance(row, Rejection) else _placed(row, digest, position, row.identifier)
            if empty:
                yield Rejection(content.where, "The file holds no message about a patient.")
    except UnreadableFile as error:
        yield Rejection(content.where, str(error))


def _placed(row: Row, file_digest: bytes, *position: str) -> Row:
    return replace(row, place=int.from_bytes(_digest(file_digest, *position)[:8], signed=True))


def _digest(data: bytes, *texts: str) -> bytes:
    return hashlib.sha256(data + "\0".join(texts).encode(errors="replace")).digest()
