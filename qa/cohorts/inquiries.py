"""Asking about many patients, and finding what was asked again."""

from dataclasses import asdict
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet
from django.db.models.signals import pre_delete
from django.dispatch import receiver
from django.utils import timezone
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients import access, audit
from patients.audit import Actor
from patients.models import Patient
from patients.roles import ASKS_COHORTS, READS_RECORDS
from qa.answers.language_models.registry import model_named
from qa.answers.queue import jobs
from qa.cohorts import database
from qa.cohorts.guard.allowed import MAX_SQL_LENGTH
from qa.cohorts.models import Doubt, Inquiry
from qa.cohorts.planning.building import build
from qa.cohorts.planning.outline import Outline

MAX_QUESTION_LENGTH = 600
MAX_PENDING = 5


def ask(
    actor: Actor,
    question: str,
    *,
    patient_level: bool = False,
    overrides: dict[str, Any] | None = None,
    model_name: str | None = None,
    written: bool = False,
) -> Inquiry:
    require_rights(actor, patient_level, "cohort_query")
    if not (question := clean_question(question)):
        raise Refusal(_("Type a question first."))
    database.site_database()
    model = model_named(model_name)
    if written and model.trial:
        raise Refusal(_("A trial model does not write SQL."))
    fields = {"overrides": overrides or {}, "way": Inquiry.WRITTEN * written}
    return _enqueue(actor, question=question, model=model, patient_level=patient_level, **fields)


def submit_plan(actor: Actor, outline: Outline, *, patient_level: bool = False, question: str = "") -> Inquiry:
    require_rights(actor, patient_level, "cohort_query")
    if build(outline).measure == "survival" and not (outline.step or patient_level):
        raise Refusal(_("Over everyone, the few patients of a single day are hidden. Choose steps of a month or more."))
    database.site_database()
    working, fields = (
        {"plan": asdict(outline)},
        {"question": question, "way": Inquiry.PLAN, "patient_level": patient_level},
    )
    # Sent twice, it is run once.
    waiting = Inquiry.objects.filter(asked_by=actor.user, status__in=Inquiry.PENDING, **fields)
    return next((each for each in waiting if each.working == working), None) or _enqueue(
        actor, working=working, **fields
    )


def submit_sql(actor: Actor, sql: str, *, patient_level: bool = False, question: str = "") -> Inquiry:
    require_rights(actor, patient_level, "cohort_query")
    if len(sql := sql.replace("\r\n", "\n").strip()) > MAX_SQL_LENGTH:
        raise Refusal(_("A query takes at most %(limit)s characters.") % {"limit": f"{MAX_SQL_LENGTH:,}"})
    if not sql:
        raise Refusal(_("Type a query first."))
    if sql != _as_text(sql):
        raise Refusal(_("The query holds a character that is not text."))
    database.site_database()
    return _enqueue(actor, question=question, sql=sql, patient_level=patient_level)


def repeat(actor: Actor, inquiry: Inquiry, *, patient_level: bool, written: bool = False) -> Inquiry:
    if inquiry.way == Inquiry.PLAN:
        outline = Outline.from_json(inquiry.working["plan"])
        return submit_plan(actor, outline, patient_level=patient_level, question=inquiry.question)
    if inquiry.model_id:
        return ask(actor, inquiry.question, patient_level=patient_level, overrides=inquiry.overrides, written=written)
    return submit_sql(actor, inquiry.sql, patient_level=patient_level, question=inquiry.question)


def clean_question(text: str) -> str:
    if len(text := " ".join(_as_text(text).split())) > MAX_QUESTION_LENGTH:
        raise Refusal(_("A question takes at most %(limit)s characters.") % {"limit": MAX_QUESTION_LENGTH})
    return text


def require_rights(actor: Actor, patient_level: bool, action: str) -> None:
    access.require_role(actor, ASKS_COHORTS, action)
    if patient_level:
        access.require_role(actor, READS_RECORDS, action)


def history(actor: Actor) -> QuerySet[Inquiry]:
    return Inquiry.objects.filter(asked_by=actor.user).defer("rows", "working").order_by("-pk")


def open_to(actor: Actor) -> QuerySet[Inquiry]:
    """One's own, and colleagues' flagged ones. A question about single patients may name them, so it needs rights."""
    shared = Q(pk__in=Doubt.objects.values("inquiry"))
    readable = Q(patient_level=False)
    if actor.user and actor.user.has_role(READS_RECORDS):
        readable |= Q(rows__isnull=False) & ~Q(pk__in=_closed_to(actor).values("inquiry"))
    return Inquiry.objects.filter(Q(asked_by=actor.user) | (shared & readable))


def find(actor: Actor, public_id: UUID, action: str) -> Inquiry:
    """Its result is reached through `open_result`."""
    access.require_role(actor, ASKS_COHORTS, action)
    return open_to(actor).filter(public_id=public_id).first() or access.refuse(actor, action, subject=public_id)


def open_result(actor: Actor, inquiry: Inquiry, action: str) -> list[list[Any]] | None:
    """None once the actor may no longer see every patient in it. Each of those patients is audited."""
    if inquiry.rows is None:
        return None
    allowed = True
    if inquiry.patient_level and actor.user:
        allowed = actor.user.has_role(READS_RECORDS) and not _closed_to(actor).filter(inquiry=inquiry).exists()
    audit.record(actor, action, subject=inquiry.public_id, allowed=allowed)
    if allowed and inquiry.patient_level:
        patients = inquiry.patients.values_list("public_id", flat=True)
        audit.record_each(actor, action, patients, subject=inquiry.public_id)
    return inquiry.rows if allowed else None


def cancel(actor: Actor, inquiry: Inquiry) -> None:
    Inquiry.objects.filter(pk=inquiry.pk, asked_by=actor.user, status__in=Inquiry.PENDING).update(
        status=Inquiry.Status.CANCELLED, finished_at=timezone.now()
    )


def discard_result(inquiry: Inquiry) -> None:
    Inquiry.objects.filter(pk=inquiry.pk).update(rows=None)
    inquiry.patients.clear()


@receiver(pre_delete, sender=Patient)
def _forget(instance: Patient, **options: Any) -> None:
    Inquiry.objects.filter(patients=instance, patient_level=True).update(rows=None)


def _closed_to(actor: Actor) -> QuerySet[Any]:
    return Inquiry.patients.through.objects.exclude(patient__in=access.visible_patients(actor))


def _as_text(text: str) -> str:
    return text.replace("\0", " ").encode(errors="replace").decode()


@transaction.atomic
def _enqueue(actor: Actor, **fields: Any) -> Inquiry:
    if actor.user and history(actor).filter(status__in=Inquiry.PENDING).count() >= MAX_PENDING:
        raise Refusal(
            _("%(count)s of your questions are waiting. Wait for one, or cancel it.") % {"count": MAX_PENDING}
        )
    inquiry = Inquiry.objects.create(asked_by=actor.user, **fields)
    audit.record(actor, "cohort_query", subject=inquiry.public_id)
    if actor.user:  # a command sees its own inquiry through
        transaction.on_commit(jobs.wake_worker)
    return inquiry
