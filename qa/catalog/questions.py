"""Standard questions and their answer types."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Literal

from qa.catalog import data
from qa.catalog.data import CatalogError

DEFAULT_SET = "breast"
UNKNOWN = "Unknown"
NOT_APPLICABLE = "Does not apply"
NEGATIVE_OPTIONS = ("No", "None")
_COMMON_LABELS = {
    "en": {UNKNOWN: "Not documented"},
    "fi": {"Yes": "Kyllä", "No": "Ei", UNKNOWN: "Ei kirjattu", NOT_APPLICABLE: "Ei sovellu"},
}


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
    # By another question's key, the answers to it with which this one does not apply.
    not_when: dict[str, list[str]] = field(default_factory=dict)
    # Under which name a recipe may have its own way with this question.
    family: str = ""
    # Patterns for whole answers: those that report a finding, and those that say there is none.
    finding: str = ""
    all_clear: str = ""
    # Whether the true answer can change with time, as a therapy does. A verification then holds for its record only.
    changing: bool = False

    @cached_property
    def version(self) -> str:
        """Changes with anything that can change an answer or its confidence."""
        shown_only = ("title", "translations", "cues", "not_when", "family", "finding", "all_clear", "changing")
        return data.fingerprint({k: v for k, v in asdict(self).items() if k not in shown_only})

    @cached_property
    def meaning(self) -> str:
        """Changes with anything after which an earlier answer may no longer answer it."""
        return data.fingerprint([self.type, self.wordings, self.options, self.unit])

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

    def is_finding(self, option: str) -> bool:
        return bool(self.finding and re.fullmatch(self.finding, option))

    def misses(self, truth: str, answer: str | None) -> bool:
        """Whether the answer is a false all-clear, as N0 for a patient with involved nodes."""
        return bool(answer and self.is_finding(truth) and re.fullmatch(self.all_clear, answer))

    def wording_in(self, language: str) -> str:
        return self.translations.get(language, self.wordings[0])

    def option_named(self, text: str) -> str | None:
        """The option that a person meant, whatever their case, spacing or unit."""
        squeezed = squeeze(text)
        if squeezed in self._by_squeezed:
            return self._by_squeezed[squeezed]
        if self.type == "number":
            squeezed = re.sub(r"[.,]0+$", "", squeezed.removesuffix(self.unit))
        if self.type == "code":
            squeezed = squeezed.removeprefix("p")
        return self._by_squeezed.get(squeezed)

    @property
    def offer(self) -> str:
        numbers = [f"{self.numbers[0]} to {self.numbers[-1]} {self.unit}".strip()] if self.is_numeric else []
        return ", ".join(numbers + self.options)

    @cached_property
    def _by_squeezed(self) -> dict[str, str]:
        return {squeeze(option): option for option in self.all_options}


@dataclass(frozen=True)
class Contradiction:
    message: str
    answers: dict[str, str]

    def holds(self, answers: Mapping[str, str]) -> bool:
        return all(key in answers and re.fullmatch(pattern, answers[key]) for key, pattern in self.answers.items())


@dataclass(frozen=True)
class SummaryLayout:
    """How a set's answers are laid out. The lists hold keys of questions."""

    groups: dict[str, list[str]] = field(default_factory=dict)
    # With two cancers, these are still asked once, of the whole record; and these of a period, but of neither side.
    of_patient: list[str] = field(default_factory=list)
    not_sided: list[str] = field(default_factory=list)
    # On these, what each pathology report states is compared.
    compared: list[str] = field(default_factory=list)
    # The words by which a pathology report states a breast cancer, and the answer that means one on each side.
    cancer: str = ""
    both_sides: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class QuestionSet:
    name: str
    number: int
    title: str
    questions: dict[str, Question]
    # Whether clinicians are offered its questions as they type.
    offered: bool = False
    # A set whose gold labels serve where this one has none.
    labels_from: str = ""
    labels: dict[str, dict[str, str]] = field(default_factory=dict)
    contradictions: list[Contradiction] = field(default_factory=list)
    summary: SummaryLayout = field(default_factory=SummaryLayout)

    @property
    def groups(self) -> dict[str, list[Question]]:
        """Every question once. Those that the layout does not name come last, under no title."""
        titles = {key: title for title, keys in self.summary.groups.items() for key in keys if key in self.questions}
        groups: dict[str, list[Question]] = {}
        for key, question in ({key: self.questions[key] for key in titles} | self.questions).items():
            groups.setdefault(titles.get(key, ""), []).append(question)
        return groups

    def translated(self, title: str, language: str) -> str:
        return self.labels.get(language, {}).get(title, title)

    def question(self, key: str) -> Question:
        if found := self.questions.get(key.strip().upper()):
            return found
        keys = ", ".join(self.questions) or "none"
        raise CatalogError(f"The set {self.name} has no question {key!r}. Its keys: {keys}.")

    def label(self, key: str, option: str, language: str) -> str:
        question = self.questions.get(key)
        if question and question.unit and option.isdigit():
            return f"{option} {question.unit}"
        return self.labels.get(language, {}).get(option) or common_label(option, language)

    def option_meant(self, key: str, text: str) -> str:
        """What a person typed: an option, or its label in any language."""
        question, languages = self.question(key), {*self.labels, *_COMMON_LABELS}
        if option := question.option_named(text):
            return option
        labelled = {
            option
            for option in question.options
            for language in languages
            if squeeze(self.label(question.key, option, language)) == squeeze(text)
        }
        if len(labelled) != 1:
            raise CatalogError(f"The answer is not one that {question.key} takes: {question.offer}.")
        return labelled.pop()

    def excluded_by(self, key: str, answers: Mapping[str, str]) -> str | None:
        """The key of the question whose answer means that this one does not apply."""
        return next(
            (other for other, values in self.questions[key].not_when.items() if answers.get(other) in values), None
        )

    def related_keys(self, key: str) -> set[str]:
        """Those that share a rule with it."""
        rules = [set(rule.answers) for rule in self.contradictions]
        rules += [{question.key, other} for question in self.questions.values() for other in question.not_when]
        return {other for keys in rules if key in keys for other in keys}

    def broken_rules(self, answers: Mapping[str, str]) -> list[tuple[str, list[str]]]:
        """Each as its message, and the keys of the answers that cannot all be true."""
        broken = [(f"{rule.message}.", list(rule.answers)) for rule in self.contradictions if rule.holds(answers)]
        for key, value in answers.items():
            if value not in (UNKNOWN, *NEGATIVE_OPTIONS) and (other := self.excluded_by(key, answers)):
                message = f"{key} does not apply when {other} is {answers[other]}, yet has an answer."
                broken.append((message, [key, other]))
        return broken


def common_label(option: str, language: str) -> str:
    return _COMMON_LABELS.get(language, {}).get(option, option)


def squeeze(text: str) -> str:
    return "".join(text.split()).casefold()
