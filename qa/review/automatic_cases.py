"""Keeps the review queue in step with the facts: one case for a doubtful one, on its newest answer."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from qa.answers.assessment import Reasons
from qa.answers.models import Answer, Job, stored_set
from qa.facts.fact import CONTRADICTION, NOT_FOR_REVIEW, RECORD_CHANGED, Fact
from qa.facts.identity import Identity, identity_of
from qa.facts.models import Case, Draw, Flag
from qa.facts.resolver import for_resolving, resolve
from qa.facts.tumours import TumourList, tumours_of
from qa.review.watch import draws


@transaction.atomic
def update_cases(patient: int, wanted: Sequence[Answer] = ()) -> None:
    """Moves or closes the patient's automatic cases, and opens one for each of `wanted` whose fact is doubtful."""
    awaiting = Draw.awaiting_review().filter(answer__job__version__patient=patient)
    draws.settle(awaiting)
    found = Case.objects.filter(answer__job__version__patient=patient, closed_at=None)
    tumours = tumours_of(patient)
    cases: dict[Identity, list[Case]] = {identity_of(answer.job, tumours): [] for answer in wanted}
    for case in found.select_related("answer__job__version").prefetch_related("flags").order_by("pk"):
        cases.setdefault(identity_of(case.answer.job, tumours), []).append(case)
    if not cases:
        return
    known = [*wanted, *(case.answer for own in cases.values() for case in own)]
    newest = _newest_answers([answer.job for answer in known], tumours)
    drawn = {draw.answer for draw in awaiting.select_related("answer__job__version")}
    facts = resolve([*(answer for answers in newest.values() for answer in answers), *drawn])
    for identity, own in cases.items():
        doubtful = [facts[answer] for answer in newest[identity] if _reasons(facts[answer])]
        # What a person has flagged, or is reviewing, stays as they saw it.
        spare = [case for case in own if case.urgency < Case.Urgency.DISPUTED and not case.is_claimed]
        covered = len(spare) < len(own)
        # A drawn answer keeps its case until it has a verdict. That stands for no doubt about another answer.
        for case in [case for case in spare if case.answer in drawn]:
            spare.remove(case)
            _point_at(case, facts[case.answer])
            covered |= any(fact.answer == case.answer for fact in doubtful)
        if doubtful and not covered:
            spare.sort(key=lambda case: case.answer != doubtful[-1].answer)
            _point_at(spare.pop(0) if spare else None, doubtful[-1])
        if spare:
            _unclaimed(spare).update(closed_at=timezone.now(), claimed_by=None, claimed_until=None)


def queue_related(answer: Answer, *, asked_for: bool = True) -> None:
    """After an answer, a flag or a verification, for it and for those that share a rule with it.

    Opening a summary is no request for twenty reviews: unless `asked_for`, only what a table holds is queued.
    """
    job = answer.job
    keys = {job.key, *stored_set(job.set_digest).related_keys(job.key)} if job.key else set()
    found = Answer.objects.filter(job__version=job.version_id, job__purpose=Job.Purpose.CHART, job__key__in=keys)
    related = for_resolving(found)
    wanted = [each for each in related if each.job.in_table]
    if asked_for:
        facts = resolve(related)
        wanted += [answer, *(each for each in related if each.job.listed or facts[each].contradictions)]
        wanted += [each.answer for asked in list(wanted) if asked in facts for each in facts[asked].inputs]
    update_cases(job.version.patient_id, wanted)


def _newest_answers(known: Sequence[Job], tumours: TumourList) -> dict[Identity, list[Answer]]:
    """For each question of these jobs about one patient, those on the last version that it was answered on."""
    identities = {identity_of(job, tumours) for job in known}
    asked = Job.objects.filter(
        version__patient=known[0].version.patient_id,
        version__number__gte=min(job.version.number for job in known),
        key__in={job.key for job in known},
        purpose=Job.Purpose.CHART,
        status=Job.Status.DONE,
    )
    jobs: dict[Identity, list[Job]] = defaultdict(list)
    for job in asked.select_related("version").order_by("-version__number"):
        identity = identity_of(job, tumours)
        if identity in identities and all(each.version_id == job.version_id for each in jobs[identity][:1]):
            jobs[identity].append(job)
    found = Answer.objects.filter(job__in=[job.pk for own in jobs.values() for job in own])
    newest = defaultdict(list)
    for answer in for_resolving(found.order_by("pk")):
        newest[identity_of(answer.job, tumours)].append(answer)
    return newest


def _reasons(fact: Fact) -> Reasons:
    """For a passage that has left the record, the cure is to ask again. For a derived value, to review its inputs."""
    return [reason for reason in fact.reasons if reason["code"] not in NOT_FOR_REVIEW]


def _point_at(case: Case | None, fact: Fact) -> None:
    """A case that is moved keeps its place in the queue."""
    reasons = list(dict.fromkeys((reason["code"], reason["message"]) for reason in _reasons(fact)))
    contradicted = any(code in (CONTRADICTION, RECORD_CHANGED) for code, _ in reasons)
    urgency = Case.Urgency.CONTRADICTION if contradicted else Case.Urgency.AUTOMATIC
    if case is None:
        case, _created = Case.objects.get_or_create(answer=fact.answer, closed_at=None, defaults={"urgency": urgency})
    elif case.answer == fact.answer and {(flag.cause, flag.reason) for flag in case.flags.all()} == set(reasons):
        return
    if _unclaimed([case]).update(answer=fact.answer, urgency=urgency):
        case.flags.filter(raised_by=None).delete()
        Flag.objects.bulk_create(Flag(case=case, cause=code, reason=message) for code, message in reasons)


def _unclaimed(cases: Collection[Case]) -> QuerySet[Case]:
    """Checked again as they are written, since someone may have taken or flagged one meanwhile."""
    found = Case.objects.filter(pk__in=[case.pk for case in cases], closed_at=None, urgency__lt=Case.Urgency.DISPUTED)
    return found.exclude(claimed_until__gt=timezone.now())
