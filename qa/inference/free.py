"""Drafts the answer to a question in the asker's own words. Nothing is said that no passage supports."""

import datetime as dt
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean

from qa.catalog.figures import figures, has_date, missing
from qa.catalog.prompts import wording
from qa.catalog.questions import UNKNOWN
from qa.catalog.tense import Tense, tense_of
from qa.catalog.words import share_found
from qa.engine.requests import Prompt, Reply
from qa.inference import evidence, present, yes_no
from qa.inference.checks import Form, shares
from qa.inference.context import Context
from qa.inference.evidence import Claim, Support
from qa.inference.passages import Passage, newest_first, sentence_spans

CANDIDATES = {Form.YES_NO: 4, Form.FACT: 4, Form.LIST: 6, Form.SUMMARY: 8, Form.ADVICE: 4}
REPLY_TOKENS = {Form.FACT: 96, Form.LIST: 320, Form.SUMMARY: 320}
# The newest of so many times as many passages is a candidate too, since a later note may change the matter.
NEWEST_AMONG = 3

_BULLET = re.compile(r"^\s*[-•*]\s+")
_VERDICT = re.compile(r"(?:yes|no|kyllä|ei)(?:[.,!]|$)", re.I)


@dataclass(frozen=True)
class FreeQuestion:
    """`earlier` holds the questions and answers that it follows up. `text` ends with the `focus`, if there is one."""

    text: str
    language: str
    today: dt.date
    form: Form
    earlier: Sequence[tuple[str, str]] = ()
    focus: str = ""

    @property
    def with_context(self) -> str:
        """A follow-up such as "When?" cannot be searched for, or checked, on its own."""
        return " ".join([*(f"{question} {answer}." for question, answer in self.earlier[-1:]), self.text])

    @property
    def tense(self) -> Tense:
        """A follow-up with no verb has that of the question before."""
        tenses = map(tense_of, [self.own_words, *(question for question, _ in reversed(self.earlier))])
        return next((each for each in tenses if each != Tense.UNTOLD), Tense.UNTOLD)

    @property
    def own_words(self) -> str:
        return self.text.removesuffix(self.focus)

    def claim(self, answer: str) -> Claim:
        return Claim(self.with_context, answer, self.text)


