from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.deprecation import MiddlewareMixin
from django_htmx.http import HttpResponseClientRedirect

from patients import access
from patients.audit import Actor


class MergedAwayPage(MiddlewareMixin):
    """An old link, or a chart left open, says that the record is now another patient's."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, access.MergedAway):
            return None
        if request.headers.get("HX-Request"):
            return HttpResponseClientRedirect(reverse("chart", args=[error.patient.public_id]))
        actor, kept = Actor.of(request), error.patient.merged_into
        shown = (
            access.open_record(actor, kept.public_id, "view_merge") if kept and access.may_read(actor, kept) else None
        )
        return render(request, "duplicates/merged_away.html", {"patient": shown}, status=410)
