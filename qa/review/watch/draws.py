"""Which answers are drawn, and the verdict that a verification gives on one."""

import datetime as dt
from collections.abc import Collection, Sequence
from dataclasses import replace
from random import SystemRandom

from django.conf import settings
from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone

from patients.models import Document, RecordVersion
from qa.answers import all_clears
from qa.answers.assessment import review_reason
from qa.answers.models import Answer, Job
from qa.catalog.questions import NOT_APPLICABLE, squeeze
from qa.facts.fact import NOT_FOR_REVIEW, Fact, Status
from qa.facts.identity import identity_of
from qa.facts.models import Case, Draw, Verification
from qa.facts.resolver import fact_of, resolve
from qa.facts.tumours import tumours_by_patient
from qa.review.watch.stops import is_paused, stop_if_broken

CHECKS_OVERDUE = "checks_overdue"
_chance = SystemRandom()


def hold_if_paused(answer: Answer) -> bool:
    """For an answer about to be saved: whether its question is paused. It is then not accepted, and has no lot."""
    # A repeated answer may come with an earlier pause's reason.
    answer.review_reasons = [each for each in answer.review_reasons if each["code"] != CHECKS_OVERDUE]
    in_use = answer.job.purpose == Job.Purpose.CHART
    if not (in_use and answer.calibrator_id and is_paused(answer.calibrator_id, answer.job.key)):
        return False
    if not answer.needs_review:
        message = "Acceptance was paused when this was asked: the question's random checks were overdue."
        answer.review_reasons = [review_reason(CHECKS_OVERDUE, message)]
    return True


def draw_by_chance(answer: Answer) -> None:
    """For a new answer, within its transaction. The lot is cast before anything of the answer is read."""
    if _chance.random() >= settings.CCQA_WATCH_SHARE or answer.calibrator is None:
        return
    fact = fact_of(answer)
    if fact.verification or fact.disputes or not (_is_accepted(fact) or _counts_findings(fact)):
        return
    said = _said_alike([answer])[answer]
    # Only the first saying has a lot, or the first that is not held back for a reason of its own.
    if any(hasattr(each, "draw") or each.needs_review <= answer.needs_review for each in said):
        return
    Draw.of(answer, accepted=_is_accepted(fact), record_date=_dates([answer])[answer.job.version_id]).save()
    Case.objects.create(answer=answer, urgency=Case.Urgency.AUTOMATIC)


def draw_for_judges(sample: Sequence[Answer]) -> None:
    """Takes a random sample in the order in which it will be judged. What people made of it since plays no part."""
    calibrated = [answer for answer in sample if answer.calibrator_id and not answer.needs_review]
    facts, said, dates = resolve(calibrated), _said_alike(calibrated), _dates(calibrated)
    taken = set(Draw.objects.filter(answer__in=calibrated).values_list("answer", flat=True))
    draws = []
    for answer in calibrated:
        untouched = replace(facts[answer], history=(), disputes=(), verified_elsewhere=(), disputed_elsewhere=False)
        drawn = answer.pk in taken or any(each.pk in taken or hasattr(each, "draw") for each in said[answer])
        if _is_accepted(untouched) and not drawn:
            taken.add(answer.pk)
            draws.append(Draw.of(answer, for_judge=True, record_date=dates[answer.job.version_id]))
    Draw.objects.bulk_create(draws, 500)


def reconsider_beside(answer: Answer) -> None:
    """A set is answered one question at a time, so a later answer may take an earlier one's acceptance away.

    Not once a person has spoken: their corrections would take just the wrong answers out of the sample.
    """
    version = answer.job.version_id
    draws = list(Draw.awaiting_review().filter(answer__job__version=version).select_related("answer__job__version"))
    if not draws or Verification.objects.filter(answer__job__version=version).exists():
        return
    facts = resolve([draw.answer for draw in draws])
    for draw in draws:
        fact = replace(facts[draw.answer], disputes=(), disputed_elsewhere=False)
        if _is_accepted(fact) or _counts_findings(fact):
            Draw.objects.filter(pk=draw.pk).update(accepted=_is_accepted(fact))
        else:
            draw.delete()


