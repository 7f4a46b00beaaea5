"""A curator's word on what the annotators disagree about, a tumour at a time."""

from collections.abc import Mapping
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Count, Q
from django.http import Http404
from django.utils.translation import gettext as _

from patients import access
from patients.audit import Actor
from qa.answers.sets import in_set
from qa.review import sheets
from qa.review.models import Project, ProjectItem
from qa.review.projects import Labelled, labelled_items, mark_settled
from qa.review.sheets import Answers, Entry, FaultyEntries, Reading


@dataclass(frozen=True)
class Dispute:
    """The item that was opened, with the rest of its sheet."""

    opened: Labelled
    # Those on the form: the sheet's disagreements, settled or not, and the opened item.
    to_settle: list[Labelled]
    others: list[Labelled]

    @property
    def items(self) -> list[ProjectItem]:
        return [each.item for each in self.to_settle]

    @property
    def given(self) -> Answers:
        return {each.item: each.verdict for each in self.others}

    @property
    def entries(self) -> dict[str, Entry]:
        return {
            each.item.key: Entry(each.verdict, was=each.item.settled_value, example=each.item.example)
            for each in self.to_settle
        }

    def read(self, entries: Mapping[str, Entry]) -> dict[str, Reading]:
        return sheets.read(self.items, entries, self.given)


def open_dispute(actor: Actor, project: Project, item_id: int, action: str = "view_labels") -> Dispute:
    if not (found := labelled_items(actor, project, pk=item_id)):
        raise Http404
    item = found[0].item
    access.open_patient(actor, item.version.patient.public_id, action, subject=project.task_name)
    on_sheet = sheets.items_with(item)
    to_settle, others = [], []
    for each in labelled_items(actor, project, version=item.version):
        wanted = each.state in ("disagreed", "settled") or (each.item == item and each.state != "unfinished")
        if wanted and each.item.pk in on_sheet:
            to_settle.append(each)
        elif each.item.pk in on_sheet or not each.item.tumour:
            others.append(each)
    return Dispute(found[0], to_settle, others)


def settle_sheet(actor: Actor, project: Project, item_id: int, entries: Mapping[str, Entry]) -> Dispute:
    """All of it or nothing. A blank entry leaves its disagreement out, and an item with no entry stays as it is."""
    dispute = open_dispute(actor, project, item_id, "settle_label")
    readings, faults = dispute.read(dispute.entries | dict(entries)), {}
    with transaction.atomic():
        held = ProjectItem.objects.select_for_update().filter(pk__in=[item.pk for item in dispute.items])
        settled = dict(held.values_list("key", "settled_value"))
        for each in dispute.to_settle:
            if (entry := entries.get(key := each.item.key)) is None:
                continue
            if readings[key].fault:
                faults[key] = readings[key].fault
            elif settled[key] not in (entry.was, readings[key].value, ""):
                message = _("This has been saved as “%(value)s” from another window. Save again to replace that.")
                faults[key] = message % {"value": in_set(settled[key], project.questions)}
            else:
                mark_settled(actor, each, readings[key].value, entry.example)
        if faults:
            raise FaultyEntries(faults)
    return dispute


def next_disagreement(project: Project, after: int = 0) -> int | None:
    """The id of the first item after this one that its annotators have finished, differ on, and nobody has settled."""
    items = project.items.filter(pk__gt=after, settled_value="").annotate(
        labels=Count("tasks__value", distinct=True), missing=Count("tasks", filter=Q(tasks__value=""))
    )
    return items.filter(labels__gt=1, missing=0).order_by("pk").values_list("pk", flat=True).first()
