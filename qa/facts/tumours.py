"""A patient's tumours as they stand, and which of them a question is about."""

import datetime as dt
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

from django.utils.translation import get_language
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients.models import Patient
from patients.records.documents import removed_ids
from qa.answers.models import Job, stored_set
from qa.answers.scope import WHOLE_RECORD, Scope
from qa.catalog.question_sets import SummaryLayout
from qa.catalog.sites import sites
from qa.facts.models import Tumour

# Tumours that are found within this of each other are treated together.
SYNCHRONOUS = dt.timedelta(days=183)


@dataclass(frozen=True)
class TumourList:
    rows: Sequence[Tumour] = ()
    removed: frozenset[int] = frozenset()

    @cached_property
    def listed(self) -> list[Tumour]:
        """A proposal leaves with the last document that it rests on."""
        return [row for row in self.rows if row.confirmed or (row.state == Tumour.State.PROPOSED and self.quotes(row))]

    @cached_property
    def possible(self) -> list[Tumour]:
        return [row for row in self.rows if row.state == Tumour.State.POSSIBLE and self.quotes(row)]

    @property
    def several(self) -> bool:
        return len(self.listed) > 1

    @property
    def revision(self) -> int:
        return max((row.revision for row in self.rows), default=0)

    @property
    def as_asked(self) -> list[dict[str, Any]]:
        """What a job about one of them is told. With one tumour, questions are about the whole record."""
        return [asdict(row.primary) for row in self.listed] if self.several else []

    def quotes(self, tumour: Tumour) -> list[dict[str, Any]]:
        return [quote for quote in tumour.quotes if quote["document"] not in self.removed]

    def numbered(self, number: int) -> Tumour | None:
        return next((row for row in self.listed if row.number == number), None)

    def of_set(self, layout: SummaryLayout) -> list[Tumour]:
        return _of_sites(self.listed, layout)

    def are_of_other_sites(self, layout: SummaryLayout) -> bool:
        """Whether there are tumours, and the set is about none of them, nor about a possible one."""
        return bool(self.listed) and not _of_sites([*self.listed, *self.possible], layout)

    def apart(self, layout: SummaryLayout) -> list[Tumour]:
        """Those that a set is asked about one by one. With none, it is asked about the whole record."""
        return self.of_set(layout) if self.several else []

    def may_mix(self, layout: SummaryLayout) -> bool:
        """Whether an answer from the whole record may be of either of two tumours."""
        return len(_of_sites([*self.listed, *self.possible], layout)) > 1

    def scope_of(self, layout: SummaryLayout, key: str, number: int) -> Scope:
        """Some questions are about the patient, whichever tumour's column or row they stand in."""
        if not number or key in layout.of_patient or (key in layout.not_sided and self._synchronous(layout)):
            return WHOLE_RECORD
        return Scope(tumour=number)

    def put_to_model(self, scope: Scope) -> tuple[Scope, list[dict[str, Any]]]:
        """A job's scope and tumours."""
        if scope.tumour and not self.numbered(scope.tumour):
            raise Refusal(_("The patient has no tumour %(number)s.") % {"number": scope.tumour})
        return (scope, self.as_asked) if scope.tumour and self.several else (replace(scope, tumour=0), [])

    def subject_of(self, job: Job) -> Scope:
        """What a job is about today. What was said of an only tumour stays with it, whichever others are listed."""
        scope = job.asked_of
        if scope.tumour:
            return scope if self.several or not self.numbered(scope.tumour) else replace(scope, tumour=0)
        layout = stored_set(job.set_digest).summary if job.key and self.listed else None
        if layout is None or job.key in layout.of_patient or (scope and (job.listed or not self.several)):
            return scope
        known = [row for row in _of_sites(self.rows, layout) if _may_be_about(job, row)]
        listed = [row for row in known if row in self.listed]
        if len(listed) == 1 and self.several:
            return Scope(tumour=listed[0].number) if scope else self.scope_of(layout, job.key, listed[0].number)
        if known and not listed and not scope and _of_sites(self.listed, layout):
            return Scope(tumour=known[0].number)
        return scope

    def is_current(self, job: Job) -> bool:
        """Whether it was asked as it would be today."""
        return job.tumours in ([], self.as_asked) and self.subject_of(job) == job.asked_of

    def may_be_alike(self, subject: Scope, other: Scope) -> bool:
        """Whether what a person said of `other` may be true of `subject`, though that is not known."""
        if subject == other or subject.is_part or other.is_part:
            return False
        row = next((each for each in self.rows if each.number == other.tumour), None)
        return not (row and (row.set_aside or (subject.tumour and row in self.listed)))

    def _synchronous(self, layout: SummaryLayout) -> bool:
        dates = [row.diagnosed for row in self.apart(layout)]
        if len(dates) < 2 or not all(dates):
            return False
        days = sorted(dt.date.fromisoformat(date + "-01-01"[len(date) - 4 :]) for date in dates)
        return days[-1] - days[0] <= SYNCHRONOUS


def tumours_of(patient: Patient | int) -> TumourList:
    key = patient.pk if isinstance(patient, Patient) else patient
    return tumours_by_patient([key])[key]


def tumours_by_patient(patients: Collection[int], removed: frozenset[int] | None = None) -> dict[int, TumourList]:
    rows = defaultdict(list)
    for row in Tumour.objects.filter(patient__in=patients).order_by("number"):
        rows[row.patient_id].append(row)
    gone = removed_ids(*rows) if removed is None and rows else removed or frozenset()
    return defaultdict(TumourList, {patient: TumourList(own, gone) for patient, own in rows.items()})


def site_choices() -> list[tuple[str, str]]:
    names = {code: site.names["fi" if get_language() == "fi" else "en"].capitalize() for code, site in sites().items()}
    return sorted(names.items(), key=lambda each: (each[0] == "other", each[1]))


def _of_sites(tumours: Sequence[Tumour], layout: SummaryLayout) -> list[Tumour]:
    return [row for row in tumours if not layout.sites or row.site in layout.sites]


def _may_be_about(job: Job, tumour: Tumour) -> bool:
    since, until = tumour.unlisted_from or job.created_at, tumour.unlisted_until
    unlisted = until is not None and since <= job.created_at < until
    return not unlisted and tumour.since_version <= job.version.number and _within(tumour, job.asked_of)


def _within(tumour: Tumour, scope: Scope) -> bool:
    """A summary's question about one side or period is about the tumour that it holds."""
    since, until = (day.isoformat()[: len(tumour.diagnosed)] if day else "" for day in (scope.since, scope.until))
    in_period = not (scope.since or scope.until) or bool(
        tumour.diagnosed and since <= tumour.diagnosed <= (until or "9")
    )
    return in_period and scope.side in ("", tumour.side)
