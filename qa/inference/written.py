"""A standard question whose value the model writes: a date, a decimal number, a text or a list."""

import datetime as dt
import math
from dataclasses import replace

from qa.catalog.questions import UNKNOWN, Question
from qa.catalog.values import LIST_SEPARATOR
from qa.inference.checks import Form
from qa.inference.clues import with_clues
from qa.inference.context import Context
from qa.inference.free import Draft, Drafter, FreeQuestion
from qa.stats.calibration import Observation

_RULED_OUT = math.log(1e-6)


def drafter_for(context: Context, question: Question, today: dt.date) -> Drafter:
    form = Form.LIST if question.type == "list" else Form.FACT
    return Drafter(context, FreeQuestion(context.focused(question.wordings[0]), "en", today, form, (), context.focus()))


def read_draft(question: Question, draft: Draft) -> tuple[str, Draft]:
    """A reply that is no value of the question's type is withheld, with no score."""
    text = LIST_SEPARATOR.join(text for text, _ in draft.statements)
    if not text:
        return UNKNOWN, draft
    if value := question.option_named(text):
        return value, draft
    return UNKNOWN, replace(draft, statements=(), conflicts=(), score=0.0, withheld=draft.withheld + 1)


def observe(question: Question, value: str, score: float, text: str) -> Observation:
    """As for a number, the written value is the one candidate, and the rest of the chance lies with all others."""
    options = tuple(dict.fromkeys([value, *question.options]))
    scores = tuple(0.0 if option == value else _RULED_OUT for option in options)
    scored = Observation(question.key, options, (scores,), (0,) * len(options), UNKNOWN, True, unexplored=1 - score)
    return with_clues(scored, question, text)
