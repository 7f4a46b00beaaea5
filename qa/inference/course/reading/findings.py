"""What a passage says of the disease, of side effects and of allergies."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from patients.importers.rows import Kind
from qa.catalog.figures import figures
from qa.catalog.vocabulary import Match
from qa.catalog.words import content_words
from qa.inference.checks import Checker
from qa.inference.course.events import ALLERGY, SPREAD, EventKind, Mention, Says
from qa.inference.course.reading.source import LIKELY, Source

MOST_ALLERGENS = 8
SHORTEST_ALLERGEN = 4
# RECIST's limits for progression. They are meant for a sum of lesions, so one that passes them leaves a doubt.
GROWTH, GROWTH_MM, ONE_LESION = Decimal("1.2"), 5, 0.5
# "Metastatic" with no site is also said of regional nodes.
NO_SITE = 0.5

_GRADE = re.compile(r"\b(?:G|gr\.? ?|grade |gradus )([1-5])\W{1,2}(?:\w+ )?$", re.I)
_STAGE = re.compile(r"M ?[01]|IV|4")
_NODES = re.compile(r"\bnod(?:e|al)|axill|\bLNs?\b|imusolmu|kainalo", re.I)
_PLACES = ["Lymph nodes only", "Another organ"]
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


def findings_in(sources: Sequence[Source], checker: Checker | None) -> Iterator[Mention]:
    proposed = [(source, proposal) for source in sources for proposal in _proposals(source)]
    if not checker:
        yield from (source.mention(each.kind, each.name, each.group, Says.UNCLEAR, 0) for source, each in proposed)
        return
    verdicts = checker.told_of("finding", [(each.subject, source.shown) for source, each in proposed])
    for (source, proposal), shares in zip(proposed, verdicts, strict=True):
        says, chance = _verdict(shares)
        # That there is no metastasis, or no allergy, is worth showing. Every note denies a dozen symptoms.
        if says is None or (says == Says.ABSENT and proposal.name not in (SPREAD, ALLERGY)):
            continue
        told = replace(source.mention(proposal.kind, proposal.name, proposal.group, says, chance), value=proposal.value)
        if proposal.name == SPREAD:
            named = list(map(source.written, source.of("spread")))
            told = replace(told, staged=bool(named) and all(map(_STAGE.search, named)))
            if says != Says.ABSENT and not told.staged:
                if _NODES.search(source.text) and source.choose("Where is the metastasis?", _PLACES)[0] == _PLACES[0]:
                    continue
                told = replace(told, chance=min(told.chance, NO_SITE))
        if says != Says.ABSENT and proposal.group != ALLERGY:
            told = replace(told, began=source.date_of(f"When was {proposal.subject} found?", past=True))
        yield replace(told, only_lesion=proposal.group == "site" and not _names_spread(source))
        if proposal.group == "site" and says in _HAS.values() and _has_grown(source):
            yield source.mention(EventKind.DISEASE, "progression", "status", Says.NOW, min(chance, ONE_LESION))


def _proposals(source: Source) -> list[_Proposal]:
    every = (*_metastases(source), *_states(source), *_side_effects(source), *_allergies(source))
    return list({each.name: each for each in every}.values())


def _verdict(shares: dict[str, float]) -> tuple[Says | None, float]:
    has = sum(shares[reply] for reply in _HAS)
    if has >= LIKELY:
        return _HAS[max(_HAS, key=shares.__getitem__)], has
    best = max((reply for reply in shares if reply not in _HAS), key=shares.__getitem__)
    return (Says.SUSPECTED, has) if shares[best] < has else (_HAS_NOT.get(best), shares[best])


def _metastases(source: Source) -> Iterator[_Proposal]:
    """A scan calls them lesions, and a note may only say where the disease has progressed."""
    sites, named = source.of("site"), _names_spread(source)
    hinted = any(term.is_within(source.text) for term in source.vocabulary.of_group("lesion")) or source.of("lesion")
    if named or hinted or any(each.term.name in ("progression", "recurrence") for each in source.matches):
        for site in sites:
            name = f"{site.term.name} metastasis"
            yield _Proposal(EventKind.DISEASE, name, "site", f"metastasis in the {site.term.name}")
    # What a pathologist calls metastatic, and names no organ for, is in the specimen's nodes.
    if named and (source.passage.entry.kind != Kind.PATHOLOGY or sites or "M1" in source.text):
        yield _Proposal(EventKind.DISEASE, SPREAD, "spread", SPREAD)


def _names_spread(source: Source) -> bool:
    return bool(source.of("spread")) or any(t.is_within(source.text) for t in source.vocabulary.of_group("spread"))


def _has_grown(source: Source) -> bool:
    """A scan may give only the sizes: "14 mm (was 9 mm)"."""
    sizes = {each.text: each.millimetres for each in figures(source.text) if each.millimetres}
    before = sizes.pop(source.choose("What was its earlier size?", list(sizes) * (len(sizes) == 2))[0], None)
    return before is not None and max(sizes.values()) >= max(before * GROWTH, before + GROWTH_MM)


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
    named = [each for each in source.vocabulary.matches(source.shown) if each.term.group == ALLERGY]
    if not named:
        return
    before, after = source.shown[: named[0].span[0]], source.shown[named[0].span[1] :]
    words = dict.fromkeys([*content_words(after), *reversed(content_words(before))])
    allergens = [word for word in words if len(word) >= SHORTEST_ALLERGEN and not named[0].term.is_within(word)]
    offered, chosen = allergens[:MOST_ALLERGENS], []
    while offered and (word := source.choose("What is the patient allergic to?", offered)[0]):
        chosen.append(_Proposal(EventKind.TOXICITY, f"{ALLERGY}: {word}", ALLERGY, f"allergy to {word}"))
        offered.remove(word)
    yield from chosen or [_Proposal(EventKind.TOXICITY, ALLERGY, ALLERGY, "any allergy")]


def _subject(source: Source, match: Match, of: str = "") -> str:
    written, name = source.written(match), match.term.name
    return f"{name}{of}" if name.casefold() in written.casefold() else f"{written} ({name}{of})"
