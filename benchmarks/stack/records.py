"""Synthetic patients, with their records cut short."""

import csv
import io

from patients import synthetic
from patients.access import accounts
from patients.audit import SYSTEM
from patients.importers.files import InputFile
from patients.importers.reading import read_file
from patients.importers.rows import Kind, Row
from patients.imports.runs import import_files
from patients.models import DEFAULT_SOURCE, DEFAULT_UNIT, Patient


def records_csv(count: int, characters: int, seed: int = 0) -> str:
    """The latest pathology reports first, as far as the characters go. With 0, the whole records."""
    whole = synthetic.export_csv(synthetic.generate(count, seed, "en"))
    if not characters:
        return whole
    table = io.StringIO()
    writer = csv.writer(table)
    writer.writerow(["patient_id", "name", "synthetic", "date", "text"])
    for row in read_file("records.csv", whole.encode()):
        assert isinstance(row, Row)
        room = characters
        for entry in sorted(row.entries, key=lambda entry: entry.kind == Kind.PATHOLOGY)[::-1]:
            if room > 0:
                writer.writerow([row.identifier, row.name, "yes", entry.date or "", entry.text[:room]])
                room -= len(entry.text) + 40  # its heading
    return table.getvalue()


def add_patients(count: int, characters: int) -> list[Patient]:
    data = records_csv(count, characters).encode()
    file = InputFile("records.csv", len(data), lambda: data)
    import_files(SYSTEM, [file], DEFAULT_SOURCE, accounts.care_unit(DEFAULT_UNIT))
    return list(Patient.objects.order_by("pk"))
