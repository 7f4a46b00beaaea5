"""Undoes an import: what it alone brought leaves the records, and what it ended comes back."""

from uuid import UUID

from django.db import transaction
from django.db.models import Exists, OuterRef, Q
from django.utils.translation import gettext as _

from ccqa_core import tasks
from ccqa_core.errors import Refusal
from ccqa_core.tasks import Claim
from patients import access, audit
from patients.audit import Actor
from patients.imports.locks import wait_for_other_imports
from patients.imports.models import ImportedPatient
from patients.imports.pacing import Pace
from patients.imports.record import amendments, lineage
from patients.imports.record.merge import FORGOTTEN, MOST_REPEATS
from patients.imports.storing import Lost, details_of
from patients.imports.summaries import open_run
from patients.models import AuditEvent, Document, DocumentChange, ImportRun, Listing, Patient, RecordVersion
from patients.privacy.register import registered
from patients.records.documents import COPIED, MAX_REASON
from patients.signals import record_changed

Action = DocumentChange.Action

# What the log holds of a patient whose record no one has opened.
_UNOPENED = ("import", "view_import", "preview_import", "decide_near_match", "undo_import", "list", "search")


@transaction.atomic
def ask(actor: Actor, run_id: UUID, reason: str) -> ImportRun:
    """A worker then carries it out."""
    run = open_run(actor, run_id, "undo_import", lock=True)
    if not 0 < len(reason.strip()) <= MAX_REASON or "\0" in reason:
        raise Refusal(_("Give a reason of at most %(limit)d characters.") % {"limit": MAX_REASON})
    if run.work == ImportRun.Work.UNDO and run.status != ImportRun.Status.FAILED:
        return run
    if run.is_pending:
        raise Refusal(_("The import is still running. Cancel it first, or wait for it to end."))
    asked = {"work": ImportRun.Work.UNDO, "undone_by": actor.user, "undo_reason": reason.strip()}
    tasks.requeue(ImportRun.objects.filter(pk=run.pk), crashes=0, failure="", **asked)
    audit.record(actor, "undo_import", subject=run.public_id)
    return run


def carry_out(claim: Claim[ImportRun], actor: Actor) -> None:
    """Each patient in a transaction of their own. Doing one again changes nothing."""
    run, pace = claim.task, Pace()
    run.near_matches.all().delete()
    touched = Q(pk__in=run.imported.values("patient")) | Q(pk__in=Document.objects.filter(run=run).values("patient"))
    # Those who got notes come first, so that it is known by then whether the notes may go back to others.
    given = Exists(Document.objects.filter(run=run, patient=OuterRef("pk")))
    patients = list(Patient.objects.filter(touched).order_by(given.desc(), "pk").values_list("pk", flat=True))
    barred = 0
    for done, pk in enumerate(patients, 1):
        with transaction.atomic():
            wait_for_other_imports()
            patient = Patient.objects.select_for_update().filter(pk=pk, merged_into=None).first()
            if patient and access.may_read(actor, patient):
                _Undoing(actor, run, patient).carry_out()
            elif patient:
                barred += 1
            if not claim.held().update(groups=len(patients), groups_done=done, crashes=0):
                raise Lost
        pace.give_way()
    if barred:
        failure = "Some patients are now in care units that you are not in, and their records were left as they are."
        claim.end(ImportRun.Status.FAILED, failure=failure)


