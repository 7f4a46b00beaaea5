"""How long a question about a short record takes on an idle worker, and while that worker reads a very long one.

python -m benchmarks.turns
"""

import argparse
import csv
import io
import json
import random
import statistics
import sys
import time
from collections.abc import Iterator
from itertools import cycle, pairwise
from pathlib import Path
from typing import Any

from benchmarks.stack.servers import ROOT, NotInstalled, wait_until
from benchmarks.stack.site import Site
from benchmarks.stack.visitor import Visitor
from qa.engine import machine

KEY = "CQ3"
LOOK_SECONDS = 0.02


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.turns", description=__doc__.partition("\n")[0])
    parser.add_argument("--model", default="smollm2-135m", help="as for `ccqa models add`")
    parser.add_argument("--long", type=int, default=640_000, help="characters of the long record")
    parser.add_argument("--short", type=int, default=1500, help="characters of each short one")
    parser.add_argument("--questions", type=int, default=8, help="on the idle worker, and again on the busy one")
    parser.add_argument("--output", type=Path, default=ROOT / ".cache" / "turns.json")
    options = parser.parse_args()
    # With nothing kept, the same short records can be asked about twice, and are read both times.
    site = Site(CCQA_KEEP_MB="0", CCQA_READ_AHEAD="false")
    site.install(options.model)
    site.add_worker()
    site.start_web()
    found = _measure(site, options)
    options.output.write_text(json.dumps(found))
    print(_report(found))


def _measure(site: Site, options: argparse.Namespace) -> dict[str, Any]:
    from benchmarks.stack.records import add_patients
    from qa.answers.models import Job

    warm_up, *shorts = add_patients(options.questions + 1, options.short)
    long = _add_long_record(options.long)
    site.add_users(["first", "second"], "clinician")
    first, second = (Visitor(site.url, name, lambda _: None) for name in ("first", "second"))
    for visitor in (first, second):
        visitor.sign_in(site.password)
    site.wait_for_workers()
    _answer_seconds(second, warm_up)
    idle = [_answer_seconds(second, patient) for patient in shorts]
    Job.objects.all().delete()  # or the answers would be repeated without the model

    job = Job.objects.filter(public_id=first.ask(long.public_id, KEY)[0])
    time.sleep(0.5)
    preparing = _answer_seconds(second, warm_up)
    wait_until(lambda: job.get().tokens_read, 600, "the long reading to begin")
    chance, busy, read = random.Random(0), [], [job.get().tokens_read]
    for number, patient in enumerate(shorts):
        # Every other question comes the moment that the one before is answered, which is the worst time.
        time.sleep(0 if number % 2 else chance.uniform(2, 4))
        busy.append(_answer_seconds(second, patient))
        read.append(job.get().tokens_read)
    decodes = list(_decode_seconds(job, 8))
    last = job.get()
    if last.status != Job.Status.RUNNING or last.crashes:
        raise RuntimeError("The long record was not being read throughout.")
    return {
        "machine": f"{machine.processor()}, {machine.cores()} cores",
        "model": options.model,
        "long_tokens": last.tokens_total,
        "idle": idle,
        "busy": busy,
        "preparing": preparing,
        "decodes": decodes,
        "long_read": read,
    }


def _add_long_record(characters: int) -> Any:
    """Synthetic patients' notes, as one patient's."""
    from patients import synthetic
    from patients.access import accounts
    from patients.audit import SYSTEM
    from patients.importers.files import InputFile
    from patients.importers.reading import read_file
    from patients.importers.rows import Row
    from patients.imports.runs import import_files
    from patients.models import DEFAULT_SOURCE, DEFAULT_UNIT, Patient

    rows = read_file("records.csv", synthetic.export_csv(synthetic.generate(60, 1, "en")).encode())
    entries = cycle([entry for row in rows if isinstance(row, Row) for entry in row.entries])
    table = io.StringIO()
    writer = csv.writer(table)
    writer.writerow(["patient_id", "synthetic", "date", "text"])
    for number, entry in enumerate(entries):
        if characters <= 0:
            break
        writer.writerow(["LONG", "yes", entry.date or "", f"Note {number}. {entry.text}"])
        characters -= len(entry.text)
    data = table.getvalue().encode()
    file = InputFile("long.csv", len(data), lambda: data)
    import_files(SYSTEM, [file], DEFAULT_SOURCE, accounts.care_unit(DEFAULT_UNIT))
    return Patient.objects.get(identifier="LONG")


def _answer_seconds(visitor: Visitor, patient: Any) -> float:
    """From storing the question to storing its answer."""
    from qa.answers.models import Job

    job = Job.objects.filter(public_id=visitor.ask(patient.public_id, KEY)[0])
    ended = wait_until(lambda: job.exclude(status__in=Job.PENDING).first(), 600, "an answer")
    if ended.status != Job.Status.DONE or not ended.finished_at:
        raise RuntimeError(f"A question failed: {ended.failure}")
    return (ended.finished_at - ended.created_at).total_seconds()


def _decode_seconds(job: Any, count: int) -> Iterator[float]:
    """The times between the long reading's steps, with nothing else to do."""
    moments: dict[int, float] = {}
    while len(moments) < count + 2 and (seen := job.get()).is_pending:
        moments.setdefault(seen.tokens_read, time.perf_counter())
        time.sleep(LOOK_SECONDS)
    return (later - earlier for earlier, later in pairwise(list(moments.values())[1:]))


def _report(found: dict[str, Any]) -> str:
    decode = statistics.median(found["decodes"])
    pairs = list(zip(found["idle"], found["busy"], strict=True))
    lines = [
        f"{found['model']} on {found['machine']}. The long record has {found['long_tokens']:,} tokens.",
        f"One decode: {decode:.2f} s at the median, {max(found['decodes']):.2f} s at most.",
        "",
        "| Idle | Beside the long reading | Twice idle, and a decode | The long one had read |",
        "| --- | --- | --- | --- |",
        *(
            f"| {idle:.2f} s | {busy:.2f} s | {2 * idle + decode:.2f} s | {read:,} tokens |"
            for (idle, busy), read in zip(pairs, found["long_read"][1:], strict=True)
        ),
        "",
        f"Within the goal: {sum(busy <= 2 * idle + decode for idle, busy in pairs)} of {len(pairs)}.",
        f"Asked while the long record was being split into parts: {found['preparing']:.2f} s.",
    ]
    return "\n".join(lines)


if __name__ == "__main__":
    try:
        main()
    except (NotInstalled, RuntimeError, TimeoutError) as error:
        sys.exit(str(error))
