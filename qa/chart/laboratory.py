"""Tells which lines of a laboratory entry say no more than a result, and so can be shown as a row."""

import re
from collections import defaultdict
from collections.abc import Iterator

from patients.importers.rows import LabResult
from patients.records.text import RecordEntry

# What the importers write around a result's reference range and its flag.
_WORDING = re.compile(r"(?:[ ;:()]|reference|interpretation)*+")


def result_lines(entry: RecordEntry) -> Iterator[tuple[str, LabResult | None]]:
    by_analyte = defaultdict(list)
    for result in entry.results:
        by_analyte[result.analyte.partition(": ")[0]].append(result)
    for line in entry.text.split("\n"):
        yield line, next((each for each in by_analyte[line.partition(": ")[0]] if _is_all(line, each)), None)


def _is_all(line: str, result: LabResult) -> bool:
    stated = f"{result.analyte}: {result.value} {result.unit}".rstrip()
    if not (result.value and line.startswith(stated)):
        return False
    rest = line.removeprefix(stated)
    for remark in (result.reference, result.flag):
        if remark not in rest:
            return False
        rest = "".join(rest.rsplit(remark, 1)) if remark else rest
    return bool(_WORDING.fullmatch(rest))
