"""Tables that are typed at tab stops or in a fixed width. Closing their gaps would put values under other headings."""

import re

# A tab to one of its paragraph's own stops. Where any other ends depends on the widths of the letters before it.
STOP = "\x1f"

_FIELD = re.compile(r"\S+(?: \S+)*")
# With fewer, a gap is more likely an indent or a form's blank than an empty cell.
_FEWEST_COLUMNS = 3
_MOST_COLUMNS = 50


def typed_rows(lines: list[str]) -> dict[int, str]:
    """By their indexes, the lines of each table that has an empty cell before a filled one, with `|` between cells."""
    tables: list[dict[int, list[str]]] = []
    columns: dict[int, int] = {}
    for index, line in enumerate(lines):
        fields = _fields(line)
        if len(fields) > 1 and fields.keys() <= columns.keys():
            tables[-1][index] = cells = [""] * (columns[max(fields)] + 1)
            for start, text in fields.items():
                cells[columns[start]] = text
        elif _FEWEST_COLUMNS <= len(fields) <= _MOST_COLUMNS:
            columns = {start: column for column, start in enumerate(fields)}
            tables.append({index: list(fields.values())})
        elif line.strip(" -=_"):
            columns = {}
    gapped = (table for table in tables if any("" in cells for cells in table.values()))
    return {index: " | ".join(cells) for table in gapped for index, cells in table.items()}


def _fields(line: str) -> dict[int, str]:
    """By the tab stop or the character at which each starts."""
    if STOP in line:
        return {stop: text.strip() for stop, text in enumerate(line.split(STOP)) if text.strip()}
    return {found.start(): found[0] for found in _FIELD.finditer(line.expandtabs())}