@dataclass(frozen=True)
class Draft:
    """`statements` is empty where the record is not found to say. Yes and No stand in it in English."""

    statements: Sequence[tuple[str, Passage]] = ()
    score: float = 0.0
    # Of a yes or no, each option's share of the score.
    options: dict[str, float] = field(default_factory=dict)
    conflicts: Sequence[Passage] = ()
    # How many things the model said that no passage supports.
    withheld: int = 0
    # Figures of the answer that are not in its passages, such as a sum.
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
        return list(dict.fromkeys([*closest[:count], *newest_first(closest[: NEWEST_AMONG * count])[:1]]))

    def draft(self) -> Draft:
        """The record must have been read."""
        if self.question.form == Form.YES_NO:
            return self._yes_or_no()
        return self._fact() if self.question.form == Form.FACT else self._items()

    def on_the_matter(self) -> list[Passage]:
        """For a request for advice: the record's own words, and none of the model's."""
        proposed = list(dict.fromkeys([*self._named()[:1], *self.candidates]))
        bearing = self.context.checker.bear_on(self.question.with_context, [each.flat for each in proposed])
        return newest_first(passage for passage, bears in zip(proposed, bearing, strict=True) if bears)

    def _yes_or_no(self) -> Draft:
        asked = self.question.with_context
        readings = yes_no.read_passages(self.context, asked, self.candidates)
        prompt = self._prompt(list(dict.fromkeys(each.passage for each in readings if each.says)))
        ((scores,),) = self.context.reader.score([wording(self.question.language).yes_no(prompt)])
        overall = shares({option: math.exp(score) for option, score in scores.options.items()})
        has_view = max(overall, key=overall.__getitem__) != UNKNOWN
        if has_view and not yes_no.settle(overall, readings):
            readings += yes_no.read_passages(self.context, asked, self._named())
        if not (found := yes_no.settle(overall, readings)):
            doubt = max((1 - each.shares[UNKNOWN] for each in readings), default=0.0) * (1 - overall[UNKNOWN])
            return Draft(score=1 - doubt, withheld=has_view, features={"share": overall[UNKNOWN]})
        joint = shares({option: overall[option] * found.shares[option] for option in overall})
        features = {"share": overall[found.says], "support": found.shares[found.says]}
        conflicts = yes_no.against(found, readings)[:1]
        draft = Draft([(found.says, found.passage)], joint[found.says], joint, conflicts, features=features)
        return self.yes_or_no_now(draft)

    def yes_or_no_now(self, draft: Draft, may_turn: bool = True) -> Draft:
        ((says, passage),), asked = draft.statements, self.question
        if asked.tense != Tense.NOW:
            return draft
        if not (change := present.against(self.context, asked.with_context, asked.own_words, says, passage)):
            return draft
        if not (change.sure and may_turn):
            return _doubted(draft, [change.passage])
        other = "No" if says == "Yes" else "Yes"
        options = {says: 1 - change.chance, other: change.chance, UNKNOWN: 0.0}
        features = {"share": 1 - draft.features.get("share", 1), "support": change.chance}
        return Draft([(other, change.passage)], change.chance, options, [passage], features=features)

    def _fact(self) -> Draft:
        draft = self._written(list(self._relevant()))
        is_timely = self.question.tense in (Tense.NOW, Tense.LATEST)
        return self._fact_now(draft) if is_timely and draft.statements and not draft.options else draft

    def _fact_now(self, draft: Draft) -> Draft:
        """Where a later passage has overtaken the answer, the model is asked again, with that to guide it."""
        ((text, passage),) = draft.statements
        ended = self._ending(text, passage)
        since = ended.passage if ended else next((each for each in draft.conflicts if each.place > passage.place), None)
        if since is None:
            return draft
        if ended and _VERDICT.match(text):
            return self._as_yes_or_no()
        later = [since, *(each for each in self.candidates if each.place > since.place)]
        again = Draft() if ended and not ended.sure else self._written(later, ended=text if ended else "")
        for said, own in again.statements:
            is_other = share_found(text, said) < 1 or missing(figures(text), figures(said))
            if is_other and own.place >= since.place and not self._ending(said, own):
                return replace(again, conflicts=[passage])
        return _doubted(draft, [since]) if ended else draft

    def _as_yes_or_no(self) -> Draft:
        return replace(self, question=replace(self.question, form=Form.YES_NO)).draft()

    def _ending(self, text: str, passage: Passage) -> present.Change | None:
        asked, checker = self.question, self.context.checker
        if asked.tense != Tense.NOW:
            return None

        def affirms(each: Passage) -> bool:
            return checker.support(asked.with_context, text, each.flat)["Yes"] >= evidence.SUPPORTS_OTHER_WORDS

        # A dose ends with its drug.
        subject = present.subject_of(text, passage) or present.subject_of(asked.own_words, passage)
        return present.ending(self.context, subject, passage, affirms)

    def _written(self, focus: Sequence[Passage], ended: str = "") -> Draft:
        relevant = {passage: chance for passage, chance in self._relevant().items() if passage in focus}
        reply = self._write(focus, "\n", ended)
        if _is_only_yes_or_no(reply.text, self.question.text):
            return self._as_yes_or_no()
        claim, silent = self.question.claim(reply.text), evidence.is_silent(reply.text)
        features = _fluency(reply) | {"relevance": max(relevant.values(), default=0.0)}
        found = None if silent else evidence.find_support(self.context, claim, self.question.language, list(relevant))
        if found is None:
            return Draft(score=self._silence(), withheld=not silent, features=features)
        features["answer_in_quote"] = claim.words_in(found.passage)
        draft = self._supported(reply, {claim: found}, relevant, features)
        return draft if reply.finished else replace(draft, statements=[(f"{reply.text}…", found.passage)])

    def _items(self) -> Draft:
        is_list = self.question.form == Form.LIST
        relevant = list(self._relevant()) if is_list else []
        reply = self._write(relevant if is_list else self.candidates, stop="\n\n")
        claims = [self.question.claim(text) for text in _items_of(reply, sentences=not is_list)]
        found = {}
        for claim in claims:
            support = evidence.find_support(self.context, claim, self.question.language, relevant, whole_answer=False)
            # What stands only in a passage that does not answer the question belongs on some other list.
            if support and (not is_list or self._relevance([support.passage])[0] >= evidence.RELEVANT):
                found[claim] = support
        draft = self._supported(reply, found, {}, _fluency(reply)) if found else Draft(score=self._silence())
        endings = [change.passage for each in draft.statements if is_list and (change := self._ending(*each))]
        return replace(_doubted(draft, endings) if endings else draft, withheld=len(claims) - len(found))

    def _supported(
        self, reply: Reply, found: dict[Claim, Support], relevant: dict[Passage, float], features: dict[str, float]
    ) -> Draft:
        chances = [support.chance for support in found.values()]
        conflicts = (evidence.find_conflict(self.context, c, support.passage, relevant) for c, support in found.items())
        return Draft(
            [(claim.answer, support.passage) for claim, support in found.items()],
            math.sqrt(math.exp(fmean(reply.logprobs)) * fmean(chances)),
            conflicts=list(dict.fromkeys(filter(None, conflicts))),
            strays=[figure.text for claim, each in found.items() for figure in claim.figures_not_in(each.passage)],
            finished=reply.finished,
            features=features | {"support": min(chances)},
        )

    def _relevant(self) -> dict[Passage, float]:
        chances = zip(self.candidates, self._relevance(self.candidates), strict=True)
        return {passage: chance for passage, chance in chances if chance >= evidence.RELEVANT}

    def _relevance(self, passages: Sequence[Passage]) -> list[float]:
        return self.context.checker.relevance(self.question.with_context, [each.flat for each in passages])

    def _silence(self) -> float:
        """The score of "not documented": that none of the closest passages answers."""
        return 1 - max(self._relevance(self.candidates), default=0.0)

    def _named(self) -> list[Passage]:
        return evidence.named_passages(self.context, self.question.with_context, self.question.language)

    def _write(self, focus: Sequence[Passage], stop: str, ended: str = "") -> Reply:
        prompt = self._prompt(focus)
        if ended:
            prompt = replace(prompt, stem=wording(self.question.language).instead_stem.format(ended=ended.rstrip(".")))
        return self.context.reader.write(prompt, REPLY_TOKENS[self.question.form], stop)

    def _prompt(self, focus: Sequence[Passage]) -> Prompt:
        """An extract is all focus, and is not repeated."""
        asked, in_order = self.question, newest_first(focus)[::-1] if self.context.extract is None else []
        lines = [self._line(passage) for passage in in_order]
        return wording(asked.language).prompt(asked.form, asked.text, asked.today, asked.earlier, lines)

    def _line(self, passage: Passage) -> str:
        """Under the first and the last date on which it stands, unless it has one of its own to be mistaken."""
        copies = self.context.index.copies(passage)
        dates = dict.fromkeys(str(each.entry.date) for each in (copies[-1], copies[0]) if each.entry.date)
        return f"[{', '.join(dates)}] {passage.flat}" if dates and not has_date(passage.text) else passage.flat


