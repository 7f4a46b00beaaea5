"""The patients behind a result, and their passages."""

from uuid import UUID

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from patients.audit import Actor
from qa.answers.models import Job
from qa.answers.queue.lookup import open_job
from qa.chart.record_pane import record_context
from qa.cohorts import behind, inquiries
from qa.facts.resolver import fact_of, note_shown


@require_GET
def members(request: HttpRequest, inquiry_id: UUID) -> HttpResponse:
    actor = Actor.of(request)
    inquiry = inquiries.find(actor, inquiry_id, "view_cohort_patients")
    page = Paginator(behind.patients_behind(actor, inquiry), 25).get_page(request.GET.get("page"))
    members = behind.open_members(actor, inquiry, list(page))
    return render(request, "cohorts/members.html", {"inquiry": inquiry, "page": page, "members": members})


@require_GET
def passage(request: HttpRequest, inquiry_id: UUID, patient_id: UUID, job_id: UUID) -> HttpResponse:
    actor = Actor.of(request)
    inquiry = inquiries.find(actor, inquiry_id, "view_quote")
    job = open_job(actor, patient_id, job_id, "view_quote")
    if job.status != Job.Status.DONE:
        raise Http404
    fact, patient = fact_of(job.answer), job.version.patient
    note_shown(actor, [fact])
    quote = next(iter(fact.quotes), None)
    context = {"inquiry": inquiry, "patient": patient, "job": job, "fact": fact, "quote": quote}
    context |= record_context(fact.quoted_version, fact.current_version, quote)
    return render(request, "cohorts/passage.html", context)
