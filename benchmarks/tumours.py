"""How often `ccqa tumours` lists exactly a record's primary tumours.

    python -m benchmarks.tumours [--model smollm2-1.7b] [CASES.jsonl]

A case has a `name`, its `entries` (`date`, `type`, `text`), and its `tumours`: each a site, and its side if any.
A tumour that is only possible is not listed, so it counts as missed.
"""

import argparse
import io
import json
import time
from pathlib import Path
from typing import Any

from django.core.management import call_command

from benchmarks.speed.run import temporary_home
from ccqa_core.spreadsheets import csv_chunks


def measure(model: str, cases: list[dict[str, Any]]) -> None:
    from benchmarks.speed import home
    from patients.models import Patient
    from qa.facts.tumours import tumours_of

    home.create(model, None)
    right = 0
    for number, case in enumerate(cases):
        identifier, started = f"CASE-{number}", time.monotonic()
        rows = [[identifier, each["date"], each["type"], each["text"]] for each in case["entries"]]
        home.add_records(b"".join(csv_chunks(["patient_id", "date", "type", "text"], rows)).decode())
        call_command("tumours", identifier, stdout=io.StringIO())
        found = tumours_of(Patient.objects.get(identifier=identifier))
        listed, possible = ([f"{r.site} {r.side}".strip() for r in each] for each in (found.listed, found.possible))
        is_right = sorted(listed) == sorted(case["tumours"])
        right += is_right
        verdict, seconds = "right" if is_right else "WRONG", time.monotonic() - started
        print(f"{verdict}  {case['name']}: {listed}, possible {possible}, {seconds:.0f} s", flush=True)
    print(f"{right} of {len(cases)} right with {model}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="?", type=Path, default=Path(__file__).with_suffix(".jsonl"))
    parser.add_argument("--model", default="smollm2-1.7b")
    options = parser.parse_args()
    with temporary_home():
        measure(options.model, [json.loads(line) for line in options.cases.read_text(encoding="utf-8").splitlines()])
