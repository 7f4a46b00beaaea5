"""Every failure of the API, in one shape."""

import logging
from collections.abc import Iterable, Mapping

from django.conf import settings
from django.core.exceptions import PermissionDenied, RequestDataTooBig, SuspiciousOperation, TooManyFilesSent
from django.http import Http404, HttpRequest, JsonResponse, UnreadablePostError
from django.http.multipartparser import MultiPartParserError
from ninja.errors import HttpError, ValidationError

from ccqa_core.errors import Refusal
from ccqa_core.outages import is_disk_full, is_outage
from ccqa_site.api.launch_links import TooManyLaunches
from patients.access import UnknownPatient
from patients.importers.rows import UnreadableFile
from patients.imports.runs import ImportStopped
from qa.catalog.data import CatalogError

logger = logging.getLogger(__name__)

CODES = {
    400: "unreadable",
    401: "unauthenticated",
    403: "forbidden",
    404: "not_found",
    405: "method_not_allowed",
    409: "conflict",
    413: "too_large",
    422: "invalid",
    429: "too_many",
    500: "server_error",
    503: "unavailable",
}
MAX_DETAILS = 200
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "30"}, 503: {"Retry-After": "10"}}


class ApiError(Exception):
    def __init__(
        self, status: int, message: str, details: Iterable[Mapping[str, str]] = (), *, retry_after: int = 0
    ) -> None:
        super().__init__(message)
        self.status, self.details = status, list(details)[:MAX_DETAILS]
        self.headers = {"Retry-After": str(retry_after)} if retry_after else _HEADERS.get(status)

    def response(self) -> JsonResponse:
        body = {"error": {"code": CODES[self.status], "message": str(self), "details": self.details}}
        return JsonResponse(body, status=self.status, headers=self.headers)


def respond_to(request: HttpRequest, error: Exception) -> JsonResponse:
    return _as_api_error(error).response()


def _as_api_error(error: BaseException) -> ApiError:
    match error:
        case ApiError():
            return error
        case UnknownPatient():
            return ApiError(404, "No patient of the user's care units has that identifier.")
        case ImportStopped():
            return ApiError(503, str(error))
        case TooManyLaunches():
            return ApiError(429, str(error))
        case Refusal() | CatalogError() | UnreadableFile():
            return ApiError(422, str(error))
        case ValidationError():
            details = [{"where": _place(each["loc"]), "reason": each["msg"]} for each in error.errors]
            return ApiError(422, f"{details[0]['where']}: {details[0]['reason']}", details)
        case PermissionDenied():
            return ApiError(403, "The token's user has no role that allows this.")
        case Http404():
            return ApiError(404, "There is no such thing, or it is not open to you.")
        case RequestDataTooBig():
            return ApiError(413, f"Apart from files, a body takes {settings.DATA_UPLOAD_MAX_MEMORY_SIZE:,} bytes.")
        case TooManyFilesSent():
            return ApiError(413, f"A request takes {settings.DATA_UPLOAD_MAX_NUMBER_FILES} files. Send a zip.")
        case HttpError(status_code=400):
            return ApiError(400, "The body is not valid JSON.")
        case MultiPartParserError() | SuspiciousOperation() | UnreadablePostError():
            return ApiError(400, "The request is malformed, or has too many fields.")
    if is_outage(error) or is_disk_full(error):
        logger.error("The database or the disk failed a request to the API.", exc_info=error)
        return ApiError(503, "The database is unavailable, or the disk is full. Try again later.")
    logger.error("A request to the API failed.", exc_info=error)
    return ApiError(500, "The server failed. It is in the log.")


def _place(location: tuple[str | int, ...]) -> str:
    """A JSON body stands in its location twice: as the place in the request, and as the route's argument."""
    parts = location[1:] if location[:2] == ("body", "body") else location
    return ".".join(map(str, parts))
