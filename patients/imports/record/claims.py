"""What a sender says of one stored document, and how two such claims stand to each other."""

from dataclasses import dataclass, field

from patients.importers.rows import Lineage
from patients.models import Document


@dataclass(frozen=True)
class Claim:
    """A lineage of one document. It is `new` if this import brought it, and `present` if this import repeats it."""

    document: Document = field(compare=False)
    lineage: Lineage
    new: bool
    present: bool

    @property
    def stands(self) -> bool:
        return self.document.until_version is None


def differ(one: Lineage, other: Lineage) -> bool:
    """Whether they only share a number, such as two specimens' reports or two servers' resources."""
    shared = {name for name, _ in set(one.traits) & set(other.traits)}
    return bool(dict(one.traits).keys() & dict(other.traits).keys() - shared)


def is_later(one: Claim, other: Claim) -> bool:
    ours, theirs = one.lineage, other.lineage
    if set(ours.series).isdisjoint(theirs.series) or differ(ours, theirs):
        return False
    if ours.revision is None or theirs.revision is None:
        if _is_overdue(other, one):
            return True
        return one.new and not other.present and not _is_overdue(one, other)
    first, second = ours.revision.split(), theirs.revision.split()
    if ours.series[0].startswith("hl7 "):
        return _hl7_is_later(first, second, bool(ours.reading), bool(theirs.reading))
    return _fhir_order(first) > _fhir_order(second) if len(first) >= 4 <= len(second) else first > second


def _is_overdue(one: Claim, other: Claim) -> bool:
    """Rows that waited for a decision are stored after those of later imports."""
    began, since = one.document.run_id, other.document.run_id
    return bool(one.new and not (other.new or other.present or one.document.pk) and began and since and began < since)


def is_reread(old: Claim, new: Claim) -> bool:
    """Whether `new` is the same part of the same file, which is read differently since an upgrade."""
    before, now = (old.lineage.revision or "").split(), (new.lineage.revision or "").split()
    return (
        old.lineage.reading < new.lineage.reading
        and not (old.present or new.document.unread or new.lineage.derived)
        and old.document.origin == new.document.origin
        and before == now[: len(before)]
        # With only a status to go by, the new one may be an addendum.
        and not (old.lineage.parts and len(before) == 1)
    )


def _hl7_is_later(first: list[str], second: list[str], first_has_utc: bool, second_has_utc: bool) -> bool:
    """A revision is the rank of a status, the sender's clock times, and the same in UTC. Time outranks status."""
    if first_has_utc and second_has_utc:
        times = [first[-1:], second[-1:]]
    else:
        times = [first[1 : len(first) - first_has_utc], second[1 : len(second) - second_has_utc]]
    ours, theirs = ([time for time in each if time.strip("0")] for each in times)
    return ours > theirs if ours and theirs and ours != theirs else first[:1] > second[:1]


def _fhir_order(revision: list[str]) -> list[str]:
    """Time outranks status here too. A correction or an error that gives no time of issue comes last."""
    updated, version, rank, issued, *rest = revision
    return [updated, version, "9" if issued == "0" and rank > "1" else issued, rank, *rest]
