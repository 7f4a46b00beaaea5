"""Character recognition by Tesseract. A picture goes to it through a pipe, so no patient's page is left on disk."""

import io
import os
import shutil
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

from PIL import Image

from ccqa_core.messages import Message
from patients.importers.documents.pages.pieces import Box, Piece

# About half of the misread words are under it, and 1 to 12 % of the right ones: see benchmarks/ocr.py.
DOUBTFUL_BELOW = 0.9
LANGUAGES = ("eng", "fin", "swe")
POSTPONED = "The text will be recognised during the import."
MAX_PAGES = 500
MAX_SECONDS = 120

_CODES = dict(zip(("en", "fi", "sv"), LANGUAGES, strict=True))
_postponed = ContextVar("postponed", default=False)


class Unrecognised(Exception):
    """The message names the cause."""


@contextmanager
def postponed() -> Iterator[None]:
    """Within it scans are left unread, as in a web request, which cannot wait for them."""
    token = _postponed.set(True)
    try:
        yield
    finally:
        _postponed.reset(token)


def is_postponed() -> bool:
    return _postponed.get()


def program() -> str | None:
    """The machine's own, or else the one that `make` put in the virtual environment."""
    found = [shutil.which("tesseract", path=path) for path in (None, Path(sys.prefix, "tesseract", "bin"))]
    return min(filter(None, found), key=lambda path: len(_lacking(path)), default=None)


def missing() -> str:
    """A sentence on what is not installed, if anything."""
    if not (path := program()):
        return "Tesseract, which reads scans, is not installed."
    if lacking := _lacking(path):
        return Message("Tesseract, which reads scans, lacks the languages {names}.", names=", ".join(lacking))
    return ""


def obstacle(pages_done: int = 0) -> str:
    """A sentence on why one more page of a document cannot be recognised now, if it cannot."""
    if pages_done >= MAX_PAGES:
        return Message("At most {most} scanned pages of a document are read.", most=MAX_PAGES)
    return missing() or (POSTPONED if is_postponed() else "")


def recognise(image: Image.Image, one_block: bool = False) -> list[list[Piece]]:
    """The lines of an upright picture, with both boxes of each word in pixels."""
    image.save(picture := io.BytesIO(), "PPM")
    lines = _lines(picture.getvalue(), "+".join(LANGUAGES), one_block)
    # Given several languages, Tesseract keeps to the first while it can, and is sure that "på" is "pa".
    for language, words in _by_language(lines).items():
        again = {each.box: each for line in _lines(picture.getvalue(), language, one_block) for each in line}
        for word in words:
            other = again.get(word.box)
            if other and (other.confidence or 0) > (word.confidence or 0) - 0.1:
                word.text, word.confidence = other.text, other.confidence
    return lines


def _by_language(lines: list[list[Piece]]) -> dict[str, list[Piece]]:
    """The words that are not in English. A short line is taken to be in the language of its page."""
    texts = [" ".join(word.text for word in line if (word.confidence or 0) > 0.6).lower() for line in lines]
    found: dict[str, list[Piece]] = defaultdict(list)
    if len(whole := " ".join(texts).split()) > max(2, sum(map(len, lines)) / 2):
        usual = _identifier().classify(" ".join(whole))[0]
        for line, text in zip(lines, texts, strict=True):
            code = _identifier().classify(text)[0] if sum(map(str.isalpha, text)) > 20 else usual
            found[_CODES[usual if code == "en" and usual != "en" and len(text) < 50 else code]] += line
    return {language: words for language, words in found.items() if language != LANGUAGES[0]}


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE)
    identifier.set_languages(list(_CODES))
    return identifier


def _lines(picture: bytes, languages: str, one_block: bool) -> list[list[Piece]]:
    options = ["-l", languages, "--psm", "6" if one_block else "3", "-c", "tessedit_create_tsv=1"]
    try:
        table = _run(program() or "tesseract", "stdin", "stdout", *options, data=picture)
    except subprocess.TimeoutExpired:
        raise Unrecognised(Message("Tesseract took over {seconds} seconds for a page.", seconds=MAX_SECONDS)) from None
    except (OSError, subprocess.CalledProcessError):
        raise Unrecognised("Tesseract failed.") from None
    rows = [row for line in table.split("\n") if (row := line.split("\t"))[0] == "5" and row[11].strip()]
    return [[_piece(row) for row in line] for _, line in groupby(rows, key=lambda row: row[1:5])]


def _piece(row: list[str]) -> Piece:
    left, top, width, height = map(int, row[6:10])
    box = Box(left, top, left + width, top + height)
    return Piece(row[11].strip(), box, box, round(max(float(row[10]), 0) / 100, 2))


@cache
def _lacking(path: str) -> tuple[str, ...]:
    try:
        installed = _run(path, "--list-langs").split()
    except (OSError, subprocess.SubprocessError):
        installed = []
    return tuple(language for language in LANGUAGES if language not in installed)


def _run(*command: str, data: bytes = b"") -> str:
    # More threads take the model's cores, and gain little.
    environment = os.environ | {"OMP_THREAD_LIMIT": "1"}
    done = subprocess.run(command, input=data, capture_output=True, env=environment, timeout=MAX_SECONDS, check=True)
    return done.stdout.decode(errors="replace")
