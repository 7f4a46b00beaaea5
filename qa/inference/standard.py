"""A standard question's options: how they are put to the model, what it made of them, and their evidence."""

import re
from collections.abc import Sequence
from dataclasses import replace
from decimal import ROUND_HALF_UP

import numpy as np

from qa.catalog.figures import figures
from qa.catalog.mentions import count_mentions, is_staged, numbers_stated, options_stated, seems_denied, subject_spans
from qa.catalog.questions import UNKNOWN, Question
from qa.catalog.recipes import Recipe, Variant
from qa.catalog.site_patterns import implied_options
from qa.engine.requests import Choice, Scores
from qa.inference import evidence, yes_no
from qa.inference.clues import with_clues
from qa.inference.context import Context
from qa.inference.evidence import Claim
from qa.inference.passages import PATIENT_DETAILS, Passage, newest_first
from qa.inference.readings.stated import SUPPORTS_ITS_CODE
from qa.stats.calibration import Observation

KEPT_NUMBERS = 12
# How much of a stated class's chance a figure that gives another can take.
DISSENT = 0.3
PROPOSED_BY_MEANING = 2


def choice_for(recipe: Recipe, question: Question, variant: Variant, text: str, focus: str = "") -> Choice:
    """With what the record's text proposes: its codes, and its numbers."""
    codes = options_stated(question, text) if question.type == "code" else []
    return _with_stated_numbers(recipe.choice(question, variant, focus, codes), question, text)


def _with_stated_numbers(choice: Choice, question: Question, text: str) -> Choice:
    """A number that the record states is always scored, and counts as the record writes it: "1.8 cm" is 18 mm."""
    if choice.certain is None:
        return choice
    spellings = dict(choice.spellings)
    for option, written, unit in _decimals(question, text):
        own = choice.spellings.get(option, ())
        if unit:
            own = tuple(each.replace(question.unit, unit) for each in own if question.unit in each)
        if own:
            spellings[option] = tuple(dict.fromkeys([*spellings[option], *(t.replace(option, written) for t in own)]))
    return replace(choice, spellings=spellings, certain=(*choice.certain, *numbers_stated(question, text)))


def observe(question: Question, choice: Choice, scores: Sequence[Scores], text: str) -> Observation:
    options = list(scores[0].options)
    table = np.array([list(each.options.values()) for each in scores])
    rest = np.array([-np.inf if each.unexplored is None else each.unexplored for each in scores])
    table_total = np.logaddexp.reduce(table, axis=1)
    shares = np.exp(table - np.logaddexp(table_total, rest)[:, None]).mean(axis=0)
    ranked = np.argsort(-shares)[:KEPT_NUMBERS] if question.is_numeric else range(len(options))
    kept = sorted({*map(int, ranked), *map(options.index, choice.certain or ())})
    options, table = [options[index] for index in kept], table[:, kept]
    table -= np.logaddexp.reduce(table, axis=1, keepdims=True)
    scored = Observation(
        question.key,
        tuple(options),
        tuple(tuple(round(float(score), 5) for score in row) for row in table),
        (0,) * len(options),
        question.silent_option,
        question.is_numeric,
        max(0.0, 1 - float(shares[kept].sum())) if question.is_numeric else 0.0,
        mass=float(np.mean([each.mass for each in scores])),
    )
    return with_clues(scored, question, text)


def raw_probabilities(observation: Observation) -> dict[str, float]:
    """The model's own reply, less what fell outside the options. Then each reading takes its chance of the whole.

    So two readings that agree add up, and of two that differ the stated one comes first and loses to the other.
    """
    chances = {option: share * observation.scored_mass for option, share in observation.shares.items()}
    named, derived = observation.named, next(iter(observation.derived), "")
    readings = [
        (named if named in observation.derived else derived, observation.derived_chance),
        (named, observation.named_chance),
    ]
    if observation.readings_differ:
        readings.append((derived, observation.derived_chance * DISSENT))
    for reading, chance in readings:
        if reading:
            chances = {option: old * (1 - chance) + chance * (option == reading) for option, old in chances.items()}
    return chances


def asked(context: Context, question: Question) -> str:
    return context.focused(question.wordings[0])


