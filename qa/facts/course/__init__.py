"""The course of a patient's disease as it stands. Whatever shows or exports an event takes it from here."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from django.conf import settings
from django.db.models import Max

from patients.models import Document, Patient
from patients.records.documents import removed_ids
from qa.catalog.partial_dates import is_after
from qa.catalog.vocabulary import Vocabulary, vocabulary
from qa.facts.models import CourseEvent
from qa.facts.models.events import doubted
from qa.facts.tumours import TumourList, tumours_by_patient
from qa.inference.course import standing
from qa.inference.course.doses import Cumulative, cumulative_doses
from qa.inference.course.events import DIAGNOSIS, NO_DRUGS, Event, EventKind, Status
from qa.inference.course.lines import Line, lines_of
from qa.inference.course.standing import Standing

_LISTED = (CourseEvent.State.PROPOSED, CourseEvent.State.CONFIRMED)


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
        listed = [(row, self._quoted(row)) for row in self.rows if row.state in _LISTED]
        held = [event for row, event in listed if event.quotes or row.state == row.State.CONFIRMED]
        return sorted([*self._diagnoses, *held], key=lambda each: each.by or each.planned_on)

    @cached_property
    def lines(self) -> list[Line]:
        return lines_of(self._told)

    @cached_property
    def therapy(self) -> Standing:
        found = standing.current_therapy(self._told, self.lines, self.last_entry)
        # A drug that a person has added or renamed is not joined with what the record goes on to tell of it.
        stops = [each for each in self._told if each.status in (Status.STOPPED, Status.HELD)]
        is_stopped = any(_may_stop(stop, drug) for drug in found.events if drug.confirmed for stop in stops)
        return replace(found, sure=found.sure and not is_stopped and not self._may_go_on)

    @cached_property
    def _may_go_on(self) -> list[Event]:
        """A person said that they had ended, and the record has since told of them as going on."""
        told = {row.number for row in self.rows if row.reopened and row.found["ongoing"]}
        return [each for each in self._told if each.number in told and not each.ongoing]

    @cached_property
    def doubts(self) -> dict[str, list[Event]]:
        """By a standing's name, what the record raises and does not settle. With that, silence would mislead."""
        raised = [each for each in self.events if each.status in (Status.SUSPECTED, Status.UNCLEAR)]
        drugs = [each for each in raised if each.kind == EventKind.TREATMENT and each.group not in NO_DRUGS]

        def since(found: Standing, events: list[Event]) -> list[Event]:
            return list({each.name: each for each in events if not is_after(found.as_of, each.last_seen)}.values())

        return {
            "therapy": since(self.therapy, drugs) + self._may_go_on,
            "status": since(self.status, [each for each in raised if each.group == "status"]),
            "spread": since(self.spread, [each for each in raised if each.group in ("site", "spread")]),
        }

    @cached_property
    def spread(self) -> Standing:
        return standing.spread(_without_old_denials(self.events), self.last_entry)

    @cached_property
    def status(self) -> Standing:
        return standing.disease_status(self.events)

    @cached_property
    def allergies(self) -> Standing:
        return standing.allergies(_without_old_denials(self.events))

    @cached_property
    def doses(self) -> list[Cumulative]:
        return cumulative_doses(self._told, {term.name for term in site_vocabulary().terms if term.cumulative})

    def event_of(self, row: CourseEvent) -> Event:
        return self._as_now(self._quoted(row)) if row.state in _LISTED else self._quoted(row)

    def _as_now(self, event: Event) -> Event:
        """A drug that was never said to stop does not go on once a later line has taken its place."""
        is_overtaken = event.ongoing and event.group not in NO_DRUGS and event not in self.therapy.events
        return replace(event, ongoing=False) if is_overtaken else event

    def _quoted(self, row: CourseEvent) -> Event:
        """A document that has left may have been another patient's, or have been corrected."""
        event = row.event
        left = [quote for quote in event.quotes if quote["document"] not in self.removed]
        if len(left) == len(event.quotes):
            return event
        holds = event.confirmed and (left or row.stands_alone)
        return replace(event if holds else doubted(event), quotes=left)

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


def _may_stop(stop: Event, drug: Event) -> bool:
    return stop.name == drug.name and stop.number != drug.number and not is_after(drug.by, stop.end or stop.last_seen)


def _without_old_denials(events: list[Event]) -> list[Event]:
    """A confirmed one outlasts the next."""
    latest = {each.name: each for each in events if each.status == Status.ABSENT}
    return [each for each in events if each.status != Status.ABSENT or latest[each.name] is each]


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
