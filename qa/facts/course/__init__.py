"""The course of a patient's disease as it stands. Whatever shows or exports an event takes it from here."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from django.conf import settings
from django.db.models import Max

from patients.models import Document, Patient
from patients.records.documents import removed_ids
from qa.catalog.vocabulary import Vocabulary, vocabulary
from qa.facts.models import CourseEvent
from qa.facts.tumours import TumourList, tumours_by_patient
from qa.inference.course import standing
from qa.inference.course.doses import Cumulative, cumulative_doses
from qa.inference.course.events import DIAGNOSIS, Event, EventKind, Status
from qa.inference.course.lines import NO_DRUGS, Line, lines_of
from qa.inference.course.standing import Standing


@dataclass(frozen=True)
class Course:
    rows: Sequence[CourseEvent]
    tumours: TumourList
    removed: frozenset[int]
    # The date of the record's newest entry.
    last_entry: str

    @cached_property
    def events(self) -> list[Event]:
        """The earliest first."""
        return list(map(self._as_now, self._told))

    @cached_property
    def _told(self) -> list[Event]:
        """A proposal leaves with the last document that it rests on."""
        listed = [self._quoted(row) for row in self.rows if row.state in (row.State.PROPOSED, row.State.CONFIRMED)]
        held = [each for each in listed if each.quotes or each.confirmed]
        return sorted([*self._diagnoses, *held], key=lambda each: each.by or each.planned_on)

    @cached_property
    def lines(self) -> list[Line]:
        return lines_of(self._told)

    @cached_property
    def therapy(self) -> Standing:
        return standing.current_therapy(self._told, self.lines, self.last_entry)

    @cached_property
    def spread(self) -> Standing:
        return standing.spread(self.events, self.last_entry)

    @cached_property
    def status(self) -> Standing:
        return standing.disease_status(self.events)

    @cached_property
    def allergies(self) -> Standing:
        return standing.allergies(self.events)

    @cached_property
    def doses(self) -> list[Cumulative]:
        return cumulative_doses(self._told, {term.name for term in site_vocabulary().terms if term.cumulative})

    def event_of(self, row: CourseEvent) -> Event:
        return self._as_now(self._quoted(row))

    def _as_now(self, event: Event) -> Event:
        """A drug that was never said to stop does not go on once a later line has taken its place."""
        is_overtaken = event.ongoing and event.group not in NO_DRUGS and event not in self.therapy.events
        return replace(event, ongoing=False) if is_overtaken else event

    def _quoted(self, row: CourseEvent) -> Event:
        event = row.event
        return replace(event, quotes=[quote for quote in event.quotes if quote["document"] not in self.removed])

    @property
    def _diagnoses(self) -> list[Event]:
        """They are the tumours, and are decided on there."""
        return [
            Event(
                EventKind.DISEASE,
                DIAGNOSIS,
                DIAGNOSIS,
                Status.PRESENT,
                1.0,
                start=row.diagnosed,
                value=row.primary.place(),
                quotes=self.tumours.quotes(row),
                confirmed=row.confirmed,
                tumour=row.number,
            )
            for row in self.tumours.listed
        ]


def course_of(patient: Patient) -> Course:
    return courses_by_patient([patient.pk])[patient.pk]


def courses_by_patient(patients: Collection[int]) -> dict[int, Course]:
    rows, removed = defaultdict(list), removed_ids(*patients)
    for row in CourseEvent.objects.filter(patient__in=patients).select_related("decided_by").order_by("number"):
        rows[row.patient_id].append(row)
    in_record = Document.objects.filter(patient__in=patients, until_version=None)
    last = dict(in_record.order_by().values_list("patient").annotate(Max("date")))
    tumours = tumours_by_patient(patients, removed)
    return {each: Course(rows[each], tumours[each], removed, str(last.get(each) or "")) for each in patients}


def site_vocabulary() -> Vocabulary:
    return vocabulary(settings.CCQA_VOCABULARY)
