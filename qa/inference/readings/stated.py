"""The option that the record states: code proposes the passages with its words, and the model reads each alone."""

from dataclasses import replace
from itertools import islice

from qa.catalog.mentions import find_mentions, is_staged, options_stated, subject_spans
from qa.catalog.negation import DENIALS
from qa.catalog.questions import Question
from qa.inference.context import Context
from qa.inference.passages import Passage
from qa.stats.calibration import Observation

MOST_OPTIONS, MOST_PASSAGES = 4, 2
# Whether "pT1cN0" is T1c is for code to see. The model may still turn the passage down.
SUPPORTS_ITS_CODE = 0.2
SAYS, MAY_SAY = 0.5, 0.3
# Of a passage without the subject's words. A small model leans to finding vascular invasion in "invasive carcinoma".
SURELY_SAYS = 0.8
# What is left of an option that no passage gives, so that passages outweigh the whole record by 11 to 1 at most.
UNSAID = 0.1
_CATCH_ALL = ("Other", "None")


def with_stated(context: Context, question: Question, observation: Observation) -> Observation:
    if question.is_open:
        return observation
    mentioned = [option for option, count in zip(observation.options, observation.stated, strict=True) if count]
    mentioned.sort(key=observation.shares.__getitem__, reverse=True)
    read = _with_code if is_staged(question) else _with_choice
    return read(context, question, observation, mentioned[:MOST_OPTIONS])


def stating(context: Context, question: Question, option: str, most: int) -> list[Passage]:
    """The newest passages with the option's words."""
    return list(islice((each for each in context.passages if option in options_stated(question, each.text)), most))


def _with_code(context: Context, question: Question, observation: Observation, mentioned: list[str]) -> Observation:
    shares, chances = observation.shares, {option: _support(context, question, option) for option in mentioned}
    held = [each for each in mentioned if chances[each] >= SUPPORTS_ITS_CODE]
    observation = replace(observation, turned_down=tuple(each for each in mentioned if each not in held))
    if not held:
        return observation
    # Of "pN1 (pN1a)" the finer is meant.
    named = max((each for each in held if each.startswith(held[0])), key=len)
    agreeing = sum(shares[each] for each in held if question.agrees(each, named))
    among = agreeing / (sum(shares[each] for each in held) or 1)
    return replace(observation, named=named, named_chance=among * (1 + chances[named]) / 2)


def _support(context: Context, question: Question, option: str) -> float:
    """Words that are parted between two passages cannot be shown, and are left to count."""
    asked = context.focused(question.wordings[0])
    passages = stating(context, question, option, MOST_PASSAGES)
    return max((context.checker.support(asked, option, each.flat)["Yes"] for each in passages), default=0.5)


def _with_choice(context: Context, question: Question, observation: Observation, mentioned: list[str]) -> Observation:
    """An option's words may be denied, or about something else: "no invasion identified", "grade 3 diarrhoea"."""
    shares = observation.shares
    favourite = max(shares, key=shares.__getitem__)
    own = {option: stating(context, question, option, MOST_PASSAGES) for option in mentioned}
    passages = [passage for each in own.values() for passage in each]
    if "Yes" in shares:  # a yes or a no has no words of its own
        on_subject = (each for each in context.passages if subject_spans(question, each.text))
        newest = list(islice(on_subject, MOST_PASSAGES))
        passages += newest or context.index.closest(question.wordings[0])[:MOST_PASSAGES]
    elif mentioned == [favourite]:
        return observation
    read = [_read(context, question, passage) for passage in dict.fromkeys(passages)]
    said = {option: max((each.get(option, 0.0) for each in read), default=0.0) for option in shares}
    doubted = (option for option in mentioned if own[option] and option != favourite)
    observation = replace(observation, turned_down=tuple(option for option in doubted if said[option] < MAY_SAY))
    # Between passages that differ, only the whole record can decide. None speaks against "other".
    given = [option for option in shares if said[option] >= SAYS]
    if len(given) != 1 or favourite in _CATCH_ALL:
        return observation
    # A reply that was seldom one of the options says little about which.
    (named,), mass = given, observation.mass
    weights = {each: (mass * shares[each] + (1 - mass) / len(shares)) * (said[each] + UNSAID) for each in shares}
    if weights[named] < max(weights.values()):
        return observation
    return replace(observation, named=named, named_chance=said[named] * weights[named] / sum(weights.values()))


def _read(context: Context, question: Question, passage: Passage) -> dict[str, float]:
    """It can give only an option whose words it has, or deny one. A small model must be told what a synonym means."""
    asked = context.focused(question.wordings[0])
    offered = [option for option in question.options if option != question.silent_option]
    if not set(DENIALS).isdisjoint(offered):
        shares = context.checker.choose(asked, offered, passage.flat)
        is_loose = "Yes" in offered and not subject_spans(question, passage.text)
        return {option: share for option, share in shares.items() if share >= SURELY_SAYS} if is_loose else shares
    mentions = zip(offered, find_mentions(question, offered, passage.flat), strict=True)
    written = {option: passage.flat[slice(*spans[0])] for option, spans in mentions if spans}
    meanings = [f'"{words}" is {option}.' for option, words in written.items() if words.casefold() != option.casefold()]
    return context.checker.choose(" ".join([asked, *meanings]), list(written), passage.flat)
