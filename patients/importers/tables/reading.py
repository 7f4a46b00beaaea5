"""Read a file as a table, choosing the format by its content."""

from ccqa_core.messages import Message
from patients.importers.formats import Format, recognise
from patients.importers.rows import Rejection, UnreadableFile
from patients.importers.tables import delimited, excel, headers, jsonl
from patients.importers.tables.table import Pieces, Table, TableRow

__all__ = ["Table", "TableRow", "read_table", "text_table"]


def read_table(name: str, data: bytes) -> Table:
    """Raises UnreadableFile. `name` only says where a row is. Of a workbook, the one sheet that lists patients."""
    found, text = recognise(data)
    if found is Format.TEXT:
        return text_table(name, text)
    if found not in (Format.XLSX, Format.XLS):
        raise UnreadableFile(
            Message("The file is {kind}, not a table. Save it as CSV, TSV, Excel or JSONL.", kind=found)
        )
    sheets = [each[1] for each in excel.tables(name, data) if not isinstance(each, Rejection)]
    listing = [sheet for sheet in sheets if headers.find(sheet.columns, headers.IDENTIFIER)] or sheets[:1]
    if len(listing) != 1:
        raise UnreadableFile(
            Message("The workbook shows {count} sheets that list patients. It must show one.", count=len(listing))
        )
    return listing[0]


def text_table(name: str, text: str, pieces: Pieces | None = None) -> Table:
    """With `pieces`, the text is only their start."""
    pieces = pieces or (lambda: iter([text]))
    return jsonl.read(name, pieces) if jsonl.recognises(text) else delimited.read(name, pieces)
