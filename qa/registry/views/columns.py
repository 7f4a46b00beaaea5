"""One column of a table: its answers in figures, filters by them, the rounds of settling, and its accuracy."""

import secrets
from collections import Counter
from typing import Any
from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET, require_POST

from ccqa_core.errors import Refusal
from patients import audit
from patients.audit import Actor
from qa.answers.sets import in_set
from qa.catalog.questions import NOT_APPLICABLE, Question, common_label
from qa.chart.presenters import page_language
from qa.registry import batches, row_index
from qa.registry.columns import arranging, samples, settling
from qa.registry.columns.forms import TYPE_NAMES, SetForm
from qa.registry.columns.settling import Place
from qa.registry.models import Batch
from qa.registry.views.tables import FILTER_WORDS, arrangement_of

ROUNDS = ("unsure", "sample")
MOST_WORDS, LONGEST_WORDS = 20, 100


@require_GET
def column(request: HttpRequest, batch_id: UUID, key: str) -> HttpResponse:
    return column_page(request, _table(request, batch_id), key)


@require_POST
def draw(request: HttpRequest, batch_id: UUID, key: str) -> HttpResponse:
    table = _table(request, batch_id)
    try:
        samples.draw(Actor.of(request), table, _question(table, key).key)
    except Refusal as refusal:
        return column_page(request, table, key, {"message": str(refusal)})
    return redirect("column", batch_id, key)


@require_POST
def add_filter(request: HttpRequest, batch_id: UUID, key: str) -> HttpResponse:
    """Posted, which keeps the words that are looked for out of addresses."""
    table = _table(request, batch_id)
    question, typed = (
        _question(table, key),
        {n: batches.one_line(request.POST.get(n, "")) for n in ("from", "to", "has")},
    )
    ends = [typed[name].replace(",", ".") for name in ("from", "to")]
    if typed["has"]:
        name, kept = secrets.token_hex(4), list(request.session.get(FILTER_WORDS, {}).items())[-MOST_WORDS:]
        request.session[FILTER_WORDS] = dict([*kept, (name, typed["has"][:LONGEST_WORDS])])
        return redirect(_filtered(request, table, f"{key}:{arranging.HAS}:{name}"))
    if any(ends) and all(arranging.is_bound(question, each) for each in ends):
        return redirect(_filtered(request, table, ":".join([key, arranging.BETWEEN, *ends])))
    if question.type == "date":
        message = _("Give a date as 2024, 2024-03 or 2024-03-15.")
    else:
        message = _("Give a number.") if arranging.has_range(question) else _("Give the words to look for.")
    return column_page(request, table, key, {"message": message})


def column_page(request: HttpRequest, table: Batch, key: str, more: dict[str, Any] | None = None) -> HttpResponse:
    actor, question = Actor.of(request), _question(table, key)
    audit.record(actor, "view_column", subject=table.subject)
    behind, rows = row_index.refresh(table), batches.visible_rows(actor, table)
    own = next((each for each in table.running_columns if each.key == key), None)
    accuracy, unsure = samples.accuracy_of(actor, table, key), settling.unsure_places(actor, table, key)
    context = {
        "batch": table,
        "question": question,
        "own": own,
        "type_name": own and TYPE_NAMES[own.field.type],
        "behind": behind,
        "pending": batches.progress_of(rows).pending,
        "counts": _counts(request, table, question),
        "has_range": arranging.has_range(question),
        "unsure": len(unsure),
        "only_unsure": _filtered(request, table, f"{key}:{arranging.UNSURE}"),
        "first_unsure": unsure and cell_address(table, key, unsure[0], "unsure"),
        "accuracy": accuracy,
        "first_unchecked": accuracy.unchecked and cell_address(table, key, accuracy.unchecked[0], "sample"),
        "drawn_at_once": samples.DRAWN_AT_ONCE,
        "may_change": batches.may_change(actor, table),
        "set_form": own and SetForm(actor),
    } | (more or {})
    return render(request, "registry/column.html", context, status=422 if "message" in context else 200)


def places_in_round(actor: Actor, table: Batch, key: str, name: str) -> list[Place]:
    if name == "sample":
        return samples.accuracy_of(actor, table, key).unchecked
    row_index.refresh(table)
    return settling.unsure_places(actor, table, key)


def cell_address(table: Batch, key: str, place: Place, round_name: str) -> str:
    patient_id = table.rows.values_list("patient__public_id", flat=True).get(pk=place.row)
    query = {"key": key, "tumour": place.tumour, "round": round_name}
    return reverse("table-row", args=[table.public_id, patient_id], query=query)


def _counts(request: HttpRequest, table: Batch, question: Question) -> list[tuple[str, int, str]]:
    """Each answer with its number of rows, and the address that shows them. Written answers count as one."""
    entries = arranging.entries_of(batches.visible_rows(Actor.of(request), table), question.key)
    counts = Counter(value for own in entries.values() for _number, value, _sure in own)
    found = [
        (_label(table, question, each), counts[each], _filtered(request, table, f"{question.key}:{arranging.IS}:{at}"))
        for at, each in enumerate(question.options)
        if counts[each]
    ]
    if written := sum(count for value, count in counts.items() if value not in ("", NOT_APPLICABLE, *question.options)):
        found.insert(0, (_("A value"), written, _filtered(request, table, f"{question.key}:{arranging.STATED}")))
    return found


def _label(table: Batch, question: Question, option: str) -> str:
    own = in_set(option, table.question_set) if question.key in table.keys else option
    return common_label(own, page_language())


def _filtered(request: HttpRequest, table: Batch, code: str) -> str:
    """The table's address, with this filter in the place of any other on its column."""
    arrangement, key = arrangement_of(request, table.questions), code.partition(":")[0]
    others = [each.code for each in arrangement.filters if each.question.key != key]
    return reverse("table", args=[table.public_id], query=arrangement.query | {"only": [*others, code]})


def _table(request: HttpRequest, batch_id: UUID) -> Batch:
    return batches.open_batch(Actor.of(request), Batch.Kind.TABLE, batch_id, "view_column")


def _question(table: Batch, key: str) -> Question:
    if found := next((each for each in table.questions if each.key == key), None):
        return found
    raise Http404