class _Undoing:
    def __init__(self, actor: Actor, run: ImportRun, patient: Patient) -> None:
        self.actor, self.run, self.patient = actor, run, patient
        self.done = list(run.imported.filter(patient=patient).order_by("-pk"))
        self.latest = patient.current_version()
        self.number = self.latest.number + 1
        self.documents = list(patient.documents.exclude(changes__action=Action.UNDONE).defer("text").order_by("pk"))
        self.changed = False

    def carry_out(self) -> None:
        patient = self.patient
        audit.record(self.actor, "undo_import", patient.public_id, subject=self.run.public_id)
        ended = self._ended_by_the_import()
        gone = self._take_out()
        self._bring_back([each for each in ended if each not in gone and not _is_amended_copy(each)])
        self._amend_anew({name for each in gone + ended for own in each.lineages for name in own.get("series", ())})
        for done in self.done:
            self._revert(done)
        if any(done.new for done in self.done) and self._is_unused():
            patient.delete()
        elif self.changed or patient.birth_date != self.latest.birth_date:
            RecordVersion.objects.create(patient=patient, number=self.number, birth_date=patient.birth_date)
            record_changed.send(Patient, patient=patient)

    def _ended_by_the_import(self) -> list[Document]:
        versions = {done.version for done in self.done}
        if not self.done:  # an import that an earlier release made
            listings = Listing.objects.filter(document__patient=self.patient, document__run=self.run)
            versions = set(listings.order_by("since_version").values_list("since_version", flat=True)[:1])
        changes = DocumentChange.objects.filter(document__patient=self.patient)
        by_import = set(changes.filter(reason="").values_list("document", flat=True))
        by_import -= set(changes.filter(action__in=COPIED).values_list("document", flat=True))
        return [each for each in self.documents if each.pk in by_import and each.until_version in versions - {None}]

    def _take_out(self) -> list[Document]:
        """What a person has withdrawn is left so, and an import still does not bring it back."""
        brought = {each: {each.run_id, *each.repeated_in} for each in self.documents}
        runs = ImportRun.objects.filter(pk__in=set().union(*brought.values()) - {None}, work=ImportRun.Work.UNDO)
        undone = set(runs.values_list("pk", flat=True))
        by_people = DocumentChange.objects.filter(document__patient=self.patient).exclude(reason="")
        settled = set(by_people.values_list("document", flat=True))
        gone = [
            document
            for document, by in brought.items()
            if self.run.pk in by and by <= undone and len(document.repeated_in) < MOST_REPEATS
            if document.pk not in settled
        ]
        self._end(gone)
        return gone

    def _end(self, gone: list[Document]) -> None:
        for document in gone:
            self.changed |= document.until_version is None
            document.until_version = document.until_version or self.number
        Document.objects.bulk_update(gone, ["until_version"], batch_size=500)
        changes = (self._change(document, Action.UNDONE) for document in gone)
        DocumentChange.objects.bulk_create(changes, batch_size=500)

    def _amend_anew(self, series: set[str]) -> None:
        """A copy of a partly corrected report rests on several imports, so it is made again from the rest."""
        if not series:
            return
        left = self.patient.documents.exclude(changes__action__in=FORGOTTEN).exclude(lineages=[])
        claims = [
            lineage.Claim(document, own, new=True, present=False)
            for document in left
            for own in map(lineage.from_json, document.lineages)
            if not series.isdisjoint(own.series)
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

    def _save_copy(self, copy: Document, source: Document) -> None:
        copy.pk = None
        copy.save()
        Listing.objects.bulk_create(
            Listing(document=copy, source=listing.source, time=listing.time, since_version=self.number)
            for listing in source.listings.order_by("pk")
        )
        self.changed = True

    def _bring_back(self, ended: list[Document]) -> None:
        """As copies, since the versions between must go on lacking them. Not what another import ends too."""
        if not ended:
            return
        others = self.patient.documents.exclude(changes__action__in=FORGOTTEN).exclude(pk__in=[e.pk for e in ended])
        copies = {document: Document.objects.get(pk=document.pk) for document in ended}
        for copy in copies.values():
            copy.until_version = None
            copy.lineages = [each for each in copy.lineages if not each.get("retracted")]
        claims = [
            lineage.Claim(document, stored, new=False, present=False)
            for document in others.defer("text")
            for stored in map(lineage.from_json, document.lineages)
        ]
        claims += [
            lineage.Claim(copy, stored, new=stored.revision is not None, present=True)
            for copy in copies.values()
            for stored in map(lineage.from_json, copy.lineages)
        ]
        still_outdated = {document.pk for document, _ending in lineage.outdated(claims)}
        readings = Document.objects.filter(run=self.run, until_version=None)
        for document, copy in copies.items():
            if document.pk in still_outdated or (document.place and readings.filter(place=document.place).exists()):
                continue
            self._save_copy(copy, document)
            # The copy alone now answers to what senders say of it.
            Document.objects.filter(pk=document.pk).update(lineages=[])
            self._change(document, Action.RESTORED, copy).save()

    def _revert(self, done: ImportedPatient) -> None:
        patient = self.patient
        patient.aliases.filter(pk__in=done.aliases).delete()
        for name, (before, after) in done.details.items():
            if details_of(patient)[name] == after:
                setattr(patient, name, Patient._meta.get_field(name).to_python(before))
        patient.save()
        if done.shared and self.run.unit and patient.units.count() > 1:
            patient.units.remove(self.run.unit)
            audit.record(self.actor, "remove_from_unit", patient.public_id, subject=self.run.unit.name)

    def _is_unused(self) -> bool:
        """Otherwise the patient stays, so that the access log can still say whose record was opened."""
        patient = self.patient
        elsewhere = (each for each in registered.values() if each.model._meta.app_label not in ("patients", "imports"))
        return not (
            patient.documents.exclude(changes__action=Action.UNDONE).exists()
            or patient.imported.exclude(run__work=ImportRun.Work.UNDO).exists()
            or patient.near_matches.exists()
            or patient.merged.exists()
            or AuditEvent.objects.filter(patient_id=patient.public_id).exclude(action__in=_UNOPENED).exists()
            or any(each.rows(patient).exists() for each in elsewhere)
        )

    def _change(self, document: Document, action: str, successor: Document | None = None) -> DocumentChange:
        by = {"user": self.actor.user, "reason": self.run.undo_reason}
        return DocumentChange(document=document, action=action, successor=successor, **by)


def _is_amended_copy(document: Document) -> bool:
    return any(own.get("derived") for own in document.lineages)
