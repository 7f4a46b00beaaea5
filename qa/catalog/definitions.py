"""Checks a question set's definition, from a built-in file, an upload or the editor, and builds the set."""

import json
import re
import tomllib
from dataclasses import replace
from functools import cache
from graphlib import CycleError
from itertools import chain
from typing import Any

from ccqa_core.messages import Message, joined
from qa.catalog import data, pattern_syntax, rules, staging
from qa.catalog.data import CatalogError
from qa.catalog.question_sets import QuestionSet, SummaryLayout
from qa.catalog.questions import NOT_APPLICABLE, UNKNOWN, YES_NO, Question, squeeze
from qa.catalog.sites import sites

FORMAT = 1
MAX_FILE_BYTES = 2**20
MAX_QUESTIONS = 200
MAX_OPTIONS = 100
MAX_NUMBERS = 5000
MAX_TEXT = 1500
MAX_PHRASES = 500
MAX_DECIMALS = 4
TYPES = ("choice", "yes_no", "code", "number", "ratio", "date", "text", "list")

_SET_SHAPE: dict[str, Any] = {
    "format": int,
    "title": str,
    "offered": bool,
    "instruction": str,
    "family": str,
    "labels_from": str,
    "editions": [str],
    "labels": {str: {str: str}},
    "questions": dict,
    "contradictions": [dict],
    "summary": dict,
}
_SUMMARY_SHAPE: dict[str, Any] = {
    "groups": {str: [str]},
    **{name: [str] for name in ("of_patient", "not_sided", "compared", "sites")},
    "cancer": str,
    "both_sides": {str: str},
}
_QUESTION_SHAPE: dict[str, Any] = {
    **dict.fromkeys(("title", "guidance", "type", "unit", "instruction", "mention", "cues", "family"), str),
    **dict.fromkeys(("finding", "all_clear", "meaning_id", "staging", "quantity"), str),
    **{name: [str] for name in ("wordings", "options", "measures", "derived", "terms")},
    "changing": bool,
    "decimals": int,
    "range": [int],
    "translations": {str: str},
    "synonyms": {str: [str]},
    "codes": {str: str},
    "mentions": {str: str},
    "bands": {str: [int]},
    "classes": {str: [int]},
    "not_when": {str: [str]},
    "formerly": {str: [str]},
}


def builtin_names() -> list[str]:
    return data.names_in("sets")


@cache
def builtin_definition(name: str) -> dict[str, Any]:
    """A set that extends another may go `without` some of its questions, and so without the rules that name them."""
    definition = data.load("sets", name, "question set")
    if not (gone := set(definition.pop("without", ()))):
        return definition

    def stays(rule: str) -> bool:
        return gone.isdisjoint(rule.split())

    questions = {key: each for key, each in definition["questions"].items() if key not in gone}
    for each in (each for each in questions.values() if "derived" in each):
        each["derived"] = list(filter(stays, each["derived"]))
    contradictions = [rule for rule in definition["contradictions"] if stays(rule["when"])]
    return definition | {"questions": questions, "contradictions": contradictions}


def read_definition(content: bytes) -> dict[str, Any]:
    if len(content) > MAX_FILE_BYTES:
        raise CatalogError("A question set's file takes at most 1 MB.")
    try:
        text = content.decode(json.detect_encoding(content))
        return json.loads(text) if text.lstrip().startswith("{") else tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise CatalogError(Message("The file is not a question set in JSON or TOML: {error}.", error=error)) from None


def build_questions(definition: dict[str, Any]) -> dict[str, Question]:
    """Without checking the rules between them."""
    _check_fields("The set", definition, _SET_SHAPE, ["title", "questions"])
    _require(definition.get("format", FORMAT) == FORMAT, "The set is in a format from a later release.")
    _require(len(definition["questions"]) <= MAX_QUESTIONS, f"A set takes at most {MAX_QUESTIONS} questions.")
    shared = {field: definition.get(field, "") for field in ("instruction", "family")}
    return {key: _question(key, stored, shared) for key, stored in definition["questions"].items()}


