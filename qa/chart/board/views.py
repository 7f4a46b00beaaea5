from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET, require_POST

from ccqa_core.errors import Refusal
from patients import access
from patients.audit import Actor
from qa.chart.board import preparing
from qa.chart.board.sheets import sheets_of
from qa.chart.record_pane import record_context


@require_GET
def sheet(request: HttpRequest, patient_id: UUID) -> HttpResponse:
    return _page(request, patient_id)


@require_POST
def set_question(request: HttpRequest, patient_id: UUID) -> HttpResponse:
    try:
        preparing.set_question(Actor.of(request), patient_id, *(request.POST.get(n, "") for n in ("question", "seen")))
    except access.MergedAway:
        raise
    except Refusal as refusal:
        return _page(request, patient_id, str(refusal))
    return redirect("board", patient_id)


def _page(request: HttpRequest, patient_id: UUID, message: str = "") -> HttpResponse:
    actor = Actor.of(request)
    patient = access.open_patient(actor, patient_id, "view_board_sheet")
    version, (shown,) = patient.current_version(), sheets_of(actor, [patient])
    context = {
        "patient": patient,
        "sheet": shown,
        "typed": request.POST.get("question", "") if message else shown.question.text if shown.question else "",
        "max_question": preparing.MAX_QUESTION,
        "may_prepare": preparing.may_prepare(actor, patient),
        "message": message,
        "record_tools": True,
    }
    context |= record_context(version, version.number)
    return render(request, "chart/board/board.html", context, status=422 if message else 200)
