"""Takes out of one record what only undone imports have brought, and puts back what that had ended."""

from django.db.models import Q, QuerySet

from patients.importers.rows import Lineage
from patients.imports.record import amendments, lineage
from patients.imports.record.merge import FORGOTTEN, MOST_REPEATS
from patients.models import Document, DocumentChange, ImportRun, Listing, Patient
from patients.records.documents import COPIED

Action = DocumentChange.Action


class RecordUndo:
    """Call `carry_out` inside a transaction, which must make the version `number` if `changed`."""

    def __init__(self, patient: Patient, run: ImportRun, number: int) -> None:
        self.patient, self.run, self.number = patient, run, number
        self.changed = False
        self._documents = list(patient.documents.exclude(changes__action=Action.UNDONE).defer("text").order_by("pk"))
        changes = DocumentChange.objects.filter(document__patient=patient).order_by("pk")
        self._last_change = {change.document_id: change for change in changes}
        runs = ImportRun.objects.filter(work=ImportRun.Work.UNDO)
        self._undone = set(runs.values_list("pk", flat=True))

    def carry_out(self) -> None:
        gone = [each for each in self._documents if self._came_only_by_undone(each)]
        ended_in = self._versions_of_undone()
        self._end(gone)
        keys = {key for each in gone for own in _lineages(each) for key in (*own.series, *own.replaces)}
        doubted = [
            each
            for each in self._documents
            if each not in gone and self._was_ended_by_a_file(each) and not _is_amended_copy(each)
            if each.until_version in ended_in or any(keys & {*own.series, *own.names} for own in _lineages(each))
        ]
        self._bring_back(doubted, ended_in)
        self._amend_anew({key for each in gone + doubted for own in _lineages(each) for key in own.series})

    def _came_only_by_undone(self, document: Document) -> bool:
        """What a person has withdrawn is left so, and an import still does not bring it back."""
        change = self._last_change.get(document.pk)
        withdrawn = change and change.reason and change.action not in COPIED
        brought = self.run.pk in (document.run_id, *document.repeated_in) and len(document.repeated_in) < MOST_REPEATS
        return brought and not withdrawn and not self._standing_runs(document)

    def _standing_runs(self, document: Document) -> set[int]:
        return {document.run_id or 0, *document.repeated_in} - self._undone

    def _was_ended_by_a_file(self, document: Document) -> bool:
        change = self._last_change.get(document.pk)
        return bool(change and not change.reason and change.action not in COPIED)

    def _versions_of_undone(self) -> dict[int | None, int]:
        """Each with the import that made it."""
        made = self.patient.imported.filter(run__work=ImportRun.Work.UNDO).exclude(version=None)
        versions = dict(made.values_list("version", "run"))
        if not self.run.source:  # an earlier release made it, and noted no version
            own = Listing.objects.filter(document__in=self._remembered().filter(run=self.run))
            versions |= dict.fromkeys(
                own.order_by("since_version").values_list("since_version", flat=True)[:1], self.run.pk
            )
        return versions

    def _remembered(self) -> QuerySet[Document]:
        return self.patient.documents.exclude(changes__action__in=FORGOTTEN)

    def _end(self, gone: list[Document]) -> None:
        for document in gone:
            self.changed |= document.until_version is None
            document.until_version = document.until_version or self.number
        Document.objects.bulk_update(gone, ["until_version"], batch_size=500)
        DocumentChange.objects.bulk_create((self._change(each, Action.UNDONE) for each in gone), batch_size=500)

    def _bring_back(self, doubted: list[Document], ended_in: dict[int | None, int]) -> None:
        """As copies, since the versions between must go on lacking them. Not what another import ends too."""
        copies = {each: Document.objects.get(pk=each.pk) for each in doubted if not self._is_read_otherwise(each)}
        if not copies:
            return
        for copy in copies.values():
            # A withdrawal is noted on the text that it withdraws.
            ender = ended_in.get(copy.until_version)
            if ender and max(self._standing_runs(copy), default=0) < ender:
                copy.lineages = [each for each in copy.lineages if not each.get("retracted")]
            copy.until_version = None
        others = self._remembered().exclude(pk__in=[each.pk for each in copies]).exclude(lineages=[]).defer("text")
        claims = [claim for each in others for claim in self._claims(each, new=False)]
        claims += [claim for each in copies.values() for claim in self._claims(each, new=True)]
        still_outdated = {document.pk for document, _ending in lineage.outdated(claims)}
        for document, copy in copies.items():
            if document.pk not in still_outdated:
                self._save_copy(copy, document)
                # The copy alone now answers to what senders say of it.
                Document.objects.filter(pk=document.pk).update(lineages=[])
                self._change(document, Action.RESTORED, copy).save()

    def _is_read_otherwise(self, document: Document) -> bool:
        if self._last_change[document.pk].action != Action.REREAD:
            return False
        places = {document.place, document.last_place} - {None}
        readings = Document.objects.filter(Q(place__in=places) | Q(patient=self.patient, last_place__in=places))
        return readings.filter(until_version=None).exclude(run=document.run_id or 0).exists()

    def _claims(self, document: Document, new: bool) -> list[lineage.Claim]:
        latest = max(self._standing_runs(document), default=0)
        return [lineage.Claim(document, lineage.numbered(own, latest), new, True) for own in _lineages(document)]

    def _amend_anew(self, series: set[str]) -> None:
        """A copy of a partly corrected report rests on several imports, so it is made again from the rest."""
        claims = [
            lineage.Claim(document, own, new=True, present=False)
            for document in (self._remembered().exclude(lineages=[]) if series else ())
            for own in _lineages(document)
            if amendments.is_report(own) and not series.isdisjoint(own.series)
        ]
        self._end(list({claim.document for claim in claims if claim.stands and _is_amended_copy(claim.document)}))
        claims = [claim for claim in claims if not claim.lineage.derived]
        for source, copy, own in list(amendments.missing(claims)):
            copy.lineages = [lineage.to_json(own)]
            self._save_copy(copy, source)
            claims.append(lineage.Claim(copy, own, new=True, present=False))
        for document, ending in list(lineage.outdated(claims)):
            Document.objects.filter(pk=document.pk).update(until_version=self.number)
            document.changes.create(action=Action.SUPERSEDED, successor=ending.document)
            self.changed = True

    def _save_copy(self, copy: Document, source: Document) -> None:
        copy.pk = None
        copy.save()
        Listing.objects.bulk_create(
            Listing(document=copy, source=listing.source, time=listing.time, since_version=self.number)
            for listing in source.listings.order_by("pk")
        )
        self.changed = True

    def _change(self, document: Document, action: str, successor: Document | None = None) -> DocumentChange:
        by = {"user": self.run.undone_by, "reason": self.run.undo_reason}
        return DocumentChange(document=document, action=action, successor=successor, **by)


def _lineages(document: Document) -> list[Lineage]:
    return list(map(lineage.from_json, document.lineages))


def _is_amended_copy(document: Document) -> bool:
    return any(own.get("derived") for own in document.lineages)
