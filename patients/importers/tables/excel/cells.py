"""A cell's value as text."""

import datetime as dt
from collections.abc import Iterable
from typing import Any

from openpyxl.utils.escape import unescape

from patients.importers.documents.markup.symbols import in_font
from patients.importers.documents.markup.tree import STRUCK, Look
from patients.importers.documents.markup.wording import Run, worded
from patients.importers.tables.excel.numbers import shown_number, shown_text

OBJECTS = "The workbook has a text box, a picture, a form's control or an embedded object, which is not read."


def shown(value: Any, number_format: str, look: Look) -> str:
    if isinstance(value, str):
        return shown_runs([(value, look)], number_format)
    if isinstance(value, bool):
        text = str(value).upper()
    elif isinstance(value, dt.datetime):
        value = (value + dt.timedelta(milliseconds=500)).replace(microsecond=0)
        text = str(value.date() if value.time() == dt.time() else value)
    else:
        text = in_font(shown_number(value, number_format), look.font) if isinstance(value, int | float) else str(value)
    return worded([Run(text, STRUCK)]) if look.struck else text


def shown_runs(runs: Iterable[tuple[str, Look]], number_format: str = "") -> str:
    """Of a text whose parts have fonts of their own."""
    text = worded(Run(in_font(unescape(text), look.font), STRUCK * look.struck, look.shift) for text, look in runs)
    return text and shown_text(text, number_format)
