"""How files would be read, from their first rows. Nothing is stored."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain, islice

from patients.importers.contents import LooseDocument, Sheet, contents
from patients.importers.documents import loose, ocr
from patients.importers.files import InputFile
from patients.importers.options import Options
from patients.importers.reading import read_content, table_rows
from patients.importers.rows import Rejection, Row, UnreadableFile
from patients.importers.standards.fhir import FhirFiles
from patients.importers.tables.layout import Use, guess_uses
from patients.importers.tables.table import Table, TableRow

_FILES = 200
_DOCUMENTS = 8
_ROWS_TRIED = 200
_ROWS_SHOWN = 4
_EXAMPLES = 2
_PEOPLE = 20
_MESSAGE_CHARACTERS = 2_000_000
# Each column is a field of the form, and Django takes 1,000.
_COLUMNS = 900


@dataclass(frozen=True)
class Column:
    name: str
    use: Use
    examples: list[str]


@dataclass
class TablePreview:
    """For all the tables that have these columns, from the first of them."""

    signature: str
    places: list[str]
    columns: list[Column]
    problem: str = ""
    rows: list[Row] = field(default_factory=list)
    rejections: list[Rejection] = field(default_factory=list)
    tried: int = 0


@dataclass
class Preview:
    tables: dict[str, TablePreview] = field(default_factory=dict)
    documents: list[Row | Rejection] = field(default_factory=list)
    # The places of those whose text, and so whose heading, is not known until the import.
    scans: list[str] = field(default_factory=list)
    document_count: int = 0
    standards: dict[str, int] = field(default_factory=dict)
    rejections: list[Rejection] = field(default_factory=list)
    partial: bool = False
    # A row of each of the first patients, by issuer and identifier.
    people: dict[tuple[str, str], Row] = field(default_factory=dict)

    def meet(self, rows: Iterable[Row | Rejection]) -> None:
        for row in islice(rows, _ROWS_TRIED):
            if isinstance(row, Row) and len(self.people) < _PEOPLE:
                self.people.setdefault((row.issuer, row.identifier), row)


@ocr.postponed()
def preview_of(files: Iterable[InputFile], options: Options, cut: Iterable[str] = ()) -> Preview:
    """`cut` names the files of which only the start was sent."""
    preview, cut, fhir = Preview(), set(cut), FhirFiles()
    for count, content in enumerate(chain.from_iterable(map(contents, files))):
        if count == _FILES:
            preview.partial = True
            break
        if isinstance(content, Rejection):
            preview.rejections.append(content)
        elif isinstance(content, LooseDocument):
            preview.document_count += 1
            if preview.document_count <= _DOCUMENTS:
                preview.documents.append(first := next(loose.read(content.file, content.data, options)))
                said = first.reason if isinstance(first, Rejection) else first.entries[0].text
                preview.scans += [first.where] if ocr.POSTPONED in said else []
                preview.meet(preview.documents[-1:])
        elif not isinstance(content, Sheet):
            preview.standards[content.format.name] = preview.standards.get(content.format.name, 0) + 1
            if sum(preview.standards.values()) <= _DOCUMENTS and len(content.text) <= _MESSAGE_CHARACTERS:
                preview.meet(read_content(content, options, fhir))
        elif alike := preview.tables.get(content.table.signature):
            alike.places.append(content.where)
        elif len(content.table.columns) + sum(len(each.columns) for each in preview.tables.values()) > _COLUMNS:
            preview.partial = True
        else:
            preview.tables[content.table.signature] = _table(content, options, content.where in cut, preview)
    preview.meet(chain.from_iterable(fhir.read()))
    return preview


def _table(sheet: Sheet, options: Options, cut: bool, preview: Preview) -> TablePreview:
    first = list(islice(sheet.table.rows(), _ROWS_TRIED + 1))
    if cut or len(first) > _ROWS_TRIED:
        del first[-1:]
    start = Table(sheet.table.columns, lambda: iter(first))
    cells = [row.cells for row in first if isinstance(row, TableRow)]
    columns = [
        Column(name, use, list(islice(dict.fromkeys(row[name] for row in cells if row[name]), _EXAMPLES)))
        for name, use in guess_uses(start, options.uses(start)).items()
    ]
    shown = TablePreview(start.signature, [sheet.where], columns, tried=len(first))
    try:
        rows = list(table_rows(start, options))
    except UnreadableFile as error:
        shown.problem = str(error)
    else:
        preview.meet(rows)
        shown.rows = [row for row in rows if isinstance(row, Row)][:_ROWS_SHOWN]
        shown.rejections = [row for row in rows if isinstance(row, Rejection)]
    return shown
