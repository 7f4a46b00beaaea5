"""Answers standard questions: scores the options under each wording, calibrates, and quotes."""

import math
import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace

import numpy as np

from qa.answers import calibrators
from qa.answers.adapters import adapter_for, as_taught
from qa.answers.assessment import assess, uncalibrated_reasons
from qa.answers.gathering import Subject
from qa.answers.material import Material
from qa.answers.models import Answer, Job
from qa.answers.passages import Passage, choose_quotes
from qa.catalog.measures import implied_options
from qa.catalog.mentions import count_mentions, numbers_stated
from qa.catalog.questions import NEGATIVE_OPTIONS, UNKNOWN, Question
from qa.engine.requests import Choice, Prompt, Scores
from qa.stats.calibration import Observation
from qa.stats.grading import named_options

FREE_TEXT_TOKENS = 25
KEPT_NUMBERS = 12
# Work that may have to give way is scored a few questions at a time, and so has little to do again.
BATCH_QUESTIONS = 7


def prepare(
    material: Material, jobs: list[Job], wanted: Callable[[Job], bool]
) -> tuple[list[Prompt], Iterator[Answer]]:
    """The prompts to leave room for, and the answers, to be drawn once the record has been read."""
    choices = {job: _choice(material, job) for job in jobs}
    return [prompt for choice in choices.values() for prompt in choice.wordings], _answers(material, choices, wanted)


def subject(material: Material, job: Job) -> Subject:
    question = job.standard_question

    def closeness(passage: Passage) -> int:
        stated = count_mentions(question, question.options, passage.text)
        states = any(stated) or numbers_stated(question, passage.text) or implied_options(question, passage.text)
        return 2 * bool(states) + bool(question.cues and re.search(question.cues, passage.text, re.I))

    def likely(passages: list[Passage]) -> list[Passage]:
        close = {passage: closeness(passage) for passage in passages}
        return sorted(filter(close.get, passages), key=lambda passage: -close[passage])

    return Subject(material.recipe.with_side(question.wordings[0], material.scope.side), likely)


def outcome_of(option: str) -> Answer.Outcome:
    if option == UNKNOWN:
        return Answer.Outcome.NOT_DOCUMENTED
    return Answer.Outcome.NO if option in NEGATIVE_OPTIONS else Answer.Outcome.STATED


def name_answer(answer: Answer) -> None:
    answer.outcome = outcome_of(answer.value)
    answer.shown = answer.job.label(answer.value)


def _choice(material: Material, job: Job) -> Choice:
    choice = material.recipe.choice(job.standard_question, job.recipe_variant, material.scope.side)
    choice = with_stated_numbers(choice, job.standard_question, material.record.body)
    return as_taught(choice) if adapter_for(job, material.recipe) else choice


def with_stated_numbers(choice: Choice, question: Question, text: str) -> Choice:
    """A number that the record states is always scored, however unlikely the model finds it."""
    if choice.certain is None:
        return choice
    return replace(choice, certain=(*choice.certain, *numbers_stated(question, text)))


def _answers(material: Material, choices: dict[Job, Choice], wanted: Callable[[Job], bool]) -> Iterator[Answer]:
    jobs = list(choices)
    size = BATCH_QUESTIONS if jobs[0].priority < Job.Priority.WAITING_PERSON else len(jobs)
    for start in range(0, len(jobs), size):
        yield from _scored_together(material, {job: choices[job] for job in jobs[start : start + size]}, wanted)


def _scored_together(material: Material, choices: dict[Job, Choice], wanted: Callable[[Job], bool]) -> Iterator[Answer]:
    started = time.perf_counter()
    adapters = {job: adapter_for(job, material.recipe) for job in choices if not job.recipe_variant.free_text}
    scores: dict[Job, list[Scores]] = {}
    for adapter in dict.fromkeys(adapters.values()):
        alike = [job for job in adapters if adapters[job] == adapter]
        scores.update(zip(alike, material.reader.score([choices[job] for job in alike], adapter), strict=True))
    scoring_share = (time.perf_counter() - started) / max(len(scores), 1)
    for job in filter(wanted, choices):
        started = time.perf_counter()
        question, variant = job.standard_question, job.recipe_variant
        answer = material.new_answer(
            job,
            language=job.language,
            question_version=question.version,
            recipe_signature=material.recipe.signature(question, variant, bool(job.example_answer)),
        )
        if variant.free_text:
            _write(material, answer, choices[job])
        else:
            _choose(material, answer, observe(question, choices[job], scores[job], material.record.body))
        name_answer(answer)
        if variant.quotes and answer.value:
            answer.quotes = [passage.as_quote() for passage in _quote(material, question, answer.value)]
        answer.timings = {"answer_seconds": scoring_share + time.perf_counter() - started}
        yield answer


