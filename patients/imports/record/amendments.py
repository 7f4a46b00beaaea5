"""Reports whose results are corrected or withdrawn one at a time.

What should stand is worked out from all that the sender has said, so order and batching cannot change it. A report of
which only some results have changed gives way to a copy that says so in their place.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from patients.importers.rows import Lineage
from patients.importers.standards.states import EXCERPT, REPLACES, State
from patients.imports.record.claims import Claim, differ, is_later, is_reread
from patients.models import Document

# By the rank in a revision, for a report that was stored with only the codes of its parts.
_STATE_OF_PARTS = {"0": State.PENDING, "1": State.PRELIMINARY, "3": State.CORRECTED, "9": State.WITHDRAWN}


class _Fate(NamedTuple):
    """The text that should stand for a claim, or none, and the claim that last changed it."""

    claim: Claim
    text: str
    cause: Claim

    @property
    def key(self) -> tuple[Any, ...]:
        return _key(self.claim, self.text)


def is_report(lineage: Lineage) -> bool:
    return bool(lineage.observations or lineage.parts or lineage.derived)


def missing(claims: list[Claim]) -> Iterator[tuple[Document, Document, Lineage]]:
    """For each text that should stand and does not: the document that it is made from, a new one, and its lineage."""
    for series in _changed_series(claims):
        standing = {_key(claim, claim.document.text) for claim in series if claim.stands}
        refused = {_key(claim, claim.document.text) for claim in series if _withdrawn_by_hand(claim)}
        for fate in _fates(series):
            source, own = fate.claim.document, fate.claim.lineage
            if fate.text and fate.key not in standing and refused.isdisjoint({fate.key, _key(fate.claim, source.text)}):
                standing.add(fate.key)
                derived = Lineage(series=own.series, traits=own.traits, derived=True, reading=own.reading)
                yield source, _copy(source, fate.text), derived


def outdated(claims: list[Claim]) -> Iterator[tuple[Claim, Claim]]:
    """Each claim by which a document no longer stands, with the claim that ends it."""
    for series in _changed_series(claims):
        fates = _fates(series)
        wanted = {fate.key for fate in fates}
        wanted_before = {fate.key for fate in _fates([claim for claim in series if not claim.new])}
        standing = {_key(claim, claim.document.text): claim for claim in series if claim.stands}
        for claim in filter(lambda each: each.stands, series):
            key = _key(claim, claim.document.text)
            # What stands though it should not have before is there because someone restored it.
            if key in wanted or not (claim.new or key in wanted_before):
                continue
            alike = [fate for fate in fates if fate.key[:-1] == key[:-1]]
            own = [fate for fate in alike if fate.claim is claim] or alike
            fate = max(own, key=lambda fate: (fate.cause.new, fate.cause is not fate.claim), default=None)
            if fate and (ending := standing.get(fate.key) if fate.text else fate.cause):
                yield claim, ending


def _copy(source: Document, text: str) -> Document:
    """It has no original, as no one message says all of it. A replaced result is listed by its correction."""
    copied = {name: getattr(source, name) for name in ("patient", "date", "kind", "unread", "ocr", "origin")}
    results = [each for each in source.results if _is_stated(each, text)]
    return Document(text=text, results=results, **copied)


def _is_stated(result: dict[str, str], text: str) -> bool:
    stated = rf"^(?:{re.escape(result['analyte'])}(?: \(\S+\))?: )?{re.escape(result['value'])}(?!\S)"
    return re.search(stated, text, re.MULTILINE) is not None


def _changed_series(claims: list[Claim]) -> list[list[Claim]]:
    by_series = defaultdict(list)
    for claim in claims:
        if is_report(claim.lineage):
            # A withdrawal with no number is of nothing but itself.
            by_series[claim.lineage.series or id(claim)].append(claim)
    return [series for series in by_series.values() if any(claim.new for claim in series)]


def _key(claim: Claim, text: str) -> tuple[Any, ...]:
    return claim.lineage.traits, claim.document.date, text


def _withdrawn_by_hand(claim: Claim) -> bool:
    last = not claim.stands and claim.document.pk and claim.document.changes.order_by("pk").last()
    return bool(last and last.reason)


def _states(lineage: Lineage) -> dict[str, str]:
    state = _STATE_OF_PARTS.get((lineage.revision or "")[:1], State.FINAL)
    return dict.fromkeys(lineage.parts, state) | {key: state for key, state, _, _ in lineage.observations}


def _fates(series: list[Claim]) -> list[_Fate]:
    # A document that was imported again after an upgrade is known better by its new lineage.
    known = {id(claim.document) for claim in series if claim.lineage.observations}
    sent = [c for c in series if c.lineage.observations or (c.lineage.parts and id(c.document) not in known)]
    states = {id(claim): _states(claim.lineage) for claim in sent}
    holders: dict[tuple[str, str], list[Claim]] = defaultdict(list)
    for claim in sent:
        for pair in states[id(claim)].items():
            holders[pair].append(claim)

    changes: dict[int, dict[str, Claim]] = defaultdict(dict)
    unclear = set()
    lines = {id(claim): Counter(each[0] for each in claim.lineage.observations) for claim in sent}
    for rival in sorted(sent, key=lambda each: ((each.lineage.revision or "").split()[::-1], each.document.text)):
        for key, state in states[id(rival)].items():
            earlier = [c for old in REPLACES.get(state, ()) for c in holders[key, old] if is_later(rival, c)]
            kinds = {claim.lineage.traits: claim.lineage for claim in earlier}.values()
            # Nothing tells which of a text's lines an excerpt takes the place of.
            partial = EXCERPT in rival.lineage.traits and any(
                lines[id(c)][key] > lines[id(rival)][key] for c in earlier
            )
            # A correction that fits two specimens' reports replaces neither.
            if partial or any(differ(one, other) for one in kinds for other in kinds):
                unclear.add(id(rival))
            else:
                for claim in earlier:
                    changes[id(claim)][key] = rival

    fates = [_fate(claim, changes[id(claim)], states) for claim in sent if not claim.lineage.retracted]
    for number, fate in enumerate(fates):
        if fate.claim.lineage.parts and (again := [each for each in sent if is_reread(fate.claim, each)]):
            fates[number] = _Fate(fate.claim, "", again[0])
    # A withdrawal is shown only where it could not be carried out.
    for claim in filter(lambda each: each.lineage.retracted, sent):
        failed = any(fate.text and fate.claim.lineage.parts and is_later(claim, fate.claim) for fate in fates)
        shown = claim.lineage.observations and (failed or id(claim) in unclear)
        fates.append(_Fate(claim, claim.document.text if shown else "", claim))
    whole = {_key(fate.claim, fate.text) for fate in fates if fate.text == fate.claim.document.text}
    return [
        fate._replace(text=fate.claim.document.text) if _key(fate.claim, fate.claim.document.text) in whole else fate
        for fate in fates
    ]


def _fate(claim: Claim, changes: dict[str, Claim], states: dict[int, dict[str, str]]) -> _Fate:
    text = claim.document.text
    if not changes:
        return _Fate(claim, text, claim)
    gone = {key for key, rival in changes.items() if states[id(rival)][key] == State.WITHDRAWN}
    rivals = list({id(rival): rival for rival in changes.values()}.values())
    cause = max(rivals, key=lambda rival: (not rival.lineage.retracted, rival.stands, not rival.document.unread))
    values, later = _values(claim), {id(rival): _values(rival) for rival in rivals}

    def is_spent(key: str, state: str) -> bool:
        if state == State.CONTEXT:
            return len(gone) == len(changes) or any(key in states[id(rival)] for rival in rivals)
        repeated = key in values and any(each.get(key) == values[key] for each in later.values())
        return key in changes or state == State.PENDING or repeated

    if all(is_spent(*pair) for pair in states[id(claim)].items()):
        return _Fate(claim, "", cause)
    pieces, position, told = [], 0, set()
    for key, _, start, end in claim.lineage.observations:
        if not (end and key in changes):
            continue
        value = later[id(changes[key])].get(key)
        if key in gone:
            pieces += [text[position:start], "[withdrawn by its sender]"]
        elif value == values[key]:
            continue
        else:
            mark = f"[replaced by: {value}]" if value and key not in told else "[replaced by a later report]"
            pieces += [text[position:start], mark]
        position = end
        told.add(key)
    return _Fate(claim, "".join([*pieces, text[position:]]), cause)


def _values(claim: Claim) -> dict[str, str]:
    found = defaultdict(list)
    for key, _, start, end in claim.lineage.observations:
        if end:
            found[key].append(claim.document.text[start:end])
    return {key: "\n".join(values) for key, values in found.items()}
