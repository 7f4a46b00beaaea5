"""Reads a JSONL file of free questions with their answers."""

import json
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients.importers.decoding import decode
from patients.importers.files import InputFile
from qa.pipeline.submission import cleaned_question

MAX_MB, MAX_QUESTIONS = 10, 2000
MAX_TEXTS, MAX_TEXT_LENGTH = 50, 2000


@dataclass(frozen=True)
class Line:
    where: str
    identifier: str
    question: str
    expected: list[str]
    evidence: list[str]


def read_questions(file: InputFile) -> tuple[list[Line], list[dict[str, str]]]:
    """The good lines, and where and why the others are not. A reason never repeats the line."""
    if file.size > MAX_MB * 2**20:
        raise Refusal(_("A file of questions takes at most %(most)s MB.") % {"most": MAX_MB})
    texts = {number: text for number, text in enumerate(decode(file.content()).split("\n"), 1) if text.strip()}
    if len(texts) > MAX_QUESTIONS:
        raise Refusal(_("A file takes at most %(most)s questions. Split it.") % {"most": MAX_QUESTIONS})
    lines, rejected = [], []
    for number, text in texts.items():
        where = _("line %(number)s") % {"number": number}
        try:
            lines.append(_line(where, text))
        except Refusal as refusal:
            rejected.append({"where": where, "reason": str(refusal)})
    return lines, rejected


def _line(where: str, text: str) -> Line:
    try:
        given = json.loads(text, parse_int=str, parse_float=str)
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, dict):
        raise Refusal(_("It is not one JSON object."))
    given = {name.strip().lower(): value for name, value in given.items()}
    found = {name: _texts(name, given.get(name)) for name in ("patient_id", "question", "answer", "evidence")}
    for name in ("patient_id", "question", "answer"):
        if not found[name]:
            raise Refusal(_("It has no %(key)s.") % {"key": name})
        if len(found[name]) > 1 and name != "answer":
            raise Refusal(_("It has more than one %(key)s.") % {"key": name})
    return Line(
        where, found["patient_id"][0], cleaned_question(found["question"][0]), found["answer"], found["evidence"]
    )


def _texts(name: str, value: object) -> list[str]:
    if isinstance(value, bool) and name == "answer":
        return ["Yes" if value else "No"]
    values: list[Any] = value if isinstance(value, list) else [] if value is None else [value]
    if len(values) > MAX_TEXTS or not all(isinstance(each, str) and len(each) <= MAX_TEXT_LENGTH for each in values):
        message = _("Its %(key)s must be a text of at most %(length)s characters, or a list of up to %(most)s such.")
        raise Refusal(message % {"key": name, "length": MAX_TEXT_LENGTH, "most": MAX_TEXTS})
    cleaned = (each.replace("\0", "").encode(errors="replace").decode().strip() for each in values)
    return list(filter(None, cleaned))
