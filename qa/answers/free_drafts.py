"""The model's first word on a free question: yes or no, one of the record's dates, or a written reply."""

import math
import re
from dataclasses import dataclass
from statistics import fmean

from qa.answers.material import Material
from qa.answers.models import Answer
from qa.answers.passages import Passage
from qa.answers.standard_answers import outcome_of
from qa.catalog import free_questions
from qa.catalog.questions import UNKNOWN, common_label
from qa.catalog.recipes import FreeQuestion
from qa.engine.requests import Reply, Scores

MAX_REPLY_TOKENS = 96
ALTERNATIVES = 2
# If yes, no and "not documented" together hold less than this, the model wants to say something else.
LEAST_MASS = 0.1

_WRITTEN_DATE = re.compile(r"\b(?:\d{1,2}[./]\d{1,2}[./])?(?:19|20)\d\d(?:-\d\d?-\d\d?)?\b")


@dataclass(frozen=True)
class Draft:
    shown: str
    outcome: Answer.Outcome
    probabilities: dict[str, float]
    logprobs: tuple[float, ...]
    yes_no: bool = False
    finished: bool = True


def draft_answer(material: Material, asked: FreeQuestion, focus: list[Passage]) -> Draft:
    if free_questions.is_yes_no(asked.text) and (draft := _yes_or_no(material, asked)):
        return draft
    if free_questions.asks_when(asked.text) and (dates := _dates_of(focus)):
        return _one_of(material, asked, dates)
    return _written(material, asked)


def shares_of(scores: Scores) -> dict[str, float]:
    peak = max(scores.options.values())
    weights = {option: math.exp(score - peak) for option, score in scores.options.items()}
    return {option: weight / sum(weights.values()) for option, weight in weights.items()}


def _yes_or_no(material: Material, asked: FreeQuestion) -> Draft | None:
    ((scores,),) = material.reader.score([material.recipe.yes_no_choice(asked)])
    if sum(map(math.exp, scores.options.values())) < LEAST_MASS:
        return None
    shares = shares_of(scores)
    best = max(shares, key=shares.__getitem__)
    labelled = {common_label(option, asked.language): share for option, share in shares.items()}
    return Draft(common_label(best, asked.language), outcome_of(best), labelled, (scores.options[best],), yes_no=True)


def _dates_of(passages: list[Passage]) -> list[str]:
    """A small model makes dates up, so it is given those of the passages in focus to choose from."""
    text = " ".join(f"{passage.entry.date or ''} {passage.text}" for passage in passages)
    return list(dict.fromkeys(_WRITTEN_DATE.findall(text)))


def _one_of(material: Material, asked: FreeQuestion, options: list[str]) -> Draft:
    ((scores,),) = material.reader.score([material.recipe.listed_choice(asked, options)])
    shares = shares_of(scores)
    best = max(shares, key=shares.__getitem__)
    # Being the only date on offer is no reason to be sure.
    fluency = math.exp(scores.options[best])
    probabilities = {option: share * fluency for option, share in shares.items()}
    return Draft(best, Answer.Outcome.STATED, probabilities, (scores.options[best],))


def _written(material: Material, asked: FreeQuestion) -> Draft:
    replies = material.reader.write(material.recipe.free_prompt(asked), MAX_REPLY_TOKENS, ALTERNATIVES)
    first = replies[0]
    # Replies part at their first token, which so decides how they share the score.
    starts = [math.exp(reply.logprobs[0]) for reply in replies]
    fluency = math.exp(fmean(first.logprobs))
    probabilities: dict[str, float] = {}
    for reply, start in zip(replies, starts, strict=True):
        text = _shown(reply, asked.language)
        probabilities[text] = probabilities.get(text, 0.0) + fluency * start / sum(starts)
    shown = _shown(first, asked.language)
    if shown == common_label(UNKNOWN, asked.language):
        outcome = Answer.Outcome.NOT_DOCUMENTED
    else:
        outcome = Answer.Outcome.NO if free_questions.says_no(shown) else Answer.Outcome.STATED
    return Draft(shown, outcome, probabilities, first.logprobs, finished=first.finished)


def _shown(reply: Reply, language: str) -> str:
    text = reply.text.replace("\0", "")
    if free_questions.says_not_documented(text):
        return common_label(UNKNOWN, language)
    if (word := text.strip(" .").capitalize()) in ("Yes", "No"):
        return common_label(word, language)
    return text if text and reply.finished else f"{text}…"
