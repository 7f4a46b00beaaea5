"""A screen's patients as they stand now. Pages, exports and decisions all read them from here."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Max
from django.utils.translation import gettext as _

from patients import audit
from patients.audit import Actor
from patients.importers.rows import Kind
from patients.models import Document, RecordVersion
from qa.answers.models import Job
from qa.catalog import data
from qa.facts.resolver import note_shown
from qa.registry.models import Batch, Criterion, Decision, Row, Standing
from qa.registry.screening.verdicts import COMPUTED, MET, UNANSWERED, Verdict, verdicts_of

Group = Standing.Group


@dataclass(frozen=True)
class Candidate:
    row: Row
    verdicts: list[Verdict]
    # The newest last.
    decisions: list[Decision]
    current_version: int
    # By the hospital's own register, and not by any reading of a note.
    died: bool

    @property
    def version(self) -> RecordVersion | None:
        return next((each.job.version for each in self.verdicts if each.job), None)

    @property
    def outdated(self) -> bool:
        return self.version is not None and self.version.number < self.current_version

    @property
    def complete(self) -> bool:
        return all(each.value != UNANSWERED for each in self.verdicts)

    @property
    def failure(self) -> str:
        return self.row.failure or next(
            (each.job.failure for each in self.verdicts if each.job and each.job.failure), ""
        )

    @property
    def unread(self) -> int:
        return max((each.fact.answer.unread for each in self.verdicts if each.fact), default=0)

    @property
    def against(self) -> list[Verdict]:
        return [each for each in self.verdicts if each.against]

    @property
    def missing(self) -> list[Verdict]:
        """The inclusions first."""
        return [each for each in self.verdicts if each.missing]

    @property
    def missing_inclusions(self) -> int:
        return sum(not each.criterion.exclusion for each in self.missing)

    @property
    def group(self) -> Standing.Group:
        """Only a sure verdict rules a patient out, or their death."""
        if self.died:
            return Group.RULED_OUT
        if self.row.patient.merged_into_id:
            return Group.UNANSWERED  # these answers are of a part of the record
        if not self.complete:
            return Group.UNANSWERED
        if self.against:
            return Group.RULED_OUT if any(each.sure for each in self.against) else Group.UNLIKELY
        return Group.LIKELY if self.meets_some and not self.missing_inclusions else Group.POSSIBLE

    @property
    def meets_some(self) -> bool:
        """A record that says nothing has nothing against it either."""
        inclusions = [each for each in self.verdicts if not each.criterion.exclusion]
        return any(each.value == MET for each in inclusions) if inclusions else len(self.missing) < len(self.verdicts)

    @property
    def decision(self) -> Decision | None:
        return self.decisions[-1] if self.decisions else None

    @property
    def as_decided(self) -> list[dict[str, Any]]:
        return [
            {"criterion": each.criterion.pk, "key": each.criterion.key, "verdict": each.value, "sure": each.sure}
            for each in self.verdicts
        ]

    @property
    def fingerprint(self) -> str:
        """What a page showed, so that nobody decides on what they have not seen."""
        return data.fingerprint([self.current_version, self.as_decided, len(self.decisions)])

    @property
    def changed_since(self) -> str:
        """Why the decision may need another look. It stands until a person makes another."""
        if (decision := self.decision) is None:
            return ""
        then, now = (
            {each["criterion"]: each["verdict"] for each in own} for own in (decision.verdicts, self.as_decided)
        )
        if then.keys() != now.keys():
            return _("The criteria have changed since.")
        if decision.version.number < self.current_version:
            return _("The record has changed since.")
        return _("An answer has changed since.") if then != now and self.complete else ""


def candidates_of(screen: Batch, rows: Sequence[Row]) -> list[Candidate]:
    """In a fixed number of queries. To show them, use `shown_candidates`."""
    criteria, patients = Criterion.in_force(screen), [row.patient_id for row in rows]
    asked = Job.objects.filter(batch_rows__in=rows).select_related("answer", "model", "version")
    # A search's findings are bulky, and only its status is read.
    jobs = list(asked.defer("answer__items").order_by("pk"))
    verdicts = verdicts_of(dict.fromkeys(patients, criteria), jobs, screen.screen.fresh_days)
    current = dict(RecordVersion.objects.filter(patient__in=patients).values_list("patient").annotate(Max("number")))
    decisions = defaultdict(list)
    for each in Decision.objects.filter(row__in=rows).select_related("user", "version").order_by("pk"):
        decisions[each.row_id].append(each)
    # As the readers of FHIR and HL7 v2 write a death.
    deaths = Document.objects.filter(kind=Kind.CODES, until_version=None, text__regex=r"^Died(: [0-9]|, on a date)")
    dead = set(deaths.filter(patient__in=patients).values_list("patient", flat=True))
    return [
        Candidate(row, verdicts[row.patient_id], decisions[row.pk], current[row.patient_id], row.patient_id in dead)
        for row in rows
    ]


def shown_candidates(actor: Actor, screen: Batch, rows: Sequence[Row], action: str = "") -> list[Candidate]:
    """`rows` come from `visible_rows`. Give no `action` for one from `open_row`, which has been audited."""
    if action:
        audit.record_each(actor, action, (row.patient.public_id for row in rows), subject=screen.subject)
    found = candidates_of(screen, rows)
    note_shown(actor, [v.fact for each in found for v in each.verdicts if v.fact and v.source != COMPUTED])
    return found
