from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from patients.audit import Actor
from qa.chart import mcode


@require_GET
def download(request: HttpRequest, patient_id: UUID) -> HttpResponse:
    try:
        exported = mcode.export_course(Actor.of(request), patient_id)
    except mcode.NotWorkedOut as refusal:
        context = {"message": str(refusal), "patient_id": patient_id}
        return render(request, "chart/not_exported.html", context, status=409)
    headers = {"Content-Disposition": f'attachment; filename="mcode-{patient_id}.json"'}
    return HttpResponse(mcode.as_file(exported), content_type=mcode.MEDIA_TYPE, headers=headers)
