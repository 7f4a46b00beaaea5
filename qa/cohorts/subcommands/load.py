"""Build the DuckDB database from a folder of CSV or Parquet files."""

from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ccqa_core.commands import Outcome
from patients.audit import SYSTEM
from patients.models import DEFAULT_SOURCE
from qa.cohorts import database, library


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="a file, or a folder of Parquet files, for each table")
    parser.add_argument("--source", default=DEFAULT_SOURCE, help="whose identifiers person_source_value holds")


def run(options: dict[str, Any], say: Callable[[str], None]) -> Outcome:
    loaded = database.load(SYSTEM, options["folder"], options["source"])
    library.prepare(say)
    lines = [f"Loaded CDM {loaded.version}.", *(f"  {name:<24}{n:>12,}" for name, n in loaded.rows.items() if n)]
    if loaded.skipped:
        lines.append(f"Skipped, as no table of the CDM: {', '.join(loaded.skipped)}")
    if loaded.erased:
        lines.append(f"Persons left out, as they have been erased: {loaded.erased:,}")
    data = {"version": loaded.version, "tables": loaded.rows, "skipped": loaded.skipped, "erased": loaded.erased}
    return Outcome(data, "\n".join(lines))
