"""Reads files of any format. Each row, message, resource or document gives a Row or a Rejection."""

from collections.abc import Iterable, Iterator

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


def read_files(files: Iterable[InputFile], options: Options) -> Iterator[list[Row | Rejection]]:
    """A list for each file, sheet or member of an archive. FHIR's come last."""
    fhir = FhirFiles()
    for file in files:
        for content in contents(file):
            yield [content] if isinstance(content, Rejection) else _read(content, options, fhir)
    yield from map(list, fhir.read())


def read_file(name: str, data: bytes, options: Options | None = None) -> list[Row | Rejection]:
    lists = read_files([InputFile(name, len(data), lambda: data)], options or Options())
    return [row for rows in lists for row in rows]


def table_rows(table: Table, options: Options) -> Iterator[Row | Rejection]:
    """UnreadableFile comes from the call, never from iterating."""
    if next(table.rows(), None) is None:
        raise UnreadableFile("The table has no rows below its first line. It needs a header and rows.")
    layout = layout_of(table, guess_uses(table, options.uses(table)), options.day_first)
    return (row if isinstance(row, Rejection) else read_row(row, layout) for row in table.rows())


def _read(content: Content, options: Options, fhir: FhirFiles) -> list[Row | Rejection]:
    if isinstance(content, LooseDocument):
        return list(loose.read(content.file, content.data, options))
    try:
        if isinstance(content, Sheet):
            return list(table_rows(content.table, options))
        if content.format is Format.FHIR:
            fhir.add(content.where, content.text)
            return []
        rows = list((cda if content.format is Format.CDA else hl7v2).read(content.where, content.text))
        return rows or [Rejection(content.where, "The file holds no message about a patient.")]
    except UnreadableFile as error:
        return [Rejection(content.where, str(error))]
