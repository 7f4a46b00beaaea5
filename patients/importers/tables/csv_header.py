"""Find a table's delimiter and its header row, which may stand below a title."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice, pairwise

from ccqa_core.messages import Message
from patients.importers.rows import UnreadableFile
from patients.importers.tables import headers
from patients.importers.tables.csv_records import Record, Scanner

_DELIMITERS = ",;\t|"
_SEP_LINE = re.compile(r'\s*+"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)
SAMPLE_RECORDS = 30
_SAMPLE_CHARACTERS = 2**20


@dataclass(frozen=True)
class Header:
    delimiter: str
    record: Record
    above: list[Record]


def find_header(text: str) -> Header:
    declared = _SEP_LINE.match(text)
    start, delimiters = (declared.end(), declared[1]) if declared else (0, _DELIMITERS)
    sample = text[:_SAMPLE_CHARACTERS]
    candidates = [header for each in delimiters if (header := _header(Scanner(sample, each), start))]
    if not candidates:
        raise UnreadableFile("The file has no header row.")
    header = max(candidates, key=lambda header: (_familiarity(header.record), len(header.record.cells)))
    if len(header.record.cells) > headers.MAX_COLUMNS:
        raise UnreadableFile(Message("The file has more than {most:,} columns.", most=headers.MAX_COLUMNS))
    if header.record.end == _SAMPLE_CHARACTERS:
        raise UnreadableFile("The file has no header row near its start.")
    return header


def pick_header(records: list[Record]) -> Record:
    # The first convincing header wins: a fuller one below it belongs to another table.
    best = max(records, key=lambda record: min(_familiarity(record), (True, 2)))
    if any(_familiarity(best)):
        return best
    usual_width = Counter(len(record.cells) for record in records).most_common(1)[0][0]
    return next((record for record in records if len(record.cells) >= usual_width and record.filled > 1), records[0])


def has_record_header(cells: list[str]) -> bool:
    return _familiarity(Record(0, 0, cells)) >= (True, 2)


def is_table(text: str) -> bool:
    """As against a note, whose commas are followed by spaces and fall differently on each line."""
    try:
        header = find_header(text)
    except UnreadableFile:
        return False
    cells = header.record.cells
    lists_patients = len(cells) == 1 and not header.above and headers.key(cells[0]) in headers.SURE_IDENTIFIER
    if has_record_header(cells) or (lists_patients and ":" not in cells[0]):
        # A note may open with a form of names and values, such as "Patient ID<tab>7<tab>Date<tab>…".
        return not (header.delimiter in "\t|" and _is_form_line(cells))
    rows = list(islice(Scanner(text[:_SAMPLE_CHARACTERS], header.delimiter).records(header.record.end), 20))
    alike = sum(len(row.cells) == len(cells) for row in rows)
    return len(cells) > 1 and alike >= max(1, 0.8 * len(rows)) and not any(cell[:1] == " " for cell in cells[1:2])


def _is_form_line(cells: list[str]) -> bool:
    return any(headers.is_identifier(name) and re.search(r"\d{3}", value) for name, value in pairwise(cells))


def _header(scanner: Scanner, start: int) -> Header | None:
    records = list(islice(scanner.records(start), SAMPLE_RECORDS))
    if not (sound := [record for record in records if not record.broken]):
        return None
    best = pick_header(sound)
    return Header(scanner.delimiter, best, [record for record in records if record.start < best.start])


def _familiarity(record: Record) -> tuple[bool, int]:
    """A title or a data row may say "Report" too, so only an identifier or export column marks a header."""
    identified = any(map(headers.is_identifier, record.cells))
    if not identified and not any(map(headers.export_column, record.cells)):
        return False, 0
    return identified, sum(map(headers.is_known, record.cells))
