"""Find a table's delimiter and its header row, which may stand below a title."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice

from patients.importers import headers
from patients.importers.csv_records import Record, Scanner
from patients.importers.rows import UnreadableFile

_DELIMITERS = ",;\t|"
_SEP_LINE = re.compile(r'\s*+"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)
_SAMPLE_RECORDS = 30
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
        raise UnreadableFile(f"The file has more than {headers.MAX_COLUMNS:,} columns.")
    if header.record.end == _SAMPLE_CHARACTERS:
        raise UnreadableFile("The file has no header row near its start.")
    return header


def _header(scanner: Scanner, start: int) -> Header | None:
    records = list(islice(scanner.records(start), _SAMPLE_RECORDS))
    sound = [record for record in records if not record.broken]
    if not sound:
        return None
    # The first convincing header wins: a fuller one below it belongs to another table.
    best = max(sound, key=lambda record: min(_familiarity(record), (True, 2)))
    if not any(_familiarity(best)):
        usual_width = Counter(len(record.cells) for record in sound).most_common(1)[0][0]
        best = next((r for r in sound if len(r.cells) >= usual_width and r.filled > 1), sound[0])
    return Header(scanner.delimiter, best, [record for record in records if record.start < best.start])


def _familiarity(record: Record) -> tuple[bool, int]:
    """A title or a data row may say "Report" too, so only an identifier or export column marks a header."""
    identified = any(map(headers.is_identifier, record.cells))
    if not identified and not any(map(headers.export_column, record.cells)):
        return False, 0
    return identified, sum(map(headers.is_known, record.cells))
