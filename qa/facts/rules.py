"""Applies a set's rules across one patient's facts: what is derived, what cannot all be true, what does not apply."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from ccqa_core.messages import Message
from qa.answers.models import Answer, stored_set
from qa.answers.scope import WHOLE_RECORD, Scope
from qa.catalog.questions import UNKNOWN
from qa.catalog.rules import Rule
from qa.catalog.sides import SIDES
from qa.facts.fact import Fact


class _Viewpoint(NamedTuple):
    """What the questions that are answered together share."""

    set_digest: str
    version: int
    model: int
    subject: Scope


class Rules:
    def __init__(self, facts: Iterable[Fact]) -> None:
        self._by_question: dict[tuple[str, str, str, Scope], list[Fact]] = defaultdict(list)
        for fact in sorted(facts, key=lambda each: (each.job.version.number, each.answer.pk), reverse=True):
            job = fact.job
            self._by_question[job.question_set, job.key, job.standard_question.meaning, fact.subject].append(fact)
        self._peers = cache(self._find_peers)
        self._broken = cache(_broken_rules)
        self._derivations: dict[Answer, list[Rule]] = {}
        self._decided: dict[Answer, Fact] = {}

    def apply(self, fact: Fact) -> Fact:
        if gate := self._excluded_by(fact):
            return replace(fact, excluded_by=gate)
        return self._decide(fact)

    def _decide(self, fact: Fact) -> Fact:
        """With its derivation and contradictions, whether or not it applies."""
        if fact.answer not in self._decided:
            peers = self._peers(_viewpoint(fact)) | {fact.job.key: fact}
            if rules := self._derivation(fact):
                ways = ([self._decide(peers[key]) for key in rule.keys] for rule in rules)
                inputs = min(ways, key=lambda way: (any(f.needs_review for f in way), not all(f.settled for f in way)))
                self._decided[fact.answer] = replace(fact, derived=rules[0].result, inputs=inputs)
            else:
                broken = (
                    self._contradictions(fact, peers) or self._stated_otherwise(fact, peers)
                ) + _of_another_cancer(fact)
                self._decided[fact.answer] = replace(fact, contradictions=broken)
        return self._decided[fact.answer]

    def _derivation(self, fact: Fact) -> list[Rule]:
        """The first rule that holds, and the others that hold and give the same. A person's word goes before them."""
        if fact.answer not in self._derivations:
            rules = stored_set(fact.job.set_digest).derivations.get(fact.job.key, [])
            self._derivations[fact.answer] = []  # two versions of a set may derive each from the other
            peers = self._peers(_viewpoint(fact)) if rules and not fact.verification else {}
            values = {key: self._value(peers[key], fact) for rule in rules for key in rule.keys if key in peers}
            held = [rule for rule in rules if rule.holds(values)]
            self._derivations[fact.answer] = [rule for rule in held if rule.result == held[0].result]
        return self._derivations[fact.answer]

    def _value(self, peer: Fact, seen_from: Fact) -> str:
        rules = self._derivation(peer)
        return _as_named_for(seen_from, peer, rules[0].result if rules else peer.value)

    def _contradictions(self, fact: Fact, peers: Mapping[str, Fact]) -> list[str]:
        """The model's own answer to a derived question is a second witness, until its inputs are verified."""
        values = tuple(
            (key, _as_named_for(fact, each, each.value), each.verified_here)
            for key, each in peers.items()
            if not any(all(peers[k].verification for k in rule.keys if k in peers) for rule in self._derivation(each))
        )
        return [
            message
            for message, keys in self._broken(fact.job.set_digest, values)
            if fact.job.key in keys and not _was_seen(fact, [peers[key] for key in keys])
        ]

    def _stated_otherwise(self, fact: Fact, peers: Mapping[str, Fact]) -> list[str]:
        """M0 is in doubt where it gives stage II and the record has a passage for stage IV."""
        for peer in peers.values() if not fact.verification else ():
            rules, stated = self._derivation(peer), peer.answer.value
            is_input = any(fact.job.key in rule.keys for rule in rules)
            if is_input and peer.answer.quotes and stated != UNKNOWN and not _is_alike(stated, rules[0].result):
                message = Message(
                    "This gives {derived}, but the record has a passage for {stated}.",
                    derived=rules[0].result,
                    stated=stated,
                )
                return [message]
        return []

    def _excluded_by(self, fact: Fact) -> str:
        """A doubtful answer never hides others: "DCIS", wrongly, would hide the nodes and the receptors."""
        if fact.disputes or (fact.verification and fact.value != UNKNOWN):
            return ""
        exclusions = stored_set(fact.job.set_digest).exclusions.get(fact.job.key, [])
        for key in dict.fromkeys(each.question.key for each in exclusions):
            gates, own = self._gates(fact, key), [each for each in exclusions if each.question.key == key]
            ruling = (any(each.holds(self._value(gate, fact)) for each in own) for gate in gates)
            if gates and all(ruling) and all(self._is_settled(gate, fact) for gate in gates):
                return key
        return ""

    def _gates(self, fact: Fact, key: str) -> list[Fact]:
        """A question about several tumours, or both sides, is ruled out only where each of them rules it out."""
        viewpoint, subject = _viewpoint(fact), fact.subject
        own = self._peers(viewpoint).get(key)
        if subject.tumour or subject.side:
            return [own] if own else []
        tumours = fact.tumours.apart(stored_set(viewpoint.set_digest).summary)
        parts = [replace(subject, tumour=row.number) for row in tumours] or [replace(subject, side=s) for s in SIDES]
        gates = [gate for part in parts if (gate := self._peers(viewpoint._replace(subject=part)).get(key))]
        if len(gates) == len(parts):
            return gates
        return [own, *gates] if own else []

    def _is_settled(self, gate: Fact, fact: Fact) -> bool:
        """Against a tumour that is listed, "no cancer" takes a person's word."""
        if fact.subject.tumour and not (gate.subject.tumour or gate.verification):
            return False
        return gate.job.version_id == fact.job.version_id and not self._decide(gate).needs_review

    def _find_peers(self, viewpoint: _Viewpoint) -> dict[str, Fact]:
        """By key, the same model's newest answer on the same record, or else what a person has verified."""
        questions, found = stored_set(viewpoint.set_digest), {}
        layout, subject = questions.summary, viewpoint.subject
        for key, question in questions.questions.items():
            wider = replace(subject, side="", tumour=0) if key in layout.not_sided else subject
            scopes = dict.fromkeys([subject, WHOLE_RECORD if key in layout.of_patient else wider])
            asked = [
                f for scope in scopes for f in self._by_question.get((questions.name, key, question.meaning, scope), ())
            ]
            here = [each for each in asked if each.job.version.number == viewpoint.version]
            usable = [each for each in here if each.verification or each.job.model_id == viewpoint.model]
            usable += [each for each in asked if each.verification and not each.changing]
            if usable:
                found[key] = usable[0]
        return found


