"""Shows messages that were made in English in the page's language, from `stored.po`."""

from functools import cache
from pathlib import Path
from string import Formatter

import polib
from django.conf import settings
from django.utils.formats import get_format
from django.utils.translation import get_language

from ccqa_core.messages import Message


def localised(message: object) -> str:
    """A message, a fixed text or an error. What the catalog lacks stays as it is."""
    text, catalog = str(message), _catalog(get_language())
    if not catalog or not isinstance(text, Message):
        return catalog.get(text, text)
    parts = {}
    for _, name, spec, _ in Formatter().parse(text.code):
        if name:
            value = text.parameters[name]
            parts[name] = localised(value) if isinstance(value, str) else localised_number(format(value, spec or ""))
    if translation := catalog.get(text.code):
        return translation.format_map(parts)
    return "".join(literal + parts.get(name or "", "") for literal, name, _, _ in Formatter().parse(text.code))


def localised_number(english: str) -> str:
    marks = {",": get_format("THOUSAND_SEPARATOR"), ".": get_format("DECIMAL_SEPARATOR")}
    return english.translate(str.maketrans(marks))


@cache
def _catalog(language: str) -> dict[str, str]:
    files = (Path(folder, language, "LC_MESSAGES", "stored.po") for folder in settings.LOCALE_PATHS)
    entries = [entry for file in files if file.is_file() for entry in polib.pofile(str(file)).translated_entries()]
    return {entry.msgid: entry.msgstr for entry in entries}