def closest(context: Context, question: Question, option: str = "") -> list[Passage]:
    """First those that seem to state an option, and then those with the words of the question's subject."""
    translated = question.translations.get(context.language, "")
    ranked = dict.fromkeys(context.index.closest(f"{question.wordings[0]} {translated} {option}"))

    def place(passage: Passage) -> tuple[bool, bool]:
        return not _seem_stated(question, passage), not subject_spans(question, passage.text)

    places = {each: place(each) for each in (*ranked, *context.index.passages)}
    return sorted((each for each in places if each in ranked or not all(places[each])), key=places.__getitem__)


def find_evidence(context: Context, question: Question, option: str) -> tuple[Passage | None, Passage | None]:
    """The passage that supports the option, and the newest that gives another."""
    if option == UNKNOWN:
        return None, None
    ranked = closest(context, question, option)
    stated = {passage: _seem_stated(question, passage) for passage in ranked}
    stating = [each for each in ranked if option in stated[each]]
    stating.sort(key=lambda each: not count_mentions(question, [option], each.text)[0])
    proposed = [*stating[: evidence.MOST_CHECKED], *[each for each in ranked if not stated[each]][:PROPOSED_BY_MEANING]]

    def supports(passage: Passage, value: str = option) -> bool:
        return passage.entry.document_id != PATIENT_DETAILS and _supports(context, question, value, passage)

    found = next(filter(supports, proposed), None)
    if found is None and context.judges:
        named = evidence.named_passages(context, asked(context, question), "en")
        found = next((each for each in named if each not in proposed and supports(each)), None)
    if found is None or not context.judges:
        return found, None

    def amends(passage: Passage) -> bool:
        """One report often has several specimens, so there the model must find that the answer does not hold."""
        if passage.place < found.place:
            return False
        return context.checker.support(asked(context, question), option, passage.flat)["No"] >= evidence.SAYS_OTHERWISE

    others = (each for each in ranked if _differs(question, option, stated[each]))
    for other in newest_first(others)[:PROPOSED_BY_MEANING]:
        if (other.entry is not found.entry or amends(other)) and supports(other, stated[other][0]):
            return found, other
    return found, None


def _supports(context: Context, question: Question, option: str, passage: Passage) -> bool:
    text, stated = asked(context, question), option in _seem_stated(question, passage)
    if not context.judges and seems_denied(question, option, passage.text):
        return False
    if option in ("Yes", "No"):
        readings = yes_no.read_passages(context, text, [passage])
        if stated and (not context.judges or readings[0].shares[option] >= yes_no.SURE_OF_ITS_WORDS):
            return True
        return context.judges and any(each.says == option for each in readings)
    claim = Claim(text, f"{option} {question.unit}".strip() if option.isdigit() else option)
    if not stated and is_staged(question) and not context.judges:
        return False  # by its letters and figures alone, "pN1 pMx" would bear out M1
    if not stated:
        return evidence.first_supporting(context, claim, [passage]) is not None
    needed = SUPPORTS_ITS_CODE if is_staged(question) else evidence.SUPPORTS_ITS_WORDS
    return context.checker.support(text, claim.answer, passage.flat)["Yes"] >= needed


def _seem_stated(question: Question, passage: Passage) -> list[str]:
    return options_stated(question, passage.text) or list(implied_options(question, passage.text))


def _differs(question: Question, option: str, stated: Sequence[str]) -> bool:
    return bool(stated) and not any(question.agrees(option, each) for each in stated)


def _decimals(question: Question, text: str) -> list[tuple[str, str, str]]:
    """The record's figures that are no whole number of the unit: the option, the digits, and any other unit."""
    found = []
    for figure in figures(text) if question.type == "number" and question.unit else ():
        written, _, unit = re.sub(r"(?<=\d) ?(?=[cm]m)", " ", figure.text.lower()).partition(" ")
        converted = unit == "cm" and question.unit == "mm"
        value = figure.millimetres if converted else figure.number
        if value is not None and (converted or re.search("[.,]", written)):
            whole = 0 if value < 1 and question.unit == "%" else value.to_integral_value(ROUND_HALF_UP)
            found.append((str(int(whole)), written, unit if converted else ""))
    return list(dict.fromkeys(found))
