"""Opens files, through any archives, and says what each holds."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ccqa_core.messages import Message
from patients.importers.archives import Allowance, gunzip, zip_members
from patients.importers.decoding import decoded_pieces
from patients.importers.documents import markup
from patients.importers.files import InputFile
from patients.importers.formats import Format, plain_start, recognise
from patients.importers.limits import MAX_CONTAINER_DEPTH, MEGABYTE
from patients.importers.rows import Rejection, UnreadableFile
from patients.importers.tables import excel, grid, jsonl
from patients.importers.tables.csv_header import is_table
from patients.importers.tables.reading import text_table
from patients.importers.tables.table import Table

_TABLE_NAMES = (".csv", ".tsv", ".jsonl", ".ndjson")
_READ_WHOLE_BYTES = 16 * MEGABYTE


@dataclass(frozen=True)
class Sheet:
    """A table of rows about patients."""

    where: str
    table: Table
    # Of the file's content and the sheet's title, whatever the file is called.
    digest: bytes


@dataclass(frozen=True)
class Messages:
    """FHIR, CDA or HL7 v2, which name their own patients."""

    where: str
    format: Format
    text: str


@dataclass(frozen=True)
class LooseDocument:
    file: InputFile
    data: bytes


Content = Sheet | Messages | LooseDocument


def contents(file: InputFile, depth: int = 0, allowance: Allowance | None = None) -> Iterator[Content | Rejection]:
    try:
        if file.size > _READ_WHOLE_BYTES and (sheet := _long_table(file)):
            yield sheet
            return
        data = file.content()
        found, text = recognise(data)
        if found in (Format.ZIP, Format.GZIP):
            if depth >= MAX_CONTAINER_DEPTH:
                raise UnreadableFile(
                    Message("Archives are nested past the limit of {most} levels.", most=MAX_CONTAINER_DEPTH)
                )
            allowance = allowance or Allowance.of(data)
            for member in _members(file, data, found, allowance):
                yield from contents(member, depth + 1, allowance)
        else:
            held = _held(file, data, found, text)
            del data, text
            yield from held
    except UnreadableFile as error:
        yield Rejection(file.name, str(error))


def _long_table(file: InputFile) -> Sheet | None:
    def pieces() -> Iterator[str]:
        with file.stream() as stream:
            yield from decoded_pieces(stream)

    with file.stream() as stream:
        start = plain_start(stream)
    if not (start and _is_table(file, start)):
        return None
    with file.stream() as stream:
        digest = hashlib.sha256()
        while block := stream.read(MEGABYTE):
            digest.update(block)
    return Sheet(file.name, text_table(file.name, start, pieces), digest.digest())


def _is_table(file: InputFile, text: str) -> bool:
    """A table's name counts only against taking it for a note, which would file all its patients under one."""
    return jsonl.recognises(text) or is_table(text) or file.name.lower().endswith(_TABLE_NAMES)


def _members(file: InputFile, data: bytes, found: Format, allowance: Allowance) -> Iterator[InputFile]:
    if found is Format.ZIP:
        yield from zip_members(file.name, data, allowance)
    else:
        unpacked = gunzip(data, allowance)
        yield replace(file, size=len(unpacked), read=lambda: unpacked, open=None)


def _held(file: InputFile, data: bytes, found: Format, text: str) -> list[Content | Rejection]:
    def sheet(where: str, table: Table) -> Sheet:
        return Sheet(
            where, table, hashlib.sha256(data).digest() + where.removeprefix(file.name).encode(errors="replace")
        )

    match found:
        case Format.FHIR | Format.CDA | Format.HL7:
            return [Messages(file.name, found, text)]
        case Format.XLSX | Format.XLS:
            return [each if isinstance(each, Rejection) else sheet(*each) for each in excel.tables(file.name, data)]
        case Format.XML:
            markup.parse_xml(text)
            raise UnreadableFile(f"The file is {found}.")
        case Format.HTML if table := grid.html_table(file.name, markup.parse_html(text)):
            return [sheet(file.name, table)]
        case Format.TEXT if _is_table(file, text):
            return [sheet(file.name, text_table(file.name, text))]
    return [LooseDocument(file, data)]
