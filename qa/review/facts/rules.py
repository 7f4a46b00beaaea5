"""Applies a set's rules across one patient's facts: what cannot all be true, and what does not apply."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from qa.answers.abstraction.summaries import scope_in_summary
from qa.answers.models import Answer, stored_set
from qa.answers.scope import Scope
from qa.catalog.questions import UNKNOWN
from qa.catalog.sides import SIDES
from qa.review.facts.fact import Fact


class _Viewpoint(NamedTuple):
    """What the questions that are answered together share."""

    set_digest: str
    version: int
    model: int
    scope: Scope
    # Whether it may lean on what a summary asks of a wider scope.
    widens: bool


class Rules:
    def __init__(self, facts: Iterable[Fact]) -> None:
        self._by_question: dict[tuple[str, str, str, Scope], list[Fact]] = defaultdict(list)
        for fact in sorted(facts, key=lambda each: (each.job.version.number, each.answer.pk), reverse=True):
            job = fact.job
            self._by_question[job.question_set, job.key, job.standard_question.meaning, job.asked_of].append(fact)
        self._peers = cache(self._find_peers)
        self._broken = cache(_broken_rules)
        self._contradicted: dict[Answer, Fact] = {}

    def apply(self, fact: Fact) -> Fact:
        return replace(self._with_contradictions(fact), excluded_by=self._excluded_by(fact))

    def _with_contradictions(self, fact: Fact) -> Fact:
        if fact.answer not in self._contradicted:
            peers = self._peers(_viewpoint(fact)) | {fact.job.key: fact}
            values = tuple((key, each.value, each.verified_here) for key, each in peers.items())
            messages = [
                message
                for message, keys in self._broken(fact.job.set_digest, values)
                if fact.job.key in keys and not _was_seen(fact, [peers[key] for key in keys])
            ]
            self._contradicted[fact.answer] = replace(fact, contradictions=messages)
        return self._contradicted[fact.answer]

    def _excluded_by(self, fact: Fact) -> str:
        """A doubtful answer never hides others: "DCIS", wrongly, would hide the nodes and the receptors."""
        if fact.disputes or (fact.verification and fact.value != UNKNOWN):
            return ""
        for key, values in fact.job.standard_question.not_when.items():
            gates = self._gates(_viewpoint(fact), key)
            if gates and all(gate.value in values and self._is_settled(gate, fact) for gate in gates):
                return key
        return ""

    def _gates(self, viewpoint: _Viewpoint, key: str) -> list[Fact]:
        """A question about both breasts is ruled out only where each of them rules it out."""
        own, scope = self._peers(viewpoint).get(key), viewpoint.scope
        sides = [] if scope.side else [viewpoint._replace(scope=replace(scope, side=side)) for side in SIDES]
        sided = [gate for each in sides if (gate := self._peers(each).get(key))]
        if len(sided) == len(SIDES):
            return sided
        return [own, *sided] if own else []

    def _is_settled(self, gate: Fact, fact: Fact) -> bool:
        same_record = gate.job.version_id == fact.job.version_id
        return same_record and not self._with_contradictions(gate).needs_review

    def _find_peers(self, viewpoint: _Viewpoint) -> dict[str, Fact]:
        """By key, the same model's newest answer on the same record, or else what a person has verified."""
        questions, found = stored_set(viewpoint.set_digest), {}
        for key, question in questions.questions.items():
            wider = scope_in_summary(questions.summary, key, viewpoint.scope) if viewpoint.widens else viewpoint.scope
            scopes = dict.fromkeys([viewpoint.scope, wider])
            asked = [
                f for scope in scopes for f in self._by_question.get((questions.name, key, question.meaning, scope), ())
            ]
            here = [each for each in asked if each.job.version.number == viewpoint.version]
            usable = [each for each in here if each.verification or each.job.model_id == viewpoint.model]
            usable += [each for each in asked if each.verification and not each.changing]
            if usable:
                found[key] = usable[0]
        return found


def _was_seen(fact: Fact, sides: list[Fact]) -> bool:
    """Whoever verifies a fact settles a contradiction for it, until another side of that is corrected."""
    if not (fact.verification and fact.verified_here):
        return False
    return not any(each.significance and each.pk > fact.verification.pk for side in sides for each in side.history)


def _viewpoint(fact: Fact) -> _Viewpoint:
    job = fact.job
    widens = job.key not in stored_set(job.set_digest).summary.of_patient
    return _Viewpoint(job.set_digest, job.version.number, job.model_id, job.asked_of, widens)


def _broken_rules(set_digest: str, values: tuple[tuple[str, str, bool], ...]) -> list[tuple[str, list[str]]]:
    """Takes keys, values and whether they are verified. What a verified value rules out contradicts nothing."""
    questions = stored_set(set_digest)
    verified = {key: value for key, value, is_verified in values if is_verified}
    applying = {key: value for key, value, _ in values if key in verified or not questions.excluded_by(key, verified)}
    return questions.broken_rules(applying)
