"""The question, its progress and its result."""

from uuid import UUID

from django.conf import settings
from django.core.paginator import Paginator
from django.db.models.fields.json import KT
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_POST

from ccqa_core import tasks
from ccqa_core.spreadsheets import csv_chunks
from patients import access
from patients.audit import Actor
from patients.roles import ASKS_COHORTS
from qa.cohorts import behind, charts, concept_changes, database, doubts, examples, inquiries, presenters
from qa.cohorts.models import Inquiry
from qa.cohorts.plan_forms import PlanForm
from qa.cohorts.planning.outline import Outline
from qa.cohorts.views.planning import plan_context
from qa.cohorts.views.shared import form_context, go_to, shows_refusals, wants_patients

PAGE_SIZE = 50


@require_GET
def start(request: HttpRequest) -> HttpResponse:
    actor = Actor.of(request)
    access.require_role(actor, ASKS_COHORTS, "view_cohorts")
    history = inquiries.history(actor).annotate(reading=KT("working__reading")).prefetch_related("doubts")
    context = {
        "page": Paginator(history, 20).get_page(request.GET.get("page")),
        "doubts": doubts.open_doubts(actor),
        "noisy": settings.CCQA_COHORT_NOISE,
        "is_set_up": database.is_set_up(),
    }
    return render(request, "cohorts/start.html", context | form_context(actor))


@require_POST
@shows_refusals
def ask(request: HttpRequest) -> HttpResponse:
    question = request.POST.get("question", "")
    return go_to(inquiries.ask(Actor.of(request), question, patient_level=wants_patients(request)))


@require_POST
@shows_refusals
def run_sql(request: HttpRequest) -> HttpResponse:
    sql, question = request.POST.get("sql", ""), inquiries.clean_question(request.POST.get("question", ""))
    return go_to(inquiries.submit_sql(Actor.of(request), sql, patient_level=wants_patients(request), question=question))


@require_POST
@shows_refusals
def repeat(request: HttpRequest, inquiry_id: UUID) -> HttpResponse:
    actor = Actor.of(request)
    earlier = inquiries.find(actor, inquiry_id, "cohort_query")
    return go_to(
        inquiries.repeat(actor, earlier, patient_level=wants_patients(request), written="written" in request.POST)
    )


@require_GET
def show(request: HttpRequest, inquiry_id: UUID) -> HttpResponse:
    actor = Actor.of(request)
    inquiry = inquiries.find(actor, inquiry_id, "view_cohort_result")
    attempts = inquiry.working.get("attempts", [])
    context = form_context(actor) | {
        "inquiry": inquiry,
        "waiting": inquiry.is_pending and presenters.waiting_for(inquiry),
        "stage": presenters.STAGES.get(inquiry.failed_stage),
        "sql": inquiry.sql or (attempts[-1]["sql"] if attempts else ""),
        "terms": concept_changes.terms_of(inquiry),
        "failed_attempts": [(each, presenters.STAGES.get(each["stage"])) for each in attempts if each["stage"]],
        "doubts": inquiry.doubts.select_related("raised_by", "settled_by").order_by("pk"),
        "may_be_example": not examples.why_not(inquiry),
        "over_own": inquiry.patient_level,
    }
    if not inquiry.is_pending and (plan := inquiry.working.get("plan")):
        # The question must not head a figure that leaves out a part of it.
        title = "" if inquiry.working.get("left_out") else inquiry.question
        context |= plan_context(PlanForm(Outline.from_json(plan)), title, inquiry.patient_level)
    if (rows := inquiries.open_result(actor, inquiry, "view_cohort_result")) is not None:
        page = Paginator(rows, PAGE_SIZE).get_page(request.GET.get("page"))
        context |= {
            "page": page,
            "table": presenters.cells(inquiry, list(page)),
            "chart": charts.chart_for(inquiry.columns, rows),
            "exactness": presenters.exactness(inquiry),
            "cautions": presenters.cautions(inquiry),
            "own_behind": context["reads_records"] and behind.patients_behind(actor, inquiry).count(),
        }
    return render(request, "cohorts/inquiry.html", context)


@require_GET
def poll(request: HttpRequest, inquiry_id: UUID) -> HttpResponse:
    tasks.sweep(Inquiry)  # with every worker dead, nothing else would notice
    inquiry = inquiries.find(Actor.of(request), inquiry_id, "view_cohort_result")
    if not inquiry.is_pending:
        return go_to(inquiry)
    return render(request, "chart/_waiting.html", {"waiting": presenters.waiting_for(inquiry)})


@require_POST
def cancel(request: HttpRequest, inquiry_id: UUID) -> HttpResponse:
    actor = Actor.of(request)
    inquiries.cancel(actor, inquiry := inquiries.find(actor, inquiry_id, "cancel"))
    return go_to(inquiry)


@require_GET
def export(request: HttpRequest, inquiry_id: UUID) -> HttpResponse:
    actor = Actor.of(request)
    inquiry = inquiries.find(actor, inquiry_id, "export_cohort_result")
    if (rows := inquiries.open_result(actor, inquiry, "export_cohort_result")) is None:
        raise Http404
    headers = {"Content-Disposition": f'attachment; filename="{_file_name(inquiry)}"'}
    return HttpResponse(csv_chunks(inquiry.columns, rows), content_type="text/csv; charset=utf-8", headers=headers)


def _file_name(inquiry: Inquiry) -> str:
    """A file travels without its page, so its name says if figures are inexact or rows may be missing."""
    marks = "-approximate" * bool(inquiry.noise) + "-incomplete" * (inquiry.hidden or inquiry.truncated)
    return f"cohort-{inquiry.created_at:%Y-%m-%d}-{inquiry.public_id.hex[:8]}{marks}.csv"
