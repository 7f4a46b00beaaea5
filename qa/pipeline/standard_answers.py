"""Answers standard questions: scores the options under each wording, calibrates, and quotes."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict
from statistics import fmean
from typing import Any

from django.utils import timezone

from qa.answers import calibrators
from qa.answers.assessment import (
    assess,
    draft_reasons,
    evidence_reasons,
    review_reason,
    stored_observation,
    uncalibrated_reasons,
)
from qa.answers.language_models.adapters import adapter_for, as_taught
from qa.answers.models import Answer, Job, stored_set
from qa.catalog.questions import NEGATIVE_OPTIONS, UNKNOWN
from qa.engine.requests import Choice, Prompt, Scores
from qa.inference import readings, standard, written
from qa.inference.context import Context, method_signature
from qa.inference.free import Drafter
from qa.inference.gathering import Subject
from qa.inference.passages import Passage
from qa.inference.readings.quotes import Quotes, of_readings
from qa.inference.reports import differing_reports
from qa.stats.calibration import Observation
from qa.stats.grading import named_options

FREE_TEXT_TOKENS = 25
# Work that may have to give way is scored a few questions at a time, and so has little to do again.
BATCH_QUESTIONS = 7


def prepare(context: Context, jobs: list[Job], wanted: Callable[[Job], bool]) -> tuple[list[Prompt], Iterator[Answer]]:
    """The prompts to leave room for, and the answers, to be drawn once the record has been read."""
    if jobs[0].standard_question.is_written:
        drafter = written.drafter_for(context, jobs[0].standard_question, timezone.localdate())
        return drafter.prompts, _written_answer(drafter, jobs[0])
    choices = {job: _choice(context, job) for job in jobs}
    return [prompt for choice in choices.values() for prompt in choice.wordings], _answers(context, choices, wanted)


def subject(context: Context, job: Job) -> Subject:
    return Subject(standard.asked(context, job.standard_question), standard.closest(context, job.standard_question))


def new_answer(context: Context, job: Job, language: str) -> Answer:
    scope, entries = job.asked_of, context.record.entries
    return Answer(
        job=job,
        language=language,
        model_sha256=job.model.sha256,
        method=method_signature(context.recipe, context.embedder is not None, context.judges),
        record_language=context.language,
        record_characters=len(context.record.text),
        parts=context.parts,
        unread=len(context.record.unread),
        undated=sum(entry.date is None for entry in entries) if scope.since or scope.until else 0,
    )


def outcome_of(option: str) -> Answer.Outcome:
    if option == UNKNOWN:
        return Answer.Outcome.NOT_DOCUMENTED
    return Answer.Outcome.NO if option in NEGATIVE_OPTIONS else Answer.Outcome.STATED


def name_answer(answer: Answer) -> None:
    answer.outcome = outcome_of(answer.value)
    answer.shown = answer.job.label(answer.value)


def _choice(context: Context, job: Job) -> Choice:
    choice = standard.choice_for(
        context.recipe, job.standard_question, job.recipe_variant, context.body, context.focus()
    )
    return as_taught(choice) if adapter_for(job, context.recipe) else choice


def _answers(context: Context, choices: dict[Job, Choice], wanted: Callable[[Job], bool]) -> Iterator[Answer]:
    jobs = list(choices)
    size = BATCH_QUESTIONS if jobs[0].priority < Job.Priority.WAITING_PERSON else len(jobs)
    for start in range(0, len(jobs), size):
        yield from _scored_together(context, {job: choices[job] for job in jobs[start : start + size]}, wanted)


def _scored_together(context: Context, choices: dict[Job, Choice], wanted: Callable[[Job], bool]) -> Iterator[Answer]:
    started = time.perf_counter()
    adapters = {job: adapter_for(job, context.recipe) for job in choices if not job.recipe_variant.free_text}
    scores: dict[Job, list[Scores]] = {}
    for adapter in dict.fromkeys(adapters.values()):
        alike = [job for job in adapters if adapters[job] == adapter]
        scores.update(zip(alike, context.reader.score([choices[job] for job in alike], adapter), strict=True))
    scoring_share = (time.perf_counter() - started) / max(len(scores), 1)
    for job in filter(wanted, choices):
        started = time.perf_counter()
        question, variant = job.standard_question, job.recipe_variant
        answer = new_answer(context, job, job.language)
        answer.question_version = question.version
        answer.recipe_signature = context.recipe.signature(question, variant, bool(job.example_answer))
        if variant.free_text:
            _write(context, answer, choices[job])
        else:
            observation = standard.observe(question, choices[job], scores[job], context.body)
            _choose(answer, readings.with_readings(context, question, observation))
        name_answer(answer)
        if variant.quotes and answer.value:
            _quote(context, answer)
        answer.timings = {"answer_seconds": scoring_share + time.perf_counter() - started}
        yield answer


def _written_answer(drafter: Drafter, job: Job) -> Iterator[Answer]:
    started, context, question = time.perf_counter(), drafter.context, job.standard_question
    value, draft = written.read_draft(question, drafter.draft())
    answer = new_answer(context, job, job.language)
    answer.question_version, answer.recipe_signature = question.version, answer.method
    answer.withheld = int(draft.withheld)
    _choose(answer, written.observe(question, value, draft.score, context.body))
    name_answer(answer)
    if answer.value == value:
        answer.quotes = [passage.as_quote() for passage in dict.fromkeys(each for _, each in draft.statements)]
        answer.conflicts = [passage.as_quote() for passage in draft.conflicts]
    answer.review_reasons += evidence_reasons(answer) + draft_reasons(draft)
    if draft.withheld and not draft.statements:
        message = "The model's reply is left out: no passage supports it, or it is not of this question's type."
        answer.review_reasons.append(review_reason("withheld", message))
    answer.timings = {"answer_seconds": time.perf_counter() - started}
    yield answer


def _choose(answer: Answer, observation: Observation) -> None:
    answer.scores = asdict(observation)
    answer.wording_answers = [observation.options[row.index(max(row))] for row in observation.scores]
    assess(observation, calibrators.find(answer)).write_to(answer)


def _write(context: Context, answer: Answer, choice: Choice) -> None:
    """The study's free-text mode. A reply that names no option, or several, is no answer."""
    options = answer.job.standard_question.all_options
    replies = [
        context.reader.write(prompt, FREE_TEXT_TOKENS, "\n\n" if prompt.stem else "") for prompt in choice.wordings
    ]
    named = [named_options(reply.text, options) for reply in replies]
    answer.replies = [reply.text for reply in replies]
    answer.wording_answers = [found[0] if len(found) == 1 else "" for found in named]
    answer.value = answer.wording_answers[0]
    answer.confidence = math.exp(fmean(replies[0].logprobs))
    answer.calibration_note = "Free-text replies to standard questions are not calibrated."
    answer.review_reasons = uncalibrated_reasons()


def _quote(context: Context, answer: Answer) -> None:
    question = answer.job.standard_question
    read = (
        of_readings(context, question, stored_observation(answer.scores), answer.value) if answer.scores else Quotes()
    )
    found, conflict = (None, None) if read.suffice else standard.find_evidence(context, question, answer.value)
    if question.key in stored_set(answer.job.set_digest).summary.compared:
        reported = differing_reports(context, question)
        answer.reported = [passage.as_quote() | {"value": value} for value, passage in reported]
        others = (passage for value, passage in reversed(reported) if not question.agrees(value, answer.value))
        conflict = conflict or next((passage for passage in others if passage != found), None)
    answer.quotes, answer.conflicts = _joined(found, read.supporting), _joined(conflict, read.against)
    answer.review_reasons += evidence_reasons(answer)


def _joined(first: Passage | None, others: Mapping[Passage, Mapping[str, object]]) -> list[dict[str, Any]]:
    notes = {**({first: {}} if first else {}), **others}
    return [{**passage.as_quote(), **note} for passage, note in notes.items()]
