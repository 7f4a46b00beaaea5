"""Answers a batch of questions about one record. Clinicians, commands and evaluations all come through here."""

import resource
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from django.conf import settings

from ccqa_core.errors import Refusal
from patients.records.versions import load_record
from qa.answers.language_models import engines, lockers
from qa.answers.models import Answer, Job
from qa.answers.scope import Scope
from qa.catalog.recipes import recipe
from qa.catalog.sites import Primary
from qa.engine.errors import RecordTooLong
from qa.engine.requests import Checkpoint, Prompt, Reader, Reading
from qa.inference.context import Context
from qa.inference.gathering import Gathering, Subject
from qa.inference.parts import Room
from qa.pipeline import course_search, free_answers, standard_answers, tumour_search, typed_answers
from qa.pipeline.repeats import repeated_answer

Result = tuple[Job, Answer | RecordTooLong | Refusal]
Wanted = Callable[[Job], bool]
Example = tuple[str, str] | None


class _Pausable:
    """A checkpoint that can also be called where no more has been read."""

    def __init__(self, checkpoint: Checkpoint, between_parts: Callable[[], None]) -> None:
        self._checkpoint, self._last, self.between_parts = checkpoint, (0, 0), between_parts

    def __call__(self, read: int, total: int) -> None:
        self._last = (read, total)
        self.pause()

    def pause(self) -> None:
        self._checkpoint(*self._last)


def answer_jobs(
    reader: Reader, jobs: Sequence[Job], checkpoint: Checkpoint, wanted: Wanted, between_parts: Callable[[], None]
) -> Iterator[Result]:
    """The jobs share a record version, a model and a recipe. Each answer is yielded as soon as it is whole.

    `between_parts` is called where the reader holds nothing that is still needed, and so may read something else.
    """
    first, progress = jobs[0], _Pausable(checkpoint, between_parts)
    if not (is_batch := first.priority == Job.Priority.BATCH):
        lockers.keep_for_a_while(first.version.patient_id)
    record, locker = load_record(first.version), lockers.for_record(first.version, ahead=is_batch)
    with engines.embedder_for(locker) as embedder:
        judges = first.model.judges_passages
        whole = Context(record, recipe(first.recipe), reader, embedder, "", progress.pause, judges, locker=locker)
        yield from _results(whole, jobs, progress, wanted)


def _results(whole: Context, jobs: Sequence[Job], progress: _Pausable, wanted: Wanted) -> Iterator[Result]:
    @cache
    def context_of(scope: Scope, tumours: tuple[Primary, ...]) -> Context:
        # A tumour's reading goes on from the whole record's, which is still needed.
        locker = whole.locker and replace(whole.locker, replaces=not scope.tumour)
        record = scope.of(whole.record)
        return replace(whole, record=record, side=scope.side, tumour=scope.tumour, tumours=tumours, locker=locker)

    # Standard questions are scored together. A written reply goes alone, as it may follow up the one before.
    groups: dict[tuple[Scope, tuple[Primary, ...], Example, int], list[Job]] = defaultdict(list)
    for job in jobs:
        if job.purpose in (Job.Purpose.CHART, Job.Purpose.EVALUATION):
            scored = job.key and not job.standard_question.is_written
            groups[job.asked_of, job.primaries, _example(whole, job), 0 if scored else job.pk].append(job)
        elif job.purpose == Job.Purpose.TUMOURS and wanted(job):
            yield job, tumour_search.search(whole, job)
        elif wanted(job):
            yield job, course_search.search(whole, job, progress)
    for (scope, tumours, example, _), group in groups.items():
        context = context_of(scope, tumours)
        new = []
        for job in filter(wanted, group):
            free_answers.settle_thread(context, job)
            if answer := repeated_answer(job):
                yield job, answer
            else:
                new.append(job)
        try:
            if new:
                yield from ((each.job, each) for each in _answers(context, example, new, progress, wanted))
        except (RecordTooLong, Refusal) as error:
            yield from ((job, error) for job in new)


def _example(context: Context, job: Job) -> Example:
    if not job.example_version:
        return None
    text = load_record(job.example_version).text
    return context.recipe.worked_example(text, job.standard_question, job.example_answer, job.recipe_variant)


def _prepare(context: Context, group: list[Job], wanted: Wanted) -> tuple[list[Prompt], Iterator[Answer]]:
    if group[0].key:
        return standard_answers.prepare(context, group, wanted)
    return (typed_answers if group[0].expects else free_answers).prepare(context, group[0])


def _answers(
    context: Context, example: Example, group: list[Job], checkpoint: _Pausable, wanted: Wanted
) -> Iterator[Answer]:
    prompts, answers = _prepare(context, group, wanted)
    reading: Reading = context.reading_of(context.record, example)
    # A worked example is another patient's record, and only evaluations have one.
    keep = group[0].purpose == Job.Purpose.CHART
    started = time.perf_counter()
    try:
        read = context.reader.read(reading, prompts, checkpoint, keep, context.locker if keep else None)
    except RecordTooLong:
        subject = (standard_answers if group[0].key else typed_answers if group[0].expects else free_answers).subject
        subjects: dict[Hashable, Subject] = {job.public_id: subject(context, job) for job in group}
        gathering = Gathering(context, subjects, checkpoint, checkpoint.between_parts, keep)
        return _answers_from_parts(gathering, group, example, wanted)
    seconds = (time.perf_counter() - started) / len(group)
    return (_with_reading(answer, read.tokens, read.reused, seconds) for answer in answers)


def _answers_from_parts(gathering: Gathering, group: list[Job], example: Example, wanted: Wanted) -> Iterator[Answer]:
    context, started = gathering.context, time.perf_counter()
    gathering.read_parts()
    shared_seconds = (time.perf_counter() - started) / len(group)
    for job in filter(wanted, group):
        started = time.perf_counter()
        room = Room(context, _prepare(replace(context, extract=()), [job], wanted)[0], example)
        extract = gathering.extract(job.public_id, room)
        prompts, answers = _prepare(
            replace(context, extract=tuple(reversed(extract)), parts=len(gathering.parts)), [job], wanted
        )
        context.reader.read(room.reading(extract), prompts, gathering.when_read)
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
