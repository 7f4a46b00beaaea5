"""Checks a question set's definition, from a built-in file, an upload or the editor, and builds the set."""

import json
import re
import tomllib
from dataclasses import MISSING, fields
from functools import cache
from typing import Any

from qa.catalog import data
from qa.catalog.data import CatalogError
from qa.catalog.questions import NOT_APPLICABLE, Contradiction, Question, QuestionSet, SummaryLayout, squeeze

FORMAT = 1
MAX_FILE_BYTES = 2**20
MAX_QUESTIONS = 200
MAX_OPTIONS = 100
MAX_NUMBERS = 5000
MAX_TEXT = 1500
TYPES = ("choice", "code", "number", "ratio")

_SET_SHAPE: dict[str, Any] = {
    "format": int,
    "title": str,
    "offered": bool,
    "instruction": str,
    "family": str,
    "labels_from": str,
    "labels": {str: {str: str}},
    "questions": dict,
    "contradictions": [dict],
    "summary": dict,
}
_SUMMARY_SHAPE: dict[str, Any] = {
    "groups": {str: [str]},
    **{name: [str] for name in ("of_patient", "not_sided", "compared")},
    "cancer": str,
    "both_sides": {str: str},
}
_QUESTION_SHAPE: dict[str, Any] = {
    **dict.fromkeys(("title", "guidance", "type", "unit", "instruction", "mention", "cues", "family"), str),
    **dict.fromkeys(("finding", "all_clear"), str),
    **{name: [str] for name in ("wordings", "options", "measures")},
    "changing": bool,
    "range": [int],
    "translations": {str: str},
    "mentions": {str: str},
    "bands": {str: [int]},
    "not_when": {str: [str]},
}


def builtin_names() -> list[str]:
    return data.names_in("sets")


@cache
def builtin_definition(name: str) -> dict[str, Any]:
    return data.load("sets", name, "question set")


def read_definition(content: bytes) -> dict[str, Any]:
    if len(content) > MAX_FILE_BYTES:
        raise CatalogError("A question set's file takes at most 1 MB.")
    try:
        text = content.decode(json.detect_encoding(content))
        return json.loads(text) if text.lstrip().startswith("{") else tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise CatalogError(f"The file is not a question set in JSON or TOML: {error}.") from None


def build_set(name: str, definition: dict[str, Any], number: int = 0) -> QuestionSet:
    _require(re.fullmatch(r"[a-z0-9][a-z0-9-]{0,49}", name), "A set's name takes small letters, digits and hyphens.")
    _check_fields("The set", definition, _SET_SHAPE, ["title", "questions"])
    _require(definition.get("format", FORMAT) == FORMAT, "The set is in a format from a later release.")
    _require(len(definition["questions"]) <= MAX_QUESTIONS, f"A set takes at most {MAX_QUESTIONS} questions.")
    shared = {field: definition.get(field, "") for field in ("instruction", "family")}
    questions = {key: _question(key, stored, shared) for key, stored in definition["questions"].items()}
    for question in questions.values():
        for key, values in question.not_when.items():
            _require(
                key in questions and key != question.key,
                f"{question.key} depends on {key}, which is not another question of the set.",
            )
            for value in values:
                _require(
                    value in questions[key].all_options,
                    f"{question.key} depends on {key} being {value}, which it cannot be.",
                )
    return QuestionSet(
        name=name,
        number=number,
        title=definition["title"],
        questions=questions,
        offered=definition.get("offered", False),
        labels_from=definition.get("labels_from", ""),
        labels=definition.get("labels", {}),
        contradictions=[_contradiction(rule) for rule in definition.get("contradictions", [])],
        summary=_summary(definition.get("summary", {})),
    )


