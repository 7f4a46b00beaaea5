"""Histories as the CSV file that `import_records` reads, and their truth as JSON Lines."""

import csv
import io
import json
from collections.abc import Iterable

from patients.synthetic.metastatic.chart import Event
from patients.synthetic.metastatic.patient import MetastaticPatient, Row


def records_csv(rows: Iterable[Row]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([Row._fields, *rows])
    return text.getvalue()


def truth_jsonl(patients: Iterable[MetastaticPatient]) -> str:
    lines = (
        {
            "patient_id": patient.identifier,
            "events": [_event(event) for event in patient.events],
            "current_therapy": patient.current_therapy,
            "metastatic": "yes",
        }
        for patient in patients
    )
    return "".join(f"{json.dumps(line, ensure_ascii=False)}\n" for line in lines)


def _event(event: Event) -> dict[str, str | None]:
    fields = ("kind", "name", "status", "start", "end", *(["value"] if event.kind == "result" else []))
    return {name: getattr(event, name) for name in fields}
