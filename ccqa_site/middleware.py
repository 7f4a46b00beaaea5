"""What holds for every request and response, whichever view or file answers."""

from collections.abc import Callable
from http.cookies import SimpleCookie

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from whitenoise.middleware import WhiteNoiseFileResponse  # type: ignore[import-untyped]

Handler = Callable[[HttpRequest], HttpResponse]

CONTENT_SECURITY_POLICY = (
    "default-src 'self'; base-uri 'none'; object-src 'none'; form-action 'self'; frame-ancestors 'none'"
)
# Django's middleware would set the last two, but the probes do not go through it.
_HEADERS = {
    "Content-Security-Policy": CONTENT_SECURITY_POLICY,
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_API = "/api/v1/"


def private_pages(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        for name, value in _HEADERS.items():
            response[name] = value
        if not isinstance(response, WhiteNoiseFileResponse):
            response["Cache-Control"] = "no-store"
        kind = response.get("Content-Type", "")
        if (kind.startswith("text/") or kind.endswith("xml")) and "charset=" not in kind:
            response["Content-Type"] = f"{kind}; charset=utf-8"
        return response

    return middleware


def refuse_unsafe_requests(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        if request.method == "TRACE":
            return HttpResponse(status=405, headers={"Allow": "GET, HEAD, POST"})
        by_a_program = request.path_info.startswith(_API) and request.path_info != _API
        if by_a_program and settings.SECURE_SSL_REDIRECT and not request.is_secure():
            # A program would follow a redirect, and go on sending its token and records in plain first.
            message = "This request was not encrypted. Use https://, and revoke any token that it carried."
            return JsonResponse({"error": {"code": "forbidden", "message": message, "details": []}}, status=403)
        return get_response(request)

    return middleware


def host_only_cookies(get_response: Handler) -> Handler:
    """Names every cookie so that a browser takes it from this host alone, and from no other of the hospital's."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if not (prefix := settings.CCQA_COOKIE_PREFIX):
            return get_response(request)
        request.COOKIES = {
            name.removeprefix(prefix): value for name, value in request.COOKIES.items() if name.startswith(prefix)
        }
        response = get_response(request)
        plain, response.cookies = response.cookies, SimpleCookie()
        for name, cookie in plain.items():
            response.cookies[prefix + name] = cookie.value
            response.cookies[prefix + name].update({**cookie, "path": "/", "domain": ""})
            response.cookies[prefix + name]["secure"] = True
        return response

    return middleware
