"""An annotator's side of a project. Nothing here can return a model's answer or anyone else's label."""

import datetime as dt
from uuid import UUID

from django.db import transaction
from django.db.models import CharField, Exists, OuterRef, Q, QuerySet, Value
from django.db.models.functions import Cast, Concat
from django.utils import timezone
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients import access
from patients.audit import Actor
from patients.models import Grant
from patients.roles import ANNOTATES
from qa.review.highlights import passage_id, quote_for
from qa.review.models import Task
from qa.review.models.annotation import TASK_PREFIX

# Time to mend a slip of the finger.
AMENDING = dt.timedelta(minutes=10)


def own_tasks(actor: Actor) -> QuerySet[Task]:
    """Not those whose grant an administrator has revoked."""
    access.require_role(actor, ANNOTATES, "annotate")
    granted = Grant.objects.filter(
        user=actor.user,
        patient=OuterRef("item__version__patient"),
        task=Concat(Value(TASK_PREFIX), Cast(OuterRef("item__project"), CharField())),
    )
    return Task.objects.filter(Exists(granted), annotator=actor.user, item__project__closed_at=None)


def waiting_tasks(actor: Actor) -> QuerySet[Task]:
    """A patient's questions come together, so that the record is read once."""
    return own_tasks(actor).filter(saved_at=None, opens_at__lte=timezone.now()).order_by("round", "item_id")


def amendable_tasks(actor: Actor) -> QuerySet[Task]:
    """Not once the patient's second round is open, which must be blind to the first, nor once it is gold."""
    now = timezone.now()
    second_round = own_tasks(actor).filter(round=2, opens_at__lte=now).values("item")
    recent = own_tasks(actor).filter(saved_at__gt=now - AMENDING, item__published_value="", item__settled_value="")
    return recent.exclude(Q(round=1) & Q(item__in=second_round))


def open_task(actor: Actor, task_id: UUID, action: str = "annotate") -> Task:
    open_to_them = Q(pk__in=waiting_tasks(actor)) | Q(pk__in=amendable_tasks(actor))
    task = (
        Task.objects.filter(open_to_them, public_id=task_id)
        .select_related("item__project", "item__version__patient")
        .first()
    )
    if task is None:
        access.refuse(actor, action, subject=task_id)
    access.open_record(actor, task.item.version.patient.public_id, action, task=task.item.project.task_name)
    return task


def excluded_by_own_label(task: Task) -> str | None:
    """The question whose label, by the same annotator in the same round, means that this one does not apply."""
    item = task.item
    own = Task.objects.filter(
        annotator=task.annotator, round=task.round, item__project=item.project, item__version=item.version
    ).filter(item__tumour__in=[0, item.tumour])
    return item.project.questions.excluded_by(item.key, dict(own.values_list("item__key", "value")))


def save_label(actor: Actor, task_id: UUID, typed: str, passage: str = "", was: str = "") -> Task:
    """`was` is the label that the page showed, so that a stale window cannot overwrite a newer one."""
    if saved := _just_saved(actor, task_id, typed, passage):
        return saved
    task = open_task(actor, task_id, "save_label")
    value = task.item.label_meant(typed)
    quote, now = quote_for(task.item.version, passage), timezone.now()
    with transaction.atomic():
        if not Task.objects.filter(pk=task.pk, value=was).update(
            value=value, quote=quote, saved_at=task.saved_at or now
        ):
            if saved := _just_saved(actor, task_id, typed, passage):
                return saved
            raise Refusal(_("Nothing was saved: this item has been saved from another window."))
        following = task.item.tasks.filter(annotator=task.annotator, round=task.round + 1)
        following.update(opens_at=now + dt.timedelta(days=task.item.project.gap_days))
    return task


def _just_saved(actor: Actor, task_id: UUID, typed: str, passage: str) -> Task | None:
    """The task, if this form has been sent twice."""
    task = own_tasks(actor).filter(public_id=task_id, saved_at__gt=timezone.now() - AMENDING).first()
    same = task and (task.value, passage_id(task.quote)) == (task.item.label_meant(typed), passage)
    return task if same else None
