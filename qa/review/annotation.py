"""An annotator's side of a project. Nothing here can return a model's answer or anyone else's label."""

import datetime as dt
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any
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
from qa.answers.sets import in_set
from qa.catalog.questions import NOT_APPLICABLE
from qa.review import assignments, sheets
from qa.review.highlights import passage_id, quote_for
from qa.review.models import Project, ProjectItem, Task
from qa.review.models.annotation import TASK_PREFIX
from qa.review.sheets import Answers, Entry, FaultyEntries, Reading

# A working day. Labels that could be changed for longer would drift towards what colleagues say, and flatter agreement.
AMENDING = dt.timedelta(hours=8)


@dataclass(frozen=True)
class Sheet:
    """An annotator's tasks about one tumour in one round."""

    tasks: list[Task]
    # Their labels that bear on it but are not on the form: about the whole patient, or no longer open.
    given: Answers

    @property
    def items(self) -> list[ProjectItem]:
        return [task.item for task in self.tasks]

    @property
    def entries(self) -> dict[str, Entry]:
        """As they were left: the draft, or else the label."""
        return {task.item.key: Entry(**(task.draft or _as_draft(task)), was=task.value) for task in self.tasks}

    def read(self, entries: Mapping[str, Entry]) -> dict[str, Reading]:
        return sheets.read(self.items, entries, self.given)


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
    """A patient's tumours come together, so that the record is read once."""
    return own_tasks(actor).filter(saved_at=None, opens_at__lte=timezone.now()).order_by("round", "item_id")


def amendable_tasks(actor: Actor, project: Project) -> QuerySet[Task]:
    """Not once the patient's second round is open, which must be blind to the first, nor once any is gold or settled.

    A patient's labels close together: those left open would show where a colleague disagrees.
    """
    now = timezone.now()
    own = own_tasks(actor).filter(item__project=project)
    decided = project.items.exclude(published_value="", settled_value="").values("version")
    second_round = own.filter(round=2, opens_at__lte=now).values("item__version")
    recent = own.filter(saved_at__gt=now - AMENDING).exclude(item__version__in=decided)
    return recent.exclude(round=1, item__version__in=second_round)


def open_sheet(actor: Actor, task_id: UUID, action: str = "annotate", *, repeated: bool = False) -> Sheet:
    """The one that the task is on."""
    sheet = _sheet(actor, task_id, action)
    item = sheet.items[0]
    access.open_record(actor, item.version.patient.public_id, action, task=item.project.task_name, repeated=repeated)
    return sheet


def keep_draft(actor: Actor, task_id: UUID, entries: Mapping[str, Entry]) -> Sheet:
    """Entries that were made before their question was last saved are dropped."""
    sheet = open_sheet(actor, task_id, repeated=True)
    with transaction.atomic():
        for task in sheet.tasks:
            if entry := entries.get(task.item.key):
                draft = {"typed": entry.typed, "passage": entry.passage}
                still = Task.objects.filter(pk=task.pk, annotator=actor.user, value=entry.was)
                still.update(draft=None if draft == _as_draft(task) else draft)
    return sheet


def save_sheet(actor: Actor, task_id: UUID, entries: Mapping[str, Entry]) -> list[Task]:
    """All of it or nothing. A question that earlier answers rule out is saved as "Does not apply"."""
    if saved := _sent_before(actor, task_id, entries):
        return saved
    sheet = open_sheet(actor, task_id, "save_label")
    _save(sheet.tasks, entries, sheet.read(entries))
    return sheet.tasks


def save_label(actor: Actor, task_id: UUID, typed: str, passage: str = "", was: str = "") -> Task:
    """One label by itself."""
    task = _found(own_tasks(actor), task_id) or access.refuse(actor, "save_label", subject=task_id)
    entries = {task.item.key: Entry(typed, passage, was)}
    if not _sent_before(actor, task_id, entries):
        if task not in open_sheet(actor, task_id, "save_label").tasks:
            access.refuse(actor, "save_label", subject=task_id)
        _save([task], entries, {task.item.key: sheets.read_one(task.item, typed)})
    return task


def _found(tasks: QuerySet[Task], task_id: UUID) -> Task | None:
    return tasks.filter(public_id=task_id).select_related("item__project", "item__version__patient").first()


