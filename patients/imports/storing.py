"""Stores the rows of one identifier, with the import's counts, in one transaction."""

from collections import Counter, defaultdict
from typing import Any

from django.db import DataError, transaction
from django.db.models import F

from ccqa_core.errors import Refusal
from ccqa_core.messages import Message
from ccqa_core.tasks import Claim
from patients import access, audit
from patients.access import units
from patients.audit import Actor
from patients.importers.rows import Row
from patients.imports import identity, near_matches, notes
from patients.imports.choices import Choices
from patients.imports.locks import wait_for_other_imports
from patients.imports.models import ImportedPatient, ImportNote, NearMatch
from patients.imports.record.merge import RecordMerge
from patients.models import Document, DocumentChange, ImportRun, Patient
from patients.privacy import returning
from patients.privacy.import_reports import strike_file_names
from patients.privacy.mentions import Mentions

_AT_ONCE = 500
_FILED_TWICE = (
    "An earlier import filed this under another patient, where it still is. If that was wrong, undo that import."
)


class Lost(BaseException):
    """The import was cancelled, or another worker has taken it over."""


def store_group(
    claim: Claim[ImportRun], actor: Actor, choices: Choices, rows: list[Row], decided: NearMatch | None = None
) -> None:
    try:
        _Group(claim, actor, choices, rows, decided).store()
    except DataError:
        _Group(claim, actor, choices, rows, decided).store("This patient's rows hold a value that cannot be stored.")


def details_of(patient: Patient) -> dict[str, Any]:
    """As JSON."""
    born = patient.birth_date
    return {"name": patient.name, "other_names": patient.other_names, "birth_date": born and born.isoformat()}


