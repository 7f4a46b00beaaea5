"""Answers a batch of questions about one record. Clinicians, commands and evaluations all come through here."""

import resource
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from patients.errors import Refusal
from patients.records import load_record
from qa.answers import free_answers, standard_answers
from qa.answers.material import Material
from qa.answers.models import Answer, Job
from qa.catalog.recipes import recipe
from qa.engine.errors import RecordTooLong
from qa.engine.requests import Checkpoint, Prompt, Reader, Reading

Result = tuple[Job, Answer | RecordTooLong | Refusal]
Wanted = Callable[[Job], bool]


def answer_jobs(reader: Reader, jobs: Sequence[Job], checkpoint: Checkpoint, wanted: Wanted) -> Iterator[Result]:
    """The jobs share a record version, a model and a recipe. Each answer is yielded as soon as it is whole."""
    material = Material(jobs[0].version, load_record(jobs[0].version), recipe(jobs[0].recipe), reader)
    # Standard questions are scored together. A free one goes alone, as it may follow up the one before.
    groups: dict[tuple[Reading, int], list[Job]] = defaultdict(list)
    for job in jobs:
        groups[_reading(material, job), 0 if job.key else job.pk].append(job)
    for (reading, _), group in groups.items():
        if not (group := [job for job in group if wanted(job)]):
            continue
        try:
            yield from _answer_group(material, reading, group, checkpoint, wanted)
        except (RecordTooLong, Refusal) as error:
            yield from ((job, error) for job in group)


def _reading(material: Material, job: Job) -> Reading:
    example = None
    if job.example_version:
        text = load_record(job.example_version).text
        example = material.recipe.worked_example(text, job.standard_question, job.example_answer, job.recipe_variant)
    return material.recipe.reading(material.record.text, material.record.glossary, example)


def _answer_group(
    material: Material, reading: Reading, group: list[Job], checkpoint: Checkpoint, wanted: Wanted
) -> Iterator[Result]:
    prompts: list[Prompt]
    if group[0].key:
        prompts, answers = standard_answers.prepare(material, group, wanted)
    else:
        prompts, answers = free_answers.prepare(material, group[0])
    if not prompts:
        yield from ((answer.job, answer) for answer in answers)
        return
    started = time.perf_counter()
    read = material.reader.read(reading, prompts, checkpoint, keep=group[0].purpose == Job.Purpose.CHART)
    read_seconds = (time.perf_counter() - started) / len(group)
    for answer in answers:
        answer.record_tokens = read.tokens
        answer.timings |= {
            "read_seconds": read_seconds,
            "reused_tokens": read.reused,
            "peak_memory_mb": _peak_memory_mb(),
        }
        yield answer.job, answer


def _peak_memory_mb() -> int:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak // (2**20 if sys.platform == "darwin" else 2**10)
