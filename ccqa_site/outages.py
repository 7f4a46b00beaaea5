"""What a request gets when it fails. An outage is told apart from an error, since waiting mends it."""

import sys
from typing import Any

from django.db import DataError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.utils.translation import gettext as _
from django.views import defaults

from ccqa_core.outages import is_disk_full, is_outage
from ccqa_core.postgresql import patience

RETRY_SECONDS = 5
# For one statement. The first is longer than a wait for a lock, and the second allows for an erasure's VACUUM.
VIEWING_SECONDS, CHANGING_SECONDS = 40, 30 * 60


def limit_statements(environ: dict[str, Any], **_: Any) -> None:
    patience.wait_no_longer_than(VIEWING_SECONDS if environ["REQUEST_METHOD"] in ("GET", "HEAD") else CHANGING_SECONDS)


def server_error(request: HttpRequest) -> HttpResponse:
    """As `handler500` it also gets what fails in a middleware, such as loading the session."""
    return outage_response(request, sys.exception()) or defaults.server_error(request)


def outage_response(request: HttpRequest, error: BaseException | None) -> HttpResponse | None:
    """Reads nothing from the database. None if the error is of another kind."""
    if is_disk_full(error):
        message = _("The server's disk is full, so this was not done. Tell your administrator.")
    elif is_outage(error):
        message = _("The database cannot be reached just now. What was saved before is safe. Try again in a moment.")
    elif isinstance(error, DataError) and "NUL" in str(error):
        return _response(request, _("Not accepted"), _("The text holds a NUL character, which cannot be stored."), 422)
    else:
        return None
    response = _response(request, _("CCQA is unavailable for now"), message, 503)
    response["Retry-After"] = RETRY_SECONDS
    return response


def _response(request: HttpRequest, title: str, message: str, status: int) -> HttpResponse:
    if request.path.startswith("/api/"):
        code = "unavailable" if status == 503 else "invalid"
        return JsonResponse({"error": {"code": code, "message": message, "details": []}}, status=status)
    if request.headers.get("HX-Request"):
        return HttpResponse(message, "text/plain; charset=utf-8", status)
    context = {"title": title, "message": message, "reloadable": request.method == "GET"}
    return HttpResponse(render_to_string("site/outage.html", context), status=status)
