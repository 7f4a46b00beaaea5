"""Read a file as a table, choosing the format by its content."""

from patients.importers import delimited, jsonl
from patients.importers.decoding import decode
from patients.importers.table import Table, TableRow

__all__ = ["Table", "TableRow", "read_table"]


def read_table(name: str, data: bytes) -> Table:
    """Raises UnreadableFile. `name` only says where a row is."""
    text = decode(data)
    return jsonl.read(name, text) if jsonl.recognises(text) else delimited.read(name, text)
