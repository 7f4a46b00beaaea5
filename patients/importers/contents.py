"""Opens files, through any archives, and says what each holds."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ccqa_core.messages import Message
from patients.importers.archives import Allowance, gunzip, zip_members
from patients.importers.documents import markup
from patients.importers.files import InputFile
from patients.importers.formats import Format, recognise
from patients.importers.limits import MAX_CONTAINER_DEPTH
from patients.importers.rows import Rejection, UnreadableFile
from patients.importers.tables import excel, grid, jsonl
from patients.importers.tables.csv_header import is_table
from patients.importers.tables.reading import text_table
from patients.importers.tables.table import Table

_TABLE_NAMES = (".csv", ".tsv", ".jsonl", ".ndjson")


@dataclass(frozen=True)
class Sheet:
    """A table of rows about patients."""

    where: str
    table: Table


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


def _members(file: InputFile, data: bytes, found: Format, allowance: Allowance) -> Iterator[InputFile]:
    if found is Format.ZIP:
        yield from zip_members(file.name, data, allowance)
    else:
        unpacked = gunzip(data, allowance)
        yield replace(file, size=len(unpacked), read=lambda: unpacked)


def _held(file: InputFile, data: bytes, found: Format, text: str) -> list[Content | Rejection]:
    match found:
        case Format.FHIR | Format.CDA | Format.HL7:
            return [Messages(file.name, found, text)]
        case Format.XLSX | Format.XLS:
            return [each if isinstance(each, Rejection) else Sheet(*each) for each in excel.tables(file.name, data)]
        case Format.XML:
            markup.parse_xml(text)
            raise UnreadableFile(f"The file is {found}.")
        case Format.HTML if table := grid.html_table(file.name, markup.parse_html(text)):
            return [Sheet(file.name, table)]
        # A table's name counts only against taking it for a note, which would file all its patients under one.
        case Format.TEXT if jsonl.recognises(text) or is_table(text) or file.name.lower().endswith(_TABLE_NAMES):
            return [Sheet(file.name, text_table(file.name, text))]
    return [LooseDocument(file, data)]