def build_set(name: str, definition: dict[str, Any], number: int = 0) -> QuestionSet:
    _require(re.fullmatch(r"[a-z0-9][a-z0-9-]{0,49}", name), "A set's name takes small letters, digits and hyphens.")
    questions = build_questions(definition)
    built = QuestionSet(
        name=name,
        number=number,
        title=definition["title"],
        questions=questions,
        offered=definition.get("offered", False),
        labels_from=definition.get("labels_from", ""),
        labels=definition.get("labels", {}),
        editions=definition.get("editions", []),
        contradictions=list(filter(None, (_contradiction(r, questions) for r in definition.get("contradictions", [])))),
        exclusions={key: _exclusions(each, questions) for key, each in questions.items() if each.not_when},
        derivations={key: _derivation(each, questions) for key, each in questions.items() if each.derived},
        summary=_summary(definition.get("summary", {})),
    )
    try:
        _ = built.asking_order
    except CycleError as error:
        raise CatalogError(Message("{key} is derived from itself.", key=error.args[1][0])) from None
    return built


def _question(key: str, stored: Any, shared: dict[str, str]) -> Question:
    _require(
        re.fullmatch(r"[A-Z][A-Z0-9_]{0,19}", key),
        Message("The key {key} must be capitals and digits, as in CQ3.", key=repr(key[:30])),
    )
    _check_fields(key, stored, _QUESTION_SHAPE, ["title", "wordings", "guidance"])
    _require(stored.get("type", "choice") in TYPES, f"{key} must have one of the types {', '.join(TYPES)}.")
    if stored.get("type") == "yes_no":
        stored = {"options": YES_NO} | stored | {"type": "choice"}
    question = Question(key=key, **{"options": [UNKNOWN]} | shared | stored)
    question = replace(question, formerly={o: names for o, names in question.formerly.items() if o in question.options})
    _require(question.title.strip(), f"{key} needs a title.")
    _require(len(question.wordings) == 2 and all(map(str.strip, question.wordings)), f"{key} needs two wordings.")
    _check_values(question)
    _check_readings(question)
    for pattern in [
        *question.mentions.values(),
        *question.measures,
        question.mention.replace("{}", "0"),
        question.cues,
        question.finding,
        question.all_clear,
    ]:
        _check_pattern(key, pattern)
    _require(
        bool(question.finding) == bool(question.all_clear),
        Message("{key} needs both finding and all_clear, or neither.", key=key),
    )
    if question.quantity == "nodes" and not question.finding:
        question = replace(question, finding=r"[1-9]\d*/\d+", all_clear=r"0/\d+")
    renamed = {name: option for option, names in question.formerly.items() for name in names}
    return replace(
        question,
        mentions={renamed.get(name, name): words for name, words in question.mentions.items()},
        synonyms={renamed.get(name, name): words for name, words in question.synonyms.items()},
        codes={renamed.get(name, name): code for name, code in question.codes.items()},
        bands={renamed.get(name, name): band for name, band in question.bands.items()},
    )


def _check_values(question: Question) -> None:
    key, options = question.key, question.options
    _require(all(0 < len(option.strip()) <= 100 for option in options), f"{key}: an option takes 1 to 100 characters.")
    most_decimals = MAX_DECIMALS if question.type == "number" else 0
    _require(0 <= question.decimals <= most_decimals, f"{key}: only a number has decimals, and at most {MAX_DECIMALS}.")
    if question.type in ("number", "ratio"):
        low, high = question.range if len(question.range) == 2 else (0, -1)
        _require(0 <= low < high < 10**9, Message("{key} needs a range of two whole numbers, from 0 up.", key=key))
        size = 0 if question.decimals else high - low if question.type == "number" else high**2 // 2
        _require(
            size <= MAX_NUMBERS,
            Message("{key}: the range makes more than {most:,} answers.", key=key, most=MAX_NUMBERS),
        )
    least = 1 if question.is_open else 2
    _require(least <= len(options) <= MAX_OPTIONS, f"{key} needs {least} to {MAX_OPTIONS} options.")
    _require(not question.is_written or UNKNOWN in options, f"{key} needs the option {UNKNOWN}.")
    _require(
        len(set(map(squeeze, question.all_options))) == len(question.all_options),
        Message("{key} has an option twice.", key=key),
    )
    names = [name for option in question.all_options for name in set(map(squeeze, question.names_of(option)))]
    _require(len(set(names)) == len(names), f"{key}: an option cannot take a name that another has had.")
    _require(NOT_APPLICABLE not in options, f"{key}: annotators always have the choice {NOT_APPLICABLE}.")
    bands = [*question.bands.values(), *question.classes.values()]
    _require(all(len(band) == 2 for band in bands), f"{key}: a band is two whole numbers.")


