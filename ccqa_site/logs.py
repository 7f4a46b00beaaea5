import logging
import traceback
from typing import Any


class WithoutErrorText(logging.Formatter):
    """Logs where an exception arose and its type. Its message can quote a note or a question."""

    def formatException(self, ei: Any) -> str:
        kind, _, trace = ei
        return "".join(traceback.format_tb(trace)) + getattr(kind, "__name__", "")

    def format(self, record: logging.LogRecord) -> str:
        record.exc_text = None  # another handler may have left its own rendering here
        return super().format(record)
