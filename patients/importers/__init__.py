"""Turn an uploaded file into rows about patients. Nothing here touches the database."""

from collections.abc import Iterator

from patients.importers.decoding import MAX_FILE_BYTES
from patients.importers.layout import find_layout
from patients.importers.records import read_row
from patients.importers.rows import Rejection, Row, UnreadableFile
from patients.importers.tables import read_table

__all__ = ["MAX_FILE_BYTES", "read_file"]


def read_file(name: str, data: bytes) -> Iterator[Row | Rejection]:
    """One Row or Rejection for each data row. UnreadableFile comes from the call, never from iterating."""
    table = read_table(name, data)
    if next(table.rows(), None) is None:
        raise UnreadableFile("The file has no rows below its first line. It needs a header and rows.")
    layout = find_layout(table)
    return (row if isinstance(row, Rejection) else read_row(row, layout) for row in table.rows())
