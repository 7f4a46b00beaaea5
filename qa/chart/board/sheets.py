"""Patients' sheets as they stand now, in a number of queries that does not grow with how many there are."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from django.db.models import Count
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from patients.audit import Actor
from patients.models import Document, Patient
from qa.answers.models import Answer, Job
from qa.chart.board import narrative
from qa.chart.board.citing import Cited, Passages, Sentence
from qa.chart.formats import option_of
from qa.chart.models import BoardQuestion, Pin
from qa.chart.overview.lists import Working, workings_of
from qa.chart.overview.standard_facts import IN_FULL, Details, StandardFact, details_by_patient
from qa.facts.course import Course, courses_by_patient
from qa.facts.fact import Fact
from qa.facts.resolver import note_shown, resolve


@dataclass(frozen=True)
class Pinned:
    job: Job
    answer: Cited
    remarks: list[str]


class Sheet:
    def __init__(
        self,
        patient: Patient,
        course: Course,
        working: Working,
        details: Details,
        pinned: Sequence[Fact],
        question: BoardQuestion | None,
        unread: int,
    ) -> None:
        self.patient, self.working, self.question = patient, working, question
        parts = [(_("Diagnosis"), narrative.diagnosis(course, details))]
        # Before the record has been read, nothing can be said not to be in it.
        if working.job:
            parts += [(_("Course so far"), narrative.history(course)), (_("Present state"), narrative.present(course))]
        passages = Passages()
        self.parts = [(title, list(map(passages.cite, sentences))) for title, sentences in parts]
        self.pinned = [Pinned(fact.job, passages.cite(_answer(fact)), list(_remarks(fact))) for fact in pinned]
        self.passages = passages.numbered
        facts = [*pinned, *(each.fact for own in details.values() for each in own)]
        self.caveats = list(_caveats(course, working, facts, unread))


def sheets_of(actor: Actor, patients: Sequence[Patient]) -> list[Sheet]:
    """The caller has opened the patients, or audited each."""
    keys = [each.pk for each in patients]
    courses, workings = courses_by_patient(keys), workings_of(keys)
    details = details_by_patient(actor, {key: course.tumours for key, course in courses.items()}, IN_FULL)
    questions = {
        row.patient_id: row for row in BoardQuestion.objects.filter(patient__in=keys).select_related("asked_by")
    }
    gave_no_text = Document.objects.filter(patient__in=keys, until_version=None, unread=True).order_by()
    unread, pinned = dict(gave_no_text.values_list("patient").annotate(Count("pk"))), _pinned_facts(actor, keys)
    return [
        Sheet(each, courses[key], workings[key], details[key], pinned[key], questions.get(key), unread.get(key, 0))
        for each, key in zip(patients, keys, strict=True)
    ]


def _pinned_facts(actor: Actor, patients: Sequence[int]) -> dict[int, list[Fact]]:
    pins = Pin.objects.filter(job__version__patient__in=patients).order_by("pk")
    answers = [
        pin.job.answer for pin in pins.select_related("job__answer", "job__version", "job__model", "job__follows")
    ]
    facts = defaultdict(list)
    for fact in resolve(answers).values() if answers else ():
        facts[fact.job.version.patient_id].append(fact)
    note_shown(actor, [fact for own in facts.values() for fact in own])
    return facts


def _answer(fact: Fact) -> Sentence:
    if StandardFact(fact).withdrawn:
        return Sentence(_("This rests on a document that has since been superseded or withdrawn."), [])
    if fact.answer.items and fact.is_the_models:
        text = "; ".join(each["text"] for each in fact.answer.items)
    else:
        text = option_of(fact.value, fact.job) if fact.job.key else fact.shown
    text = text or _("The reply names no single option")
    return Sentence(text + narrative.UNSURE * fact.needs_review, [*fact.quotes, *fact.conflicts], fact.settled)


def _remarks(fact: Fact) -> Iterator[str]:
    if fact.disputes:
        yield _("Disputed") + "."
    if fact.outdated:
        yield _("The record has changed since this was asked.")
    if fact.conflicts:
        yield _("Another entry may say otherwise.")
    if fact.verification or fact.excluded_by or fact.derived or fact.evidence_gone:
        return
    if fact.answer.outcome == Answer.Outcome.NOT_DOCUMENTED:
        yield _("The model found nothing on this. That is not the same as “no”.")
    elif not fact.quotes:
        yield _("No passage was found to support this.")
    elif fact.answer.items:
        yield _("The record may hold more than the model listed.")


def _caveats(course: Course, working: Working, facts: Sequence[Fact], unread: int) -> Iterator[str]:
    """A sheet is read away from the screen, so it carries its own."""
    if (working.job and working.job.model.trial) or any(fact.job.model.trial for fact in facts):
        yield _("Made by a trial model, which is often wrong. Not for patient care.")
    if working.job and not working.job.model.judges_passages:
        yield _("This model cannot judge a passage. It shows what is mentioned, and not what happened.")
    if working.job is None:
        yield _("The course has not been worked out from today's record.")
    elif working.outdated:
        yield _("What follows is from an earlier version of the record, and lacks its newest entries.")
    if course.tumours.possible:
        yield _("The record may tell of another tumour.")
    if unread:
        yield ngettext(
            "%(count)s document of the record could not be read.",
            "%(count)s documents of the record could not be read.",
            unread,
        ) % {"count": unread}
