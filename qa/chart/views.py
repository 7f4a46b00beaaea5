from contextlib import suppress
from functools import partial
from typing import Any
from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import HttpResponseClientRedirect, reswap, retarget, trigger_client_event

from ccqa_core.errors import Refusal
from patients import access
from patients.audit import Actor
from patients.models import Patient, RecordVersion
from patients.roles import ASKS_QUESTIONS
from patients.search import kept
from patients.search.matching import parse_query
from qa.answers.models import Job, stored_set
from qa.answers.queue import jobs
from qa.answers.queue.lookup import chart_jobs, open_job
from qa.catalog.data import CatalogError
from qa.chart.asking import ask_once
from qa.chart.board.preparing import set_pinned
from qa.chart.forms import AskForm, FilterForm, PaneForm
from qa.chart.presenters import Card, cards_for, waiting_for
from qa.chart.record_pane import record_context
from qa.facts.identity import identity_of
from qa.facts.resolver import fact_of
from qa.facts.set_choice import OfferedSets
from qa.facts.tumours import tumours_of
from qa.pipeline import read_ahead, submission
from qa.review import flags
from qa.review.highlights import passage_named
from qa.review.verifications import Decision, verify_on_the_spot

RECENT_QUESTIONS = 30
_TOOLS = {"record_tools": True}


@require_GET
def chart(request: HttpRequest, patient_id: UUID) -> HttpResponse:
    """The address of a search's hit holds its words sealed. A browser's history would keep a POST's in plain."""
    actor = Actor.of(request)
    patient = access.open_record(actor, patient_id, "view_record")
    blinded = not access.charted_patients(actor).filter(pk=patient.pk).exists()
    version = patient.current_version()
    asked = Job.objects.none() if blinded else chart_jobs(patient).filter(listed=True).order_by("-pk")
    cards = cards_for(actor, asked if "all" in request.GET else asked[:RECENT_QUESTIONS], version.number)
    older = asked.count() - len(cards)
    if not blinded:
        cards = _linked_to(request, patient, cards) + cards
    if may_ask := not blinded and actor.person.has_role(ASKS_QUESTIONS):
        read_ahead.request(patient)
    tumours = None if blinded else tumours_of(patient)
    context = {
        "patient": patient,
        "cards": cards,
        "older": older,
        "sets": OfferedSets().fitting(tumours) if tumours and may_ask else [],
        "blinded": blinded,
        "tumours": tumours,
        "may_ask": may_ask,
    }
    form = FilterForm({"search": kept.search_of(request).text, "document": request.GET.get("document")})
    return render(request, "chart/chart.html", context | _filtered_record(form, version, version.number) | _TOOLS)


@require_POST
def filter_record(request: HttpRequest, patient_id: UUID) -> HttpResponse:
    """A page of the pane, on whichever page it stands."""
    actor, pane = Actor.of(request), PaneForm(request.POST).sent()
    if pane["version"] and not pane["tools"] and Patient.objects.filter(public_id=patient_id).exclude(merged_into=None):
        # A run or a table goes on with the record that it has.
        patient = access.open_patient(actor, patient_id, "view_record")
    else:
        action = "search_record" if request.POST.get("search") else "view_record"
        patient = access.open_record(actor, patient_id, action)
    current = patient.current_version()
    version = get_object_or_404(patient.versions, number=pane["version"]) if pane["version"] else current
    marked, around = passage_named(pane["passage"] or ""), (pane["around"], pane["offset"] or 0)
    form = FilterForm(request.POST)
    context = _filtered_record(form, version, current.number, quote=marked, page=pane["page"], around=around)
    return render(request, "chart/_filtered.html", context | {"record_tools": pane["tools"]})


@require_POST
def ask(request: HttpRequest, patient_id: UUID) -> HttpResponse:
    try:
        job = ask_once(Actor.of(request), patient_id, AskForm(request.POST))
    except (Refusal, CatalogError) as refusal:
        return _refused(request, refusal, "#ask-error")
    return _cards(request, job, arrived=True, with_others=True)


@require_GET
def poll(request: HttpRequest, patient_id: UUID, job_id: UUID) -> HttpResponse:
    actor = Actor.of(request)
    # With every worker dead, nothing else would notice.
    jobs.sweep()
    job = open_job(actor, patient_id, job_id, "wait", repeated=True)
    if job.is_pending:
        waiting = waiting_for(job)
        if waiting.token == request.GET.get("seen"):
            return HttpResponse(status=204)
        return render(request, "chart/_polling.html", {"waiting": waiting, "patient_id": patient_id, "job": job})
    job = open_job(actor, patient_id, job_id, "view_answer")
    return reswap(retarget(_cards(request, job, arrived=True, with_others=True), f"#question-{job_id}"), "outerHTML")


@require_GET
def card(request: HttpRequest, patient_id: UUID, job_id: UUID) -> HttpResponse:
    return _cards(request, open_job(Actor.of(request), patient_id, job_id, "view_answer"), arrived=False)


@require_POST
def cancel(request: HttpRequest, patient_id: UUID, job_id: UUID) -> HttpResponse:
    return _cards(request, submission.cancel_question(Actor.of(request), patient_id, job_id), arrived=False)


@require_POST
def flag(request: HttpRequest, patient_id: UUID, job_id: UUID) -> HttpResponse:
    try:
        job = flags.flag_answer(
            Actor.of(request), patient_id, job_id, request.POST.get("reason", ""), "urgent" in request.POST
        )
    except Refusal as refusal:
        return _refused(request, refusal, f"#flag-error-{job_id}")
    return trigger_client_event(_cards(request, job, arrived=False), "answer-changed")