def _doubted(draft: Draft, by: Sequence[Passage]) -> Draft:
    options = {option: 0.0 if option == UNKNOWN else present.DOUBTED for option in draft.options}
    conflicts = list(dict.fromkeys([*by, *draft.conflicts]))
    return replace(draft, score=min(draft.score, present.DOUBTED), options=options, conflicts=conflicts)


def _is_only_yes_or_no(reply: str, question: str) -> bool:
    """As "Yes, she smokes." is, and "No, but the CT shows a nodule" is not."""
    if not (verdict := _VERDICT.match(reply)):
        return False
    rest = re.sub(r"\bnot\b", "", reply[verdict.end() :])
    return share_found(rest, question) == 1 and not missing(figures(rest), figures(question))


def _items_of(reply: Reply, sentences: bool) -> list[str]:
    lines = [_BULLET.sub("", line).strip() for line in reply.text.splitlines()]
    if sentences:
        lines = [line[start:end] for line in lines for start, end in sentence_spans(line)]
    whole = lines if reply.finished else lines[:-1]
    distinct = {line.casefold(): line for line in reversed(whole) if not evidence.is_silent(line)}
    return [line for line in dict.fromkeys(whole) if line in distinct.values()]


def _fluency(reply: Reply) -> dict[str, float]:
    return {"mean_logprob": fmean(reply.logprobs), "min_logprob": min(reply.logprobs)}
