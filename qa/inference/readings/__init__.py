"""What a model that can judge a passage makes of the words and the figures that code proposes for a question.

A T or an N class is read twice: as the record states it, and by rule from the size or the nodes.
"""

import math
from dataclasses import replace
from itertools import islice

from qa.catalog import data, prompts, staging
from qa.catalog.mentions import is_staged, options_stated
from qa.catalog.questions import Question
from qa.inference import evidence
from qa.inference.context import Context
from qa.inference.passages import Passage, Pick
from qa.inference.readings.nodes import pick_nodes
from qa.inference.readings.size import pick_size
from qa.stats.calibration import Observation

MOST_OPTIONS, MOST_PASSAGES = 4, 2
# Whether "pT1cN0" is T1c is for code to see. The model may still turn the passage down.
SUPPORTS_ITS_CODE = 0.2
_UNSCORED = math.log(1e-6)


def with_readings(context: Context, question: Question, observation: Observation) -> Observation:
    if not context.judges:
        return observation
    observation = replace(_with_stated(context, question, observation), reading=reading_of(question, judges=True))
    if pick := picked(context, question):
        return _with_derived(question, observation, pick)
    return observation


def reading_of(question: Question, judges: bool) -> str:
    """Changes with what the model is asked here. Unlike the clues, that cannot be done again from stored scores."""
    return data.fingerprint([prompts.readings_fingerprint(), question.version]) if judges else ""


def picked(context: Context, question: Question) -> Pick | None:
    """The figure that the question asks for, or that its class goes by. It is picked once for all questions."""
    quantity = staging.tables()[question.staging].quantity if question.staging else question.quantity
    if not quantity or not context.judges:
        return None
    if quantity not in context.picks:
        context.picks[quantity] = (pick_size if quantity == "size" else pick_nodes)(context)
    return context.picks[quantity]


def stating(context: Context, question: Question, option: str, most: int) -> list[Passage]:
    """The newest passages with the option's words."""
    return list(islice((each for each in context.passages if option in options_stated(question, each.text)), most))


def _with_stated(context: Context, question: Question, observation: Observation) -> Observation:
    """The words of an option that the model did not choose may be about something else: "Grade 3 diarrhoea"."""
    if question.is_open:
        return observation
    shares = observation.shares
    mentioned = [option for option, count in zip(observation.options, observation.stated, strict=True) if count]
    mentioned.sort(key=lambda option: -shares[option])
    staged, favourite = is_staged(question), max(shares, key=shares.__getitem__)
    doubted = [option for option in mentioned[:MOST_OPTIONS] if staged or option != favourite]
    chances = {option: _support(context, question, option) for option in doubted}
    needed = SUPPORTS_ITS_CODE if staged else evidence.SUPPORTS_ITS_WORDS
    observation = replace(observation, turned_down=tuple(each for each in doubted if chances[each] < needed))
    held = [each for each in doubted if staged and each not in observation.turned_down]
    if not held:
        return observation
    # Of "pN1 (pN1a)" the finer is meant.
    named = max((each for each in held if each.startswith(held[0])), key=len)
    among = sum(shares[each] for each in held if question.agrees(each, named)) / (
        sum(shares[each] for each in held) or 1
    )
    return replace(observation, named=named, named_chance=among * (1 + chances[named]) / 2)


def _support(context: Context, question: Question, option: str) -> float:
    """Words that are parted between two passages cannot be shown, and are left to count."""
    asked = context.focused(question.wordings[0])
    passages = stating(context, question, option, MOST_PASSAGES)
    return max((context.checker.support(asked, option, each.flat)["Yes"] for each in passages), default=0.5)


def _with_derived(question: Question, observation: Observation, pick: Pick) -> Observation:
    if question.staging:
        return _with_class(question, observation, pick)
    examined = pick.value if pick.at_least else pick.of
    value = question.option_named(f"{pick.value}/{examined}" if question.type == "ratio" else str(pick.value))
    if value is None or question.unit not in ("", "mm"):
        return observation
    if value not in observation.options:
        scores = tuple((*row, _UNSCORED) for row in observation.scores)
        observation = replace(
            observation, options=(*observation.options, value), scores=scores, mentions=(*observation.mentions, 0)
        )
    return replace(observation, derived=(value,), derived_chance=pick.chance)


def _with_class(question: Question, observation: Observation, pick: Pick) -> Observation:
    """The class that the figure gives, and after it the one that is stated, if the figure allows that."""
    table, shares, named = staging.tables()[question.staging], observation.shares, observation.named
    plain = table.option_for(pick.value, question.options)
    if plain is None:
        return observation
    # A figure does not tell whether therapy came before the operation.
    treated = named.startswith("y") or sum(shares[each] for each in shares if each[0] == "y") > 0.5
    derived = f"yp{plain}" if treated and f"yp{plain}" in question.options else plain
    if named:
        allowed = named != derived and allows(question, pick, named, derived)
        return replace(observation, derived=(derived, named) if allowed else (derived,), derived_chance=pick.chance)
    # Nor does it speak against a class that other findings give, as N2 by a node's station or T4 by the skin.
    otherwise = (each for each in shares if table.allows(each, plain) and not plain.startswith(staging.bare(each)))
    left = max(0.0, 1 - sum(shares[each] for each in otherwise))
    return replace(observation, derived=(derived,), derived_chance=pick.chance * left)


def allows(question: Question, pick: Pick, option: str, derived: str) -> bool:
    """Whether the option can be right, if the figure is."""
    if pick.at_least:
        return question.is_finding(option)
    return staging.tables()[question.staging].allows(option, derived) if question.staging else option == derived
