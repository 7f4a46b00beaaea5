"""How well `ccqa course` finds the true events of some histories.

python -m benchmarks.course [--model smollm2-1.7b] TRUTH.jsonl RECORDS.csv...
"""

import argparse
import io
import json
import time
from collections import Counter
from pathlib import Path

from django.core.management import call_command

from benchmarks.speed.run import temporary_home
from qa.stats.events import score_course


def measure(model: str, truth: Path, records: list[Path]) -> None:
    from benchmarks.speed import home

    home.create(model, None)
    call_command("import_records", *records, stdout=io.StringIO())
    total: Counter[str] = Counter()
    for true in map(json.loads, truth.read_text(encoding="utf-8").splitlines()):
        started, shown = time.monotonic(), io.StringIO()
        call_command("course", true["patient_id"], "--json", stdout=shown)
        counts, errors = score_course(json.loads(shown.getvalue()), true)
        total.update(counts)
        print(f"{true['patient_id']}, {time.monotonic() - started:.0f} s", *errors, sep="\n  ", flush=True)
    print(*(f"{name}: {count}" for name, count in sorted(total.items())), sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("truth", type=Path)
    parser.add_argument("records", nargs="+", type=Path)
    parser.add_argument("--model", default="smollm2-1.7b")
    options = parser.parse_args()
    with temporary_home():
        measure(options.model, options.truth, options.records)
