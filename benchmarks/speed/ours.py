"""CCQA, as a worker answers. Each figure starts from a loaded model that has not seen the record."""

import os
import time
from collections.abc import Sequence
from contextlib import closing
from typing import Any, cast
from unittest.mock import patch

from django.conf import settings

from benchmarks.speed.home import PATIENT
from benchmarks.speed.workload import Workload
from patients.audit import SYSTEM
from patients.models import Patient
from qa.answers.language_models import engines, registry
from qa.answers.models import Job, ReadState
from qa.catalog.prompts import check
from qa.engine.reader import LlamaReader, carry_on
from qa.pipeline import submission, worker
from qa.pipeline.storage import save_answer

# The instructions of these are read once on a site's first day, and come from the disk ever after.
CHECKS = ("form", "relevance", "yes_no", "support", "choose", "length", "nodes", "ended")
FREE_QUESTIONS = ("Does she smoke?", "What is her occupation?", "When was her last visit?", "Which allergies has she?")


def read_instructions() -> None:
    reader = _loaded()
    for name in CHECKS:
        reader.score_apart(check(name).reading, [], lambda: None)
    reader.store()
    engines.unload()


def asked(work: Workload, with_later: bool) -> dict[str, Any]:
    """The first question with its evidence; all the prompts on that reading; and then each question by itself."""
    ReadState.objects.all().delete()
    reader, keys = _loaded(), list(work.choices)
    first, job = _answered(key=keys[0])
    read = job.answer.timings["read_seconds"]
    reread, scoring, _ = _scored(reader, work)
    found = {"first": first, "read": read, "scoring": scoring, "seconds": read + reread + scoring}
    if with_later:
        found["later"] = {key: _answered(key=key)[0] for key in keys[1:]}
        found["free"] = {text: _answered(text=text)[0] for text in FREE_QUESTIONS[: len(keys)]}
    found["settings"] = reader.facts()["plan"]
    engines.unload()
    return found


def after_restart(work: Workload) -> dict[str, Any]:
    """In a new process, with the kept states gone from the system's file cache."""
    _loaded()
    for path in settings.CCQA_KEEP_FOLDER.glob("*/*") if hasattr(os, "posix_fadvise") else ():
        with path.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    seconds, job = _answered(key=next(iter(work.choices)))
    timings = job.answer.timings
    engines.unload()
    return {"seconds": seconds, "restoring": timings["read_seconds"], "reused_tokens": timings["reused_tokens"]}


def all_prompts(work: Workload) -> dict[str, Any]:
    with closing(LlamaReader(work.model, **engines.reader_options())) as reader:
        reader.warm_up()
        read, scoring, answers = _scored(reader, work)
    return {"seconds": read + scoring, "read": read, "tokens": len(work.prefix), "answers": answers}


def _loaded() -> LlamaReader:
    Job.objects.all().delete()  # or the same questions would be answered from these
    model = registry.model_named()
    engines.warm_up(model)
    return cast(LlamaReader, engines.reader_for(model))


def _answered(key: str = "", text: str = "") -> tuple[float, Job]:
    patient = Patient.objects.get(identifier=PATIENT).public_id
    asked: Sequence[Job]
    asked = submission.ask_standard(SYSTEM, patient, [key]) if key else [submission.ask_free(SYSTEM, patient, text)]
    jobs, saved_at = Job.objects.filter(pk=asked[0].pk), []

    def save(*arguments: Any) -> None:
        save_answer(*arguments)
        saved_at.append(time.perf_counter())

    started = time.perf_counter()
    with patch.object(worker, "save_answer", save):
        worker.run_until_done(jobs)
    engines.finish_writing()
    if (job := jobs.get()).status != Job.Status.DONE:
        raise RuntimeError(job.failure)
    return saved_at[0] - started, job


def _scored(reader: LlamaReader, work: Workload) -> tuple[float, float, dict[str, str]]:
    choices, started = list(work.choices.values()), time.perf_counter()
    reader.read(work.reading, [prompt for choice in choices for prompt in choice.wordings], carry_on)
    read = time.perf_counter()
    scores = reader.score(choices)
    scoring, answers = time.perf_counter() - read, {}
    for key, own in zip(work.choices, scores, strict=True):
        # The peers are judged by the first wording too.
        answers[key] = max(own[0].options, key=own[0].options.__getitem__)
    return read - started, scoring, answers
