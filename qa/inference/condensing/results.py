"""Laboratory results as a table, with a row for each time and source."""

import re

from patients.importers.rows import LabResult
from patients.records.text import RecordEntry


class ResultRows:
    """Each value keeps its name, unit and flag, as small models misread columns. A range is given when it changes."""

    def __init__(self) -> None:
        self._rows: list[list[str]] = []
        self._open: str | None = None
        self._ranges: dict[str, tuple[str, str]] = {}

    def add(self, entry: RecordEntry) -> None:
        # A panel has a row to itself, as its remarks are about no other sample.
        is_single = len(entry.results) == 1
        if not (is_single and self._open == entry.heading):
            self._rows.append([entry.heading])
        self._open = entry.heading if is_single else None
        results = {result.analyte: result for result in entry.results}
        lines = (self._cell(line, results.get(line.partition(": ")[0])) for line in re.split("\n+", entry.text))
        # What stands under a single result is about that one.
        self._rows[-1].append(("; " if is_single else " | ").join(lines))

    def take(self) -> list[str]:
        """The table of what was added since the last one, if anything was."""
        rows, self._rows = [f"{heading} {' | '.join(cells)}" for heading, *cells in self._rows], []
        self._open = None
        return ["\n".join(rows)] if rows else []

    def _cell(self, line: str, result: LabResult | None) -> str:
        if result is None:
            return line
        stated = rf"reference:? {re.escape(result.reference)}"
        shorter = re.sub(rf" \({stated}\)|; {stated}(?=[;)]|$)|(?<=\(){stated}; ", "", line, count=1)
        known = self._ranges.pop(result.analyte, None)
        if shorter != line:
            self._ranges[result.analyte] = result.reference, result.unit
        return shorter if known == (result.reference, result.unit) else line
