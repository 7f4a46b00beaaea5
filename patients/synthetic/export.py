"""Patients as the two CSV files that `import_records` and `import_labels` read."""

import csv
import io
from collections.abc import Iterable, Sequence

from patients.synthetic.cells import COLUMNS
from patients.synthetic.patient import SyntheticPatient


def export_csv(patients: Iterable[SyntheticPatient]) -> str:
    rows = (
        (p.identifier, p.name, p.birth_date.isoformat(), "yes", *(p.cells[column] for column in COLUMNS))
        for p in patients
    )
    return _csv(("patient_id", "name", "birth_date", "synthetic", *COLUMNS), rows)


def labels_csv(patients: Iterable[SyntheticPatient]) -> str:
    rows = ((p.identifier, key, answer) for p in patients for key, answer in p.truth.items() if answer is not None)
    return _csv(("patient_id", "question", "answer"), rows)


def _csv(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(header)
    writer.writerows(rows)
    return text.getvalue()
