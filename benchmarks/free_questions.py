"""Asks the questions of free_questions.jsonl with the model in use, and grades the answers.

    CCQA_HOME=… python benchmarks/free_questions.py [MODEL]

It adds twelve synthetic patients to that home, under the source `benchmark`.
"""

import json
import os
import re
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import django

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "ccqa_site.settings")
django.setup()

from patients import access, accounts, synthetic  # noqa: E402
from patients.audit import SYSTEM  # noqa: E402
from patients.importing import InputFile, import_files  # noqa: E402
from qa.answers import asking, worker  # noqa: E402
from qa.answers.models import Answer, Job  # noqa: E402

SOURCE = "benchmark"
VERDICTS = ("right", "wrong", "missed", "failed")
IN_ENGLISH = {"Kyllä": "Yes", "Ei": "No"}


def verdict(task: dict[str, Any], answer: Answer | None) -> str:
    """`missed` is "not documented" for what the record does say: an error, but not a false statement."""
    if answer is None or answer.outcome == Answer.Outcome.DECLINED:
        return "failed"
    if answer.outcome == Answer.Outcome.NOT_DOCUMENTED:
        return "missed" if task["answerable"] else "right"
    reply = IN_ENGLISH.get(answer.value, answer.value)
    found = [
        any(re.search(rf"(?<!\w){re.escape(spelling)}(?!\w)", reply, re.I) for spelling in part)
        for part in task["expected"]
    ]
    # A reply that runs on until it is cut may hold the right words by chance.
    rambles = any(reason["code"] == "cut_short" for reason in answer.review_reasons)
    return "right" if task["answerable"] and all(found) and not rambles else "wrong"


def main(model_name: str | None = None) -> None:
    records = synthetic.export_csv(synthetic.generate(12, seed=7))
    import_files(SYSTEM, [InputFile("records.csv", len(records), records.encode)], SOURCE, accounts.care_unit(SOURCE))
    lines = Path(__file__).with_suffix(".jsonl").read_text(encoding="utf-8").splitlines()
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    for task in sorted(map(json.loads, lines), key=lambda task: task["patient"]):
        patient_id = access.identify(SYSTEM, task["patient"], SOURCE)
        job = asking.ask_free(SYSTEM, patient_id, task["question"], model_name=model_name)
        worker.see_through(Job.objects.filter(pk=job.pk))
        answer = Answer.objects.filter(job=job).first()
        language = "Finnish" if "-FI-" in task["patient"] else "English"
        result = verdict(task, answer)
        tallies[f"{language}, {'answerable' if task['answerable'] else 'unanswerable'}"][result] += 1
        print(result, task["question"], repr(answer and answer.value), sep="\t", file=sys.stderr)
    for group, tally in sorted(tallies.items()):
        print(f"{group}: " + ", ".join(f"{tally[name]} {name}" for name in VERDICTS))


if __name__ == "__main__":
    main(*sys.argv[1:2])
