"""What the overview takes from the summary: each tumour's histology and stage, and the answers that have changed."""

import datetime as dt
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache

from django.db.models import QuerySet

from patients.audit import Actor
from patients.models import Patient
from qa.answers.models import Answer, Job
from qa.answers.scope import Scope
from qa.answers.sets import in_set
from qa.catalog.questions import NOT_APPLICABLE, UNKNOWN
from qa.chart.formats import option_of
from qa.facts.fact import Fact, Quote
from qa.facts.identity import Identity, identity_of
from qa.facts.resolver import for_resolving, note_shown, resolve
from qa.facts.set_choice import OfferedSets
from qa.facts.tumours import TumourList

# Questions are known by their English titles, so that a site's own sets take part. They are told in this order.
_HISTOLOGY, _STAGE = ("Histological type", "Histological subtype"), ("Stage group",)
_CLASSES = (
    "Clinical T class",
    "Clinical N class",
    "T class",
    "N class",
    "Pathological T class",
    "Pathological N class",
)
IN_BRIEF = (*_HISTOLOGY, *_STAGE)
IN_FULL = (*_HISTOLOGY, "Histological grade", "Grade group", *_CLASSES, *_STAGE)


@dataclass(frozen=True)
class StandardFact:
    """It is cited as an event is."""

    fact: Fact

    @property
    def title(self) -> str:
        job, tumour = self.fact.job, self.fact.tumours.numbered(self.fact.subject.tumour)
        title = in_set(job.standard_question.title, job)
        return f"{title} ({tumour.name})" if tumour else title

    @property
    def value(self) -> str:
        return option_of(self.fact.value, self.fact.job)

    @property
    def in_sentence(self) -> str:
        """A word loses its capital, and a code such as T2 keeps it."""
        value = self.value
        return value[0].lower() + value[1:] if value[1:4].isalpha() and value[1:4].islower() else value

    @property
    def quotes(self) -> list[Quote]:
        return self.fact.quotes

    @property
    def confirmed(self) -> bool:
        return self.fact.settled

    @property
    def sure(self) -> bool:
        return not self.fact.needs_review

    @property
    def withdrawn(self) -> bool:
        """The document that it rests on may be another patient's."""
        return any(each.evidence_gone for each in (self.fact, *self.fact.inputs))


@dataclass(frozen=True)
class Change:
    before: StandardFact
    now: StandardFact


# By a tumour's number.
Details = Mapping[int, list[StandardFact]]


def details_by_patient(
    actor: Actor, tumours: Mapping[int, TumourList], titles: tuple[str, ...] = IN_BRIEF, *, sure_only: bool = False
) -> dict[int, Details]:
    """From the set that each tumour chooses. The caller has opened the patients, and shows all that this gives."""
    details: dict[int, dict[int, list[StandardFact]]] = {patient: defaultdict(list) for patient in tumours}
    if not (wanted := _wanted(tumours, titles)):
        return dict(details)
    keys = {identity.question[1] for identity, _number in wanted}
    newest = _newest(_answered({identity.patient for identity, _number in wanted}).filter(key__in=keys), tumours)
    facts = _facts_of(newest[identity] for identity, _number in wanted if identity in newest)
    shown = []
    for identity, number in wanted:
        each = StandardFact(facts[newest[identity].pk]) if identity in newest else None
        if each and _tells_something(each) and (each.sure or not sure_only):
            details[identity.patient][number].append(each)
            shown.append(each.fact)
    note_shown(actor, shown)
    return dict(details)


def changes_since(actor: Actor, patient: Patient, tumours: TumourList, since: dt.datetime) -> list[Change]:
    """A first answer is no change, and what the actor has corrected is no news to them."""
    jobs, own = list(_answered([patient.pk])), {patient.pk: tumours}
    now, then = _newest(jobs, own), _newest((job for job in jobs if job.finished_at and job.finished_at <= since), own)
    if not (both := [each for each in then if not replace(each.subject, tumour=0)]):
        return []
    old, new = _facts_of((then[each] for each in both), since), _facts_of(now[each] for each in both)
    pairs = [(old[then[each].pk], new[now[each].pk]) for each in both]
    changed = [(was, fact) for was, fact in pairs if _differs(was, fact) and not _is_own(actor, fact, since)]
    changes = [Change(StandardFact(was), StandardFact(fact)) for was, fact in changed]
    changes = [each for each in changes if not each.now.withdrawn]
    note_shown(actor, [each.now.fact for each in changes])
    return changes


def _wanted(tumours: Mapping[int, TumourList], titles: tuple[str, ...]) -> list[tuple[Identity, int]]:
    offered, wanted = cache(OfferedSets), []
    for patient, own in tumours.items():
        for row in own.listed:
            chosen = offered().for_site(row.site)
            by_title = {question.title: question for question in chosen.questions.values()}
            subject = Scope(tumour=row.number if own.several else 0)
            for question in (by_title[title] for title in titles if title in by_title):
                wanted.append((Identity(patient, subject, (chosen.name, question.key, question.meaning)), row.number))
    return wanted


def _answered(patients: Collection[int]) -> QuerySet[Job]:
    found = Job.objects.filter(version__patient__in=patients, purpose=Job.Purpose.CHART, status=Job.Status.DONE)
    return found.exclude(key="").select_related("version").order_by("version__number", "pk")


def _newest(jobs: Iterable[Job], tumours: Mapping[int, TumourList]) -> dict[Identity, Job]:
    return {identity_of(job, tumours[job.version.patient_id]): job for job in jobs}


def _facts_of(jobs: Iterable[Job], until: dt.datetime | None = None) -> dict[int, Fact]:
    """By job."""
    answers = for_resolving(Answer.objects.filter(job__in=[job.pk for job in jobs]).select_related("job__model"))
    return {answer.job_id: fact for answer, fact in resolve(answers, until).items()} if answers else {}


def _tells_something(each: StandardFact) -> bool:
    """Out of the summary's table, a value stands only with a passage or a person's word."""
    is_grounded = bool(each.quotes or each.fact.verification) and not each.withdrawn
    return is_grounded and each.fact.value not in ("", UNKNOWN, NOT_APPLICABLE, "Other")


def _differs(was: Fact, fact: Fact) -> bool:
    return was.job.standard_question.as_named_in(fact.job.standard_question, was.value) != fact.value


def _is_own(actor: Actor, fact: Fact, since: dt.datetime) -> bool:
    """A derived value is theirs if only their corrections of its inputs have changed it."""
    if said := fact.verification:
        return said.reviewer == actor.user and said.created_at > since
    is_newly_answered = bool(fact.job.finished_at and fact.job.finished_at > since)
    later = [each.verification for each in fact.inputs if each.verification and each.verification.created_at > since]
    return bool(later) and not is_newly_answered and all(each.reviewer == actor.user for each in later)
