"""The CPU time and the bytes of a heavy patient's pages, beside those of a patient a tenth the size.

    python benchmarks/heavy_patient.py [--notes 3000] [--results 20000] [--requests 9] [--json]

Both are imported into a throwaway home on SQLite, and each request goes through the whole application in this process,
so its time includes the database's. Every result is an entry of its own, which is the heaviest form. The answers are
written here, with real passages as their quotes, so no model is needed. It exits with 1 if a target is missed.
"""

import argparse
import csv
import datetime as dt
import html
import io
import json
import os
import platform
import random
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import django

MOST_SECONDS, MOST_BYTES, MOST_RATIO = 0.3, 500_000, 2
TARGETS = ("chart", "quote", "review", "summary's poll", "summary's poll, with a new answer", "question's poll")
FIRST_DAY, DAYS, NOTE_LENGTH = dt.date(2011, 1, 1), 15 * 365, 1500
ANALYTES = ("Hb", "Leuk", "Neut", "Trom", "Krea", "ALAT", "AFOS", "CRP", "Na", "K")

Visits = dict[str, Callable[[], Any]]


def tables(identifier: str, notes: int, results: int) -> list[str]:
    """The generator's notes, joined to the length of a real one, and panels of ten results."""
    from patients import synthetic

    chance = random.Random(0)
    rows = csv.reader(io.StringIO(synthetic.export_csv(list(synthetic.generate(24, language="en")))))
    texts = sorted({cell for row in rows for cell in row if 100 < len(cell) < NOTE_LENGTH})

    def day(share: float) -> dt.date:
        return FIRST_DAY + dt.timedelta(int(share * DAYS))

    def note(number: int) -> str:
        text = f"Visit {number}."
        while len(text) < NOTE_LENGTH:
            text += f"\n{chance.choice(texts)}"
        return text

    kinds = ["note"] * 7 + ["imaging", "pathology", "medication"]
    written = [(identifier, day(n / notes), chance.choice(kinds), note(n)) for n in range(notes)]
    measured = [(identifier, day(n // 10 * 10 / results), ANALYTES[n % 10], n, "g/l", "5-150") for n in range(results)]
    files = io.StringIO(), io.StringIO()
    csv.writer(files[0]).writerows([("patient_id", "date", "kind", "text"), *written])
    csv.writer(files[1]).writerows([("patient_id", "date", "analyte", "value", "unit", "reference"), *measured])
    return [each.getvalue() for each in files]


def add_patient(identifier: str, notes: int, results: int) -> Any:
    from patients.access import accounts
    from patients.audit import SYSTEM
    from patients.importers.files import InputFile
    from patients.imports.runs import import_files
    from patients.models import DEFAULT_UNIT, Patient

    for text in tables(identifier, notes, results):
        import_files(SYSTEM, [InputFile("rows.csv", len(text), text.encode)], "bench", accounts.care_unit(DEFAULT_UNIT))
    patient = Patient.objects.get(identifier=identifier)
    if patient.documents.count() != notes + results:
        sys.exit(f"{patient.documents.count()} entries were imported, of {notes + results}.")
    return patient


def answer(jobs: list[Any]) -> None:
    """Each quotes another note, from the newest to the oldest."""
    from qa.answers.models import Answer, Job
    from qa.inference.passages import sentence_spans
    from qa.pipeline.storage import save_answer

    notes = list(jobs[0].version.patient.documents.filter(kind="note").order_by("-date"))
    for number, job in enumerate(jobs):
        note, value = notes[number * len(notes) // len(jobs)], job.standard_question.options[0]
        start, end = list(sentence_spans(note.text))[1]
        quote = {"document": note.pk, "start": start, "end": end, "text": note.text[start:end], "date": str(note.date)}
        said = {"outcome": "stated", "value": value, "shown": value, "confidence": 0.9, "quotes": [quote]}
        save_answer(Answer(job=job, language="en", record_characters=0, **said), Job.objects.all())


def visits(patient: Any, clinician: Any, reviewer: Any) -> Visits:
    """With ten answers on the chart and one to come, and a summary that lacks its last answer."""
    from django.test import Client
    from django.urls import reverse

    from qa.answers.sets import current_version
    from qa.facts.models import Case
    from qa.facts.set_jobs import ensure_answers
    from qa.pipeline import submission
    from qa.review import flags, review_queue

    keys, patient_id = list(current_version().question_set.questions), patient.public_id
    asked = submission.ask_standard(clinician, patient_id, keys[:10])
    answer(ensure_answers(clinician, patient_id, current_version()).questions[:-1])
    waiting = submission.ask_free(clinician, patient_id, "When was the operation?")
    quoted = asked[-1]
    flags.flag_answer(clinician, patient_id, quoted.public_id, "Look again.")
    case = review_queue.take_case(reviewer, Case.objects.get(answer__job=quoted, closed_at=None).public_id)

    own, reviewing = Client(SERVER_NAME="localhost"), Client(SERVER_NAME="localhost")
    own.force_login(clinician.user)
    reviewing.force_login(reviewer.user)

    def address(name: str, *more: Any) -> str:
        return reverse(name, args=[patient_id, *more])

    breast = {"set": "breast"}
    poll = re.findall(r'hx-get="([^"]*seen=[^"]*)"', own.get(address("summary-answers"), breast).text)[0]
    return {
        "chart": partial(own.get, address("chart")),
        "quote": partial(own.get, address("quote", quoted.public_id, 0)),
        "review": partial(reviewing.get, reverse("case", args=[case.public_id])),
        "summary's poll": partial(own.get, html.unescape(poll)),
        "summary's poll, with a new answer": partial(own.get, address("summary-answers"), breast | {"seen": "old"}),
        "question's poll": partial(own.get, address("poll", waiting.public_id)),
        "summary": partial(own.get, address("summary"), breast),
        "look for changes": partial(own.get, address("record-changes", patient.current_version().number)),
        "another page": partial(own.post, address("filter-record"), {"page": 7}),
        "search": partial(own.post, address("filter-record"), {"search": "breast"}),
    }


def cost(name: str, visit: Callable[[], Any]) -> tuple[float, int]:
    started = time.process_time()
    response = visit()
    seconds = time.process_time() - started
    shows = {"chart": "Show in the record", "quote": "<mark>", "review": "data-passage", "search": "<mark>"}
    if response.status_code not in (200, 204) or shows.get(name, "") not in response.text:
        sys.exit(f"The {name} did not show what it should, and its status was {response.status_code}.")
    return seconds, len(response.content)


def measure(notes: int, results: int, requests: int) -> list[dict[str, Any]]:
    from ccqa_site import home
    from patients.access import accounts
    from patients.audit import SYSTEM, Actor
    from patients.models import DEFAULT_UNIT, User
    from qa.answers.models import LanguageModel

    home.create_or_upgrade()
    file = {"file": "none.gguf", "sha256": "0" * 64, "size": 1, "modified_ns": 1, "parameters": 1}
    LanguageModel.objects.create(name="none", context=8192, recipe="stem", in_use=True, **file)
    for role in ("clinician", "reviewer"):
        accounts.add_user(SYSTEM, role, [role], [DEFAULT_UNIT])
    people = [Actor(User.objects.get(username=role)) for role in ("clinician", "reviewer")]
    # Templates are compiled on a third patient, so that the first request for each of the two counts too.
    sizes = {"warming": (30, 20), "tenth": (notes // 10, results // 10), "heavy": (notes, results)}
    warming, tenth, heavy = (visits(add_patient(name, *size), *people) for name, size in sizes.items())
    rows = []
    for name in heavy:
        cost(name, warming[name])
        small, large = zip(*((cost(name, tenth[name]), cost(name, heavy[name])) for _ in range(requests)), strict=True)
        row = {
            "page": name,
            "seconds": statistics.median(seconds for seconds, _ in large),
            "first_seconds": large[0][0],
            "bytes": large[0][1],
            "tenth_seconds": statistics.median(seconds for seconds, _ in small),
            "tenth_bytes": small[0][1],
        }
        rows.append(row | {"met": meets_target(row) if name in TARGETS else None})
    return rows


def meets_target(row: dict[str, Any]) -> bool:
    within = max(row["seconds"], row["first_seconds"]) < MOST_SECONDS and row["bytes"] < MOST_BYTES
    return within and all(row[name] <= MOST_RATIO * row[f"tenth_{name}"] for name in ("seconds", "bytes"))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--notes", type=int, default=3000)
    parser.add_argument("--results", type=int, default=20_000)
    parser.add_argument("--requests", type=int, default=9, help="for each page and patient")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    if options.notes < 100 or options.results < 0 or options.requests < 1:
        parser.error("it takes at least 100 notes and one request")
    with tempfile.TemporaryDirectory(prefix="ccqa-heavy-") as folder:
        for name in [name for name in os.environ if name.startswith(("CCQA_", "CELERY_", "DATABASE_URL"))]:
            del os.environ[name]
        os.environ.update(DJANGO_SETTINGS_MODULE="ccqa_site.settings", CCQA_HOME=f"{folder}/home")
        os.environ["OPENBLAS_NUM_THREADS"] = "1"
        django.setup()
        rows = measure(options.notes, options.results, options.requests)
    machine = f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}"
    if options.json:
        print(json.dumps({"machine": machine, "notes": options.notes, "results": options.results, "pages": rows}))
    else:
        print(f"{options.notes:,} notes and {options.results:,} results; median of {options.requests}; {machine}.\n")
        print("| Page | CPU, ms | First, ms | kB | A tenth: CPU, ms | kB | Target |\n" + "| --- " * 7 + "|")
        for row in rows:
            cells = [f"{row[name] * 1000:.0f}" for name in ("seconds", "first_seconds")]
            cells += [f"{row['bytes'] / 1000:.1f}", f"{row['tenth_seconds'] * 1000:.0f}"]
            cells += [f"{row['tenth_bytes'] / 1000:.1f}", {True: "met", False: "missed", None: ""}[row["met"]]]
            print(f"| {row['page']} | {' | '.join(cells)} |")
    return int(any(row["met"] is False for row in rows))


if __name__ == "__main__":
    sys.exit(main())