def _as_named_for(fact: Fact, peer: Fact, value: str) -> str:
    """In the spelling of the version of the set that `fact` was asked with."""
    return peer.job.standard_question.as_named_in(stored_set(fact.job.set_digest).questions[peer.job.key], value)


def _is_alike(one: str, other: str) -> bool:
    """Stage II and IIB are, and II and III are not."""
    coarser, finer = sorted((one, other), key=len)
    return finer.startswith(coarser) and not finer.removeprefix(coarser).startswith(("I", "V"))


def _of_another_cancer(fact: Fact) -> list[str]:
    """Asked for the lung cancer's T class, a model gives that of the breast cancer which the patient does have."""
    layout = stored_set(fact.job.set_digest).summary
    if fact.verification or fact.value in (UNKNOWN, "None") or fact.job.key in layout.of_patient:
        return []
    if fact.subject.tumour and (row := fact.tumours.numbered(fact.subject.tumour)):
        elsewhere = row not in fact.tumours.of_set(layout)
    else:
        elsewhere = fact.tumours.are_of_other_sites(layout)
    return [Message("The question is about a cancer of another site than the patient's tumour.")] if elsewhere else []


def _was_seen(fact: Fact, sides: list[Fact]) -> bool:
    """Whoever verifies a fact settles a contradiction for it, until another side of that is corrected."""
    if not (fact.verification and fact.verified_here):
        return False
    return not any(each.significance and each.pk > fact.verification.pk for side in sides for each in side.history)


def _viewpoint(fact: Fact) -> _Viewpoint:
    return _Viewpoint(fact.job.set_digest, fact.job.version.number, fact.job.model_id, fact.subject)


def _broken_rules(set_digest: str, values: tuple[tuple[str, str, bool], ...]) -> list[tuple[str, list[str]]]:
    """Takes keys, values and whether they are verified. What a verified value rules out contradicts nothing."""
    questions = stored_set(set_digest)
    verified = {key: value for key, value, is_verified in values if is_verified}
    applying = {key: value for key, value, _ in values if key in verified or not questions.excluded_by(key, verified)}
    return questions.broken_rules(applying)
