"""Drafts the answer to a question in the asker's own words. Nothing is said that no passage supports."""

import datetime as dt
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean

from qa.catalog.prompts import wording
from qa.catalog.questions import UNKNOWN
from qa.engine.requests import Prompt, Reply
from qa.inference import evidence, yes_no
from qa.inference.checks import Form, shares
from qa.inference.context import Context
from qa.inference.evidence import Claim, Support
from qa.inference.passages import Passage, sentence_spans

CANDIDATES = {Form.YES_NO: 4, Form.FACT: 4, Form.LIST: 6, Form.SUMMARY: 8, Form.ADVICE: 3}
REPLY_TOKENS = {Form.FACT: 96, Form.LIST: 320, Form.SUMMARY: 320}
# The newest of so many times as many passages is a candidate too, since a later note may change the matter.
NEWEST_AMONG = 3

_BULLET = re.compile(r"^\s*(?:[-•*]|\d\d?[.)](?=\s))\s*")
_VERDICT = re.compile(r"(?:yes|no|kyllä|ei)(?:[.,!]|$)", re.I)


@dataclass(frozen=True)
class FreeQuestion:
    """`earlier` holds the questions and answers that it follows up."""

    text: str
    language: str
    today: dt.date
    form: Form
    earlier: Sequence[tuple[str, str]] = ()

    @property
    def with_context(self) -> str:
        """A follow-up such as "When?" cannot be searched for, or checked, on its own."""
        return " ".join([*(f"{question} {answer}." for question, answer in self.earlier[-1:]), self.text])


