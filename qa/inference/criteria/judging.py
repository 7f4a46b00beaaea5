"""The model's reading of one criterion. Met and not met stand only on a passage: silence is "not documented"."""

import datetime as dt
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from qa.catalog.criteria import laboratory
from qa.catalog.criteria.computations import AGE, Computation, Limit
from qa.catalog.prompts import screening, wording
from qa.catalog.questions import UNKNOWN
from qa.catalog.vocabulary import Vocabulary
from qa.catalog.words import content_words, share_found
from qa.engine.requests import Choice, Prompt
from qa.inference import evidence, yes_no
from qa.inference.checks import shares
from qa.inference.context import Context
from qa.inference.criteria import measured
from qa.inference.criteria.computing import compute
from qa.inference.criteria.measured import Measured
from qa.inference.criteria.results import Facts, Result, combined
from qa.inference.free import Draft
from qa.inference.passages import Passage, newest_first
from qa.inference.yes_no import PassageReading

# Raise it with any change of code to how a criterion is read: stored answers are then not used again.
METHOD = 5
_VERDICTS = ("Yes", "No")
# Room in the prompt for what is computed of one test.
_A_RESULT = "x " * 30


@dataclass(frozen=True)
class Judgement:
    draft: Draft
    figures: dict[Measured, Passage]
    # Every share that the verdict came of, by which the limits can be tried again with no model.
    shares: dict[str, Any]


