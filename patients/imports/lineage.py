"""Which of a patient's documents their senders have replaced or taken back, in whatever order the files came."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

from patients.importers.rows import Lineage
from patients.models import Document


@dataclass(frozen=True)
class Claim:
    """A lineage of one document. It is `new` if this import brought it, and `present` if this import repeats it."""

    document: Document = field(compare=False)
    lineage: Lineage
    new: bool
    present: bool


def to_json(lineage: Lineage) -> dict[str, Any]:
    return {name: value for name, value in asdict(lineage).items() if value or value is None}


def from_json(stored: dict[str, Any]) -> Lineage:
    fields: dict[str, Any] = {name: tuple(v) if isinstance(v, list) else v for name, v in stored.items()}
    return Lineage(**fields)


def related(one: Lineage, other: Lineage) -> bool:
    return not {*one.names, *one.series}.isdisjoint({*other.names, *other.series})


def outdated(claims: list[Claim]) -> Iterator[tuple[Document, Claim]]:
    """Each document in the record that is to leave it, with the claim that ends it.

    Two old claims are not weighed again, so a document that someone has restored stays.
    """
    by_key: dict[str, list[Claim]] = defaultdict(list)
    by_document: dict[int, list[Claim]] = defaultdict(list)
    for claim in claims:
        by_document[id(claim.document)].append(claim)
        for key in {*claim.lineage.series, *claim.lineage.replaces}:
            by_key[key].append(claim)
    for own in by_document.values():
        if own[0].document.until_version is None:
            endings = (ending for claim in own if (ending := _ending(claim, own, by_key)))
            if ending := next(endings, None):
                yield own[0].document, ending


def _ending(claim: Claim, own: list[Claim], by_key: dict[str, list[Claim]]) -> Claim | None:
    if claim.lineage.retracted:
        return claim if claim.new else None
    # The text has outlasted this revision.
    if any(_is_later(other, claim) for other in own):
        return None
    rivals = [
        rival
        for key in (*claim.lineage.series, *claim.lineage.names)
        for rival in by_key.get(key, ())
        if (rival.new or claim.new) and rival.document is not claim.document and _ends(rival, claim, own)
    ]
    return max(
        rivals, key=lambda rival: (rival.document.until_version is None, not rival.document.unread), default=None
    )


def _ends(rival: Claim, claim: Claim, own: list[Claim]) -> bool:
    theirs, ours = rival.lineage, claim.lineage
    if theirs.revision is not None and any(each.lineage == theirs for each in own):
        return False
    if _replaces(theirs, ours) and not _replaces(ours, theirs):
        return not _is_later(claim, rival)
    return _is_later(rival, claim) and set(ours.parts) <= set(theirs.parts)


def _replaces(one: Lineage, other: Lineage) -> bool:
    return not set(one.replaces).isdisjoint(other.names)


def _is_later(one: Claim, other: Claim) -> bool:
    first, second = one.lineage.revision, other.lineage.revision
    if set(one.lineage.series).isdisjoint(other.lineage.series):
        return False
    if first is None or second is None:
        return one.new and not other.present
    return first > second
