"""Standard questions and their answer types."""

import re
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Literal

from ccqa_core.messages import Message, joined
from qa.catalog import data, patterns, values
from qa.catalog.staging import tables

# Raise it with any change, of code or of `readings.toml`, to what a calibrator is told: old ones then step aside.
METHOD = 2
DEFAULT_SET = "breast"
UNKNOWN = "Unknown"
NOT_APPLICABLE = "Does not apply"
NEGATIVE_OPTIONS = ("No", "None")
YES_NO = ["Yes", "No", UNKNOWN]
COMMON_LABELS = {
    "en": {UNKNOWN: "Not documented"},
    "fi": {"Yes": "Kyllä", "No": "Ei", UNKNOWN: "Ei kirjattu", NOT_APPLICABLE: "Ei sovellu"},
}
# No text is an answer that is spelt like one of these.
_SILENCES = ("notdocumented", "eikirjattu", "doesnotapply", "eisovellu")
_WRITTEN_OFFERS = {"date": "a day, month or year", "text": "a text", "list": "items parted by semicolons"}
_SCORED = (
    "key", "wordings", "guidance", "options", "type", "range", "unit", "instruction", "mentions", "mention", "measures",
    "bands", "synonyms", "terms", "staging", "quantity",
)  # fmt: skip


@dataclass(frozen=True)
class Question:
    """A `code` is a choice among staging codes. A whole `number` or a `ratio` adds all of `range` to its options.

    The other types have too many values to be listed, so the model writes those.
    """

    key: str
    title: str
    wordings: list[str]
    guidance: str
    options: list[str]
    type: Literal["choice", "code", "number", "ratio", "date", "text", "list"] = "choice"
    range: list[int] = field(default_factory=list)
    unit: str = ""
    decimals: int = 0
    instruction: str = ""
    translations: dict[str, str] = field(default_factory=dict)
    # In plain words: what else a record calls each option, and what it calls the question's subject.
    synonyms: dict[str, list[str]] = field(default_factory=dict)
    terms: list[str] = field(default_factory=list)
    # The table by which a size or a count of nodes gives the class, as a second reading.
    staging: str = ""
    # Of a number that is the tumour's size, or a ratio that is its nodes.
    quantity: Literal["", "size", "nodes"] = ""
    # By option, its code in one of the set's `editions`.
    codes: dict[str, str] = field(default_factory=dict)
    # A site's own regular expressions.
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
    # Rules such as "No when CQ13 >= 1". The first that holds gives the answer, and with none the model's stands.
    derived: list[str] = field(default_factory=list)
    # Of a number, the ranges within which two results agree, by name.
    classes: dict[str, list[int]] = field(default_factory=dict)
    # Set by an edit: the meaning that it kept, or a new one.
    meaning_id: str = ""
    # By option, its earlier names, the oldest first.
    formerly: dict[str, list[str]] = field(default_factory=dict)

    @cached_property
    def version(self) -> str:
        """Changes with anything that can change an answer or its confidence."""
        scored = {name: getattr(self, name) for name in _SCORED}
        scored |= {"method": METHOD, "table": asdict(tables()[self.staging]) if self.staging in tables() else None}
        return data.fingerprint(scored | ({"decimals": self.decimals} if self.decimals else {}))

    @cached_property
    def meaning(self) -> str:
        """Corrections, disputes and labels hold for as long as this stays the same."""
        return self.meaning_id or data.fingerprint([self.type, self.wordings, self.options, self.unit])

    @property
    def is_numeric(self) -> bool:
        return self.type in ("number", "ratio") and not self.decimals

    @property
    def is_written(self) -> bool:
        return self.type in ("date", "text", "list") or bool(self.decimals)

    @property
    def is_open(self) -> bool:
        """Whether a person types the answer, rather than picks it."""
        return self.is_numeric or self.is_written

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
        return bool(self.finding) and self.matches(self.finding, option)

    def misses(self, truth: str, answer: str | None) -> bool:
        """Whether the answer is a false all-clear, as N0 for a patient with involved nodes."""
        return bool(answer and self.is_finding(truth) and self.matches(self.all_clear, answer))

    def matches(self, pattern: str, option: str) -> bool:
        """A pattern that was written for an option's earlier name goes on matching it."""
        return any(patterns.is_whole_answer(self.key, pattern, name) for name in self.names_of(option))

    def pattern(self, source: str) -> patterns.Pattern:
        """One of its own, to look for in a record."""
        return patterns.pattern(self.key, source)

    def names_of(self, option: str) -> list[str]:
        """The oldest first."""
        return [*self.formerly.get(option, ()), option]

    def as_named_in(self, other: "Question", value: str) -> str:
        """The value as another version of this question spells it."""
        return value if other is self else other.option_named(self.names_of(value)[0]) or value

    def number_of(self, value: str) -> float | None:
        return float(value) if self.type == "number" and re.fullmatch(r"[0-9]+(\.[0-9]+)?", value) else None

    def agrees(self, one: str, other: str) -> bool:
        """T1 and T1c do, and so do two numbers of one class."""
        if self.type == "code":
            return one.startswith(other) or other.startswith(one)
        return self.class_of(one) == self.class_of(other)

    def class_of(self, value: str) -> str:
        number = int(value) if value.isdecimal() else -1
        return next((name for name, (low, high) in self.classes.items() if low <= number <= high), value)

    def wording_in(self, language: str) -> str:
        return self.translations.get(language, self.wordings[0])

    def option_named(self, text: str) -> str | None:
        """The option that a person meant, whatever their case, spacing or unit."""
        squeezed = squeeze(text)
        if squeezed in self._by_squeezed:
            return self._by_squeezed[squeezed]
        if self.is_written:
            return None if squeezed in _SILENCES else self._written(text)
        if self.type == "number":
            squeezed = re.sub(r"[.,]0+$", "", squeezed.removesuffix(self.unit))
        if self.type == "code":
            squeezed = squeezed.removeprefix("p")
        return self._by_squeezed.get(squeezed)

    @property
    def offer(self) -> str:
        ends = self.numbers or self.range
        numbers = joined(Message("{least} to {most}", least=ends[0], most=ends[-1]), self.unit.rstrip()) if ends else ""
        return joined(_WRITTEN_OFFERS.get(self.type, numbers), ", ".join(self.options), separator=", ")

    def _written(self, text: str) -> str | None:
        if self.type != "number":
            return {"date": values.date_in, "list": values.list_in}.get(self.type, values.text_in)(text)
        number = values.number_in(text, self.unit, self.decimals)
        return str(number) if number is not None and self.range[0] <= number <= self.range[1] else None

    @cached_property
    def _by_squeezed(self) -> dict[str, str]:
        return {squeeze(name): option for option in self.all_options for name in self.names_of(option)}


def common_label(option: str, language: str) -> str:
    return COMMON_LABELS.get(language, {}).get(option, option)


def squeeze(text: str) -> str:
    return "".join(text.split()).casefold()
