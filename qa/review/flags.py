"""A person's flag puts an answer in the review queue."""

from uuid import UUID

from django.contrib.humanize.templatetags.humanize import intcomma
from django.db import transaction
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients.audit import Actor
from patients.models import User
from qa.answers.locks import lock_answers
from qa.answers.models import Answer, Job
from qa.answers.queue.lookup import open_job
from qa.facts.models import PERSON, Case
from qa.review.automatic_cases import queue_related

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
    lock_answers(answer.job.version_id)
    case, _created = Case.objects.select_for_update().get_or_create(
        answer=answer, closed_at=None, defaults={"urgency": urgency}
    )
    Case.objects.filter(pk=case.pk, urgency__lt=urgency).update(urgency=urgency)
    case.flags.get_or_create(raised_by=user, cause=cause, reason=reason)
    queue_related(answer)
