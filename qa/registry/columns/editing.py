"""Typing a question into a table: trying it on a few patients, running it, and keeping it in a set."""

from collections.abc import Sequence

from django.db import transaction
from django.utils import timezone
from django.utils.text import slugify
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients.audit import Actor
from qa.answers import sets
from qa.answers.language_models.registry import model_named
from qa.answers.models import SetVersion
from qa.catalog.data import CatalogError
from qa.catalog.definitions import MAX_OPTIONS, TYPES
from qa.catalog.fields import ANY, WITH_OPTIONS, Field, in_english
from qa.catalog.questions import UNKNOWN, squeeze
from qa.pipeline.submission import cleaned_question
from qa.registry import batches, scheduler
from qa.registry.columns import trials
from qa.registry.models import Batch, Column, SampledCell

MAX_COLUMNS = 50
MAX_TITLE_LENGTH, MAX_UNIT_LENGTH = 100, 20


def new_column(text: str, kind: str = ANY, options: Sequence[str] = (), unit: str = "", title: str = "") -> Column:
    """Checked, and unsaved. `kind` is a field's type. Options and a unit count only for the types that have them."""
    text, title, unit = cleaned_question(text), batches.one_line(title), batches.one_line(unit)
    if kind not in (ANY, *TYPES):
        raise Refusal(_("The type of an answer is one of %(types)s.") % {"types": ", ".join(TYPES)})
    if len(title) > MAX_TITLE_LENGTH or len(unit) > MAX_UNIT_LENGTH:
        limits = {"title": MAX_TITLE_LENGTH, "unit": MAX_UNIT_LENGTH}
        raise Refusal(_("A heading takes at most %(title)d characters, and a unit %(unit)d.") % limits)
    # Every column has that one.
    given = (each for each in map(batches.one_line, options) if each and squeeze(in_english(each)) != squeeze(UNKNOWN))
    own = tuple(given) if kind in WITH_OPTIONS else ()
    if kind in WITH_OPTIONS and not 2 <= len(own) < MAX_OPTIONS:
        raise Refusal(_("Give 2 to %(most)d options.") % {"most": MAX_OPTIONS - 1})
    field = Field(kind, own, unit if kind == "number" else "")
    try:
        field.question("Q", title or text, text)
    except CatalogError:
        message = _("Each option takes at most 100 characters, is given once, and is not “Does not apply”.")
        raise Refusal(message) from None
    return Column(title=title, text=text, expects=field.as_dict())


def try_out(actor: Actor, table: Batch, column: Column, number: int = 0, others: bool = False) -> Column:
    """Saves it as the draft of that number, or with 0 of a new one, and asks about a few patients."""
    batches.require_may_change(actor, table, "try_column")
    model_named()
    with transaction.atomic():
        before = table.columns.filter(number=number, draft=True).first()
        column.round = (before.round + others) % 1000 if before else 0
        _put(table, column, number, draft=True)
    if before:
        trials.stop(actor, before, kept=column)
    trials.ask(actor, column)
    return column


def run(actor: Actor, table: Batch, column: Column, number: int = 0) -> Column:
    """Over all the patients, in the place of any column of that number."""
    batches.require_may_change(actor, table, "run_column")
    model_named()
    with transaction.atomic():
        before = table.columns.filter(number=number, draft=False).first()
        if any(each.typed == column.typed and each.number != number for each in table.running_columns):
            raise Refusal(_("The table has this question already."))
        is_new = before is None or before.typed != column.typed
        column.since = timezone.now() if before is None or is_new else before.since
        table.columns.filter(number=number, draft=True).delete()
        _put(table, column, number, draft=False)
        if is_new:
            SampledCell.objects.filter(row__batch=table, key=column.key).delete()
            batches.ask_anew(actor, table)
    scheduler.feed(table)
    return column


def remove(actor: Actor, table: Batch, number: int, *, draft_only: bool = False) -> None:
    """Its answers stay with the patients."""
    batches.require_may_change(actor, table, "remove_column")
    if draft := table.columns.filter(number=number, draft=True).first():
        trials.stop(actor, draft)
        draft.delete()
    with transaction.atomic():
        if not draft_only and table.columns.filter(number=number).delete()[0]:
            SampledCell.objects.filter(row__batch=table, key=f"Q{number}").delete()
            table.rows.update(indexed_at=None)


def save_to_set(actor: Actor, column: Column, set_name: str = "", new_title: str = "") -> tuple[SetVersion, str]:
    """To the set of that name, or else to a new one. Gives the set's new version, and the question's key in it."""
    title = batches.one_line(new_title)[:MAX_TITLE_LENGTH]
    if not set_name:
        if not (set_name := slugify(title).replace("_", "-")[:50].strip("-")):
            raise Refusal(_("Choose a set, or name a new one."))
        if set_name in sets.set_names():
            raise Refusal(_("There is a set with that name already."))
    elif set_name not in sets.set_names():
        raise Refusal(_("Choose a set, or name a new one."))
    elif any(column.text in each.wordings for each in sets.current_set(set_name).questions.values()):
        raise Refusal(_("That set has this question already."))
    return sets.add_question(actor, set_name, title, column.field.definition(column.title or column.text, column.text))


def _put(table: Batch, column: Column, number: int, *, draft: bool) -> None:
    """Within a transaction."""
    Batch.objects.select_for_update().get(pk=table.pk)  # two people take turns
    table.columns.filter(number=number, draft=draft).delete()
    if table.columns.filter(draft=draft).count() >= MAX_COLUMNS:
        raise Refusal(_("A table takes at most %(most)d questions of its own.") % {"most": MAX_COLUMNS})
    column.pk, column.batch, column.draft = None, table, draft
    column.number = number or Column.next_number(table)
    column.save()
