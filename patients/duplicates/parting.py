"""Takes a merged patient's documents out of the kept record again, with what has happened to them since."""

from collections.abc import Collection

from django.db.models import Min

from patients.duplicates.models import Merge
from patients.duplicates.transfer import Action, Link, Transfer, add_listings, documents_of, places_of, unsaved_copy
from patients.models import Document, DocumentChange


class Parting:
    """Works out what would happen, and changes nothing until `save`."""

    def __init__(self, merge: Merge) -> None:
        self.merge, self._links = merge, [Link(**each) for each in merge.links]
        documents = merge.kept.documents.annotate(since=Min("listings__since_version"))
        self._documents = documents.order_by("pk").prefetch_related("listings", "changes").in_bulk()
        changes = list(DocumentChange.objects.filter(document__patient=merge.kept).order_by("pk"))
        self._restored = {each.document_id: each.successor_id for each in changes if each.action == Action.RESTORED}

        later = {pk for pk, document in self._documents.items() if document.since > merge.version}
        copies = {link.target for link in self._links if link.copied}
        # A correction or a new reading of a copy is about the same patient as that copy.
        self._theirs = set(copies)
        for change in changes:
            if change.document_id in self._theirs and change.successor_id and change.successor_id in later:
                self._theirs.add(change.successor_id)
        earlier = {self._standing(pk).pk for pk in self._documents.keys() - later}
        arrived = [each for each in documents_of(merge.kept) if each.pk in later - earlier]

        self._following = [each for each in arrived if each.pk in self._theirs]
        # Imports do not record under which identifier a document came, so a person must say whose these are.
        self.undecided = [each for each in arrived if each.pk not in self._theirs and each.until_version is None]
        self._endings = dict(filter(None, map(self._ending_of, self._links)))
        self._ended = list(merge.other.documents.filter(pk__in=self._endings, until_version=None))
        self.staying_out = [each for each in self._ended if not self._endings[each.pk].successor_id]

    def save(self, moved: Collection[int]) -> None:
        """`moved` are those of `undecided` that are the other's. The caller adds a version to each record."""
        chosen = [each for each in self.undecided if each.pk in moved]
        self._give_back([*self._following, *chosen])
        version = self.merge.kept.current_version().number + 1
        self.merge.taken_out = sorted({*self._theirs, *moved})
        self._take_out(self.merge.taken_out, version)
        gains = {link.target: link for link in self._links if link.gained}
        ended = {pk for pk, each in self._documents.items() if each.until_version == self.merge.version}
        for pk in sorted((gains.keys() | ended) - self._theirs):
            self._put_back(self._standing(pk), gains.get(pk), version)
        originals = {self._documents[pk].original_id for pk in self.merge.taken_out}
        originals |= {link.gained.get("original") for link in gains.values()}
        self.merge.kept.originals.filter(pk__in=list(filter(None, originals)), documents=None).only("pk").delete()

    def _standing(self, pk: int) -> Document:
        """A restored document lives on as a copy."""
        while successor := self._restored.get(pk):
            pk = successor
        return self._documents[pk]

    def _ending_of(self, link: Link) -> tuple[int, DocumentChange] | None:
        document = self._standing(link.target)
        if (document.until_version or 0) <= self.merge.version:
            return None
        change = max(document.changes.all(), key=lambda each: each.pk)
        # What the kept patient's own document replaced is still the other's latest.
        replaced_by_own = change.successor_id and change.successor_id not in self._theirs
        return None if replaced_by_own else (link.source, change)

    def _give_back(self, documents: list[Document]) -> None:
        other = self.merge.other
        version = other.current_version().number + 1
        other.documents.filter(pk__in=[each.pk for each in self._ended]).update(until_version=version)
        endings = [self._endings[each.pk] for each in self._ended]
        copies = [
            document.changes.create(action=ending.action, at=ending.at, user_id=ending.user_id, reason=ending.reason)
            for document, ending in zip(self._ended, endings, strict=True)
        ]
        links = Transfer(documents, other).save(version)
        targets = {link.source: link.target for link in links}
        for change, ending in zip(copies, endings, strict=True):
            change.successor_id = targets.get(ending.successor_id or 0)
        DocumentChange.objects.bulk_update(copies, ["successor"], batch_size=500)

    def _take_out(self, pks: list[int], version: int) -> None:
        documents = Document.objects.filter(pk__in=pks)
        documents.filter(until_version=None).update(until_version=version)
        documents.update(original=None, place=None, last_place=None)
        DocumentChange.objects.bulk_create(self._change(pk, Action.UNDONE) for pk in pks)

    def _put_back(self, document: Document, link: Link | None, version: int) -> None:
        """One of the kept patient's own, as it was before the merge."""
        gained = link.gained if link else {}
        document.lineages = [each for each in document.lineages if each not in gained.get("lineages", [])]
        document.repeated_in = [each for each in document.repeated_in if each not in gained.get("repeated_in", [])]
        if document.original_id == gained.get("original"):
            document.original_id = None
        # The versions between must keep their listings, so one that loses some is ended and copied.
        if relisted := document.until_version is None and "places" in gained:
            document.until_version = version
            self._change(document.pk, Action.UNDONE).save()
        document.save(update_fields=["lineages", "repeated_in", "original", "until_version"])
        if relisted or document.until_version == self.merge.version:
            copy = unsaved_copy(document, self.merge.kept)
            copy.until_version = None
            copy.save()
            add_listings(copy, [each for each in places_of(document) if each not in gained.get("places", [])], version)
            self._change(document.pk, Action.RESTORED, copy).save()

    def _change(self, pk: int, action: str, successor: Document | None = None) -> DocumentChange:
        user, reason = self.merge.undone_by, self.merge.undo_reason
        return DocumentChange(document_id=pk, action=action, user=user, reason=reason, successor=successor)
