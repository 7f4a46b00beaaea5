"""Log lines that cannot hold a patient's data: no exception's message, path or query string."""

import datetime as dt
import json
import logging
import socket
import traceback
from contextvars import ContextVar
from typing import Any

current_request: ContextVar[Any] = ContextVar("current_request", default=None)

# These loggers quote the path, or something else that the client sent.
_REWORDED = {
    "django.request": "The request failed.",
    "django.security.DisallowedHost": "The request named a host that is not in CCQA_ALLOWED_HOSTS.",
    "django.security": "The request was refused as suspicious.",
}
_FIELDS = ("request_id", "route", "method", "status", "duration_ms")


def route_of(request: Any) -> str:
    if match := getattr(request, "resolver_match", None):
        return match.view_name
    return "static" if request.path_info.startswith("/static/") else "unmatched"


class RequestFilter(logging.Filter):
    """Names the request by its id and route, in place of its path."""

    def filter(self, record: logging.LogRecord) -> bool:
        request = getattr(record, "request", None) or current_request.get()
        if hasattr(request, "request_id"):
            record.request_id, record.route = request.request_id, route_of(request)
        if message := next((text for name, text in _REWORDED.items() if record.name.startswith(name)), None):
            record.msg, record.args = message, ()
        elif record.name == "waitress" and "while serving" in str(record.msg):
            record.msg, record.args = "The request failed.", ()
        return True


class WithoutErrorText(logging.Formatter):
    """Logs where an exception arose and its type. Its message can quote a note or a question."""

    def formatException(self, ei: Any) -> str:
        kind, _, trace = ei
        return "".join(traceback.format_tb(trace)) + getattr(kind, "__name__", "")

    def formatMessage(self, record: logging.LogRecord) -> str:
        line = super().formatMessage(record) + "".join(f" {name}={value}" for name, value in _fields(record).items())
        # A line break or a terminal's escape in a message could pass for another entry.
        return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in line)

    def formatTime(self, record: logging.LogRecord, datefmt: str | None = None) -> str:
        return _time(record)

    def format(self, record: logging.LogRecord) -> str:
        record.exc_text = None  # another handler may have left its own rendering here
        return super().format(record)


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": _time(record),
            "level": record.levelname.lower(),
            "logger": record.name,
            "host": socket.gethostname(),
            "pid": record.process,
            "message": record.getMessage(),
            **_fields(record),
        }
        if record.exc_info and (kind := record.exc_info[0]):
            frames = traceback.extract_tb(record.exc_info[2])
            line |= {"error": kind.__name__, "trace": [f"{at.filename}:{at.lineno} {at.name}" for at in frames]}
        return json.dumps(line, default=str)


def _time(record: logging.LogRecord) -> str:
    return dt.datetime.fromtimestamp(record.created, dt.UTC).isoformat(timespec="milliseconds")


def _fields(record: logging.LogRecord) -> dict[str, Any]:
    return {name: getattr(record, name) for name in _FIELDS if hasattr(record, name)}
