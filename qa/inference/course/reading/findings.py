"""What a passage says of the disease, of side effects and of allergies."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from patients.importers.rows import Kind
from qa.catalog.vocabulary import Match
from qa.catalog.words import content_words
from qa.inference.course.events import ALLERGY, SPREAD, EventKind, Mention, Says
from qa.inference.course.reading.source import LIKELY, Source

MOST_ALLERGENS = 8
SHORTEST_ALLERGEN = 4

_GRADE = re.compile(r"\b(?:G|gr\.? ?|grade |gradus )([1-5])\W{1,2}(?:\w+ )?$", re.I)
_HAS = {"present": Says.NOW, "past": Says.EARLIER}
_HAS_NOT = {"suspected": Says.SUSPECTED, "absent": Says.ABSENT}


@dataclass(frozen=True)
class _Proposal:
    kind: EventKind
    name: str
    group: str
    # As the model is asked about it.
    subject: str
    value: str = ""


def findings_in(source: Source) -> Iterator[Mention]:
    every = (*_metastases(source), *_states(source), *_side_effects(source), *_allergies(source))
    proposals = list({each.name: each for each in every}.values())
    if not source.checker:
        yield from (source.mention(each.kind, each.name, each.group, Says.UNCLEAR, 0) for each in proposals)
        return
    verdicts = source.checker.told_of("finding", [each.subject for each in proposals], source.text)
    for proposal, shares in zip(proposals, verdicts, strict=True):
        says, chance = _verdict(shares)
        # That there is no metastasis, or no allergy, is worth showing. Every note denies a dozen symptoms.
        if says is None or (says == Says.ABSENT and proposal.name not in (SPREAD, ALLERGY)):
            continue
        told = replace(source.mention(proposal.kind, proposal.name, proposal.group, says, chance), value=proposal.value)
        if says != Says.ABSENT and proposal.group != ALLERGY:
            told = replace(told, began=source.date_of(f"When was {proposal.subject} found?", past=True))
        yield told


def _verdict(shares: dict[str, float]) -> tuple[Says | None, float]:
    has = sum(shares[reply] for reply in _HAS)
    if has >= LIKELY:
        return _HAS[max(_HAS, key=shares.__getitem__)], has
    best = max((reply for reply in shares if reply not in _HAS), key=shares.__getitem__)
    return (Says.SUSPECTED, has) if shares[best] < has else (_HAS_NOT.get(best), shares[best])


def _metastases(source: Source) -> Iterator[_Proposal]:
    """A scan calls them lesions, and a note may only say where the disease has progressed."""
    sites, words = source.of("site"), source.vocabulary.of_group("spread")
    named = bool(source.of("spread")) or any(term.is_within(source.text) for term in words)
    hinted = any(term.is_within(source.text) for term in source.vocabulary.of_group("lesion")) or source.of("lesion")
    if named or hinted or any(each.term.name in ("progression", "recurrence") for each in source.matches):
        for site in sites:
            name = f"{site.term.name} metastasis"
            yield _Proposal(EventKind.DISEASE, name, "site", f"metastasis in the {site.term.name}")
    if named:
        yield _Proposal(EventKind.DISEASE, SPREAD, "spread", "distant metastasis, beyond the regional lymph nodes")


def _states(source: Source) -> Iterator[_Proposal]:
    for match in source.of("status"):
        yield _Proposal(EventKind.DISEASE, match.term.name, "status", _subject(source, match, " of the cancer"))


def _side_effects(source: Source) -> Iterator[_Proposal]:
    """A specimen's colitis is no side effect."""
    for match in source.of("toxicities") if source.passage.entry.kind != Kind.PATHOLOGY else ():
        grade = _GRADE.search(source.text, max(0, match.span[0] - 40), match.span[0])
        subject = _subject(source, match)
        yield _Proposal(EventKind.TOXICITY, match.term.name, match.term.group, subject, grade[1] if grade else "")


def _allergies(source: Source) -> Iterator[_Proposal]:
    """No list holds all that one can be allergic to, so each word of the passage is proposed, those after it first."""
    if not (named := source.of(ALLERGY)):
        return
    yield _Proposal(EventKind.TOXICITY, ALLERGY, ALLERGY, "any allergy")
    before, after = source.text[: named[0].span[0]], source.text[named[0].span[1] :]
    words = dict.fromkeys([*content_words(after), *reversed(content_words(before))])
    allergens = [word for word in words if len(word) >= SHORTEST_ALLERGEN and not named[0].term.is_within(word)]
    offered = allergens[:MOST_ALLERGENS]
    while offered and (word := source.choose("What is the patient allergic to?", offered)[0]):
        yield _Proposal(EventKind.TOXICITY, f"{ALLERGY}: {word}", ALLERGY, f"allergy to {word}")
        offered.remove(word)


def _subject(source: Source, match: Match, of: str = "") -> str:
    written, name = source.written(match), match.term.name
    return f"{name}{of}" if name.casefold() in written.casefold() else f"{written} ({name}{of})"
