"""A table as a file. Rows are checked, audited and read a hundred at a time, as the file is written."""

from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from ccqa_core import spreadsheets
from patients.audit import Actor
from qa.registry.exports import fhir, sheets
from qa.registry.exports.contents import Contents
from qa.registry.models import Batch


class Format(NamedTuple):
    suffix: str
    media_type: str
    write: Callable[[Contents], Iterator[bytes]]


FORMATS = {
    "xlsx": Format(".xlsx", spreadsheets.XLSX, sheets.excel),
    "csv": Format(".csv", "text/csv; charset=utf-8", sheets.csv_by_patient),
    "csv-long": Format("-answers.csv", "text/csv; charset=utf-8", sheets.csv_by_answer),
    "fhir": Format(".json", "application/fhir+json", fhir.bundle),
}


def export(
    actor: Actor, table: Batch, format_name: str, signed_only: bool = False, only: Collection[int] | None = None
) -> Iterator[bytes]:
    """`only` are the primary keys of the rows that have passed a filter."""
    return FORMATS[format_name].write(Contents(actor, table, signed_only, only))
