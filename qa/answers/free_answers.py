"""Answers a question in the asker's own words, and then looks for what in the record supports it."""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from statistics import fmean

from django.dispatch import Signal

from patients.errors import Refusal
from qa.answers import calibrators, grounding
from qa.answers.assessment import assess_free, review_reason
from qa.answers.free_drafts import Draft, draft_answer, shares_of
from qa.answers.gathering import Subject
from qa.answers.material import Material
from qa.answers.models import Answer, Job
from qa.answers.passages import Passage, choose_quotes
from qa.catalog import free_questions
from qa.catalog.language import question_language
from qa.catalog.questions import UNKNOWN, common_label
from qa.catalog.recipes import FreeQuestion
from qa.engine.requests import Prompt

EARLIER_TURNS = 2
FOCUS_PASSAGES = 3
FOCUS_SHARE = 0.6
DECLINED = {
    "en": "CCQA reports what the record says and gives no treatment advice. Ask what was done or planned.",
    "fi": "CCQA kertoo, mitä potilaskertomuksessa lukee, eikä anna hoito-ohjeita. Kysy, mitä on tehty tai suunniteltu.",
}

# Asks for what people have put in place of an answer, so that a follow-up does not build on a corrected error.
wording_wanted = Signal()


def prepare(material: Material, job: Job) -> tuple[list[Prompt], Iterator[Answer]]:
    """The prompts to leave room for (none if nothing is to be read), and the answer, to be drawn after."""
    asked = _asked(material, job)
    language = asked.language
    answer = material.new_answer(job, language=language, recipe_signature=material.recipe.free_signature())
    if free_questions.asks_for_advice(job.text):
        answer.outcome = Answer.Outcome.DECLINED
        answer.value = answer.shown = DECLINED[language]
        return [], iter([answer])
    if job.follows_id and not asked.earlier:
        raise Refusal("The question that this follows up has no answer. Ask it in full.")
    focus = _focus(material, asked)
    asked = replace(asked, focus=[f"{each.entry.date or ''}: {each.text}".removeprefix(": ") for each in focus])
    return [material.recipe.free_prompt(asked)], _answer(material, answer, asked, focus)


def subject(material: Material, job: Job) -> Subject:
    asked = _asked(material, job)
    return Subject(asked.with_context, partial(grounding.closest_passages, _subject(asked), "", share=FOCUS_SHARE))


def shown_now(answer: Answer) -> str:
    return next((text for _, text in wording_wanted.send(Answer, answer=answer) if text), answer.shown)


def _asked(material: Material, job: Job) -> FreeQuestion:
    earlier = earlier_answers(job)
    language = question_language(job.text, earlier[-1].language if earlier else job.language)
    text = material.recipe.with_side(job.text, material.scope.side, language)
    return FreeQuestion(text, language, [(each.job.text, shown_now(each)) for each in earlier])


def earlier_answers(job: Job) -> list[Answer]:
    answers: list[Answer] = []
    previous = job.follows_id
    while previous and len(answers) < EARLIER_TURNS:
        answer = Answer.objects.filter(job=previous).select_related("job").first()
        if answer is None or answer.outcome == Answer.Outcome.DECLINED:
            break
        answers.insert(0, answer)
        previous = answer.job.follows_id
    return answers


def _focus(material: Material, asked: FreeQuestion) -> list[Passage]:
    """Passages to repeat beside the question, the closest last. The model has still read the whole record."""
    if not material.recipe.quote["narrow"]:
        return []
    return grounding.closest_passages(_subject(asked), "", material.passages, FOCUS_SHARE)[:FOCUS_PASSAGES][::-1]


def _subject(asked: FreeQuestion) -> str:
    """A follow-up about "it" is about the question before. "And PR?" has a subject of its own."""
    leans = not grounding.stems(asked.text) or free_questions.refers_back(asked.text)
    return asked.with_context if leans else asked.text


def _answer(material: Material, answer: Answer, asked: FreeQuestion, focus: list[Passage]) -> Iterator[Answer]:
    started = time.perf_counter()
    draft = draft_answer(material, asked, focus)
    silent = draft.outcome == Answer.Outcome.NOT_DOCUMENTED
    claim = "" if draft.yes_no or silent or not grounding.stems(draft.shown) else draft.shown
    quotes = [] if silent else _quotes(material, asked, draft.shown, claim)
    if draft.outcome == Answer.Outcome.NO and not (claim or quotes):
        draft, silent = _as_not_documented(draft, asked.language), True

    support = _support(material, asked, draft.shown, quotes) if quotes else 0.0
    strays = grounding.figures_not_in(claim, material.record.text)
    answer.outcome, answer.shown = draft.outcome, draft.shown
    answer.quotes = [passage.as_quote() for passage in quotes]
    answer.scores = {
        "mean_logprob": fmean(draft.logprobs),
        "min_logprob": min(draft.logprobs),
        "share": draft.probabilities[draft.shown],
        "support": support,
        "quoted": float(bool(quotes)),
        "yes_no": float(draft.yes_no),
        "not_documented": float(silent),
        "stray_figures": float(bool(strays)),
        "question_in_record": grounding.share_found(asked.with_context, material.record.body),
        "answer_in_quote": grounding.share_found(claim, " ".join(passage.text for passage in quotes)),
    }
    # The raw score of a claim is halved where nothing is found to support it.
    weight = 1.0 if silent else (1 + support) / 2
    probabilities = {text: share * weight for text, share in draft.probabilities.items()}
    assess_free(probabilities, draft.shown, answer.scores, calibrators.find(answer)).write_to(answer)
    if strays:
        answer.review_reasons.append(review_reason("stray_figure", f"Not in the record: {', '.join(strays)}."))
    if not draft.finished:
        answer.review_reasons.append(review_reason("cut_short", "The reply was too long, and is cut short."))
    answer.timings = {"answer_seconds": time.perf_counter() - started}
    yield answer


def _as_not_documented(draft: Draft, language: str) -> Draft:
    """Models say "No" of what a record never mentions. Only a passage makes it a no."""
    unknown, probabilities = common_label(UNKNOWN, language), dict(draft.probabilities)
    probabilities[unknown] = probabilities.pop(draft.shown) + probabilities.get(unknown, 0.0)
    return replace(draft, shown=unknown, outcome=Answer.Outcome.NOT_DOCUMENTED, probabilities=probabilities)


def _quotes(material: Material, asked: FreeQuestion, shown: str, claim: str) -> list[Passage]:
    offered, stated = material.passages, False
    if material.recipe.quote["narrow"]:
        offered = grounding.closest_passages(_subject(asked), claim, offered)
        stated = all(grounding.share_found(claim, f"{each.entry.when} {each.text}") == 1 for each in offered)
    return choose_quotes(material.reader, material.recipe, asked.with_context, shown, offered, stated)


def _support(material: Material, asked: FreeQuestion, shown: str, quotes: list[Passage]) -> float:
    quoted = " ".join(f"{passage.entry.when} {passage.text}".strip() for passage in quotes)
    ((scores,),) = material.reader.score([material.recipe.support_choice(asked.with_context, shown, quoted)])
    return shares_of(scores)["Yes"]