def _of_patient(task: Task) -> QuerySet[Task]:
    """The same annotator's in the same round."""
    own = Task.objects.filter(annotator=task.annotator_id, round=task.round, item__project=task.item.project_id)
    own = own.filter(item__version=task.item.version_id)
    return own.select_related("item__project", "item__version__patient").order_by("item_id")


def _sheet(actor: Actor, task_id: UUID, action: str) -> Sheet:
    task = _found(own_tasks(actor), task_id) or access.refuse(actor, action, subject=task_id)
    on_sheet, now = sheets.items_with(task.item), timezone.now()
    own = list(_of_patient(task).filter(Q(item__in=on_sheet) | Q(item__tumour=0)))
    still_open = {each.pk for each in own if not each.saved_at and each.opens_at and each.opens_at <= now}
    if saved := [each.pk for each in own if each.saved_at]:
        still_open.update(amendable_tasks(actor, task.item.project).filter(pk__in=saved).values_list("pk", flat=True))
    tasks = [each for each in own if each.item_id in on_sheet and each.pk in still_open]
    if not tasks:
        access.refuse(actor, action, subject=task_id)
    return Sheet(tasks, {each.item: each.value for each in own if each not in tasks})


def _as_draft(task: Task) -> dict[str, Any]:
    return {"typed": task.value, "passage": passage_id(task.quote)}


def _sent_before(actor: Actor, task_id: UUID, entries: Mapping[str, Entry]) -> list[Task]:
    """The tasks, if a form for unlabelled ones has been sent twice. The first sending may have closed them."""
    task = _found(own_tasks(actor).filter(saved_at__gt=timezone.now() - AMENDING), task_id)
    if task is None or any(entry.was for entry in entries.values()):
        return []
    tasks = list(_of_patient(task).filter(item__in=sheets.items_with(task.item), item__key__in=entries))

    def is_stored(each: Task, entry: Entry) -> bool:
        meant = sheets.read_one(each.item, entry.typed).value or NOT_APPLICABLE
        return (each.value, passage_id(each.quote)) == (meant, entry.passage)

    return tasks if all(is_stored(each, entries[each.item.key]) for each in tasks) else []


@transaction.atomic
def _save(tasks: Sequence[Task], entries: Mapping[str, Entry], readings: Mapping[str, Reading]) -> None:
    first, now, faults = tasks[0], timezone.now(), {}
    before = list(_of_patient(first).select_for_update(of=["self"]))
    stored = {task.pk: task for task in before}
    for task in tasks:
        key = task.item.key
        try:
            if task.pk not in stored:
                raise Refusal(_("This has been handed over to another annotator."))
            _save_one(stored[task.pk], entries.get(key, Entry()), readings[key], now)
        except Refusal as refusal:
            faults[key] = str(refusal)
    if faults:
        raise FaultyEntries(faults)
    _reopen_other_tumours(before, {task.pk: readings[task.item.key].value for task in tasks})
    if first.round == 1:
        assignments.schedule_second_round(first.item.project, first.annotator_id, first.item.version_id)


def _save_one(task: Task, entry: Entry, reading: Reading, now: dt.datetime) -> None:
    if not reading.value:
        raise Refusal(reading.fault or _("This needs an answer."))
    if task.value not in (entry.was, reading.value, ""):
        raise Refusal(
            _("This has been saved as “%(value)s” from another window. Save again to replace that.")
            % {"value": in_set(task.value, task.item.project.questions)}
        )
    quote = None if reading.excluded_by else quote_for(task.item.version, entry.passage)
    Task.objects.filter(pk=task.pk).update(value=reading.value, quote=quote, saved_at=task.saved_at or now, draft=None)


def _reopen_other_tumours(before: Sequence[Task], saved: Mapping[int, str]) -> None:
    """A label of another tumour is asked for again if a changed answer about the patient rules it in or out."""
    questions, of_patient = before[0].item.project.questions, [task for task in before if not task.item.tumour]
    old = {task.item.key: task.value for task in of_patient}
    new = {task.item.key: saved.get(task.pk, task.value) for task in of_patient}
    for task in before:
        if task.saved_at and task.item.tumour and task.pk not in saved:
            excluded = bool(questions.excluded_by(task.item.key, new))
            changed = excluded != bool(questions.excluded_by(task.item.key, old))
            if changed and excluded != (task.value == NOT_APPLICABLE):
                draft = _as_draft(task) if excluded else None
                Task.objects.filter(pk=task.pk).update(value="", quote=None, saved_at=None, draft=draft)
