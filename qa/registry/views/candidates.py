"""One patient's verdicts beside their record, and the decision on them."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_GET, require_POST

from ccqa_core.errors import Refusal
from patients.audit import Actor
from patients.roles import ASKS_QUESTIONS
from qa.chart.record_pane import record_context
from qa.registry import batches, scheduler
from qa.registry.models import Batch, Decision, Row
from qa.registry.models.screens import VERDICT_NAMES
from qa.registry.screening import decisions, standings
from qa.registry.screening.candidates import shown_candidates
from qa.registry.screening.verdicts import OPTIONS
from qa.registry.views.screens import group_of

# Further down the ranking than this, the next patient is the first.
LOOKED_AHEAD = 500


@require_GET
def candidate(request: HttpRequest, batch_id: UUID, patient_id: UUID) -> HttpResponse:
    return _page(
        request, batches.open_batch(Actor.of(request), Batch.Kind.SCREEN, batch_id, "view_candidate"), patient_id
    )


@require_POST
def act(request: HttpRequest, batch_id: UUID, patient_id: UUID, action: str) -> HttpResponse:
    actor, posted = Actor.of(request), request.POST
    screen = batches.open_batch(actor, Batch.Kind.SCREEN, batch_id, action)
    try:
        if action == "verify":
            criterion = int(given) if (given := posted.get("criterion", "")[:18]).isdecimal() else 0
            said = (posted.get(name, "") for name in ("value", "state", "note"))
            decisions.settle(actor, screen, patient_id, criterion, *said)
        elif action == "decide_candidate":
            decisions.decide(
                actor, screen, patient_id, *(posted.get(n, "") for n in ("outcome", "reason", "fingerprint"))
            )
        else:
            batches.resume(actor, screen, batches.open_row(actor, screen, patient_id, "view_candidate"))
    except Refusal as refusal:
        return _page(request, screen, patient_id, str(refusal))
    return redirect(reverse("screen-row", args=[batch_id, patient_id], query=request.GET))


def _page(request: HttpRequest, screen: Batch, patient_id: UUID, message: str = "") -> HttpResponse:
    actor, now = Actor.of(request), timezone.now()
    scheduler.settle(screen)
    row = batches.open_row(actor, screen, patient_id, "view_candidate")
    (shown,) = shown_candidates(actor, screen, [row])
    chosen = next((each for each in shown.verdicts if each.criterion.key == request.GET.get("key")), None)
    quotes = {str(number): quote for number, quote in enumerate(chosen.quotes if chosen else [])}
    quote = quotes.get(request.GET.get("quote", "0"))
    # The course's passages may be of a later record than the answers are.
    is_later = quote and chosen and quote not in (*chosen.own_quotes, *chosen.conflicts)
    version = row.patient.current_version() if is_later or not shown.version else shown.version
    record = record_context(version, shown.current_version, quote)
    if request.headers.get("HX-Target") == "record":
        return render(request, "chart/_record.html", record)
    following = _next_patient(request, screen, row)
    standings.store(screen, [shown], now)
    standings.mark_seen(actor, screen, [row.pk])
    context = {
        "batch": screen,
        "patient": row.patient,
        "candidate": shown,
        "chosen": chosen,
        "verdicts": [(each, decisions.may_settle(actor, each)) for each in shown.verdicts],
        "values": [(value, VERDICT_NAMES[value]) for value in OPTIONS],
        "outcomes": Decision.Outcome.choices,
        "obstacle": decisions.obstacle(shown),
        "next_patient": following,
        "decided_as": _decided_before_a_merge(actor, screen, row),
        "may_decide": actor.person.has_role(ASKS_QUESTIONS),
        "may_change": batches.may_change(actor, screen),
        "message": message,
        "posted": request.POST,
    }
    return render(request, "registry/candidate.html", record | context, status=422 if message else 200)


def _decided_before_a_merge(actor: Actor, screen: Batch, row: Row) -> UUID | None:
    """A duplicate's decision stays in the duplicate's row."""
    merged = batches.visible_rows(actor, screen).filter(patient__merged_into=row.patient, decisions__isnull=False)
    return merged.values_list("patient__public_id", flat=True).last()


def _next_patient(request: HttpRequest, screen: Batch, row: Row) -> UUID | None:
    """The next in the ranking who has no decision. After a decision, the first."""
    others = standings.ranked(batches.visible_rows(Actor.of(request), screen)).filter(
        standings.TABS[group_of(request)][1]
    )
    undecided = others.filter(standings.UNDECIDED).exclude(state__in=Row.PENDING).filter(patient__merged_into=None)
    order = list(undecided.values_list("pk", "patient__public_id")[:LOOKED_AHEAD])
    places = [pk for pk, _ in order]
    later = order[places.index(row.pk) + 1 :] if row.pk in places else order
    return later[0][1] if later else None