class _Group:
    def __init__(
        self, claim: Claim[ImportRun], actor: Actor, choices: Choices, rows: list[Row], decided: NearMatch | None
    ) -> None:
        self.claim, self.run, self.actor, self.choices = claim, claim.task, actor, choices
        self.rows, self.decided = rows, decided
        self.person = identity.most_telling(rows)
        self.counts = Counter(groups_done=int(decided is None))
        self.notes: list[ImportNote] = []
        self.near: Patient | None = None
        self.erased = False

    @transaction.atomic
    def store(self, refusal: str = "") -> None:
        wait_for_other_imports()
        try:
            if refusal:
                raise Refusal(refusal)
            patient = self._patient()
        except Refusal as refused:
            asked = self.near and self.choices.near_matches == "ask"
            held = near_matches.hold(self.run, self.near, self.rows) if self.near and asked else None
            for row in self.rows:
                self._note(ImportNote.Kind.REJECTED, row.where, str(refused), near_match=held)
        else:
            self._merge(patient)
        ImportNote.objects.bulk_create(self.notes, batch_size=_AT_ONCE)
        if self.erased:
            identifiers = {self.person.identifier, *(value for row in self.rows for _, value in row.aliases)}
            strike_file_names(self.run, Mentions(identifiers, {row.name for row in self.rows}))
        if self.decided:
            self.decided.notes.all().delete()
            NearMatch.objects.filter(pk=self.decided.pk).delete()
        counts = {name: F(name) + count for name, count in self.counts.items() if count}
        if not self.claim.held().update(crashes=0, **counts):
            raise Lost

    def _patient(self) -> Patient:
        found = identity.patient_for(self.person, self.run.source)
        if found.pk is None or identity.is_vacant(found):
            self._refuse_if_erased()
            found = self._unless_near(found)
        if found.pk is None:
            return found
        # Otherwise an upload that names a patient would be a way into the record.
        if not (access.may_read(self.actor, found) or identity.is_vacant(found)):
            audit.record(self.actor, "import", found.public_id, subject=self.run.public_id, allowed=False)
            raise Refusal(identity.OTHER_UNIT)
        patient = Patient.objects.select_for_update().get(pk=found.pk)
        if (patient.identifier, patient.issuer) != (found.identifier, found.issuer):
            patient.identifier, patient.issuer = found.identifier, found.issuer
            patient.save()
        return patient

    def _refuse_if_erased(self) -> None:
        near_too = self.choices.near_matches != "different"
        if known := returning.recognise(self.rows, self.person, self.run.source, near_too=near_too):
            patient_id, reason = known
            audit.record(self.actor, "import", patient_id, subject=self.run.public_id, allowed=False)
            self.erased = True
            raise Refusal(reason)

    def _unless_near(self, new: Patient) -> Patient:
        if self.decided:
            return identity.kept(self.decided.patient) if self.decided.decision == NearMatch.Decision.SAME else new
        if self.choices.near_matches == "different" or not (near := identity.near_matches(new, self.person)):
            return new
        if self.choices.near_matches == "same" and len(near) == 1:
            return near[0]
        self.near = next((each for each in near if access.may_read(self.actor, each)), near[0])
        raise Refusal(near_matches.REASON)

    def _merge(self, patient: Patient) -> None:
        vacant = patient.pk is not None and identity.is_vacant(patient)
        is_new, before, merge = vacant or patient.pk is None, details_of(patient), RecordMerge(patient, self.run)
        taken = []
        for row in self.rows:
            try:
                self.counts["added" if merge.add(row) else "unchanged"] += 1
                taken.append(row)
            except Refusal as refusal:
                self._note(ImportNote.Kind.REJECTED, row.where, str(refusal))
        if not taken:
            return
        self._save(merge)
        self._end_readings_under_others(merge)
        aliases = identity.remember(patient, taken, self.run.source)
        changed = {name: [was, now] for name, was in before.items() if was != (now := details_of(patient)[name])}
        if is_new or not self.run.imported.filter(patient=patient).exists():
            self.counts["patients"] += 1
        if is_new and self.run.unit:
            patient.units.add(self.run.unit)
            if vacant:
                audit.record(self.actor, "add_to_unit", patient.public_id, subject=self.run.unit.name)
        ImportedPatient.objects.create(
            run=self.run,
            patient=patient,
            new=is_new,
            documents=merge.documents_added,
            version=merge.version,
            shared=bool(self.choices.share and self.run.unit and units.share(self.actor, patient, self.run.unit)),
            details={} if is_new else changed,
            aliases=aliases,
        )
        audit.record(self.actor, "import", patient.public_id, subject=self.run.public_id)
        for row in taken:
            for entry in row.entries:
                if entry.unread:
                    self._note(ImportNote.Kind.UNREAD, row.where, entry.text)
        if is_new and patient.source != self.run.source:
            reason = Message(
                "Another patient has this identifier, from another issuer, and no name and birth date show them to "
                "be the same. This one is kept apart, in the source {source}.",
                source=patient.source,
            )
            self._note(ImportNote.Kind.KEPT_APART, taken[0].where, reason)

    def _save(self, merge: RecordMerge) -> None:
        merge.save()
        self.counts["documents"] += merge.documents_added
        for change in merge.changes:
            self.counts["withdrawn" if change.action == DocumentChange.Action.WITHDRAWN else "superseded"] += 1

    def _end_readings_under_others(self, merge: RecordMerge) -> None:
        """A table that was first imported with the wrong column for the identifier left its notes with others."""
        places, earlier = list(merge.places_read_anew), defaultdict(list)
        for start in range(0, len(places), _AT_ONCE):
            same_rows = Document.objects.filter(place__in=places[start : start + _AT_ONCE], until_version=None)
            for document in same_rows.exclude(patient=merge.patient).defer("text"):
                earlier[document.patient_id].append(document)
        others = Patient.objects.select_for_update().filter(pk__in=earlier, merged_into=None) if earlier else []
        for other in others:
            # One letter may be meant for two people, and another file may rightly have brought the same note.
            in_reach = other.source == merge.patient.source and access.may_read(self.actor, other)
            wrong = [each for each in earlier[other.pk] if in_reach and not (each.original_id or each.repeated_in)]
            if wrong:
                correction = RecordMerge(other, self.run)
                correction.replace(each.pk for each in wrong)
                self._save(correction)
                ImportedPatient.objects.create(run=self.run, patient=other, version=correction.version)
                audit.record(self.actor, "import", other.public_id, subject=self.run.public_id)
            left = {each.place for each in earlier[other.pk]} - {each.place for each in wrong}
            for row in self.rows:
                if row.place in left:
                    self._note(ImportNote.Kind.FILED_TWICE, row.where, _FILED_TWICE)

    def _note(self, kind: str, where: str, reason: str, **fields: Any) -> None:
        self.notes.append(notes.note(self.run, kind, where, reason, **fields))
