"""Flags put an answer in the review queue."""

from typing import Any
from uuid import UUID

from django.contrib.humanize.templatetags.humanize import intcomma
from django.db import transaction
from django.dispatch import receiver
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients.audit import Actor
from patients.models import User
from qa.answers.models import Answer, Job
from qa.answers.pipeline.storage import answer_saved
from qa.answers.queue.submission import open_job
from qa.review.models import Case
from qa.review.models.cases import PERSON
from qa.review.standing import standing_of

MAX_TEXT_LENGTH = 1000


def typed_text(text: str, too_long: str) -> str:
    """`too_long` is the refusal, with a place for the limit."""
    text = text.replace("\0", "").replace("\r\n", "\n").strip()
    if len(text) > MAX_TEXT_LENGTH:
        raise Refusal(too_long % {"most": intcomma(MAX_TEXT_LENGTH)})
    return text


def flag_answer(actor: Actor, patient_id: UUID, job_id: UUID, reason: str, urgent: bool = False) -> Job:
    job = open_job(actor, patient_id, job_id, "flag")
    if job.status != Job.Status.DONE:
        raise Refusal(_("There is no answer to flag."))
    if not (reason := typed_text(reason, _("A reason takes at most %(most)s characters."))):
        raise Refusal(_("Say what is wrong, so that a reviewer knows where to look."))
    raise_flag(job.answer, actor.user, PERSON, reason, Case.Urgency.URGENT if urgent else Case.Urgency.DISPUTED)
    return job


@transaction.atomic
def raise_flag(answer: Answer, user: User | None, cause: str, reason: str, urgency: Case.Urgency) -> None:
    case, _created = Case.objects.select_for_update().get_or_create(
        answer=answer, closed_at=None, defaults={"urgency": urgency}
    )
    Case.objects.filter(pk=case.pk, urgency__lt=urgency).update(urgency=urgency)
    case.flags.get_or_create(raised_by=user, cause=cause, reason=reason)


@receiver(answer_saved)
def flag_if_doubtful(answer: Answer, **kwargs: Any) -> None:
    if answer.job.purpose != Job.Purpose.CHART:
        return
    standing = standing_of(answer)
    if standing.verification is None:
        for reason in answer.review_reasons:
            urgency = Case.Urgency.CONTRADICTION if reason["code"] == "contradiction" else Case.Urgency.AUTOMATIC
            raise_flag(answer, None, reason["code"], reason["message"], urgency)
    elif standing.in_conflict:
        message = "The record has changed since a person verified this, and the model now answers otherwise."
        raise_flag(answer, None, "record_changed", message, Case.Urgency.CONTRADICTION)
