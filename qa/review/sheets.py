"""A sheet is the items of one tumour, which are labelled and settled on one form.

Of a patient with several tumours, the questions about the whole patient stand on the first tumour's sheet.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from django.db.models import IntegerField, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce, NullIf
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from ccqa_core.stored_messages import localised
from qa.catalog.data import CatalogError
from qa.catalog.questions import NOT_APPLICABLE
from qa.review.models import ProjectItem, Task

Answers = Mapping[ProjectItem, str]


@dataclass(frozen=True)
class Entry:
    """What a person has put in for one question."""

    typed: str = ""
    passage: str = ""
    # The value that was stored when the form was opened, so that a stale window cannot overwrite a newer one.
    was: str = ""
    example: bool = False


@dataclass(frozen=True)
class Reading:
    """What an entry comes to. The value is empty for one that is blank or at fault."""

    value: str = ""
    # The key of the question whose answer means that this one does not apply.
    excluded_by: str = ""
    fault: str = ""


class FaultyEntries(Refusal):
    def __init__(self, faults: dict[str, str]) -> None:
        keys = ", ".join(faults)
        reason = f"{keys}: {faults[keys]}" if len(faults) == 1 else _("See %(keys)s.") % {"keys": keys}
        super().__init__(f"{_('Nothing was saved.')} {reason}")
        self.faults = faults


def items_with(item: ProjectItem) -> set[int]:
    """The ids of those on its sheet."""
    items = ProjectItem.objects.filter(project=item.project_id, version=item.version_id)
    tumours = dict(items.values_list("pk", "tumour"))
    first = min(filter(None, tumours.values()), default=0)
    return {pk for pk, tumour in tumours.items() if (tumour or first) == (item.tumour or first)}


def count_sheets(tasks: QuerySet[Task]) -> int:
    """Of one annotator's tasks in one project."""
    tumours = ProjectItem.objects.filter(project=OuterRef("item__project"), version=OuterRef("item__version"))
    first = Subquery(tumours.filter(tumour__gt=0).order_by("tumour").values("tumour")[:1])
    sheet = Coalesce(NullIf("item__tumour", 0), first, 0, output_field=IntegerField())
    return tasks.values("item__version", "round", sheet=sheet).order_by().distinct().count()


def read(items: Iterable[ProjectItem], entries: Mapping[str, Entry], given: Answers) -> dict[str, Reading]:
    """By key. `given` holds the answers that are not on the form."""
    readings, answers = {}, dict(given)
    for item in items:
        gate, typed = excluded_by(item, answers), entries.get(item.key, Entry()).typed
        readings[item.key] = Reading(NOT_APPLICABLE, gate) if gate else read_one(item, typed)
        answers[item] = readings[item.key].value
    return readings


def excluded_by(item: ProjectItem, answers: Answers) -> str:
    """Only an earlier item counts. A patient's come first, so one tumour cannot rule out a question about all."""
    earlier = {other.key: value for other, value in answers.items() if other.pk < item.pk}
    return item.project.questions.excluded_by(item.key, earlier) or ""


def read_one(item: ProjectItem, typed: str) -> Reading:
    try:
        return Reading(item.label_meant(typed) if typed.strip() else "")
    except CatalogError as error:
        return Reading(fault=localised(str(error)))


def ruled_out(item: ProjectItem, value: str) -> list[str]:
    """The keys of the questions that do not apply with this answer to the item."""
    questions = item.project.questions
    return [key for key in questions.exclusions if questions.excluded_by(key, {item.key: value})]