@dataclass(frozen=True)
class Judge:
    """With `computed`, the model reads the criterion only if the record's figures leave the computation open."""

    context: Context
    criterion: str
    computation: Computation
    computed: bool
    today: dt.date
    vocabulary: Vocabulary

    @property
    def prompts(self) -> list[Prompt]:
        """The longest that may follow the record."""
        longest = self._prompt(self._closest, [_A_RESULT] * len(self.computation.tests))
        return [wording("en").copy_prompt(self.criterion), longest]

    def judge(self) -> Judgement:
        """The record must have been read."""
        figures = measured.find(self.context, self.computation)
        quoted = {each: passage.as_quote() for each, passage in figures.items()}
        facts = Facts(self.today, self.vocabulary, self.context.record.birth_date, quoted)
        results = compute(self.computation, facts)
        if self.computed and combined(results, self.computation.any_of)[0] is not None:
            return Judgement(Draft(), figures, {})
        readings = self._read([*self._closest, *(each for each in figures.values() if each not in self._closest)])
        overall = self._overall(
            [each.passage for each in readings if each.says and each.passage in self._closest], results
        )
        has_view = max(overall, key=overall.__getitem__) != UNKNOWN
        if has_view and not self._settling(overall, readings):
            named = evidence.named_passages(self.context, self.criterion, "en")
            readings += self._read([each for each in named if each not in self._closest])
        stored = {"overall": overall, "passages": [each.shares for each in readings]}
        if not (found := self._settling(overall, readings)):
            return Judgement(Draft(score=overall[UNKNOWN], withheld=has_view), figures, stored)
        joint = shares({option: overall[option] * found.shares[option] for option in overall})
        draft = Draft([(found.says, found.passage)], joint[found.says], joint, yes_no.against(found, readings)[:1])
        return Judgement(draft, figures, stored)

    @cached_property
    def _closest(self) -> list[Passage]:
        """A later note may change the matter, so the newest of the nearby ones is among them."""
        limits, closest = screening()["limits"], self.context.index.closest(self.criterion)
        newest = newest_first(closest[: limits["newest_among"]])[:1]
        return list(dict.fromkeys([*closest[: limits["closest"]], *newest]))

    def _read(self, passages: Sequence[Passage]) -> list[PassageReading]:
        passages = [each for each in passages if self._bears(each)]
        checker, texts = self.context.checker, [each.flat for each in passages]
        found = checker.true_of(self.criterion, texts)
        if self.context.judges and (other := opposite(self.criterion)):
            found = list(map(_contrasted, found, checker.true_of(other, texts)))
        return [
            PassageReading(passage, own, says)
            for passage, own in zip(passages, found, strict=True)
            for says in [each for each in _VERDICTS if own[each] >= max(self._needed(passage), *own.values())] or [""]
        ]

    def _bears(self, passage: Passage) -> bool:
        """A small model finds a verdict in a heading, in another test, in another organ and in a relative's cancer."""
        text, limits = passage.flat, [each for each in self.computation.tests if isinstance(each, Limit)]
        if not share_found(self.criterion, text) and len(content_words(text)) < 2:
            return False
        if self.computed and limits and not any(self._names(each.subject, text) for each in limits):
            return False
        if self._sites and (told := self._terms(text, "site")) and not self._sites & told:
            return False
        if self.context.judges and _names_relative(text) and not _names_relative(self.criterion):
            return self.context.checker.is_own(text) >= 0.5
        return True

    @cached_property
    def _sites(self) -> set[str]:
        """Those of the metastases that the criterion asks about."""
        return self._terms(self.criterion, "site") if self._terms(self.criterion, "spread") else set()

    def _names(self, subject: str, text: str) -> bool:
        if analyte := laboratory.analytes().get(subject):
            return laboratory.is_named(analyte, laboratory.plain(text))
        return subject == AGE or any(match.term.name == subject for match in self.vocabulary.matches(text))

    def _terms(self, text: str, group: str) -> set[str]:
        return {match.term.name for match in self.vocabulary.matches(text) if match.term.group == group}

    def _needed(self, passage: Passage) -> float:
        if not self.context.judges:  # It gives a half to each verdict, where the passage has the very words.
            return yes_no.SURE_OF_ITS_WORDS
        limits, words = screening()["limits"], share_found(self.criterion, passage.text)
        needed = limits["passage"] + limits["farther"] * (passage not in self._closest[:1])
        return float(needed - limits["with_words"] * min(words / limits["enough_words"], 1))

    def _settling(self, overall: dict[str, float], readings: Sequence[PassageReading]) -> PassageReading | None:
        least = screening()["limits"]["overall"]
        settling = (each for each in readings if each.says and overall[each.says] >= least)

        def strength(each: PassageReading) -> tuple[bool, float]:
            # Where passages differ, as an old and a new one do, a firm view of the whole record decides.
            beyond = each.shares[each.says] - self._needed(each.passage)
            return overall[each.says] >= screening()["limits"]["firm"], beyond

        return max(settling, key=strength, default=None)

    def _overall(self, focus: Sequence[Passage], results: Sequence[Result]) -> dict[str, float]:
        words = screening()["record"]
        lines = [
            words["results"][str(each.holds).lower()].format(written=each.account.rstrip("."), test=each.test)
            for each in results
            if each.holds is not None
        ]
        spellings = {option: tuple(f" {text}" for text in texts) for option, texts in words["spellings"].items()}
        ((scores,),) = self.context.reader.score([Choice((self._prompt(focus, lines),), spellings, ending="clause")])
        return shares({option: math.exp(score) for option, score in scores.options.items()})

    def _prompt(self, focus: Sequence[Passage], results: Sequence[str]) -> Prompt:
        """An extract is all focus, and is not repeated."""
        words = screening()["record"]
        lines = [each.dated for each in newest_first(set(focus))[::-1]] if self.context.extract is None else []
        parts = [
            words["today"].format(today=self.today),
            words["passages"].format(passages="\n".join(lines)) if lines else "",
            words["computed"].format(results="\n".join(results)) if results else "",
            words["question"].format(criterion=self.criterion),
        ]
        return Prompt("".join(parts), words["stem"])


def opposite(criterion: str) -> str:
    """Nothing, where it would be a double negative."""
    words = screening()["opposite"]
    subjects, denials = "|".join(words["subjects"]), "|".join(words["denials"])
    if opening := re.match(rf"(?:(?:{subjects}) )*(?:{denials}) +(?=\w)", criterion, re.I):
        rest = criterion[opening.end() :]
        return rest[0].upper() + rest[1:]
    if re.search(rf"\b(?:{denials}|never)\b", criterion, re.I):
        return ""
    is_capitalised = criterion[1:2].islower()
    return f"{words['no']} {criterion[0].lower() + criterion[1:] if is_capitalised else criterion}"


def _names_relative(text: str) -> bool:
    return bool(re.search(rf"\b(?:{'|'.join(screening()['relatives'])})s?\b", text, re.I))


def _contrasted(own: dict[str, float], of_opposite: dict[str, float]) -> dict[str, float]:
    """A small model says Yes to what a passage denies in the same words, but more surely to the denial."""
    if of_opposite["Yes"] >= own["Yes"] >= screening()["limits"]["contradiction"]:
        return {"Yes": 0.0, "No": 0.0, UNKNOWN: 1.0}
    return own | {"No": max(own["No"], of_opposite["Yes"])}
