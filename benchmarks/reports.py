"""What the pages of a large evaluation run cost the web process.

    python -m benchmarks.reports HOME [--answers 50000]

A new HOME gets synthetic patients and a run. A scripted model answers for a few patients, and the others get copies,
so the report's figures mean nothing. Each page is then asked for in a process of its own.
"""

import argparse
import csv
import os
import resource
import subprocess
import sys
import time
from pathlib import Path

import django

LABELS_A_PATIENT = 16  # at least, on average
ANSWERED_PATIENTS = 6
PAGES = ["runs/1/", "runs/1/answers/?wrong", "runs/1/report.json", "runs/1/report.csv", "", "../models/"]


def fill(home: Path, answers: int) -> None:
    from django.db.models.functions import Now

    from patients.audit import SYSTEM
    from patients.models import RecordVersion
    from qa.answers.language_models import engines
    from qa.answers.models import Answer, Job
    from qa.evaluation.runs import RunOptions, start_run
    from qa.pipeline import worker
    from qa.review.models import GoldLabel
    from tests import factories
    from tests.scripted import ScriptedReader

    factories.user("curator")
    factories.model()
    reader = ScriptedReader()
    engines.reader_for = lambda _: reader
    versions = dict(RecordVersion.objects.values_list("patient__identifier", "pk"))
    with (home / "made" / "labels.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))[:answers]
    shared = {"question_set": "breast", "origin": GoldLabel.Origin.SYNTHETIC}
    GoldLabel.objects.bulk_create(
        GoldLabel(version_id=versions[row["patient_id"]], key=row["question"], value=row["answer"], **shared)
        for row in rows
    )
    run = start_run(SYSTEM, RunOptions())
    for _ in range(ANSWERED_PATIENTS):
        worker.work_once(run.jobs)
    fields = [each.attname for each in Answer._meta.concrete_fields if each.name not in ("id", "job")]
    samples = {each.pop("job__key"): each for each in Answer.objects.values("job__key", *fields)}
    left = run.jobs.filter(status=Job.Status.QUEUED)
    copies = (Answer(job_id=pk, **samples[key]) for pk, key in list(left.values_list("pk", "key")))
    Answer.objects.bulk_create(copies, 500)
    Job.objects.filter(status=Job.Status.QUEUED).update(status=Job.Status.DONE, finished_at=Now())
    print(f"{run.items.count():,} answers in {home}")


def view(page: str) -> None:
    from django.test import Client

    from patients.models import User

    client = Client(headers={"host": "localhost"})
    client.force_login(User.objects.get(username="curator"))
    client.get("/evaluation/runs/new/")  # loads the code and the templates
    idle, started = peak_mb(), time.process_time()
    response = client.get(os.path.normpath(f"/evaluation/{page}") + "/" * (page[-1:] in ("", "/")), follow=True)
    state = "waiting" if b"Working out" in response.content else response.status_code
    print(
        f"{page or 'the list of runs':<24}{state!s:<9}{time.process_time() - started:6.2f} s of CPU, "
        f"{peak_mb():5.0f} MB ({idle:.0f} before), {len(response.content) / 1000:,.0f} kB"
    )


def work() -> None:
    from qa.evaluation import follow_ups

    started = time.process_time()
    follow_ups.work_here()
    print(f"{'the task':<33}{time.process_time() - started:6.2f} s of CPU, {peak_mb():5.0f} MB")


def peak_mb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("home", type=Path)
    parser.add_argument("--answers", type=int, default=50_000)
    parser.add_argument("--step", help=argparse.SUPPRESS)
    options = parser.parse_args()
    home, answers = options.home.resolve(), options.answers
    os.environ.update(CCQA_HOME=str(home), DJANGO_SETTINGS_MODULE="ccqa_site.settings", DATABASE_URL="")
    if options.step is not None:
        django.setup()
        {"fill": lambda: fill(home, answers), "work": work}.get(options.step, lambda: view(options.step))()
        return

    def ccqa(*words: object) -> None:
        subprocess.run([sys.executable, "-m", "ccqa_site", *map(str, words)], check=True, stdout=subprocess.DEVNULL)

    def step(name: str) -> None:
        subprocess.run([sys.executable, "-m", "benchmarks.reports", *sys.argv[1:], f"--step={name}"], check=True)

    new = not home.exists()
    ccqa("init")
    if new:
        ccqa("generate_patients", home / "made", "--count", answers // LABELS_A_PATIENT + 1, "--seed", 1)
        ccqa("import_records", home / "made" / "records.csv", "--unit", "General")
        step("fill")
    for name in (PAGES[0], "work", *PAGES):
        step(name)


if __name__ == "__main__":
    main()
