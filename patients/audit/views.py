from collections.abc import Callable
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_GET, require_http_methods

from patients import access
from patients.access.forms import PatientForm
from patients.audit import Actor, integrity, logs
from patients.audit.chain.signatures import Head
from patients.audit.entries import Reading, basis_name
from patients.audit.forms import HeadForm, LogForm
from patients.audit.logs import EXPORT, VIEW
from patients.models import AuditEvent, Patient, User
from patients.roles import OVERSEES

PAGE_SIZE = 100
# So that the page answers in seconds. The command checks them all.
MOST_ROWS_VERIFIED = 200_000

Selection = Callable[[Actor, LogForm, str], QuerySet[AuditEvent] | None]


@require_http_methods(["GET", "POST"])
def find_patient(request: HttpRequest) -> HttpResponse:
    actor, form = _officer(request), PatientForm(request.POST or None)
    found = logs.find_patients(actor, **form.cleaned_data) if form.is_valid() else None
    if found and len(found) == 1:
        return redirect("patient-log", *found)
    return render(request, "audit/find_patient.html", {"form": form, "found": found, "tab": "patient"})


@require_GET
def patient_log(request: HttpRequest, patient_id: UUID) -> HttpResponseBase:
    def select(actor: Actor, form: LogForm, action: str) -> QuerySet[AuditEvent]:
        events = logs.of_patient(actor, patient_id, form.period, action)
        context["patient"] = Patient.objects.filter(public_id=patient_id).first()
        context["readers"] = lambda: [row | {"why": basis_name(row["basis"])} for row in logs.readers(events)]
        return events

    context: dict[str, Any] = {}
    return _log(request, "patient", select, context, patient_id)


@require_GET
def user_log(request: HttpRequest) -> HttpResponseBase:
    def select(actor: Actor, form: LogForm, action: str) -> QuerySet[AuditEvent] | None:
        name = form.cleaned_data["name"]
        return logs.of_user(actor, name, form.period, action) if name else None

    return _log(
        request, "user", select, {"names": User.objects.order_by("username").values_list("username", flat=True)}
    )


@require_GET
def refusals(request: HttpRequest) -> HttpResponseBase:
    return _log(request, "refusals", lambda actor, form, action: logs.refusals(actor, form.period, action), {})


@require_GET
def access_changes(request: HttpRequest) -> HttpResponseBase:
    return _log(request, "changes", lambda actor, form, action: logs.access_changes(actor, form.period, action), {})


@require_http_methods(["GET", "POST"])
def verify(request: HttpRequest) -> HttpResponse:
    actor, form = _officer(request), HeadForm(request.POST if request.method == "POST" else None)
    context: dict[str, Any] = {"form": form, "tab": "integrity"}
    if form.is_valid():
        kept = Head.parse(form.cleaned_data["head"])
        context["verdict"] = verdict = integrity.check(actor, [kept] if kept else [], MOST_ROWS_VERIFIED)
        context["in_part"] = verdict.head.position > MOST_ROWS_VERIFIED
    return render(request, "audit/integrity.html", context)


def _officer(request: HttpRequest) -> Actor:
    access.require_role(actor := Actor.of(request), OVERSEES, VIEW)
    return actor


def _log(
    request: HttpRequest, tab: str, select: Selection, context: dict[str, Any], patient_id: UUID | None = None
) -> HttpResponseBase:
    actor, form = _officer(request), LogForm(request.GET)
    action = EXPORT if request.GET.get("format") == "csv" else VIEW
    reading = Reading(actor, action, [patient_id] if patient_id else [])
    if form.is_valid() and (events := select(actor, form, action)) is not None:
        if action == EXPORT:
            disposition = f'attachment; filename="access-log-{tab}-{timezone.localdate()}.csv"'
            return StreamingHttpResponse(
                reading.csv(events),
                content_type="text/csv; charset=utf-8",
                headers={"Content-Disposition": disposition},
            )
        shown = list(_older_than(events, form.cleaned_data["before"]).order_by("-at", "-pk")[: PAGE_SIZE + 1])
        context["total"] = events.count()
        context["entries"] = reading.entries(shown[:PAGE_SIZE])
        context["older"] = shown[PAGE_SIZE - 1].pk if len(shown) > PAGE_SIZE else None
    return render(request, "audit/log.html", context | {"form": form, "tab": tab})


def _older_than(events: QuerySet[AuditEvent], row_id: int | None) -> QuerySet[AuditEvent]:
    row = events.filter(pk=row_id).first() if row_id else None
    return events.filter(Q(at__lt=row.at) | Q(pk__lt=row.pk), at__lte=row.at) if row else events