def _check_readings(question: Question) -> None:
    key, phrases = question.key, [*question.terms, *chain(*question.synonyms.values())]
    _require(len(phrases) <= MAX_PHRASES, f"{key} takes at most {MAX_PHRASES} synonyms and terms.")
    _require(all(re.search(r"\w", each) for each in phrases), f"{key}: a synonym or a term needs a letter or a digit.")
    _require(
        all(0 < len(code.strip()) <= 50 for code in question.codes.values()), f"{key}: a code takes 1 to 50 characters."
    )
    _require(
        not question.staging or (question.staging in staging.tables() and question.type == "code"),
        f"{key}: staging is for a code, and is one of {', '.join(staging.tables())}.",
    )
    fitting = "nodes" if question.type == "ratio" else "size" if question.is_numeric and question.unit == "mm" else ""
    _require(
        question.quantity in ("", fitting),
        f"{key}: the quantity is size, for a whole number in mm, or nodes, for a ratio.",
    )


def _exclusions(question: Question, questions: dict[str, Question]) -> list[rules.Comparison]:
    for key in question.not_when:
        _require(
            key in questions and key != question.key,
            Message("{key} depends on {other}, which is not another question of the set.", key=question.key, other=key),
        )
    return [rules.comparison(questions[key], text) for key, texts in question.not_when.items() for text in texts]


def _derivation(question: Question, questions: dict[str, Question]) -> list[rules.Rule]:
    derivation = []
    for line in question.derived:
        answer, _, when = line.partition(" when ")
        value = question.option_named(answer)
        _require(value and when, f"{question.key}: write a rule as one of its answers, the word when, and a condition.")
        derivation.append(rules.Rule(str(value), rules.condition(when, questions)))
    return derivation


def _contradiction(rule: Any, questions: dict[str, Question]) -> rules.Rule | None:
    """None for patterns about a question that the set no longer has."""
    _check_fields("A contradiction", rule, {"message": str, "when": str, "answers": {str: str}}, ["message"])
    if "answers" not in rule:
        _require(rule["message"].strip(), "A contradiction needs a message, the word when, and a condition.")
        try:
            return rules.Rule(rule["message"], rules.condition(rule.get("when", ""), questions))
        except CatalogError as error:
            raise CatalogError(
                joined(error, Message("It is the contradiction {message}.", message=repr(rule["message"])))
            ) from None
    for pattern in rule["answers"].values():
        _check_pattern("A contradiction", pattern)
    if not rule["answers"].keys() <= questions.keys():
        return None
    patterns = (rules.Comparison(questions[key], rules.PATTERN, (each,)) for key, each in rule["answers"].items())
    return rules.Rule(rule["message"], tuple(patterns))


def _summary(layout: Any) -> SummaryLayout:
    _check_fields("The summary", layout, _SUMMARY_SHAPE, [])
    # Format 1 marks a set on breast cancer by the words for that cancer.
    own_sites = layout.get("sites", ["breast"] if layout.get("cancer") else [])
    _require(set(own_sites) <= sites().keys(), f"The summary's sites must be among {', '.join(sites())}.")
    # Each tumour has a side of its own.
    not_sided = [key for key in layout.get("not_sided", []) if key not in layout.get("both_sides", {})]
    given: dict[str, Any] = {name: value for name, value in layout.items() if name != "cancer"}
    given |= {"sites": own_sites, "not_sided": not_sided}
    return SummaryLayout(**given)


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
        pattern_syntax.check(f"(?:{pattern})")
    except (re.error, OverflowError, RecursionError) as error:
        raise CatalogError(f"{owner} has a pattern that is not a regular expression: {error}.") from None


def _require(condition: object, message: str) -> None:
    if not condition:
        raise CatalogError(message)
