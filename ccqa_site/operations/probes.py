"""The routes that machines ask. They need no session."""

import hmac

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.http import require_safe
from prometheus_client import generate_latest

from ccqa_site.operations import health
from ccqa_site.operations.metrics import Site
from ccqa_site.proxies import parse_address

# Without a worker or a model the records can still be read, and another web process would do no better.
NEEDED = ("database", "migrations", "broker")
_PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Proto", "X-Real-IP", "Via")


@login_not_required
@require_safe
def healthz(request: HttpRequest) -> HttpResponse:
    return JsonResponse({"status": "ok"})


@login_not_required
@require_safe
def readyz(request: HttpRequest) -> HttpResponse:
    checks = health.checks()
    if not all(checks[name] for name in NEEDED):
        return JsonResponse({"status": "unavailable", "checks": checks}, status=503)
    return JsonResponse({"status": "ok" if all(checks.values()) else "degraded", "checks": checks})


@login_not_required
@require_safe
def metrics(request: HttpRequest) -> HttpResponse:
    if token := settings.CCQA_METRICS_TOKEN:
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not hmac.compare_digest(given.strip().encode(), token.encode()):
            message = "Send CCQA_METRICS_TOKEN as a bearer token.\n"
            return HttpResponse(message, "text/plain", 401, headers={"WWW-Authenticate": "Bearer"})
    elif not _is_local(request):
        return HttpResponse("Set CCQA_METRICS_TOKEN, and send it as a bearer token.\n", "text/plain", 403)
    return HttpResponse(generate_latest(Site()), "text/plain; version=0.0.4; charset=utf-8")


def _is_local(request: HttpRequest) -> bool:
    """Behind a proxy on this machine, everyone comes from loopback."""
    if settings.CCQA_HTTPS or settings.CCQA_TRUSTED_PROXIES or any(name in request.headers for name in _PROXY_HEADERS):
        return False
    address = parse_address(request.META.get("REMOTE_ADDR", ""))
    return address is not None and address.is_loopback
