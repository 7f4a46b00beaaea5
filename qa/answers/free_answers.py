"""Answers a question in the asker's own words, and then looks for what in the record supports it."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean

from qa.answers import calibrators, grounding
from qa.answers.assessment import assess_free, review_reason
from qa.answers.material import Material
from qa.answers.models import Answer, Job
from qa.answers.passages import Passage, choose_quotes
from qa.answers.standard_answers import outcome_of
from qa.catalog import free_questions
from qa.catalog.language import question_language
from qa.catalog.questions import UNKNOWN, question_set
from qa.engine.requests import Prompt, Reply, Scores

MAX_REPLY_TOKENS = 96
ALTERNATIVES = 2
EARLIER_TURNS = 2
DECLINED = {
    "en": "CCQA reports what the record says and gives no treatment advice. Ask what was done or planned.",
    "fi": "CCQA kertoo, mitä potilaskertomuksessa lukee, eikä anna hoito-ohjeita. Kysy, mitä on tehty tai suunniteltu.",
}


@dataclass(frozen=True)
class _Asked:
    text: str
    language: str
    earlier: list[tuple[str, str]]

    @property
    def with_context(self) -> str:
        """A follow-up such as "When?" cannot be quoted for, or checked, on its own."""
        return " ".join([*(f"{question} {answer}." for question, answer in self.earlier[-1:]), self.text])


@dataclass(frozen=True)
class _Draft:
    shown: str
    outcome: Answer.Outcome
    probabilities: dict[str, float]
    features: dict[str, float]
    finished: bool = True


def prepare(material: Material, job: Job) -> tuple[list[Prompt], Iterator[Answer]]:
    """The prompts to leave room for (none if nothing is to be read), and the answer, to be drawn after."""
    earlier = _earlier_answers(job)
    language = question_language(job.text, earlier[-1].language if earlier else job.language)
    answer = material.new_answer(job, language=language, recipe_signature=material.recipe.free_signature())
    if free_questions.asks_for_advice(job.text):
        answer.outcome = Answer.Outcome.DECLINED
        answer.value = answer.shown = DECLINED[language]
        return [], iter([answer])
    asked = _Asked(job.text, language, [(each.job.text, each.shown) for each in earlier])
    return [material.recipe.free_prompt(asked.text, language, asked.earlier)], _answer(material, answer, asked)


def _earlier_answers(job: Job) -> list[Answer]:
    answers: list[Answer] = []
    previous = job.follows_id
    while previous and len(answers) < EARLIER_TURNS:
        answer = Answer.objects.filter(job=previous).select_related("job").first()
        if answer is None or answer.outcome == Answer.Outcome.DECLINED:
            break
        answers.insert(0, answer)
        previous = answer.job.follows_id
    return answers


def _answer(material: Material, answer: Answer, asked: _Asked) -> Iterator[Answer]:
    started = time.perf_counter()
    yes_no = free_questions.is_yes_no(asked.text)
    draft = _yes_or_no(material, asked) if yes_no else _written(material, asked)
    answer.outcome, answer.shown = draft.outcome, draft.shown
    claims = draft.outcome != Answer.Outcome.NOT_DOCUMENTED
    claim = "" if yes_no or not claims else draft.shown

    quotes = _quotes(material, asked, draft.shown, claim) if claims else []
    answer.quotes = [passage.as_quote() for passage in quotes]
    support = _support(material, asked, draft.shown, quotes) if quotes else 0.0
    strays = grounding.figures_not_in(claim, material.record.text)
    answer.scores = draft.features | {
        "support": support,
        "quoted": float(bool(quotes)),
        "yes_no": float(yes_no),
        "not_documented": float(not claims),
        "stray_figures": float(bool(strays)),
        "question_in_record": grounding.share_found(asked.with_context, material.record.body),
        "answer_in_quote": grounding.share_found(claim, " ".join(passage.text for passage in quotes)),
    }
    # The raw score of a claim is halved where nothing is found to support it.
    weight = (1 + support) / 2 if claims else 1.0
    probabilities = {text: share * weight for text, share in draft.probabilities.items()}
    assess_free(probabilities, draft.shown, answer.scores, calibrators.find(answer)).write_to(answer)
    if strays:
        answer.review_reasons.append(review_reason("stray_figure", f"Not in the record: {', '.join(strays)}."))
    if not draft.finished:
        answer.review_reasons.append(review_reason("cut_short", "The reply was too long, and is cut short."))
    answer.timings = {"answer_seconds": time.perf_counter() - started}
    yield answer


def _yes_or_no(material: Material, asked: _Asked) -> _Draft:
    ((scores,),) = material.reader.score([material.recipe.yes_no_choice(asked.text, asked.language, asked.earlier)])
    shares = _shares(scores)
    best = max(shares, key=shares.__getitem__)
    features = {"mean_logprob": math.log(shares[best]), "min_logprob": math.log(shares[best])}
    labelled = {_label(option, asked.language): share for option, share in shares.items()}
    return _Draft(_label(best, asked.language), outcome_of(best), labelled, features)


def _written(material: Material, asked: _Asked) -> _Draft:
    prompt = material.recipe.free_prompt(asked.text, asked.language, asked.earlier)
    replies = material.reader.write(prompt, MAX_REPLY_TOKENS, ALTERNATIVES)
    first = replies[0]
    # Replies part at their first token, which so decides how they share the score.
    starts = [math.exp(reply.logprobs[0]) for reply in replies]
    fluency = math.exp(fmean(first.logprobs))
    probabilities: dict[str, float] = {}
    for reply, start in zip(replies, starts, strict=True):
        text = _shown(reply, asked.language)
        probabilities[text] = probabilities.get(text, 0.0) + fluency * start / sum(starts)
    shown = _shown(first, asked.language)
    if shown == _label(UNKNOWN, asked.language):
        outcome = Answer.Outcome.NOT_DOCUMENTED
    else:
        outcome = Answer.Outcome.NO if free_questions.says_no(shown) else Answer.Outcome.STATED
    features = {"mean_logprob": fmean(first.logprobs), "min_logprob": min(first.logprobs)}
    return _Draft(shown, outcome, probabilities, features, first.finished)


def _shown(reply: Reply, language: str) -> str:
    text = reply.text.replace("\0", "")
    if free_questions.says_not_documented(text):
        return _label(UNKNOWN, language)
    return text if reply.finished else f"{text}…"


def _quotes(material: Material, asked: _Asked, shown: str, claim: str) -> list[Passage]:
    offered = material.passages
    if material.recipe.quote["narrow"]:
        offered = grounding.closest_passages(asked.with_context, claim, offered)
    return choose_quotes(material.reader, material.recipe, asked.with_context, shown, offered)


def _support(material: Material, asked: _Asked, shown: str, quotes: list[Passage]) -> float:
    quoted = " ".join(f"{passage.entry.when} {passage.text}".strip() for passage in quotes)
    ((scores,),) = material.reader.score([material.recipe.support_choice(asked.with_context, shown, quoted)])
    return _shares(scores)["Yes"]


def _shares(scores: Scores) -> dict[str, float]:
    peak = max(scores.options.values())
    weights = {option: math.exp(score - peak) for option, score in scores.options.items()}
    return {option: weight / sum(weights.values()) for option, weight in weights.items()}


def _label(option: str, language: str) -> str:
    return question_set().label("", option, language)
