"""Finds the passage that an answer rests on, and one that says otherwise. Code proposes, and the model decides."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from qa.catalog.prompts import wording
from qa.inference.context import Context
from qa.inference.figures import Figure, day, figures, missing, without_figures
from qa.inference.passages import Passage, sentence_spans
from qa.inference.words import share_found, stems

# How many passages are checked for one answer, before the model is asked to name one.
MOST_CHECKED = 3
COPY_TOKENS = 64
# A sentence that the model has copied is the passage that has this share of its words.
COPIED_SHARE = 0.6

RELEVANT = 0.5
# How sure the model must be of a passage. The less of the answer stands in it word for word, the surer.
SUPPORTS_ITS_WORDS, SUPPORTS_OTHER_WORDS, SUPPORTS_OTHER_FIGURES = 0.5, 0.75, 0.9
SAYS_OTHERWISE = 0.6


@dataclass(frozen=True)
class Support:
    passage: Passage
    chance: float


@dataclass(frozen=True)
class Claim:
    """An answer, or one item of it, with the question that it answers."""

    question: str
    answer: str

    @property
    def figures(self) -> list[Figure]:
        """Those that the question did not give."""
        return missing(figures(self.answer), figures(self.question))

    def figures_not_in(self, passage: Passage) -> list[Figure]:
        """An entry's date speaks for a passage that has none of its own."""
        own = figures(passage.text)
        return missing(
            self.figures, own if has_date(passage) or not passage.entry.date else [*own, day(passage.entry.date)]
        )

    def words_in(self, passage: Passage) -> float:
        """The share of what the answer adds to the question. One that adds nothing chose among its words."""
        said = set(stems(without_figures(self.answer)))
        wanted = said - set(stems(self.question)) or (set() if self.figures else said)
        return len(wanted & set(stems(passage.text))) / len(wanted) if wanted else float(bool(self.figures))

    def stands_in(self, passage: Passage) -> bool:
        return not self.figures_not_in(passage) and self.words_in(passage) >= 0.5

    def shown(self, passage: Passage) -> str:
        """With its entry's date only where the answer needs that: any dated passage would seem to say when."""
        return passage.dated if missing(self.figures, figures(passage.text)) else passage.flat


def has_date(passage: Passage) -> bool:
    return any(figure.dates for figure in figures(passage.text))


def find_support(
    context: Context, claim: Claim, language: str, tried_first: Sequence[Passage] = (), whole_answer: bool = True
) -> Support | None:
    """A `whole_answer` needs a passage that answers the question by itself, and the model may name one."""
    closest = context.index.closest(f"{claim.question} {claim.answer}" if whole_answer else claim.answer)
    proposed = list(dict.fromkeys([*tried_first, *closest]))
    literal = list(islice(filter(claim.stands_in, proposed), MOST_CHECKED))
    checked = dict.fromkeys([*literal, *proposed[:1], *closest[:1]])
    if found := first_supporting(context, claim, checked, whole_answer):
        return found
    named = named_passages(context, claim.question, language) if whole_answer else []
    return first_supporting(context, claim, (each for each in named if each not in checked), whole_answer)


def find_conflict(context: Context, claim: Claim, support: Passage, among: Iterable[Passage]) -> Passage | None:
    """Of passages that answer the question, the newest from another entry that gives another answer."""
    others = (each for each in among if each.entry is not support.entry and not claim.stands_in(each))
    for passage in newest_first(others):
        if context.checker.support(claim.question, claim.answer, passage.flat)["No"] >= SAYS_OTHERWISE:
            return passage
    return None


def named_passages(
    context: Context, question: str, language: str, among: Sequence[Passage] | None = None
) -> list[Passage]:
    """The model copies from the record that it has open. Only the record's own passages come of it."""
    reply = context.reader.write(wording(language).copy_prompt(question), COPY_TOKENS, stop="\n\n").text
    among = context.index.passages if among is None else among
    copied = (reply[start:end] for start, end in sentence_spans(reply))
    return list(dict.fromkeys(each for text in copied if not is_silent(text) for each in _original(text, among)))


def is_silent(reply: str) -> bool:
    """Whether the reply is the phrase that a prompt offers for "not documented", and no more."""
    phrases = (text for language in ("en", "fi") for text in wording(language).spellings["Unknown"])
    return reply.strip(' ."“”*').casefold() in ("", *(phrase.casefold() for phrase in phrases))


def newest_first(passages: Iterable[Passage]) -> list[Passage]:
    return sorted(passages, key=lambda passage: passage.entry.when, reverse=True)


def first_supporting(context: Context, claim: Claim, passages: Iterable[Passage], whole: bool = True) -> Support | None:
    for passage in passages:
        shown = claim.shown(passage)
        if whole and context.checker.relevance(claim.question, [shown])[0] < RELEVANT:
            continue
        needed = SUPPORTS_OTHER_FIGURES if claim.figures_not_in(passage) else SUPPORTS_OTHER_WORDS
        chance = context.checker.support(claim.question, claim.answer, shown)["Yes"]
        if chance >= (SUPPORTS_ITS_WORDS if claim.stands_in(passage) else needed):
            return Support(passage, chance)
    return None


def _original(copy: str, among: Sequence[Passage]) -> Iterator[Passage]:
    if among and stems(copy):
        best = max(among, key=lambda passage: (share_found(copy, passage.text), share_found(passage.text, copy)))
        if share_found(copy, best.text) >= COPIED_SHARE:
            yield best
