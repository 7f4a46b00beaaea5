"""Standard questions and their answer types."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cache, cached_property
from typing import Literal

from qa.catalog import data
from qa.catalog.data import CatalogError

DEFAULT_SET = "breast"
UNKNOWN = "Unknown"
NEGATIVE_OPTIONS = ("No", "None")


@dataclass(frozen=True)
class Question:
    """A `code` is a choice among staging codes. A `number` or `ratio` adds all of `range` to its options."""

    key: str
    title: str
    wordings: list[str]
    guidance: str
    options: list[str]
    type: Literal["choice", "code", "number", "ratio"] = "choice"
    range: list[int] = field(default_factory=list)
    unit: str = ""
    instruction: str = ""
    translations: dict[str, str] = field(default_factory=dict)
    mentions: dict[str, str] = field(default_factory=dict)
    mention: str = ""
    measures: list[str] = field(default_factory=list)
    bands: dict[str, list[int]] = field(default_factory=dict)
    cues: str = ""

    @cached_property
    def version(self) -> str:
        """Changes with anything that can change an answer or its confidence."""
        shown_only = ("title", "translations", "cues")
        return data.fingerprint({k: v for k, v in asdict(self).items() if k not in shown_only})

    @property
    def is_numeric(self) -> bool:
        return self.type in ("number", "ratio")

    @cached_property
    def numbers(self) -> list[str]:
        if not self.is_numeric:
            return []
        low, high = self.range
        if self.type == "number":
            return [str(n) for n in range(low, high + 1)]
        return [f"{n}/{m}" for m in range(low, high + 1) for n in range(m + 1)]

    @cached_property
    def all_options(self) -> list[str]:
        return self.numbers + self.options

    @property
    def silent_option(self) -> str | None:
        return UNKNOWN if UNKNOWN in self.options else None

    def wording_in(self, language: str) -> str:
        return self.translations.get(language, self.wordings[0])

    def option_named(self, text: str) -> str | None:
        """The option that a person meant, whatever their case, spacing or unit."""
        squeezed = _squeeze(text)
        if self.type == "number":
            squeezed = re.sub(r"[.,]0+$", "", squeezed.removesuffix(self.unit))
        if self.type == "code":
            squeezed = squeezed.removeprefix("p")
        return self._by_squeezed.get(squeezed)

    @cached_property
    def _by_squeezed(self) -> dict[str, str]:
        return {_squeeze(option): option for option in self.all_options}


@dataclass(frozen=True)
class Contradiction:
    message: str
    answers: dict[str, str]

    def holds(self, answers: Mapping[str, str]) -> bool:
        return all(re.fullmatch(pattern, answers.get(key, "")) for key, pattern in self.answers.items())


@dataclass(frozen=True)
class QuestionSet:
    name: str
    title: str
    questions: dict[str, Question]
    labels: dict[str, dict[str, str]]
    contradictions: list[Contradiction]

    def question(self, key: str) -> Question:
        if found := self.questions.get(key.strip().upper()):
            return found
        keys = list(self.questions)
        raise CatalogError(f"The set {self.name} has no question {key!r}. Its keys are {keys[0]} to {keys[-1]}.")

    def label(self, key: str, option: str, language: str) -> str:
        question = self.questions.get(key)
        if question and question.unit and option.isdigit():
            return f"{option} {question.unit}"
        return self.labels.get(language, {}).get(option, option)


def set_names() -> list[str]:
    return data.names_in("sets")


@cache
def question_set(name: str = DEFAULT_SET) -> QuestionSet:
    stored = data.load("sets", name, "question set")
    shared = {"instruction": stored.get("instruction", "")}
    return QuestionSet(
        name,
        stored["title"],
        {key: Question(key=key, **shared | fields) for key, fields in stored["questions"].items()},
        stored.get("labels", {}),
        [Contradiction(**rule) for rule in stored.get("contradictions", [])],
    )


def _squeeze(text: str) -> str:
    return "".join(text.split()).casefold()