def _question(key: str, stored: Any, shared: dict[str, str]) -> Question:
    _require(
        re.fullmatch(r"[A-Z][A-Z0-9_]{0,19}", key), f"The key {key[:30]!r} must be capitals and digits, as in CQ3."
    )
    required = [each.name for each in fields(Question)[1:] if each.default is MISSING is each.default_factory]
    _check_fields(key, stored, _QUESTION_SHAPE, required)
    question = Question(key=key, **shared | stored)
    _require(question.type in TYPES, f"{key} must have one of the types {', '.join(TYPES)}.")
    _require(question.title.strip(), f"{key} needs a title.")
    _require(len(question.wordings) == 2 and all(map(str.strip, question.wordings)), f"{key} needs two wordings.")
    _require(
        all(0 < len(option.strip()) <= 100 for option in question.options),
        f"{key}: an option takes 1 to 100 characters.",
    )
    if question.is_numeric:
        low, high = question.range if len(question.range) == 2 else (0, -1)
        _require(0 <= low < high < 10**9, f"{key} needs a range of two whole numbers, from 0 up.")
        size = high - low if question.type == "number" else high**2 // 2
        _require(size <= MAX_NUMBERS, f"{key}: the range makes more than {MAX_NUMBERS:,} answers.")
    least = 1 if question.is_numeric else 2
    _require(least <= len(question.options) <= MAX_OPTIONS, f"{key} needs {least} to {MAX_OPTIONS} options.")
    _require(len(set(map(squeeze, question.all_options))) == len(question.all_options), f"{key} has an option twice.")
    _require(NOT_APPLICABLE not in question.options, f"{key}: annotators always have the choice {NOT_APPLICABLE}.")
    _require(all(len(band) == 2 for band in question.bands.values()), f"{key}: a band is two whole numbers.")
    for pattern in [
        *question.mentions.values(),
        *question.measures,
        question.mention.replace("{}", "0"),
        question.cues,
        question.finding,
        question.all_clear,
    ]:
        _check_pattern(key, pattern)
    _require(bool(question.finding) == bool(question.all_clear), f"{key} needs both finding and all_clear, or neither.")
    return question


def _contradiction(rule: Any) -> Contradiction:
    _check_fields("A contradiction", rule, {"message": str, "answers": {str: str}}, ["message", "answers"])
    for pattern in rule["answers"].values():
        _check_pattern("A contradiction", pattern)
    return Contradiction(**rule)


def _summary(layout: Any) -> SummaryLayout:
    _check_fields("The summary", layout, _SUMMARY_SHAPE, [])
    _check_pattern("The summary", layout.get("cancer", ""))
    return SummaryLayout(**layout)


def _check_fields(owner: str, stored: Any, shapes: dict[str, Any], required: list[str]) -> None:
    _require(isinstance(stored, dict), f"{owner} must be a table of fields.")
    for name in required:
        _require(name in stored, f"{owner} lacks the field {name}.")
    for name, value in stored.items():
        _require(name in shapes, f"{owner} has the unknown field {name[:30]!r}.")
        _require(
            _fits(value, shapes[name]),
            f"{owner}: {name} is of the wrong kind, has a broken character, or is over {MAX_TEXT:,} characters.",
        )


def _fits(value: Any, shape: Any) -> bool:
    if isinstance(shape, list):
        return isinstance(value, list) and all(_fits(each, shape[0]) for each in value)
    if isinstance(shape, dict):
        return isinstance(value, dict) and all(
            _fits(name, str) and _fits(each, shape[str]) for name, each in value.items()
        )
    return type(value) is shape and (
        shape is not str or (len(value) <= MAX_TEXT and not re.search("[\0\ud800-\udfff]", value))
    )


def _check_pattern(owner: str, pattern: str) -> None:
    try:
        re.compile(f"(?:{pattern})")
    except (re.error, OverflowError, RecursionError) as error:
        raise CatalogError(f"{owner} has a pattern that is not a regular expression: {error}.") from None


def _require(condition: object, message: str) -> None:
    if not condition:
        raise CatalogError(message)
