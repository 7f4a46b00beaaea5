"""Writes the database as the CSV files that `ccqa cohorts load` reads."""

import csv
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from patients.synthetic import SyntheticPatient
from qa.cohorts.cdm.schema import specification
from qa.cohorts.demo.events import rows_of
from qa.cohorts.demo.vocabulary import Row, vocabulary_rows

VERSION = "5.4"


def write_folder(patients: Sequence[SyntheticPatient], folder: Path) -> None:
    tables: dict[str, list[Row]] = defaultdict(list)
    events = (rows_of(patient, number) for number, patient in enumerate(patients, 1))
    for table, row in chain(vocabulary_rows(), *events):
        tables[table].append(row)
    folder.mkdir(parents=True, exist_ok=True)
    for table, rows in tables.items():
        columns = specification()[table].columns(VERSION)
        key = f"{table}_id"
        with (folder / f"{table}.csv").open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list(columns))
            writer.writeheader()
            writer.writerows(({key: number} if key in columns else {}) | row for number, row in enumerate(rows, 1))