def settle(draws: QuerySet[Draw]) -> None:
    """Gives each the verdict that its fact's verifications now give, and tests the promise again."""
    unlapsed = list(draws.exclude(verdict=Draw.Verdict.LAPSED).select_related("answer__job__version").order_by("pk"))
    facts = resolve([draw.answer for draw in unlapsed]) if unlapsed else {}
    for draw in unlapsed:
        fact = facts[draw.answer]
        verified = _verified_value(fact)
        if verified is None or _cannot_be_checked(fact):
            if not draw.verdict and (_cannot_be_checked(fact) or fact.verified_here):
                _record(draw, Draw.Verdict.LAPSED)
        elif verified == NOT_APPLICABLE:  # such a label is in no calibration either
            _record(draw, Draw.Verdict.LAPSED)
        else:
            right = squeeze(verified) == squeeze(draw.answer.value)
            question = fact.job.standard_question if fact.job.key else None
            finding = bool(question and all_clears.is_finding(question, verified))
            missed = bool(question and all_clears.finding_against(question, draw.answer.value, [verified]))
            _record(draw, Draw.Verdict.RIGHT if right else Draw.Verdict.WRONG, finding=finding, missed=missed)


def take_judgement(fact: Fact, verdict: Draw.Verdict) -> None:
    """A verification gives a value and can be mended, so it goes before a judge's word."""
    if draw := Draw.objects.filter(answer=fact.answer, for_judge=True, verdict="").first():
        _record(draw, Draw.Verdict.LAPSED if _cannot_be_checked(fact) else verdict)


def _record(draw: Draw, verdict: Draw.Verdict, *, finding: bool = False, missed: bool = False) -> None:
    if (draw.verdict, draw.finding, draw.missed) != (verdict, finding, missed):
        draw.verdict, draw.finding, draw.missed = verdict, finding, missed
        draw.checked_at = timezone.now()
        draw.save(update_fields=["verdict", "finding", "missed", "checked_at"])
        if calibrator := draw.answer.calibrator:
            stop_if_broken(calibrator, draw.answer.job.key)


def _is_accepted(fact: Fact) -> bool:
    """A derived value is not drawn, as its inputs are."""
    return fact.status == Status.ACCEPTED and not fact.derived


def _counts_findings(fact: Fact) -> bool:
    job, calibrator = fact.job, fact.answer.calibrator
    if not (calibrator and job.key and job.standard_question.all_clear) or fact.derived or fact.excluded_by:
        return False
    certificate = calibrator.certificate(job.key)
    return certificate.all_clear_threshold is not None and not certificate.stopped and not _cannot_be_checked(fact)


def _cannot_be_checked(fact: Fact) -> bool:
    """Its passage or its tumour has gone, and a reviewer would judge another question than the model answered."""
    unverified = replace(fact, history=(), derived="", excluded_by="")
    return any(reason["code"] in NOT_FOR_REVIEW for reason in unverified.reasons)


def _verified_value(fact: Fact) -> str | None:
    """The last word on its own record, or else on the first later one on which the model said the same."""
    own = fact.job.version.number
    by_version = {
        number: each.value
        for each in fact.history
        if (number := each.answer.job.version.number) == own
        or (number > own and each.answer.value == fact.answer.value)
    }
    return by_version[min(by_version)] if by_version else None


def _said_alike(answers: Sequence[Answer]) -> dict[Answer, list[Answer]]:
    """The other answers that say the same of the same person by the same calibrator, on any version of the record."""
    people = {each.job.version.patient.merged_into_id or each.job.version.patient_id for each in answers}
    found = Answer.objects.filter(
        Q(job__version__patient__in=people) | Q(job__version__patient__merged_into__in=people),
        job__purpose=Job.Purpose.CHART,
        job__key__in={each.job.key for each in answers},
        calibrator__in={each.calibrator_id for each in answers},
    )
    person = Coalesce("job__version__patient__merged_into", "job__version__patient")
    known = list(found.annotate(person=person).select_related("job__version", "draw"))
    tumours = tumours_by_patient({each.job.version.patient_id for each in known})
    sayings: dict[tuple[object, ...], list[Answer]] = {}
    for each in known:
        _patient, *asked = identity_of(each.job, tumours[each.job.version.patient_id])
        sayings.setdefault((each.person, *asked, each.calibrator_id, each.value), []).append(each)
    return {each: [other for other in group if other != each] for group in sayings.values() for each in group}


def _dates(answers: Collection[Answer]) -> dict[int, dt.date | None]:
    """By record version, the day of its newest dated entry."""
    entries = Document.objects.filter(
        Q(until_version=None) | Q(until_version__gt=OuterRef("number")),
        patient=OuterRef("patient"),
        listings__since_version__lte=OuterRef("number"),
        date__isnull=False,
    )
    versions = RecordVersion.objects.filter(pk__in={answer.job.version_id for answer in answers})
    return dict(versions.values_list("pk", Subquery(entries.order_by("-date").values("date")[:1])))