def observe(question: Question, choice: Choice, scores: Sequence[Scores], text: str) -> Observation:
    options = list(scores[0].options)
    table = np.array([list(wording.options.values()) for wording in scores])
    rest = np.array([-np.inf if wording.unexplored is None else wording.unexplored for wording in scores])
    table_total = np.logaddexp.reduce(table, axis=1)
    shares = np.exp(table - np.logaddexp(table_total, rest)[:, None]).mean(axis=0)
    ranked = np.argsort(-shares)[:KEPT_NUMBERS] if question.is_numeric else range(len(options))
    kept = sorted({*map(int, ranked), *map(options.index, choice.certain or ())})
    options, table = [options[index] for index in kept], table[:, kept]
    table -= np.logaddexp.reduce(table, axis=1, keepdims=True)
    return Observation(
        question.key,
        tuple(options),
        tuple(tuple(round(float(score), 5) for score in row) for row in table),
        tuple(count_mentions(question, options, text)),
        question.silent_option,
        question.is_numeric,
        max(0.0, 1 - float(shares[kept].sum())) if question.is_numeric else 0.0,
        implied_options(question, text),
    )


def _choose(material: Material, answer: Answer, observation: Observation) -> None:
    answer.scores = asdict(observation)
    answer.wording_answers = [observation.options[int(np.argmax(row))] for row in observation.scores]
    assess(observation, calibrators.find(answer)).write_to(answer)


def _write(material: Material, answer: Answer, choice: Choice) -> None:
    """The study's free-text mode. A reply that names no option, or several, is no answer."""
    options = answer.job.standard_question.all_options
    replies = [material.reader.write(prompt, FREE_TEXT_TOKENS)[0] for prompt in choice.wordings]
    named = [named_options(reply.text, options) for reply in replies]
    answer.replies = [reply.text for reply in replies]
    answer.wording_answers = [found[0] if len(found) == 1 else "" for found in named]
    answer.value = answer.wording_answers[0]
    answer.confidence = math.exp(np.mean(replies[0].logprobs))
    answer.calibration_note = "Free-text replies to standard questions are not calibrated."
    answer.review_reasons = uncalibrated_reasons()


def _quote(material: Material, question: Question, option: str) -> list[Passage]:
    offered, stated = material.passages, False
    if material.recipe.quote["narrow"]:
        offered = _likely_passages(question, option, offered)
        stated = all(count_mentions(question, [option], passage.text)[0] for passage in offered)
    shown = f"{option} {question.unit}".strip() if option.isdigit() else option
    asked = material.recipe.with_side(question.wordings[0], material.scope.side)
    return choose_quotes(material.reader, material.recipe, asked, shown, offered, stated)


def _likely_passages(question: Question, option: str, passages: list[Passage]) -> list[Passage]:
    """For models too small to find a passage: those that state the option, or else are on the subject."""
    if option == UNKNOWN:
        return []
    options = list(dict.fromkeys([option, *question.options]))
    counts = {passage: count_mentions(question, options, passage.text) for passage in passages}
    on_subject = [passage for passage in passages if re.search(question.cues, passage.text, re.I)]
    stating = [passage for passage in passages if counts[passage][0]]
    if question.is_numeric and option not in question.options:
        # A passage about the subject with another figure in it would seem to support this one.
        figure = re.compile(rf"(?<![\d.,]){re.escape(option)}(?!\d)")
        return [passage for passage in on_subject if counts[passage][0] or figure.search(passage.text)] or stating
    if stating:
        return [passage for passage in on_subject if counts[passage][0]] or stating
    if question.measures:
        return [passage for passage in passages if option in implied_options(question, passage.text)]
    return [passage for passage in on_subject if not any(counts[passage])]
