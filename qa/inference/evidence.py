"""Finds the passage that an answer rests on, and one that says otherwise. Code proposes, and the model decides."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from qa.catalog.figures import Figure, day, figures, has_date, missing, without_figures
from qa.catalog.prompts import wording
from qa.catalog.sides import sides_named
from qa.catalog.words import share_found, stems
from qa.inference.context import Context
from qa.inference.passages import Passage, newest_first, sentence_spans

# How many passages are checked for one answer, before the model is asked to name one.
MOST_CHECKED = 3
COPY_TOKENS = 64
# A sentence that the model has copied is the passage that has this share of its words.
COPIED_SHARE = 0.6
# An answer is in a passage's words if that has them all, or of an answer with more than so many, this share.
FEW_WORDS, ITS_WORDS = 6, 0.75

RELEVANT, SURELY_RELEVANT = 0.5, 0.9
# How sure the model must be of a passage. The less of the answer stands in it word for word, the surer.
SUPPORTS_ITS_WORDS, SUPPORTS_OTHER_WORDS, SUPPORTS_OTHER_FIGURES = 0.5, 0.9, 0.95
SAYS_OTHERWISE = 0.6
# A row of laboratory results is several passages.
_HEADING_OR_BAR = re.compile(r"\[[^\[\]|]+\|[^\[\]]+\]| \| ")


@dataclass(frozen=True)
class Support:
    passage: Passage
    chance: float


@dataclass(frozen=True)
class Claim:
    """An answer, or one item of it. `question` may hold earlier turns; `typed` is then its own words."""

    question: str
    answer: str
    typed: str = ""

    @property
    def figures(self) -> list[Figure]:
        return self._said[1]

    def figures_not_in(self, passage: Passage) -> list[Figure]:
        """An entry's date speaks for a passage that has none of its own."""
        dated = [day(passage.entry.date)] if passage.entry.date and not has_date(passage.text) else []
        return missing(self.figures, [*figures(passage.text), *dated])

    def words_in(self, passage: Passage) -> float:
        words = self._said[0]
        return len(words & set(stems(passage.text))) / len(words) if words else float(bool(self.figures))

    def stands_in(self, passage: Passage) -> bool:
        if self.words_in(passage) < (ITS_WORDS if len(self._said[0]) > FEW_WORDS else 1):
            return False
        sides = sides_named(self.answer) - sides_named(self.question)
        return sides <= sides_named(passage.text) and not self.figures_not_in(passage)

    def shown(self, passage: Passage) -> str:
        """With its entry's date only where the answer needs that: any dated passage would seem to say when."""
        needs_date = missing(self.figures, figures(passage.text)) and not has_date(passage.text)
        return passage.dated if needs_date else passage.flat

    @cached_property
    def _said(self) -> tuple[set[str], list[Figure]]:
        """The words and figures that it adds to the question. If it adds none, it chose among the question's."""
        asked, words, numbers = (
            self.typed or self.question,
            set(stems(without_figures(self.answer))),
            figures(self.answer),
        )
        added = words - set(stems(asked)), missing(numbers, figures(asked))
        return added if any(added) else (words, numbers)


def find_support(
    context: Context, claim: Claim, language: str, tried_first: Sequence[Passage] = (), whole_answer: bool = True
) -> Support | None:
    """A `whole_answer` needs a passage that answers the question by itself, and the model may name one."""
    closest = context.index.closest(f"{claim.question} {claim.answer}" if whole_answer else claim.answer)
    proposed = list(dict.fromkeys([*tried_first, *closest]))
    copies = (next(filter(claim.stands_in, context.index.copies(each)), None) for each in proposed)
    literal = list(islice(filter(None, copies), MOST_CHECKED))
    if whole_answer and literal and _relevance(context, claim, literal[0]) < SURELY_RELEVANT:
        literal.sort(key=lambda passage: -_relevance(context, claim, passage))
    checked = dict.fromkeys([*literal, *proposed[:1], *closest[:1]])
    if found := first_supporting(context, claim, checked, whole_answer):
        return found
    named = named_passages(context, claim.question, language) if whole_answer else []
    return first_supporting(context, claim, (each for each in named if each not in checked))


def first_supporting(context: Context, claim: Claim, passages: Iterable[Passage], whole: bool = True) -> Support | None:
    for passage in passages:
        if whole and _relevance(context, claim, passage) < RELEVANT:
            continue
        needed = SUPPORTS_OTHER_FIGURES if claim.figures_not_in(passage) else SUPPORTS_OTHER_WORDS
        chance = context.checker.support(claim.question, claim.answer, claim.shown(passage))["Yes"]
        if chance >= (SUPPORTS_ITS_WORDS if claim.stands_in(passage) else needed):
            return Support(passage, chance)
    return None


def find_conflict(
    context: Context, claim: Claim, support: Passage, relevant: Mapping[Passage, float]
) -> Passage | None:
    """The newest passage that may give another answer: of the `relevant`, and the last word on the answer itself."""
    on_the_answer = context.index.closest(claim.answer)[:MOST_CHECKED] if stems(without_figures(claim.answer)) else []
    last_word = [each for each in newest_first(on_the_answer)[:1] if each.place > support.place]
    for passage in newest_first(dict.fromkeys([*relevant, *last_word])):
        later, alike = passage.place > support.place, claim.stands_in(passage)
        if not later and (alike or passage.entry is support.entry):
            continue
        shares = context.checker.support(claim.question, claim.answer, passage.flat)
        if shares["No"] >= SAYS_OTHERWISE or (later and alike and shares["No"] > shares["Yes"]):
            return passage
        # A small model seldom sees that two answers differ, so here it must find that they agree.
        answers_too = relevant.get(passage, 0.0) >= SURELY_RELEVANT and passage.entry is not support.entry
        suspect = answers_too and not alike and (later or _has_other_figure(claim, passage))
        if suspect and shares["Yes"] < SUPPORTS_OTHER_WORDS:
            return passage
    return None


def named_passages(
    context: Context, question: str, language: str, among: Sequence[Passage] | None = None
) -> list[Passage]:
    """The model copies from the record that it has open. Only the record's own passages come of it."""
    reply = context.reader.write(wording(language).copy_prompt(question), COPY_TOKENS, stop="\n\n").text
    among = context.index.passages if among is None else among
    copied = (piece[start:end] for piece in _HEADING_OR_BAR.split(reply) for start, end in sentence_spans(piece))
    return list(dict.fromkeys(each for text in copied if not is_silent(text) for each in _original(text, among)))


def is_silent(reply: str) -> bool:
    """Whether the reply is the phrase that a prompt offers for "not documented", and no more."""
    phrases = (text for language in ("en", "fi") for text in wording(language).spellings["Unknown"])
    return reply.strip(' ."“”*').casefold() in ("", *(phrase.casefold() for phrase in phrases))


def _relevance(context: Context, claim: Claim, passage: Passage) -> float:
    return context.checker.relevance(claim.question, [claim.shown(passage)])[0]


def _has_other_figure(claim: Claim, passage: Passage) -> bool:
    """Another date where the answer has a date, or another number where it has a number."""
    kinds = {bool(figure.dates) for figure in claim.figures_not_in(passage)}
    return any(bool(figure.dates) in kinds for figure in figures(passage.text))


def _original(copy: str, among: Sequence[Passage]) -> Iterator[Passage]:
    if among and stems(copy):
        best = max(among, key=lambda passage: (share_found(copy, passage.text), share_found(passage.text, copy)))
        if share_found(copy, best.text) >= COPIED_SHARE:
            yield best