@dataclass(frozen=True)
class Draft:
    """`statements` is empty where the record is not found to say. Yes and No stand in it in English."""

    statements: Sequence[tuple[str, Passage]] = ()
    score: float = 0.0
    # Of a yes or no, each option's share of the score.
    options: dict[str, float] = field(default_factory=dict)
    conflict: Passage | None = None
    # What the model said that no passage supports.
    withheld: int = 0
    # Figures of the answer that are in none of its passages, such as a sum.
    strays: Sequence[str] = ()
    finished: bool = True
    # For the calibrator.
    features: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Drafter:
    context: Context
    question: FreeQuestion

    @property
    def prompts(self) -> list[Prompt]:
        """The longest that may follow the record."""
        copy = wording(self.question.language).copy_prompt(self.question.with_context)
        return [copy] if self.question.form == Form.ADVICE else [copy, self._prompt(self.candidates)]

    @cached_property
    def candidates(self) -> list[Passage]:
        count, closest = CANDIDATES[self.question.form], self.context.index.closest(self.question.with_context)
        return list(dict.fromkeys([*closest[:count], *evidence.newest_first(closest[: NEWEST_AMONG * count])[:1]]))

    def draft(self) -> Draft:
        """The record must have been read."""
        if self.question.form == Form.YES_NO:
            return self._yes_or_no()
        return self._fact() if self.question.form == Form.FACT else self._items()

    def on_the_matter(self) -> list[Passage]:
        """For a request for advice: the record's own words, and none of the model's."""
        named = evidence.named_passages(self.context, self.question.with_context, self.question.language)
        return evidence.newest_first(dict.fromkeys([*named[:1], *self.candidates]))

    def _yes_or_no(self) -> Draft:
        asked, language = self.question.with_context, self.question.language
        readings = yes_no.read_passages(self.context, asked, self.candidates)
        choice = wording(language).yes_no(self._prompt([each.passage for each in readings if each.says]))
        ((scores,),) = self.context.reader.score([choice])
        overall = shares({option: math.exp(score) for option, score in scores.options.items()})
        if not yes_no.settle(overall, readings) and max(overall, key=overall.__getitem__) != UNKNOWN:
            readings += yes_no.read_passages(
                self.context, asked, evidence.named_passages(self.context, asked, language)
            )
        features = {"share": max(overall.values()), "mass": scores.mass}
        if not (found := yes_no.settle(overall, readings)):
            doubt = max((1 - each.shares[UNKNOWN] for each in readings), default=0.0)
            withheld = max(overall, key=overall.__getitem__) != UNKNOWN
            return Draft(score=1 - doubt * (1 - overall[UNKNOWN]), withheld=withheld, features=features)
        joint = shares({option: overall[option] * found.shares[option] for option in overall})
        against = evidence.newest_first(
            each.passage
            for each in readings
            if each.says not in ("", found.says) and each.passage.entry is not found.passage.entry
        )
        features |= {"share": overall[found.says], "support": found.shares[found.says]}
        return Draft(
            [(found.says, found.passage)], joint[found.says], joint, next(iter(against), None), features=features
        )

    def _fact(self) -> Draft:
        asked, relevant = self.question.with_context, self._relevant()
        reply = self._write(list(relevant), stop="\n")
        if _VERDICT.match(reply.text):
            return replace(self, question=replace(self.question, form=Form.YES_NO)).draft()
        claim = Claim(asked, reply.text)
        features = _fluency(reply) | {"relevance": max(relevant.values(), default=0.0)}
        silent = evidence.is_silent(reply.text)
        found = None if silent else evidence.find_support(self.context, claim, self.question.language, list(relevant))
        if found is None:
            return Draft(score=self._silence(), withheld=not silent, features=features)
        features |= {"support": found.chance, "answer_in_quote": claim.words_in(found.passage)}
        return Draft(
            [(reply.text if reply.finished else f"{reply.text}…", found.passage)],
            _score(reply, [found]),
            conflict=evidence.find_conflict(self.context, claim, found.passage, relevant),
            strays=[figure.text for figure in claim.figures_not_in(found.passage)],
            finished=reply.finished,
            features=features,
        )

    def _items(self) -> Draft:
        is_list = self.question.form == Form.LIST
        focus = list(self._relevant()) if is_list else self.candidates
        reply = self._write(focus, stop="\n\n")
        claims = [Claim(self.question.with_context, text) for text in _items_of(reply, sentences=not is_list)]
        language, tried_first = self.question.language, focus if is_list else []
        found = {
            claim: support
            for claim in claims
            if (support := evidence.find_support(self.context, claim, language, tried_first, whole_answer=False))
        }
        if is_list:  # what answers no such question is on some other list
            relevance = self.context.checker.relevance(
                self.question.with_context, [s.passage.flat for s in found.values()]
            )
            found = {
                c: s for (c, s), chance in zip(found.items(), relevance, strict=True) if chance >= evidence.RELEVANT
            }
        withheld = len(claims) - len(found)
        features = _fluency(reply) | {"withheld": withheld / max(len(claims), 1)}
        if not found:
            return Draft(score=self._silence(), withheld=withheld, features=features)
        return Draft(
            [(claim.answer, support.passage) for claim, support in found.items()],
            _score(reply, list(found.values())),
            withheld=withheld,
            strays=[figure.text for claim, each in found.items() for figure in claim.figures_not_in(each.passage)],
            finished=reply.finished,
            features=features | {"support": min(each.chance for each in found.values())},
        )

    def _relevant(self) -> dict[Passage, float]:
        chances = zip(self.candidates, self._relevance(), strict=True)
        return {passage: chance for passage, chance in chances if chance >= evidence.RELEVANT}

    def _relevance(self) -> list[float]:
        return self.context.checker.relevance(self.question.with_context, [each.flat for each in self.candidates])

    def _silence(self) -> float:
        """The score of "not documented": that none of the closest passages answers."""
        return 1 - max(self._relevance(), default=0.0)

    def _write(self, focus: Sequence[Passage], stop: str) -> Reply:
        return self.context.reader.write(self._prompt(focus), REPLY_TOKENS[self.question.form], stop)

    def _prompt(self, focus: Sequence[Passage]) -> Prompt:
        """An extract is all focus. A passage's own date is not put beside its entry's, for the model to mistake."""
        asked = self.question
        in_order = evidence.newest_first(focus)[::-1] if self.context.extract is None else []
        lines = [passage.flat if evidence.has_date(passage) else passage.dated for passage in in_order]
        return wording(asked.language).prompt(asked.form, asked.text, asked.today, asked.earlier, lines)


def _items_of(reply: Reply, sentences: bool) -> list[str]:
    lines = [_BULLET.sub("", line).strip() for line in reply.text.splitlines()]
    if sentences:
        lines = [line[start:end] for line in lines for start, end in sentence_spans(line)]
    whole = lines if reply.finished else lines[:-1]
    return list({line.casefold(): line for line in whole if not evidence.is_silent(line)}.values())


def _fluency(reply: Reply) -> dict[str, float]:
    return {"mean_logprob": fmean(reply.logprobs), "min_logprob": min(reply.logprobs)}


def _score(reply: Reply, supports: Sequence[Support]) -> float:
    return math.sqrt(math.exp(fmean(reply.logprobs)) * fmean(each.chance for each in supports))
