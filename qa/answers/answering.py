"""Answers a batch of questions about one record. Clinicians, commands and evaluations all come through here."""

import resource
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from django.conf import settings

from patients.documents import removed_documents
from patients.errors import Refusal
from patients.records import load_record
from qa.answers import free_answers, standard_answers
from qa.answers.gathering import Gathering
from qa.answers.material import Material
from qa.answers.models import Answer, Job
from qa.answers.parts import Room
from qa.answers.repeats import repeated_answer
from qa.answers.scope import Scope
from qa.catalog.recipes import recipe
from qa.engine.errors import RecordTooLong
from qa.engine.requests import Checkpoint, Prompt, Reader, Reading

Result = tuple[Job, Answer | RecordTooLong | Refusal]
Wanted = Callable[[Job], bool]
Example = tuple[str, str] | None


def answer_jobs(reader: Reader, jobs: Sequence[Job], checkpoint: Checkpoint, wanted: Wanted) -> Iterator[Result]:
    """The jobs share a record version, a model and a recipe. Each answer is yielded as soon as it is whole."""
    version, prompts = jobs[0].version, recipe(jobs[0].recipe)
    record = load_record(version)
    materials = {s: Material(version, s.of(record), prompts, reader, s) for s in {job.asked_of for job in jobs}}
    # Standard questions are scored together. A free one goes alone, as it may follow up the one before.
    groups: dict[tuple[Scope, Example, int], list[Job]] = defaultdict(list)
    for job in jobs:
        groups[job.asked_of, _example(materials[job.asked_of], job), 0 if job.key else job.pk].append(job)
    for (scope, example, _), group in groups.items():
        new = []
        for job in filter(wanted, group):
            if answer := repeated_answer(job):
                yield job, answer
            else:
                new.append(job)
        try:
            if new:
                yield from ((each.job, each) for each in _answers(materials[scope], example, new, checkpoint, wanted))
        except (RecordTooLong, Refusal) as error:
            yield from ((job, error) for job in new)


def _example(material: Material, job: Job) -> Example:
    if not job.example_version:
        return None
    text = load_record(job.example_version).text
    return material.recipe.worked_example(text, job.standard_question, job.example_answer, job.recipe_variant)


def _prepare(material: Material, group: list[Job], wanted: Wanted) -> tuple[list[Prompt], Iterator[Answer]]:
    if group[0].key:
        return standard_answers.prepare(material, group, wanted)
    _check_thread(group[0])
    return free_answers.prepare(material, group[0])


def _check_thread(job: Job) -> None:
    """Earlier answers go into a follow-up's prompt, and would bring a withdrawn document's facts back with them."""
    earlier = free_answers.earlier_answers(job)
    quoted = [quote["document"] for answer in earlier for quote in answer.quotes]
    if quoted and removed_documents(job.version.patient).filter(pk__in=quoted).exists():
        raise Refusal("This follows up an answer whose document has left the record. Ask it in full.")


def _answers(
    material: Material, example: Example, group: list[Job], checkpoint: Checkpoint, wanted: Wanted
) -> Iterator[Answer]:
    prompts, answers = _prepare(material, group, wanted)
    if not prompts:
        return answers
    reading: Reading = material.reading_of(material.record, example)
    keep = group[0].purpose == Job.Purpose.CHART
    started = time.perf_counter()
    try:
        read = material.reader.read(reading, prompts, checkpoint, keep)
    except RecordTooLong:
        subject = standard_answers.subject if group[0].key else free_answers.subject
        gathering = Gathering(material, {job: subject(material, job) for job in group}, checkpoint, keep)
        return _answers_from_parts(gathering, example, wanted)
    seconds = (time.perf_counter() - started) / len(group)
    return (_with_reading(answer, read.tokens, read.reused, seconds) for answer in answers)


def _answers_from_parts(gathering: Gathering, example: Example, wanted: Wanted) -> Iterator[Answer]:
    material, started = gathering.material, time.perf_counter()
    gathering.read_parts()
    shared_seconds = (time.perf_counter() - started) / len(gathering.subjects)
    for job in filter(wanted, gathering.subjects):
        started = time.perf_counter()
        room = Room(material, _prepare(material, [job], wanted)[0], example)
        extract = gathering.extract(job, room)
        prompts, answers = _prepare(
            replace(material, extract=tuple(reversed(extract)), parts=len(gathering.parts)), [job], wanted
        )
        material.reader.read(room.reading(extract), prompts, gathering.when_read)
        seconds = shared_seconds + time.perf_counter() - started
        yield from (_with_reading(answer, gathering.tokens, gathering.reused, seconds) for answer in answers)


def _with_reading(answer: Answer, tokens: int, reused: int, seconds: float) -> Answer:
    answer.record_tokens = tokens
    answer.timings |= {
        "read_seconds": seconds,
        "reused_tokens": reused,
        "peak_memory_mb": peak_memory_mb(),
        "max_context": settings.CCQA_MAX_CONTEXT,
    }
    return answer


def peak_memory_mb() -> int:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak // (2**20 if sys.platform == "darwin" else 2**10)
