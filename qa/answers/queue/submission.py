"""Putting questions in the queue, and finding them again."""

import datetime as dt
from collections.abc import Sequence
from uuid import UUID

from django.contrib.humanize.templatetags.humanize import intcomma
from django.db import transaction
from django.db.models import QuerySet
from django.http import Http404
from django.utils import timezone
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients import access
from patients.audit import Actor
from patients.models import Patient
from patients.records.versions import load_record
from patients.roles import ASKS_QUESTIONS
from qa.answers.language_models.registry import model_named
from qa.answers.models import Job, LanguageModel
from qa.answers.pipeline.repeats import repeated_answer
from qa.answers.pipeline.storage import save_answer
from qa.answers.queue import jobs
from qa.answers.scope import WHOLE_RECORD, Scope
from qa.answers.sets import current_version
from qa.catalog.questions import DEFAULT_SET

MAX_QUESTION_LENGTH = 600
# "And when?" follows up a question no older than this.
CONVERSATION = dt.timedelta(minutes=30)


def chart_jobs(patient: Patient) -> QuerySet[Job]:
    return Job.objects.filter(version__patient=patient, purpose=Job.Purpose.CHART)


def ask_standard(
    actor: Actor,
    patient_id: UUID,
    keys: Sequence[str],
    language: str = "en",
    model_name: str | None = None,
    set_name: str = DEFAULT_SET,
    scope: Scope = WHOLE_RECORD,
    priority: Job.Priority = Job.Priority.WAITING_PERSON,
) -> list[Job]:
    version = current_version(set_name)
    shared = {"question_set": version.name, "set_digest": version.digest, "language": language, "priority": priority}
    questions = [version.question_set.question(key) for key in keys]
    drafts = [Job(key=question.key, text=question.wording_in(language), **shared) for question in questions]
    return _enqueue(actor, patient_id, drafts, model_name, scope)


def ask_free(
    actor: Actor,
    patient_id: UUID,
    text: str,
    *,
    language: str = "en",
    follows: UUID | None = None,
    may_follow_last: bool = False,
    insist: bool = False,
    model_name: str | None = None,
    scope: Scope = WHOLE_RECORD,
    priority: Job.Priority = Job.Priority.WAITING_PERSON,
) -> Job:
    """`language` is used only where the question's own cannot be told. `follows` brings that question's scope."""
    text = cleaned_question(text)
    earlier = Job.objects.filter(
        version__patient__in=access.charted_patients(actor).filter(public_id=patient_id),
        purpose=Job.Purpose.CHART,
        listed=True,
    )
    draft = Job(text=text, language=language, priority=priority, insisted=insist)
    if follows and (previous := earlier.filter(public_id=follows).first()):
        draft.follows, scope = previous, scope or previous.asked_of
    elif may_follow_last:
        draft.may_follow = _last_of(earlier.filter(asked_by=actor.user), text, scope)
    (job,) = _enqueue(actor, patient_id, [draft], model_name, scope)
    return job


def cleaned_question(text: str) -> str:
    text = " ".join(text.replace("\0", " ").encode(errors="replace").decode().split())
    if not text:
        raise Refusal(_("Type a question first."))
    if len(text) > MAX_QUESTION_LENGTH:
        lengths = {"most": MAX_QUESTION_LENGTH, "length": intcomma(len(text))}
        raise Refusal(_("A question takes at most %(most)s characters, and this has %(length)s.") % lengths)
    return text


def open_job(actor: Actor, patient_id: UUID, job_id: UUID, action: str, *, repeated: bool = False) -> Job:
    patient = access.open_patient(actor, patient_id, action, subject=job_id, repeated=repeated)
    if job := chart_jobs(patient).filter(public_id=job_id).first():
        return job
    raise Http404


def cancel_question(actor: Actor, patient_id: UUID, job_id: UUID) -> Job:
    job = open_job(actor, patient_id, job_id, "cancel")
    jobs.cancel(Job.objects.filter(pk=job.pk, asked_by=actor.user))
    job.refresh_from_db()
    return job


def _last_of(own: QuerySet[Job], text: str, scope: Scope) -> Job | None:
    """The question that "And when?" would follow up. Never one with another scope, or one that came to nothing."""
    last = own.filter(created_at__gt=timezone.now() - CONVERSATION).order_by("pk").last()
    if last and last.text == text:
        last = last.follows or last.may_follow
    usable = last and last.asked_of == scope and last.status not in (Job.Status.FAILED, Job.Status.CANCELLED)
    return last if usable else None


def _enqueue(actor: Actor, patient_id: UUID, drafts: list[Job], model_name: str | None, scope: Scope) -> list[Job]:
    access.require_role(actor, ASKS_QUESTIONS, "ask", patient_id)
    model: LanguageModel = model_named(model_name)
    # Outside the transaction, which would take the row of a refusal back with it.
    patients = [access.open_patient(actor, patient_id, "ask", subject=job.public_id) for job in drafts]
    version = patients[0].current_version()
    if scope and not scope.of(load_record(version)).entries:
        raise Refusal(_("The record has no entry within that period, side and source."))
    with transaction.atomic():
        for job in drafts:
            job.version, job.asked_by, job.model, job.recipe = version, actor.user, model, model.recipe
            job.scope = scope.as_dict()
            job.save()
            if not job.may_follow and (answer := repeated_answer(job)):
                save_answer(answer, Job.objects.all())
        transaction.on_commit(lambda: jobs.wake_worker(drafts[0].pk, patient=patients[0]))
    return drafts
