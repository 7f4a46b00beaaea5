"""Putting a person's questions in the queue."""

import datetime as dt
from collections.abc import Sequence
from uuid import UUID

from django.contrib.humanize.templatetags.humanize import intcomma
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from ccqa_core import tasks
from ccqa_core.errors import Refusal
from patients import access
from patients.audit import Actor
from patients.records.outline import outline_of
from patients.roles import ASKS_QUESTIONS
from qa.answers.language_models.registry import model_named
from qa.answers.models import Job, LanguageModel
from qa.answers.queue import jobs
from qa.answers.queue.lookup import open_job
from qa.answers.scope import WHOLE_RECORD, Scope
from qa.answers.sets import current_version
from qa.catalog.questions import DEFAULT_SET
from qa.facts.tumours import tumours_of
from qa.pipeline.repeats import repeated_answer
from qa.pipeline.storage import save_answer

MAX_QUESTION_LENGTH = 600
# "And when?" follows up a question no older than this.
CONVERSATION = dt.timedelta(minutes=30)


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
    questions = version.question_set

    def draft(key: str, listed: bool = True) -> Job:
        question = questions.question(key)
        return Job(key=question.key, text=question.wording_in(language), listed=listed, **shared)

    asked = [draft(key) for key in keys]
    own, order = {job.key for job in asked}, questions.to_ask(job.key for job in asked)
    inputs = [draft(key, listed=False) for key in order if key not in own]
    _enqueue(actor, patient_id, sorted(asked + inputs, key=lambda job: order.index(job.key)), model_name, scope)
    return asked


def inputs_of(asked: Sequence[Job]) -> QuerySet[Job]:
    """The jobs that were queued with these, for the answers that they are derived from."""
    first = asked[0]
    alike = {"asked_by": first.asked_by, "priority": first.priority, "set_digest": first.set_digest}
    waiting = first.version.jobs.filter(purpose=Job.Purpose.CHART, listed=False, status__in=Job.PENDING, **alike)
    return waiting.filter(pk__lt=max(job.pk for job in asked))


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


def cancel_question(actor: Actor, patient_id: UUID, job_id: UUID) -> Job:
    job = open_job(actor, patient_id, job_id, "cancel")
    tasks.cancel(Job.objects.filter(pk=job.pk, asked_by=actor.user))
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
    if scope and not outline_of(version).within(scope.since, scope.until, scope.kinds, scope.sources).any():
        raise Refusal(_("The record has no entry of that period, kind and source."))
    scope, tumours = tumours_of(patients[0]).put_to_model(scope)
    with transaction.atomic():
        for job in drafts:
            job.version, job.asked_by, job.model, job.recipe = version, actor.user, model, model.recipe
            job.scope, job.tumours = scope.as_dict(), tumours
            job.save()
            if not job.may_follow and (answer := repeated_answer(job)):
                save_answer(answer, Job.objects.all())
        transaction.on_commit(lambda: jobs.wake_worker(drafts[0].pk, patient=patients[0]))
    return drafts
