"""What a list shows of each patient's overview, in a fixed number of queries."""

from collections.abc import Collection
from dataclasses import dataclass

from django.db.models import Max
from django.urls import reverse

from patients import access
from patients.audit import Actor
from patients.models import Patient, RecordVersion
from qa.answers.models import Job
from qa.chart.overview import visits, words
from qa.chart.overview.standard_facts import details_by_patient
from qa.facts.course import courses_by_patient


@dataclass(frozen=True)
class Working:
    """The last finished working out of a course, and the number of the record's latest version."""

    job: Job | None
    current_version: int

    @property
    def outdated(self) -> bool:
        return self.job is not None and self.job.version.number < self.current_version


@dataclass(frozen=True)
class Glance:
    line: str
    working: Working
    # Of the overview, where there is one to open.
    address: str
    # None before the user's first visit.
    unseen: visits.Unseen | None


def workings_of(patients: Collection[int]) -> dict[int, Working]:
    done = Job.objects.filter(version__patient__in=patients, purpose=Job.Purpose.COURSE, status=Job.Status.DONE)
    last = done.order_by().values("version__patient").annotate(last=Max("pk")).values("last")
    jobs = {job.version.patient_id: job for job in Job.objects.filter(pk__in=last).select_related("version", "model")}
    current = dict(RecordVersion.objects.filter(patient__in=patients).values_list("patient").annotate(Max("number")))
    return {each: Working(jobs.get(each), current.get(each, 0)) for each in patients}


def glances_for(actor: Actor, patients: Collection[Patient]) -> dict[Patient, Glance]:
    """The caller has audited each. One whom the actor is annotating, or who was merged away, gets none."""
    open_to = access.visible_patients(actor).filter(pk__in=[each.pk for each in patients], merged_into=None)
    keys = set(open_to.values_list("pk", flat=True))
    courses, workings = courses_by_patient(keys), workings_of(keys)
    details = details_by_patient(actor, {key: course.tumours for key, course in courses.items()}, sure_only=True)
    unseen = visits.unseen_by(actor.person, courses)
    return {
        each: Glance(
            words.one_line(courses[each.pk], details[each.pk]),
            workings[each.pk],
            reverse("overview", args=[each.public_id]) if workings[each.pk].job else "",
            unseen.get(each.pk),
        )
        for each in patients
        if each.pk in keys
    }
