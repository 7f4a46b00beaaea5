"""What a model that can judge a passage makes of the words and the figures that code proposes for a question.

A T or an N class is read twice: as the record states it, and by rule from the size or the nodes.
"""

import math
from dataclasses import replace

from qa.catalog import data, prompts, staging
from qa.catalog.questions import Question
from qa.inference.context import Context
from qa.inference.passages import Pick
from qa.inference.readings.nodes import pick_nodes
from qa.inference.readings.size import pick_size
from qa.inference.readings.stated import with_stated
from qa.stats.calibration import Observation

_UNSCORED = math.log(1e-6)


def with_readings(context: Context, question: Question, observation: Observation) -> Observation:
    if not context.judges:
        return observation
    observation = replace(with_stated(context, question, observation), reading=reading_of(question, judges=True))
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


def _with_derived(question: Question, observation: Observation, pick: Pick) -> Observation:
    if question.staging:
        return _with_class(question, observation, pick)
    examined = pick.value if pick.at_least else pick.of
    value = question.option_named(f"{pick.value}/{examined}" if question.type == "ratio" else str(pick.value))
    if question.type == "ratio" and not (pick.value or examined):
        value = question.silent_option  # left to itself, the model invents a ratio, and with involved nodes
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
        if table.quantity == "size" and derived.startswith(named):  # the size tells which T1 it is
            return replace(observation, named=derived, derived=(derived,), derived_chance=pick.chance)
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
