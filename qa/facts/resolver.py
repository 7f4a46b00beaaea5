"""Loads all that bears on some answers, in a fixed number of queries, and gives their facts."""

import datetime as dt
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from copy import copy
from functools import cache

from django.conf import settings
from django.db.models import Max, QuerySet

from patients.audit import Actor
from patients.models import RecordVersion
from patients.records.documents import removed_ids
from qa.answers.assessment import certificate_reasons
from qa.answers.models import Answer, Calibrator, Job
from qa.answers.sets import current_set
from qa.facts.fact import Fact
from qa.facts.identity import Identity, identity_of
from qa.facts.models import Flag, ShownAnswer, Verification
from qa.facts.rules import Rules
from qa.facts.tumours import TumourList, tumours_by_patient

_BULKY = ("probabilities", "wording_answers", "scores", "replies", "timings", "calibration_note")


def for_resolving(answers: QuerySet[Answer]) -> list[Answer]:
    """Loaded with what a fact reads, and without the fields that none does."""
    return list(answers.select_related("job__version").defer(*_BULKY))


def resolve(answers: Sequence[Answer], until: dt.datetime | None = None) -> dict[Answer, Fact]:
    """With `until`, later answers and verifications are left out, which gives the values as they stood then."""
    patients = {answer.job.version.patient_id for answer in answers}
    removed = removed_ids(*patients)
    tumours = tumours_by_patient(patients, removed)
    history, disputes = _history(patients, tumours, until), _disputes(patients, tumours)
    versions = RecordVersion.objects.filter(patient__in=patients)
    current = dict(versions.values_list("patient").annotate(Max("number")))
    verified = [each[-1].answer for each in history.values()]
    bearing = dict.fromkeys([*answers, *_asked_beside(answers, until), *verified])
    used = Calibrator.objects.defer(*Calibrator.BULKY)
    calibrators = used.in_bulk({answer.calibrator_id for answer in bearing} - {None})

    changing, decided = cache(_changing_meanings), defaultdict(list)
    for each in history.keys() | disputes.keys():
        decided[each.patient, each.question].append(each)

    def alone(answer: Answer) -> Fact:
        job, patient = answer.job, answer.job.version.patient_id
        identity, calibrator = identity_of(job, tumours[patient]), calibrators.get(answer.calibrator_id)
        beside = decided[patient, identity.question] if job.key else []
        alike = [each for each in beside if tumours[patient].may_be_alike(identity.subject, each.subject)]
        return Fact(
            answer,
            current[patient],
            [_in_terms_of(job, each) for each in history.get(identity, ())],
            disputes.get(identity, ()),
            removed,
            tumours[patient],
            calibrator_withdrawn=bool(calibrator and not calibrator.in_use),
            uncertified=certificate_reasons(calibrator, answer) if calibrator else [],
            max_error=calibrator.max_error if calibrator else settings.CCQA_MAX_ERROR,
            # Whether a free question's answer can change is not known.
            changing=not job.key or job.standard_question.meaning in changing(job.question_set),
            verified_elsewhere=[_in_terms_of(job, history[each][-1]).value for each in alike if each in history],
            disputed_elsewhere=any(each in disputes for each in alike),
        )

    facts = {answer: alone(answer) for answer in bearing}
    standard: dict[int, list[Fact]] = defaultdict(list)
    for fact in facts.values():
        if fact.job.key:
            standard[fact.job.version.patient_id].append(fact)
    rules = {patient: Rules(own) for patient, own in standard.items()}
    return {
        answer: rules[answer.job.version.patient_id].apply(facts[answer]) if answer.job.key else facts[answer]
        for answer in answers
    }


def fact_of(answer: Answer) -> Fact:
    return resolve([answer])[answer]


def note_shown(actor: Actor, facts: Iterable[Fact]) -> None:
    """Whatever shows or exports an answer calls this, so that the user is told if it is corrected."""
    if user := actor.user:
        every = [each for fact in facts for each in (fact, *fact.inputs)]
        shown = [ShownAnswer(answer=each.answer, user=user, verification=each.verification) for each in every]
        ShownAnswer.objects.bulk_create(shown, ignore_conflicts=True)


def _changing_meanings(set_name: str) -> set[str]:
    """By the set as it is today, since a table keeps an older version."""
    return {question.meaning for question in current_set(set_name).questions.values() if question.changing}


def _in_terms_of(job: Job, verification: Verification) -> Verification:
    """Where options have been renamed between the two, a copy with the job's names."""
    verified = verification.answer.job
    if verified.set_digest == job.set_digest:
        return verification
    renamed, answer = copy(verification), copy(verification.answer)
    renamed.value, answer.value = (
        verified.standard_question.as_named_in(job.standard_question, each.value) for each in (verification, answer)
    )
    renamed.answer = answer
    return renamed


def _history(
    patients: Collection[int], tumours: Mapping[int, TumourList], until: dt.datetime | None
) -> dict[Identity, list[Verification]]:
    found = Verification.objects.filter(answer__job__version__patient__in=patients)
    found = found.filter(created_at__lte=until) if until else found
    history = defaultdict(list)
    for each in found.select_related("answer__job__version", "reviewer").order_by("answer__job__version__number", "pk"):
        job = each.answer.job
        history[identity_of(job, tumours[job.version.patient_id])].append(each)
    return history


def _disputes(patients: Collection[int], tumours: Mapping[int, TumourList]) -> dict[Identity, list[Flag]]:
    """Asking again does not shake one off."""
    found = Flag.objects.filter(case__answer__job__version__patient__in=patients, case__closed_at=None)
    disputes = defaultdict(list)
    for flag in found.exclude(raised_by=None).select_related("case__answer__job__version", "raised_by").order_by("pk"):
        job = flag.case.answer.job
        disputes[identity_of(job, tumours[job.version.patient_id])].append(flag)
    return disputes


def _asked_beside(answers: Sequence[Answer], until: dt.datetime | None) -> list[Answer]:
    """The other standard answers on the same records, which a set's rules may hold them against."""
    versions = {answer.job.version_id for answer in answers if answer.job.key}
    found = Answer.objects.filter(job__version__in=versions, job__purpose=Job.Purpose.CHART).exclude(job__key="")
    others = found.exclude(pk__in=[answer.pk for answer in answers])
    return for_resolving(others.filter(job__finished_at__lte=until) if until else others)
