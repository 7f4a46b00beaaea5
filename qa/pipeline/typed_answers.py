"""Answers a free question that has a type of answer, or that is a trial's criterion."""

import time
from collections.abc import Callable, Iterator
from dataclasses import asdict

from django.utils import timezone

from qa.answers.assessment import assess_free, conflict_reasons, draft_reasons, review_reason
from qa.answers.calibrators import Uncovered
from qa.answers.models import Answer, Job
from qa.catalog import data, prompts
from qa.catalog.criteria import laboratory
from qa.catalog.criteria.proposing import computation_of
from qa.catalog.fields import CRITERION
from qa.catalog.language import question_language
from qa.catalog.questions import UNKNOWN
from qa.engine.requests import Prompt
from qa.facts.course import site_vocabulary
from qa.inference.context import Context
from qa.inference.criteria import judging
from qa.inference.criteria.judging import Judge
from qa.inference.free import Draft
from qa.inference.gathering import Subject
from qa.inference.typed import TypedDrafter
from qa.pipeline.standard_answers import name_answer, new_answer

_UNCALIBRATED = Uncovered("Questions with a type of their own, and criteria, are not calibrated.")


def prepare(context: Context, job: Job) -> tuple[list[Prompt], Iterator[Answer]]:
    """The prompts to leave room for, and the answer, to be drawn once the record has been read."""
    today, language = timezone.localdate(), question_language(job.text, job.language)
    if job.field.type != CRITERION:
        drafter = TypedDrafter(context, job.field, job.text, language, today)
        return drafter.prompts, _answer(context, job, lambda answer: _write(answer, *drafter.draft()))
    vocabulary = site_vocabulary()
    computation = computation_of(job.expects.get("computation", ""), vocabulary)
    judge = Judge(context, job.text, computation, job.expects.get("computed", False), today, vocabulary)
    return judge.prompts, _answer(context, job, lambda answer: _write_judgement(answer, judge))


def subject(context: Context, job: Job) -> Subject:
    return Subject(job.text, context.index.closest(job.text), question_language(job.text, job.language))


def signature(job: Job, method: str) -> str:
    """Changes with anything that changes the answer, the record and the model aside."""
    if job.field.type != CRITERION:
        return method
    return data.fingerprint([method, judging.METHOD, prompts.screening(), laboratory.stored()])


def _answer(context: Context, job: Job, write: Callable[[Answer], None]) -> Iterator[Answer]:
    started, answer = time.perf_counter(), new_answer(context, job, job.language)
    answer.recipe_signature = signature(job, answer.method)
    write(answer)
    answer.timings = {"answer_seconds": time.perf_counter() - started}
    yield answer


def _write(answer: Answer, value: str, draft: Draft) -> None:
    answer.quotes = [passage.as_quote() for passage in dict.fromkeys(each for _, each in draft.statements)]
    answer.conflicts, answer.withheld = [passage.as_quote() for passage in draft.conflicts], int(draft.withheld)
    assess_free({**draft.options, value: draft.score}, value, {}, _UNCALIBRATED).write_to(answer)
    name_answer(answer)
    answer.review_reasons += conflict_reasons(answer) + draft_reasons(draft)
    if draft.withheld and not draft.statements:
        message = "The model's reply is left out: no passage supports it, or it is not of this question's type."
        answer.review_reasons.append(review_reason("withheld", message))


def _write_judgement(answer: Answer, judge: Judge) -> None:
    """The figures' passages follow the verdict's own, so that they leave with their documents as any quote does."""
    judgement = judge.judge()
    _write(answer, next((says for says, _ in judgement.draft.statements), UNKNOWN), judgement.draft)
    own = len(answer.quotes)
    answer.quotes += [passage.as_quote() for passage in judgement.figures.values()]
    answer.scores = judgement.shares | {"own_quotes": own, "figures": list(map(asdict, judgement.figures))}
