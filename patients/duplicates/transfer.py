"""Copies one patient's documents into another's record. Equal ones stand once, and what was taken out stays out."""

import copy
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from django.db.models import QuerySet

from patients.importers.rows import Lineage
from patients.imports.record import lineage
from patients.imports.record.merge import FORGOTTEN
from patients.models import Document, DocumentChange, Listing, Original, Patient

Action = DocumentChange.Action
# Such a document was never rightly in the record, or a copy stands for it.
_VOID = (*FORGOTTEN, Action.RESTORED)


@dataclass
class Link:
    """Which document stands for `source` now. One that was there already has `gained` something, or nothing."""

    source: int
    target: int
    copied: bool
    gained: dict[str, Any] = field(default_factory=dict)


def documents_of(patient: Patient) -> QuerySet[Document]:
    return patient.documents.exclude(changes__action__in=_VOID).order_by("pk").prefetch_related("listings", "changes")


def places_of(document: Document) -> list[list[str]]:
    """Its listings' sources and times, as JSON holds them."""
    listings = sorted(document.listings.all(), key=lambda listing: listing.pk)
    return [[listing.source, str(listing.time or "")] for listing in listings]


def add_listings(document: Document, places: Iterable[list[str]], version: int) -> None:
    Listing.objects.bulk_create(
        Listing(document=document, source=source, time=time or None, since_version=version) for source, time in places
    )


def unsaved_copy(document: Document, patient: Patient) -> Document:
    values = {each.attname: getattr(document, each.attname) for each in Document._meta.concrete_fields}
    return Document(**copy.deepcopy(values) | {"id": None, "patient_id": patient.pk})


class Transfer:
    """Works out what would happen, and changes nothing until `save`."""

    def __init__(self, incoming: Iterable[Document], patient: Patient) -> None:
        self.patient = patient
        self._own = list(documents_of(patient))
        alike: dict[object, list[Document]] = defaultdict(list)
        for document in self._own:
            alike[document.date, document.text].append(document)
        self._targets: dict[Document, Document] = {}
        for source in sorted(incoming, key=lambda each: (not _is_in(each), each.pk)):
            candidates = alike[source.date, source.text]
            fitting = (each for each in candidates if _could_be(each, source))
            if equal := max(fitting, key=lambda each: (_time(each) == _time(source), _is_in(each)), default=None):
                candidates.remove(equal)  # the same words twice in one record are two events
            self._targets[source] = equal or unsaved_copy(source, patient)
        self._endings = list(self._weigh_corrections())

        pairs, ended = self._targets.items(), {id(document) for document, _ in self._endings}
        left = [(source, target) for source, target in pairs if id(target) not in ended]
        self.new = [source for source, target in left if _is_in(source) and not target.pk]
        self.shared = [source for source, target in left if _is_in(source) and target.pk and _is_in(target)]
        # Where the two records disagree, the receiving one stands.
        self.staying_out = [source for source, target in left if _is_in(source) and not _is_in(target)]
        self.staying_in = [source for source, target in left if not _is_in(source) and _is_in(target)]
        self.corrected = [document for document, _ in self._endings]

    def save(self, version: int) -> list[Link]:
        links = []
        for source in sorted(self._targets, key=lambda each: each.pk):
            target = self._targets[source]
            if copied := not target.pk:
                target.until_version = None if _is_in(source) else version
                target.original_id = self._original_of(source)
                target.save()
                add_listings(target, places_of(source), version)
            links.append(Link(source.pk, target.pk, copied, {} if copied else self._absorb(source, target, version)))
        targets = {link.source: link.target for link in links}
        ended = DocumentChange.objects.filter(document__in=[link.source for link in links if link.copied])
        for change in ended.order_by("pk"):
            change.pk, change.document_id = None, targets[change.document_id]
            change.successor_id = targets.get(change.successor_id or 0)
            change.save()
        for document, ending in self._endings:
            Document.objects.filter(pk=document.pk).update(until_version=version)
            retracted = ending.lineage.retracted
            document.changes.create(
                action=Action.WITHDRAWN if retracted else Action.SUPERSEDED,
                successor=None if retracted else ending.document,
            )
        return links

    def _weigh_corrections(self) -> Iterator[tuple[Document, lineage.Claim]]:
        """A report may be in one record and its correction in the other."""
        claims = [
            lineage.Claim(own, _ordered(each, own), False, False) for own in self._own for each in own.lineages
        ] + [
            lineage.Claim(target, _ordered(each, source), True, False)
            for source, target in self._targets.items()
            for each in source.lineages
            if not (target.pk and each in target.lineages)
        ]
        # Two that come together have been weighed already, and someone may have restored one since.
        return (pair for pair in lineage.outdated(claims) if pair[0].pk or pair[1].document.pk)

    def _absorb(self, source: Document, target: Document, version: int) -> dict[str, Any]:
        runs = {source.run_id, *source.repeated_in} - {target.run_id, *target.repeated_in}
        gained: dict[str, Any] = {
            "lineages": [each for each in source.lineages if each not in target.lineages],
            "repeated_in": sorted(filter(None, runs)) if _is_in(source) else [],
            "places": [each for each in places_of(source) if _is_in(source) and not _lists(target, *each)],
            "original": not target.original_id and self._original_of(source),
        }
        if gained := {name: value for name, value in gained.items() if value}:
            target.lineages += gained.get("lineages", [])
            target.repeated_in += gained.get("repeated_in", [])
            target.original_id = gained.get("original", target.original_id)
            target.save(update_fields=["lineages", "repeated_in", "original"])
            add_listings(target, gained.get("places", []), version)
        return gained

    def _original_of(self, source: Document) -> int | None:
        if source.original_id is None:
            return None
        digest = Original.objects.filter(pk=source.original_id).values("sha256")
        if kept := self.patient.originals.filter(sha256__in=digest).values_list("pk", flat=True).first():
            return kept
        original = Original.objects.get(pk=source.original_id)
        original.pk, original.patient = None, self.patient
        original.save()
        return original.pk


def _is_in(document: Document) -> bool:
    return document.until_version is None


def _time(document: Document) -> str:
    return next((time for _, time in places_of(document) if time), "")


def _lists(document: Document, source: str, time: str) -> bool:
    return any(source == own and time in ("", at) for own, at in places_of(document))


def _could_be(own: Document, source: Document) -> bool:
    """For two with the same date and text."""
    if _time(own) and _time(source) and _time(own) != _time(source):
        return False
    if _is_in(own) == _is_in(source) or not (own.lineages and source.lineages):
        return True
    # A sender may file again, or go back to, words that it once took back.
    by_sender = not any(change.reason for change in (source if _is_in(own) else own).changes.all())
    return not by_sender or any(each in own.lineages for each in source.lineages)


def _ordered(stored: dict[str, Any], document: Document) -> Lineage:
    return lineage.numbered(lineage.from_json(stored), document.run_id or 0)
