from contextlib import suppress
from uuid import UUID

from django.core.paginator import Paginator
from django.db.models import F, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_GET, require_POST

from ccqa_core.errors import Refusal
from patients import access, audit
from patients.audit import Actor
from qa.catalog.data import CatalogError
from qa.facts.models import Case, Draw, Verification
from qa.facts.resolver import fact_of
from qa.review import claims, review_queue
from qa.review.highlights import passage_id
from qa.review.verifications import Decision, UngradedCorrection
from qa.review.views.inputs import answer_input
from qa.review.views.record_pane import MarkableRecord, wants_pane
from qa.review.views.skipping import claim_unskipped, remember_skipped

PAGE_SIZE = 50
FREE, DRAWN = "free", "drawn"


def _filtered(request: HttpRequest, actor: Actor) -> QuerySet[Case]:
    """Filters stay in the address from item to item. They are levels, keys and opaque ids, never text."""
    cases, wanted = review_queue.queue_for(actor), request.GET
    if (urgency := wanted.get("urgency", "")) in map(str, Case.Urgency.values):
        cases = cases.filter(urgency=int(urgency))
    elif urgency == DRAWN:
        cases = cases.filter(answer__draw__in=Draw.awaiting_review())
    if key := wanted.get("key", "").replace("\0", ""):
        cases = cases.filter(answer__job__key="" if key == FREE else key)
    with suppress(ValueError):
        cases = cases.filter(answer__job__version__patient__public_id=UUID(wanted.get("patient", "")))
    if keys := wanted.get("keys", "").replace("\0", ""):
        cases = cases.filter(answer__job__key__in=keys.split(","))
    return cases


def _to(request: HttpRequest, route: str, *args: UUID) -> HttpResponse:
    query = request.GET.urlencode()
    return redirect(reverse(route, args=args) + (f"?{query}" if query else ""))


def _queue_page(request: HttpRequest, message: str = "") -> HttpResponse:
    actor = Actor.of(request)
    cases = _filtered(request, actor).select_related("answer__job__version__patient", "claimed_by")
    page = Paginator(cases.prefetch_related("flags__raised_by"), PAGE_SIZE).get_page(request.GET.get("page"))
    audit.record_each(actor, "view_review_queue", {case.answer.job.version.patient.public_id for case in page})
    keys = review_queue.queue_for(actor).order_by().values_list("answer__job__key", flat=True).distinct()
    context = {
        "page": page,
        "urgencies": Case.Urgency.choices[::-1],
        "keys": sorted((key or FREE for key in keys), key=lambda key: (len(key), key)),
        "message": message,
    }
    return render(request, "review/queue.html", context)


@require_GET
def queue(request: HttpRequest) -> HttpResponse:
    return _queue_page(request)


@require_POST
def take_next(request: HttpRequest) -> HttpResponse:
    actor = Actor.of(request)
    found = claim_unskipped(request, _filtered(request, actor))
    if found:
        return _to(request, "case", found.public_id)
    # A reviewer who came from a table's row goes back to it.
    back = request.GET.get("back", "")
    if back.startswith("/") and url_has_allowed_host_and_scheme(back, allowed_hosts=None):
        return redirect(back)
    return _to(request, "review")


@require_POST
def take(request: HttpRequest, case_id: UUID) -> HttpResponse:
    try:
        return _to(request, "case", review_queue.take_case(Actor.of(request), case_id).public_id)
    except Refusal as refusal:
        return _queue_page(request, str(refusal))


@require_POST
def skip(request: HttpRequest, case_id: UUID) -> HttpResponse:
    actor = Actor.of(request)
    claims.release(actor, review_queue.open_case(actor, case_id, "review"))
    remember_skipped(request, case_id)
    return take_next(request)


def case(request: HttpRequest, case_id: UUID) -> HttpResponse:
    actor, message, differs = Actor.of(request), "", False
    if wants_pane(request):
        fact = review_queue.under_review(review_queue.open_case(actor, case_id, "review"))
        return MarkableRecord(fact.job.version, fact.removed).response(request)
    if request.method == "POST":
        decision = Decision(
            *(request.POST.get(name, "") for name in ("value", "significance", "passage", "comment", "state"))
        )
        try:
            review_queue.decide(actor, case_id, decision)
            return take_next(request)
        except (Refusal, CatalogError) as refusal:
            message, differs = str(refusal), isinstance(refusal, UngradedCorrection)
    opened = review_queue.open_case(actor, case_id, "review")
    fact = review_queue.under_review(opened)
    answer, job = fact.answer, fact.answer.job
    drawn = Draw.awaiting_review().filter(answer=opened.answer).exists()
    # The model's answer is hidden until the reviewer has given another. Not a text, which typed anew would differ.
    of_options = job.key and not job.standard_question.is_written
    hidden = bool(drawn and of_options and opened.urgency == Case.Urgency.AUTOMATIC and not fact.history)
    blind = hidden and not (differs or request.POST.get("significance"))
    if request.method != "POST":
        verified = fact.verification if not fact.verified_earlier else None
        quote = verified.quote if verified else next(iter(answer.quotes), None)
        decision = Decision("") if blind else Decision("" if fact.in_conflict else fact.value, "", passage_id(quote))
    context = {
        "case": opened,
        "drawn": drawn,
        "blind": blind,
        "revealed": hidden and not blind,
        "items": [(each["text"], answer.quotes[each["quote"]]) for each in answer.items],
        "removed": fact.removed,
        "job": job,
        "answer": answer,
        "fact": fact,
        "patient": job.version.patient,
        **MarkableRecord(job.version, fact.removed).context(decision.passage),
        "state": review_queue.state_of(opened),
        "earlier": fact_of(job.follows.answer).shown if job.follows and hasattr(job.follows, "answer") else "",
        "held": claims.holds(actor, opened),
        "decision": decision,
        "input": answer_input(job, job.standard_question if job.key else None, decision.value),
        "significances": Verification.Significance.choices,
        "waiting": _filtered(request, actor).count(),
        "message": "" if hidden and differs else message,
    }
    return render(request, "review/case.html", context)


def notices(request: HttpRequest) -> HttpResponse:
    actor = Actor.of(request)
    own = review_queue.notices_for(actor)
    if request.method == "POST":
        # Only those that were on the page: one that came since has not been read.
        shown = [int(each[:18]) for each in request.POST.getlist("notice") if each.isdecimal()]
        own.filter(read_at=None, pk__in=shown).update(read_at=timezone.now())
        return redirect("notices")
    loaded = own.select_related("verification__answer__job__version__patient", "verification__reviewer")
    unread_first = loaded.order_by(F("read_at").desc(nulls_first=True), "-pk")
    page = Paginator(unread_first, PAGE_SIZE).get_page(request.GET.get("page"))
    audit.record_each(actor, "view_notice", {each.verification.answer.job.version.patient.public_id for each in page})
    return render(
        request,
        "review/notices.html",
        {
            "page": page,
            "blinded": set(
                access.readable_patients(actor)
                .exclude(pk__in=access.visible_patients(actor))
                .values_list("pk", flat=True)
            ),
            "unread": any(not each.read_at for each in page),
        },
    )
