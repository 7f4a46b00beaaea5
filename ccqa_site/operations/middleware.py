import logging
import re
import time
import uuid

from django.http import HttpRequest, HttpResponse

from ccqa_site import logs
from ccqa_site.middleware import Handler, private_pages
from ccqa_site.operations import metrics, probes

logger = logging.getLogger("ccqa.requests")

# A proxy's id is kept, so that both logs name a request alike. Any other shape could carry text.
_REQUEST_ID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}")
_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
_PROBES = {"/healthz": probes.healthz, "/readyz": probes.readyz, "/metrics": probes.metrics}


def observe(get_response: Handler) -> Handler:
    """Gives each request an id, and logs and times it by its route."""

    def middleware(request: HttpRequest) -> HttpResponse:
        # Probes come by plain HTTP and by any host name, also while the database is down, so they skip the rest.
        if probe := _PROBES.get(request.path_info.removesuffix("/")):
            return private_pages(probe)(request)
        given = request.headers.get("X-Request-ID", "")
        request_id = given if _REQUEST_ID.fullmatch(given) else uuid.uuid4().hex
        request.request_id = request_id  # type: ignore[attr-defined]
        started, token = time.perf_counter(), logs.current_request.set(request)
        try:
            response = get_response(request)
            _note(request, response.status_code, time.perf_counter() - started)
        finally:
            logs.current_request.reset(token)
        response["X-Request-ID"] = request_id
        return response

    return middleware


def _note(request: HttpRequest, status: int, seconds: float) -> None:
    route = logs.route_of(request)
    metrics.REQUESTS.add([route, str(status)])
    metrics.LATENCY.add([route], seconds)
    if route != "static":
        method = request.method if request.method in _METHODS else "other"
        logger.info("Request served.", extra={"method": method, "status": status, "duration_ms": round(seconds * 1000)})
