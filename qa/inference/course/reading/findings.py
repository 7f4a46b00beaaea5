"""What a passage says of the disease, of side effects and of allergies."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from patients.importers.rows import Kind
from qa.catalog.figures import figures
from qa.catalog.partial_dates import is_after
from qa.catalog.vocabulary import Match
from qa.inference.checks import Checker
from qa.inference.course.events import ALLERGY, SPREAD, EventKind, Mention, Says
from qa.inference.course.reading import dates
from qa.inference.course.reading.allergens import allergens_in
from qa.inference.course.reading.source import LIKELY, Source

# RECIST's limits for progression. They are meant for a sum of lesions, so one that passes them leaves a doubt.
GROWTH, GROWTH_MM, ONE_LESION = Decimal("1.2"), 5, 0.5
# "Metastatic" with no site is also said of regional nodes.
NO_SITE = 0.5
# Of a denial that may hold only for one organ, or for a time that is more than so many days ago.
PARTLY_DENIED, LONG_AGO = 0.5, 365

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
        if says is not None and (says != Says.ABSENT or proposal.name in (SPREAD, ALLERGY)):
            yield from _mentions(source, proposal, says, chance)


def _mentions(source: Source, proposal: _Proposal, says: Says, chance: float) -> Iterator[Mention]:
    told = replace(source.mention(proposal.kind, proposal.name, proposal.group, says, chance), value=proposal.value)
    if proposal.name == SPREAD:
        if not (spread := _as_spread(source, told)):
            return
        told = spread
    if says != Says.ABSENT and proposal.group != ALLERGY:
        told = replace(told, began=source.date_of(f"When was {proposal.subject} found?", past=True))
    yield replace(told, only_lesion=proposal.group == "site" and not _names_spread(source))
    if proposal.group == "site" and says in _HAS.values() and _has_grown(source):
        yield source.mention(EventKind.DISEASE, "progression", "status", Says.NOW, min(chance, ONE_LESION))


def _as_spread(source: Source, told: Mention) -> Mention | None:
    """None if it is only in the nodes."""
    named = list(map(source.written, source.of("spread")))
    told = replace(told, staged=bool(named) and all(map(_STAGE.search, named)))
    if told.says == Says.ABSENT:
        is_partial = _is_long_ago(source) or (bool(source.of("site")) and not told.staged)
        return replace(told, chance=min(told.chance, PARTLY_DENIED)) if is_partial else told
    if told.staged:
        return told
    if _NODES.search(source.text) and source.choose("Where is the metastasis?", _PLACES)[0] == _PLACES[0]:
        return None
    return replace(told, chance=min(told.chance, NO_SITE))


def _is_long_ago(source: Source) -> bool:
    on = source.passage.entry.date
    stated = dates.proposed(source.text, on, past=True).values()
    return bool(stated) and all(is_after(str(on or ""), date, LONG_AGO) for date, _ in stated)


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
    is_nodal = source.passage.entry.kind == Kind.PATHOLOGY and not (sites or "M1" in source.text)
    if (named or source.of("spread")) and not is_nodal:
        yield _Proposal(EventKind.DISEASE, SPREAD, "spread", SPREAD)


def _names_spread(source: Source) -> bool:
    """M0 does not: beside it, an organ is the primary's."""
    is_named = any(not source.written(each).endswith("0") for each in source.of("spread"))
    return is_named or any(term.is_within(source.text) for term in source.vocabulary.of_group("spread"))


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
    allergens = allergens_in(source)
    for word in allergens or ():
        yield _Proposal(EventKind.TOXICITY, f"{ALLERGY}: {word}", ALLERGY, f"allergy to {word}")
    if allergens == []:
        yield _Proposal(EventKind.TOXICITY, ALLERGY, ALLERGY, "any allergy")


def _subject(source: Source, match: Match, of: str = "") -> str:
    written, name = source.written(match), match.term.name
    return f"{name}{of}" if name.casefold() in written.casefold() else f"{written} ({name}{of})"
