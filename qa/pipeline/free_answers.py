"""Answers a question in the asker's own words: finds what it follows up, has it drafted, and assesses the draft."""

import time
from collections.abc import Iterator

from django.utils import timezone

from ccqa_core.errors import Refusal
from patients.records.documents import removed_ids
from qa.answers import calibrators
from qa.answers.assessment import assess_free, conflict_reasons, draft_reasons
from qa.answers.models import Answer, Job
from qa.catalog.language import question_language
from qa.catalog.questions import UNKNOWN, common_label
from qa.engine.requests import Prompt
from qa.facts.resolver import fact_of
from qa.inference.checks import Form
from qa.inference.context import Context
from qa.inference.free import Draft, Drafter, FreeQuestion
from qa.inference.gathering import Subject
from qa.pipeline.standard_answers import new_answer, outcome_of

EARLIER_TURNS = 2
DECLINED = {
    "en": "CCQA reports what the record says and gives no treatment advice.",
    "fi": "CCQA kertoo, mitä potilaskertomuksessa lukee, eikä anna hoito-ohjeita.",
}


def settle_thread(context: Context, job: Job) -> None:
    """Has the model decide whether a question leans on the one before. Only an answer can be leant on."""
    if job.may_follow_id and not job.follows_id:
        earlier = _thread(job.may_follow_id)
        if earlier and not _rests_on_removed(job, earlier) and context.checker.follows_up(job.text):
            job.follows_id = job.may_follow_id
            Job.objects.filter(pk=job.pk).update(follows=job.follows_id)


def prepare(context: Context, job: Job) -> tuple[list[Prompt], Iterator[Answer]]:
    """The prompts to leave room for, and the answer, to be drawn once the record has been read."""
    drafter = Drafter(context, _asked(context, job))
    return drafter.prompts, _answer(drafter, job)


def subject(context: Context, job: Job) -> Subject:
    asked = _asked(context, job)
    return Subject(asked.with_context, context.index.closest(asked.with_context), asked.language)


def _asked(context: Context, job: Job) -> FreeQuestion:
    earlier = _thread(job.follows_id)
    if job.follows_id and not earlier:
        raise Refusal("The question that this follows up has no answer. Ask it in full.")
    if _rests_on_removed(job, earlier):
        raise Refusal("This follows up an answer whose document has left the record. Ask it in full.")
    language = question_language(job.text, earlier[-1].language if earlier else job.language)
    return FreeQuestion(
        context.focused(job.text, language),
        language,
        timezone.localdate(),
        context.checker.form(job.text, may_be_advice=not job.insisted),
        # As they stand, so that a follow-up does not build on an error that has been corrected.
        [(each.job.text, " ".join(fact_of(each).shown.split())) for each in earlier],
        context.focus(language),
    )


def _thread(last: int | None) -> list[Answer]:
    answers: list[Answer] = []
    while last and len(answers) < EARLIER_TURNS:
        answer = Answer.objects.filter(job=last).select_related("job").first()
        if answer is None or answer.outcome == Answer.Outcome.DECLINED:
            break
        answers.insert(0, answer)
        last = answer.job.follows_id
    return answers


def _rests_on_removed(job: Job, earlier: list[Answer]) -> bool:
    """Earlier answers go into a follow-up's prompt, and would bring a withdrawn document's facts back with them."""
    quoted = [quote["document"] for answer in earlier for quote in answer.quotes]
    return bool(quoted) and not removed_ids(job.version.patient_id).isdisjoint(quoted)


def _answer(drafter: Drafter, job: Job) -> Iterator[Answer]:
    started, asked = time.perf_counter(), drafter.question
    answer = new_answer(drafter.context, job, asked.language)
    answer.recipe_signature = answer.method
    if asked.form == Form.ADVICE:
        answer.outcome = Answer.Outcome.DECLINED
        answer.value = answer.shown = DECLINED[asked.language]
        answer.quotes = [passage.as_quote() for passage in drafter.on_the_matter()]
    else:
        draft = drafter.draft()
        _write(answer, draft, asked.form)
        _assess(answer, draft)
    answer.timings = {"answer_seconds": time.perf_counter() - started}
    yield answer


def _write(answer: Answer, draft: Draft, form: Form) -> None:
    passages = list(dict.fromkeys(passage for _, passage in draft.statements))
    answer.quotes = [passage.as_quote() for passage in passages]
    answer.conflicts = [passage.as_quote() for passage in draft.conflicts]
    answer.withheld = int(draft.withheld)
    if form in (Form.LIST, Form.SUMMARY):
        answer.items = [{"text": text, "quote": passages.index(passage)} for text, passage in draft.statements]
    text = ("; " if form == Form.LIST else " ").join(text for text, _ in draft.statements)
    if not text or draft.options:
        answer.outcome, answer.shown = outcome_of(text or UNKNOWN), common_label(text or UNKNOWN, answer.language)
    else:
        answer.outcome, answer.shown = Answer.Outcome.STATED, text


def _assess(answer: Answer, draft: Draft) -> None:
    answer.scores = draft.features | {
        "score": draft.score,
        "yes_no": float(bool(draft.options)),
        "items": float(len(answer.items)),
        "not_documented": float(not draft.statements),
        "withheld": float(draft.withheld),
        "conflict": float(bool(draft.conflicts)),
        "stray_figures": float(bool(draft.strays)),
    }
    options = {common_label(option, answer.language): share for option, share in draft.options.items()}
    assess_free(options | {answer.shown: draft.score}, answer.shown, answer.scores, calibrators.find(answer)).write_to(
        answer
    )
    answer.review_reasons += conflict_reasons(answer) + draft_reasons(draft)
