from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import reswap, retarget

from patients import access
from patients.audit import Actor
from patients.errors import Refusal
from patients.roles import ASKS_QUESTIONS
from qa.answers import asking, jobs
from qa.answers.models import Job
from qa.answers.sets import current_set, set_names
from qa.catalog.data import CatalogError
from qa.catalog.questions import DEFAULT_SET
from qa.chart.forms import AskForm
from qa.chart.presenters import cards_for, record_context, waiting_for
from qa.review import flags
from qa.review.standing import standing_of

RECENT_QUESTIONS = 30


@require_GET
def chart(request: HttpRequest, patient_id: UUID) -> HttpResponse:
    actor = Actor.of(request)
    patient = access.open_record(actor, patient_id, "view_record")
    blinded = not access.visible_patients(actor).filter(pk=patient.pk).exists()
    version = patient.current_version()
    asked = Job.objects.none() if blinded else asking.chart_jobs(patient).filter(listed=True).order_by("-pk")
    cards = cards_for(actor, asked if "all" in request.GET else asked[:RECENT_QUESTIONS], version.number)
    context = {
        "patient": patient,
        "cards": cards,
        "older": asked.count() - len(cards),
        "questions": [
            (each, question)
            for each in map(current_set, set_names())
            if each.offered
            for question in each.questions.values()
        ],
        "blinded": blinded,
        "may_ask": not blinded and actor.person.has_role(ASKS_QUESTIONS),
        "max_length": asking.MAX_QUESTION_LENGTH,
    }
    return render(request, "chart/chart.html", context | record_context(version, version.number))


@require_POST
def ask(request: HttpRequest, patient_id: UUID) -> HttpResponse:
    actor, form = Actor.of(request), AskForm(request.POST)
    try:
        if not form.is_valid():
            raise Refusal("The question could not be read. Reload the page and ask again.")
        asked = form.cleaned_data
        language = asked["language"] or _browser_language(request)
        if asked["key"]:
            (job,) = asking.ask_standard(
                actor, patient_id, [asked["key"]], language, set_name=asked["set"] or DEFAULT_SET
            )
        else:
            job = asking.ask_free(
                actor,
                patient_id,
                asked["text"],
                language=language,
                follows=asked["follows"],
                may_follow_last=not asked["standalone"],
            )
    except (Refusal, CatalogError) as refusal:
        return _refused(request, refusal, "#ask-error")
    return _cards(request, job, arrived=False)


@require_GET
def poll(request: HttpRequest, patient_id: UUID, job_id: UUID) -> HttpResponse:
    actor = Actor.of(request)
    # With every worker dead, nothing else would notice.
    jobs.sweep()
    job = asking.open_job(actor, patient_id, job_id, "wait", repeated=True)
    if job.is_pending:
        return render(request, "chart/_waiting.html", {"waiting": waiting_for(job)})
    job = asking.open_job(actor, patient_id, job_id, "view_answer")
    return reswap(retarget(_cards(request, job, arrived=True), f"#question-{job_id}"), "outerHTML")


@require_POST
def cancel(request: HttpRequest, patient_id: UUID, job_id: UUID) -> HttpResponse:
    return _cards(request, asking.cancel_question(Actor.of(request), patient_id, job_id), arrived=False)


@require_POST
def flag(request: HttpRequest, patient_id: UUID, job_id: UUID) -> HttpResponse:
    try:
        job = flags.flag_answer(
            Actor.of(request), patient_id, job_id, request.POST.get("reason", ""), "urgent" in request.POST
        )
    except Refusal as refusal:
        return _refused(request, refusal, f"#flag-error-{job_id}")
    return _cards(request, job, arrived=False)


@require_GET
def quote(request: HttpRequest, patient_id: UUID, job_id: UUID, number: int) -> HttpResponse:
    """The record as it was when the question was asked, with the passage marked."""
    job = asking.open_job(Actor.of(request), patient_id, job_id, "view_quote")
    quotes = job.answer.quotes if job.status == Job.Status.DONE else []
    if number >= len(quotes):
        raise Http404
    current = job.version.patient.current_version().number
    return render(request, "chart/_record.html", record_context(job.version, current, quotes[number]))


@require_GET
def verified_quote(request: HttpRequest, patient_id: UUID, job_id: UUID) -> HttpResponse:
    job = asking.open_job(Actor.of(request), patient_id, job_id, "view_quote")
    verification = standing_of(job.answer).verification if job.status == Job.Status.DONE else None
    if verification is None:
        raise Http404
    version, current = verification.answer.job.version, job.version.patient.current_version().number
    return render(request, "chart/_record.html", record_context(version, current, verification.quote))


def _cards(request: HttpRequest, job: Job, *, arrived: bool) -> HttpResponse:
    """The job's card, and with it those of earlier answers that it has just contradicted."""
    actor, patient = Actor.of(request), job.version.patient
    current = patient.current_version().number
    (card,) = cards_for(actor, Job.objects.filter(pk=job.pk), current)
    contradicted = []
    if arrived and card.answer and any(r["code"] == "contradiction" for r in card.answer.review_reasons):
        others = asking.chart_jobs(patient).filter(answer__cases__flags__cause="contradiction").exclude(pk=job.pk)
        contradicted = cards_for(actor, others.distinct(), current)
    context = {
        "card": card,
        "contradicted": contradicted,
        "arrived": arrived,
        "may_ask": actor.person.has_role(ASKS_QUESTIONS),
    }
    return render(request, "chart/_cards.html", context)


def _refused(request: HttpRequest, refusal: Exception, target: str) -> HttpResponse:
    response = render(request, "components/refusal.html", {"message": str(refusal)}, status=422)
    return reswap(retarget(response, target), "innerHTML")


def _browser_language(request: HttpRequest) -> str:
    return "fi" if request.headers.get("Accept-Language", "").lower().startswith("fi") else "en"
