"""A question with its terms linked, and each replaced by a slot."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from qa.cohorts.generation.composing.tokens import Token, tokenise, unread_spans
from qa.cohorts.linking.answers import Answer
from qa.cohorts.linking.linker import Chooser, Linker, Mention
from qa.cohorts.linking.links import Concept, Link, Overrides
from qa.cohorts.linking.slots import SLOT
from qa.cohorts.linking.vocabulary import Vocabulary
from qa.cohorts.linking.wording import normalise


@dataclass(frozen=True)
class LinkedQuestion:
    text: str
    masked: str
    tokens: list[Token]
    slots: dict[str, Link]

    @property
    def answers(self) -> list[Answer]:
        return [token.value for token in self.tokens if token.kind == "ANSWER"]

    @property
    def unread(self) -> list[str]:
        """Runs of words that are neither terms nor phrases that the composer knows."""
        spans: list[list[int]] = []
        for token in (token for token in self.tokens if token.kind == "UNREAD"):
            if not (spans and self.text[spans[-1][1] : token.start] in ("", " ", "-")):
                spans.append([token.start, 0])
            spans[-1][1] = token.start + len(token.text)
        return list(dict.fromkeys(self.text[start:end] for start, end in spans))


def link_question(
    question: str, vocabulary: Vocabulary, choose: Chooser, overrides: Overrides, answers: Iterable[Mapping[str, Any]]
) -> LinkedQuestion:
    text = normalise(question)
    mentions = Linker(text, unread_spans(text), vocabulary, choose).mentions(overrides, answers)
    slots: dict[str, Link] = {}
    seen: Counter[str] = Counter()
    masked, position = "", 0
    for mention in mentions:
        if isinstance(link := mention.meaning, Link):
            if link not in slots.values():
                seen[link.domain] += 1
                slots[f"{link.domain.lower()}_{seen[link.domain]}"] = link
            masked += text[position : mention.start] + next(slot for slot in slots if slots[slot] == link)
            position = mention.end
    masked += text[position:]
    return LinkedQuestion(text, masked[:1].upper() + masked[1:], tokenise(text, mentions), slots)


@lru_cache(maxsize=2000)
def with_slots(question: str) -> LinkedQuestion:
    """An example's question, which has slots for its terms already."""
    text = normalise(question)
    found = list(re.finditer(rf"\b{SLOT}\b", text))
    slots = {f[0]: Link(f[0], (Concept(0, f[0], f[0].split("_")[0].title(), "", ""),), "name") for f in found}
    return LinkedQuestion(text, question, tokenise(text, [Mention(*f.span(), slots[f[0]]) for f in found]), slots)
