"""Which of a patient's documents their senders have replaced or taken back, in whatever order the files came."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

from patients.importers.rows import Lineage
from patients.imports.record import amendments
from patients.imports.record.claims import Claim as Claim
from patients.imports.record.claims import differ, is_later, is_reread
from patients.models import Document


def to_json(lineage: Lineage) -> dict[str, Any]:
    return {name: value for name, value in asdict(lineage).items() if value or value is None}


def from_json(stored: dict[str, Any]) -> Lineage:
    return Lineage(**{name: _frozen(value) for name, value in stored.items()})


def numbered(lineage: Lineage, run_id: int) -> Lineage:
    """Where the sender numbers no revisions, the later import is the later one."""
    if lineage.revision is not None:
        return lineage
    return replace(lineage, series=tuple(f"unnumbered {each}" for each in lineage.series), revision=f"{run_id:020}")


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
        if not amendments.is_report(claim.lineage):
            for key in {*claim.lineage.series, *claim.lineage.replaces, *claim.lineage.names}:
                by_key[key].append(claim)
    of_reports = {id(claim): ending for claim, ending in amendments.outdated(claims)}
    for own in by_document.values():
        if own[0].stands:
            whole = [claim for claim in own if not amendments.is_report(claim.lineage)]
            endings = [_ending(claim, whole, by_key) for claim in whole]
            # Two orders may have the same result, which stands while either does.
            parts = [claim for claim in own if amendments.is_report(claim.lineage)]
            parts = [claim for claim in parts if claim.lineage.reading] or parts
            if all(id(claim) in of_reports for claim in parts):
                endings += [of_reports[id(claim)] for claim in parts]
            if ending := next(filter(None, endings), None):
                yield own[0].document, ending


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def _ending(claim: Claim, own: list[Claim], by_key: dict[str, list[Claim]]) -> Claim | None:
    if claim.lineage.retracted:
        return claim if claim.new else None
    # The text has outlasted this revision.
    if any(is_later(other, claim) or other.lineage.reading > claim.lineage.reading for other in own):
        return None
    rivals = [
        rival
        for key in (*claim.lineage.series, *claim.lineage.names)
        for rival in by_key.get(key, ())
        if (rival.new or claim.new) and rival.document is not claim.document and _ends(rival, claim, own)
    ]
    return max(rivals, key=lambda rival: (rival.stands, not rival.document.unread), default=None)


def _ends(rival: Claim, claim: Claim, own: list[Claim]) -> bool:
    theirs, ours = rival.lineage, claim.lineage
    if differ(theirs, ours) or (theirs.revision is not None and any(each.lineage == theirs for each in own)):
        return False
    if _replaces(theirs, ours) and not _replaces(ours, theirs):
        return not is_later(claim, rival)
    return is_later(rival, claim) or is_reread(claim, rival)


def _replaces(one: Lineage, other: Lineage) -> bool:
    return not set(one.replaces).isdisjoint(other.names)
