"""Asks what a page's form asks, once however often the form is sent."""

from uuid import UUID

from django.db import transaction
from django.utils.crypto import salted_hmac

from ccqa_core.errors import Refusal
from patients import access
from patients.audit import Actor
from patients.roles import ASKS_QUESTIONS
from qa.answers.models import Job
from qa.answers.queue.lookup import open_job
from qa.chart.forms import AskForm
from qa.chart.models import SentForm
from qa.chart.presenters import page_language
from qa.facts.set_choice import set_with
from qa.pipeline import submission


def ask_once(actor: Actor, patient_id: UUID, form: AskForm) -> Job:
    """The same form asks anew only if its question came to nothing, or the record has changed."""
    if not (form.is_valid() and form.cleaned_data["sending"]):
        return _ask(actor, patient_id, form)
    sent = repr((actor.person.pk, patient_id, form.cleaned_data))
    digest = salted_hmac("sent form", sent, algorithm="sha256").hexdigest()
    # One transaction, so that the second sending waits for the first.
    with transaction.atomic():
        known, _ = SentForm.objects.select_for_update().get_or_create(digest=digest)
        if known.job and _stands(known.job):
            access.require_role(actor, ASKS_QUESTIONS, "ask", patient_id)
            return open_job(actor, patient_id, known.job.public_id, "view_answer")
        try:
            known.job = _ask(actor, patient_id, form)
        except Refusal as error:
            # Raised here, it would take the audit log's rows back with the transaction.
            known.delete()
            refusal = error
        else:
            known.save()
            return known.job
    raise refusal


def _stands(job: Job) -> bool:
    return (job.is_pending or job.status == Job.Status.DONE) and job.version == job.version.patient.current_version()


def _ask(actor: Actor, patient_id: UUID, form: AskForm) -> Job:
    scope, asked = form.scope(), form.cleaned_data
    if asked["scope_of"]:
        scope = open_job(actor, patient_id, asked["scope_of"], "ask_again").asked_of
    language = asked["language"] or page_language()
    if asked["key"]:
        set_name = asked["set"] or set_with([asked["key"]])
        (job,) = submission.ask_standard(actor, patient_id, [asked["key"]], language, set_name=set_name, scope=scope)
        return job
    return submission.ask_free(
        actor,
        patient_id,
        asked["text"],
        language=language,
        follows=asked["follows"],
        may_follow_last=not asked["standalone"],
        insist=asked["insist"],
        scope=scope,
    )
