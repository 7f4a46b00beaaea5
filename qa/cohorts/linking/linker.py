"""Finds the terms of a question and links each to concepts. Every id comes from the vocabulary or from the analyst."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from qa.cohorts.errors import Declined
from qa.cohorts.linking.answers import Answer, answers_in
from qa.cohorts.linking.links import Basis, Concept, Link, Overrides
from qa.cohorts.linking.matching import by_words
from qa.cohorts.linking.vocabulary import Vocabulary
from qa.cohorts.linking.wording import WORD, normalise, spellings

Span = tuple[int, int]
# Given what to ask and the options, the index of the right one, if it can be told.
Chooser = Callable[[str, Sequence[str]], int | None]

MOST_WORDS = 16
MOST_LOOKUPS = 12

_CODE = re.compile(r"(?:icd-? ?(?:9|10)?(?:-?cm)? )?(?:code )?\b([a-z]\d\d(?:\.\w{1,4})?)\b")
_ID = re.compile(r"\bconcept(?:[ _]id)? (\d{1,9})\b", re.ASCII)
_CUES = {
    "Condition": r"diagnos|suffer|develop",
    "Drug": r"prescri|\btook\b|\btak[ei]|given|treated|expos|\busers?\b|\bdrug",
    "Procedure": r"underw|undergo|perform|procedure",
    "Measurement": r"measur|level|value|\btest|result|above|below|[<>]",
}
# A name may have these inside it, though the composer knows them too: "hepatitis A vaccine", "fracture of the hip".
_BRIDGE = re.compile(r"[ ,/-]*(?:(?:a|of|the|to|\d[\d.]*)[ ,/-]+){0,2}")


@dataclass(frozen=True)
class Mention:
    start: int
    end: int
    meaning: Link | Answer


class Linker:
    """`text` is normalised, and `unread` are the spans of its words that are not plain question wording."""

    def __init__(self, text: str, unread: Sequence[Span], vocabulary: Vocabulary, choose: Chooser) -> None:
        self._text, self._vocabulary, self._choose = text, vocabulary, choose
        self._unread = [span for span in unread if WORD.match(text, span[0])]
        self._taken: list[Span] = []
        self._mentions: list[Mention] = []

    def mentions(self, overrides: Overrides, answers: Iterable[Mapping[str, Any]]) -> list[Mention]:
        self._by_hand(overrides)
        abstracted = {span: each for span, each in answers_in(self._text, answers).items() if self._is_term(span)}
        found: dict[Span, tuple[list[Concept], Basis]] = {span: (each, "code") for span, each in self._by_code()}
        found |= {span: (concepts, "name") for span, concepts in self._by_name()}
        for span in self._runs()[:MOST_LOOKUPS]:
            covered = any(start <= span[0] and span[1] <= end for start, end in (*found, *abstracted))
            if not covered and (concepts := by_words(self._text[slice(*span)], self._vocabulary)):
                found[span] = concepts, "words"
        for span in set(found) & set(abstracted):
            # A concept covers every patient, so it outranks an answer that only a value names: "DCIS".
            if not any(WORD.findall(each.title.lower())[0] in self._text[slice(*span)] for each in abstracted[span]):
                del abstracted[span]
        for span in sorted({*found, *abstracted}, key=lambda span: (span[0] - span[1], span)):
            if self._is_free(span):
                self._add(
                    span, self._answer(span, abstracted[span]) if span in abstracted else self._link(span, *found[span])
                )
        return sorted(self._mentions, key=lambda mention: mention.start)

    def _by_hand(self, overrides: Overrides) -> None:
        for term in sorted(overrides, key=len, reverse=True):
            chosen, words = overrides[term], normalise(term)
            concepts = self._vocabulary.with_ids(chosen.concept_ids)
            if missing := set(chosen.concept_ids) - {concept.id for concept in concepts}:
                raise Declined(f"The vocabulary has no standard concept {min(missing)} of a kind that has records.")
            if len({concept.domain for concept in concepts}) > 1:
                raise Declined(f"The concepts chosen for “{words}” are of several domains. Keep those of one.")
            for found in re.finditer(rf"(?<!\w){re.escape(words)}(?!\w)", self._text) if words else ():
                if self._is_free(found.span()):
                    link = self._vocabulary.link(words, concepts, "analyst", chosen.descendants) if concepts else None
                    self._add(found.span(), link)

    def _by_code(self) -> Iterator[tuple[Span, list[Concept]]]:
        for found in list(_CODE.finditer(self._text))[:MOST_LOOKUPS]:
            if concepts := self._vocabulary.coded(found[1]):
                yield found.span(), concepts
        for found in list(_ID.finditer(self._text))[:MOST_LOOKUPS]:
            if concepts := self._vocabulary.with_ids([int(found[1])]):
                yield found.span(), concepts

    def _by_name(self) -> Iterator[tuple[Span, list[Concept]]]:
        words = [found.span() for found in WORD.finditer(self._text)]
        spans = [(first[0], last[1]) for i, first in enumerate(words) for last in words[i : i + MOST_WORDS]]
        spans += [(start, end + 1) for start, end in spans if self._text[end : end + 1] in (")", "]")]
        forms = {span: spellings(self._text[slice(*span)]) for span in spans if self._is_term(span)}
        named = self._vocabulary.named({form for each in forms.values() for form in each})
        found = {span: named[known[0]] for span, each in forms.items() if (known := [f for f in each if f in named])}
        for (start, end), concepts in found.items():
            # Patients with "a history of" a disease are those diagnosed with it, not those with a note to that effect.
            if not (self._text.startswith("history of ", start) and (start + len("history of "), end) in found):
                yield (start, end), concepts

    def _runs(self) -> list[Span]:
        """Stretches of unread words."""
        runs: list[Span] = []
        for start, end in self._unread:
            if runs and _BRIDGE.fullmatch(gap := self._text[runs[-1][1] : start]) and gap != ", ":
                start = runs.pop()[0]
            runs.append((start, end))
        return runs

    def _link(self, span: Span, concepts: list[Concept], basis: Basis) -> Link | None:
        by_domain: dict[str, list[Concept]] = defaultdict(list)
        for concept in concepts:
            by_domain[concept.domain].append(concept)
        domains = sorted(by_domain)
        near = " ".join(self._text[: span[0]].split()[-3:] + self._text[span[1] :].split()[:1])
        domains = [domain for domain in domains if domain in _CUES and re.search(_CUES[domain], near)] or domains
        index = self._one_of(span, [f"the {domain.lower()} {by_domain[domain][0].name}" for domain in domains])
        term = self._text[slice(*span)]
        return None if index is None else self._vocabulary.link(term, by_domain[domains[index]], basis)

    def _answer(self, span: Span, answers: list[Answer]) -> Answer | None:
        answers = [each for each in answers if any(name in self._text for name in each.sets)] or answers
        index = self._one_of(span, [f"{answer.title}, for {answer.sets[0]}" for answer in answers])
        return None if index is None else answers[index]

    def _one_of(self, span: Span, options: list[str]) -> int | None:
        return 0 if len(options) == 1 else self._choose(f'What is "{self._text[slice(*span)]}" here?', options[:6])

    def _add(self, span: Span, meaning: Link | Answer | None) -> None:
        self._taken.append(span)
        if meaning:
            self._mentions.append(Mention(*span, meaning))

    def _is_free(self, span: Span) -> bool:
        return not any(start < span[1] and span[0] < end for start, end in self._taken)

    def _is_term(self, span: Span) -> bool:
        """A full vocabulary has concepts named "Age", "Total" and "Patient", which a question does not mean."""
        return any(span[0] <= start < span[1] for start, _ in self._unread)
