"""One patient's row beside their record: the evidence, the review and the sign-off."""

from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_GET, require_POST

from ccqa_core.errors import Refusal
from patients.audit import Actor
from patients.roles import REVIEWS
from qa.catalog.data import CatalogError
from qa.chart.record_pane import record_context
from qa.registry import batches, sign_offs
from qa.registry.columns import settling
from qa.registry.columns.settling import Place
from qa.registry.lines import line_numbered, lines_of, shown_lines
from qa.registry.models import Batch, Row
from qa.registry.row_filters import GROUPS, sift
from qa.registry.views.columns import ROUNDS, cell_address, places_in_round
from qa.registry.views.tables import arrangement_of
from qa.review.flags import flag_answer
from qa.review.verifications import Decision


@require_GET
def row(request: HttpRequest, batch_id: UUID, patient_id: UUID) -> HttpResponse:
    return _row_page(request, _table(request, batch_id, "view_row"), patient_id)


@require_POST
def act(request: HttpRequest, batch_id: UUID, patient_id: UUID, action: str) -> HttpResponse:
    actor, table, posted = Actor.of(request), _table(request, batch_id, action), request.POST
    here = reverse("table-row", args=[batch_id, patient_id], query=request.GET)
    tumour = _tumour(request)
    try:
        if action == "review":
            key = posted.get("key", "")
            case = sign_offs.take_for_review(actor, table, patient_id, key, tumour)
            keys = table.question_set.to_ask([key] if key else table.keys)
            query = {"patient": patient_id, "keys": ",".join(keys), "back": here}
            return redirect(reverse("case", args=[case.public_id], query=query))
        if action == "verify":
            return _settle(request, table, patient_id, here)
        if action == "sign_off":
            sign_offs.sign_off(actor, table, patient_id, posted.get("fingerprint", ""), tumour)
        elif action == "withdraw_sign_off":
            if "confirmed" not in posted:
                return _ask_to_withdraw(request, table, patient_id, here)
            sign_offs.withdraw(actor, table, patient_id, tumour, posted.get("sign_off", ""))
        elif action == "restore_sign_off":
            sign_offs.restore(actor, table, patient_id, tumour)
        elif action == "ask":
            batches.resume(actor, table, batches.open_row(actor, table, patient_id, "view_row"))
        else:
            line = line_numbered(lines_of(table, [batches.open_row(actor, table, patient_id, "view_row")]), tumour)
            if (flagged := next((c.job for c in line.cells if c.question.key == posted.get("key")), None)) is None:
                raise Http404
            flag_answer(actor, patient_id, flagged.public_id, posted.get("reason", ""))
    except (Refusal, CatalogError) as refusal:
        return _row_page(request, table, patient_id, str(refusal))
    return redirect(here)


def _settle(request: HttpRequest, table: Batch, patient_id: UUID, here: str) -> HttpResponse:
    actor, posted, tumour = Actor.of(request), request.POST, _tumour(request)
    key = request.GET.get("key", "")
    # Found first, while this cell still has its place in the round.
    opened = batches.open_row(actor, table, patient_id, "view_row")
    following = _next_in_round(request, table, key, Place(opened.pk, tumour or 0))
    said = (posted.get(name, "") for name in ("value", "significance", "passage", "comment", "state"))
    settling.settle(actor, table, patient_id, key, Decision(*said), tumour)
    return redirect(following or here)


def _next_in_round(request: HttpRequest, table: Batch, key: str, place: Place) -> str:
    """The address of the next cell, or after the last that of its column. Empty where no round is being made."""
    if (name := request.GET.get("round", "")) not in ROUNDS or all(key != each.key for each in table.questions):
        return ""
    places = places_in_round(Actor.of(request), table, key, name)
    later = places[places.index(place) + 1 :] if place in places else places
    return cell_address(table, key, later[0], name) if later else reverse("column", args=[table.public_id, key])


def _next_patient(request: HttpRequest, table: Batch, row: Row) -> UUID | None:
    """As the table was shown."""
    visible = batches.visible_rows(Actor.of(request), table)
    group, arrangement = request.GET.get("show", "all"), arrangement_of(request, table.questions)
    later = visible.filter(pk__gt=row.pk)
    if arrangement:
        # This row may have left its group by now, and still marks the place.
        members = set(sift(table, visible).get(group, ()))
        order = arrangement.arrange(visible, list(visible.values_list("pk", flat=True)))
        after = order[order.index(row.pk) + 1 :] if row.pk in order else order
        later = visible.filter(pk__in=[pk for pk in after if pk in members][:1])
    elif group in GROUPS and group != "all":
        later = later.filter(pk__in=sift(table, later)[group][:1])
    return later.values_list("patient__public_id", flat=True).first()


def _ask_to_withdraw(request: HttpRequest, table: Batch, patient_id: UUID, back: str) -> HttpResponse:
    opened = batches.open_row(Actor.of(request), table, patient_id, "view_row")
    if (signed := line_numbered(lines_of(table, [opened]), _tumour(request)).sign_off) is None:
        return redirect(back)
    context = {"batch": table, "patient": opened.patient, "signed": signed, "back": back}
    return render(request, "registry/confirm_withdrawal.html", context)


def _tumour(request: HttpRequest) -> int | None:
    given = request.GET.get("tumour", "")[:4]
    return int(given) if given.isdecimal() else None


def _table(request: HttpRequest, batch_id: UUID, action: str) -> Batch:
    return batches.open_batch(Actor.of(request), Batch.Kind.TABLE, batch_id, action)


def _row_page(request: HttpRequest, table: Batch, patient_id: UUID, message: str = "") -> HttpResponse:
    actor = Actor.of(request)
    opened = batches.open_row(actor, table, patient_id, "view_row")
    lines = shown_lines(actor, table, [opened])
    line = next((each for each in lines if each.number == _tumour(request)), lines[0])
    chosen = next((cell for cell in line.cells if cell.question.key == request.GET.get("key")), None)
    quotes = {str(number): quote for number, quote in enumerate(chosen.quotes if chosen else [])}
    quote = quotes.get(request.GET.get("quote", "0"))
    version = (
        (chosen and chosen.fact and quote and chosen.fact.quoted_version)
        or line.version
        or opened.patient.current_version()
    )
    record = record_context(version, line.current_version, quote)
    if request.headers.get("HX-Target") == "record":
        return render(request, "chart/_record.html", record)

    key = chosen.question.key if chosen else ""
    withdrawn = sign_offs.last_withdrawn(line)
    context = {
        "batch": table,
        "withdrawn": withdrawn,
        "may_restore": withdrawn and sign_offs.may_restore(actor, line, withdrawn),
        "patient": opened.patient,
        "line": line,
        "lines": lines,
        "chosen": chosen,
        "obstacle": sign_offs.obstacle(line),
        "next_patient": _next_patient(request, table, opened),
        "next_in_round": _next_in_round(request, table, key, Place(opened.pk, line.number)),
        "settleable": [cell.question.key for cell in line.cells if settling.may_settle(actor, cell)],
        "may_review": actor.person.has_role(REVIEWS),
        "for_review": any(cell.doubtful and not cell.column for cell in line.cells),
        "may_change": batches.may_change(actor, table),
        "message": message,
    }
    return render(request, "registry/row.html", record | context, status=422 if message else 200)