@require_POST
def pin(request: HttpRequest, patient_id: UUID, job_id: UUID) -> HttpResponse:
    """Without `pinned`, it is unpinned."""
    try:
        job = set_pinned(Actor.of(request), patient_id, job_id, "pinned" in request.POST)
    except Refusal as refusal:
        return _refused(request, refusal, f"#pin-error-{job_id}")
    if "on_sheet" in request.POST:
        return HttpResponseClientRedirect(reverse("board", args=[patient_id]))
    return _cards(request, job, arrived=False)


@require_POST
def verify(request: HttpRequest, patient_id: UUID, job_id: UUID) -> HttpResponse:
    sent = {name: request.POST.get(name, "") for name in ("value", "significance", "comment", "state")}
    try:
        job = verify_on_the_spot(
            Actor.of(request), patient_id, job_id, Decision(**sent), confirms="confirms" in request.POST
        )
    except (Refusal, CatalogError) as refusal:
        return _refused(request, refusal, f"#verify-error-{job_id}")
    return trigger_client_event(_cards(request, job, arrived=False, with_others=True), "answer-changed")


@require_GET
def quote(request: HttpRequest, patient_id: UUID, job_id: UUID, number: int) -> HttpResponse:
    """The record as it was when the question was asked, with the passage marked."""
    job = open_job(Actor.of(request), patient_id, job_id, "view_quote")
    quotes = job.answer.passages if job.status == Job.Status.DONE else []
    if number >= len(quotes):
        raise Http404
    current = job.version.patient.current_version().number
    return render(request, "chart/_record.html", record_context(job.version, current, quotes[number]) | _TOOLS)


@require_GET
def passage(request: HttpRequest, patient_id: UUID, document: int, start: int, end: int) -> HttpResponse:
    version = access.open_record(Actor.of(request), patient_id, "view_record").current_version()
    marked = {"document": document, "start": start, "end": max(start, end)}
    return render(request, "chart/_record.html", record_context(version, version.number, marked) | _TOOLS)


@require_GET
def verified_quote(request: HttpRequest, patient_id: UUID, job_id: UUID) -> HttpResponse:
    job = open_job(Actor.of(request), patient_id, job_id, "view_quote")
    fact = fact_of(job.answer) if job.status == Job.Status.DONE else None
    if fact is None or fact.verification is None:
        raise Http404
    context = record_context(fact.quoted_version, fact.current_version, fact.marked_quote)
    return render(request, "chart/_record.html", context | _TOOLS)


@require_GET
def changes(request: HttpRequest, patient_id: UUID, seen: int) -> HttpResponse:
    """An open page asks whether the record is still the version that it has `seen`."""
    patient = access.open_record(Actor.of(request), patient_id, "watch_record", repeated=True)
    if patient.documents.filter(until_version__gt=seen).exists():
        return trigger_client_event(HttpResponse(status=204), "document-removed")
    if patient.current_version().number > seen:
        return render(request, "chart/_record_changed.html")
    return HttpResponse(status=204)


def _filtered_record(form: FilterForm, version: RecordVersion, current: int, **place: Any) -> dict[str, Any]:
    try:
        within, query = form.scope(), parse_query(form.cleaned_data["search"])
        place.setdefault("around", (form.cleaned_data["document"], 0))
        context = record_context(version, current, query=query, within=within, **place)
    except Refusal as refusal:
        context = record_context(version, current, **place) | {"filter_refused": str(refusal)}
    return context | {"filters": form.cleaned_data}


def _linked_to(request: HttpRequest, patient: Patient, listed: list[Card]) -> list[Card]:
    """A notice may be about an old answer, or one of a summary or a table."""
    with suppress(ValueError):
        found = chart_jobs(patient).filter(public_id=UUID(request.GET.get("question", "")))
        unlisted = found.exclude(pk__in=[card.job.pk for card in listed])
        return cards_for(Actor.of(request), unlisted, patient.current_version().number)
    return []


def _cards(request: HttpRequest, job: Job, *, arrived: bool, with_others: bool = False) -> HttpResponse:
    """`with_others` adds the page's cards that the job's answer bears on, by the set's rules or as asked again."""
    actor, patient = Actor.of(request), job.version.patient
    current = patient.current_version().number
    (card,) = cards_for(actor, Job.objects.filter(pk=job.pk), current)
    others = []
    if with_others and card.fact and job.listed:
        listed = chart_jobs(patient).filter(listed=True).select_related("version").order_by("-pk")
        done = [each for each in listed[:RECENT_QUESTIONS] if each != job and each.status == Job.Status.DONE]
        alike = partial(identity_of, tumours=card.fact.tumours)
        related = stored_set(job.set_digest).related_keys(job.key) if job.key else set()
        shown = [each.pk for each in done if each.key in related or alike(each) == alike(job)]
        others = cards_for(actor, Job.objects.filter(pk__in=shown), current)
    context = {
        "card": card,
        "others": others,
        "arrived": arrived and not card.job.is_pending,
        "may_ask": job.listed and actor.person.has_role(ASKS_QUESTIONS),
    }
    return render(request, "chart/_cards.html", context)


def _refused(request: HttpRequest, refusal: Exception, target: str) -> HttpResponse:
    response = render(request, "components/refusal.html", {"message": str(refusal)}, status=422)
    return reswap(retarget(response, target), "innerHTML")
