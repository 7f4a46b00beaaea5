"""The type of answer that a person gives a question of their own, such as a date or one of some options."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

from ccqa_core.messages import Message
from qa.catalog.data import CatalogError
from qa.catalog.definitions import MAX_DECIMALS, build_questions
from qa.catalog.questions import COMMON_LABELS, UNKNOWN, YES_NO, Question, squeeze
from qa.catalog.words import share_found

# The model tells what kind of reply the question wants, as in the chart.
ANY = ""
# A trial's criterion: Yes is met, and No is not met.
CRITERION = "criterion"
WITH_OPTIONS = ("choice", "code")
# The model scores the options of these, and writes the others.
SCORED = (*WITH_OPTIONS, "ratio")
LARGEST_NUMBER, LARGEST_IN_RATIO = 10**9 - 1, 60

_OPTION_OF_LABEL = {squeeze(label): option for own in COMMON_LABELS.values() for option, label in own.items()}
_COUNT = re.compile(r"([\d.,]+) ([^\W\d_][^\d]{3,})")


@dataclass(frozen=True)
class Field:
    """`type` is one of a question set's, or one of the two above."""

    type: str = ANY
    options: tuple[str, ...] = ()
    unit: str = ""

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Field":
        return cls(stored.get("type", ANY), tuple(stored.get("options", ())), stored.get("unit", ""))

    def as_dict(self) -> dict[str, Any]:
        """Empty for `ANY`, so that such a question is the one that the chart asks."""
        fields = {"type": self.type, "options": list(self.options), "unit": self.unit}
        return {name: value for name, value in fields.items() if value}

    def definition(self, title: str, text: str) -> dict[str, Any]:
        """As a question set holds it. Whether its answer can change is not known, so it is taken to."""
        by_type: dict[str, dict[str, Any]] = {
            ANY: {"type": "text", "options": YES_NO},
            CRITERION: {"type": "yes_no"},
            "number": {"unit": self.unit, "decimals": MAX_DECIMALS, "range": [0, LARGEST_NUMBER]},
            "ratio": {"range": [0, LARGEST_IN_RATIO]},
            **{each: {"options": [*self.options, UNKNOWN]} for each in WITH_OPTIONS},
        }
        shared = {"title": title, "wordings": [text, text], "guidance": "", "type": self.type, "changing": True}
        return shared | by_type.get(self.type, {})

    def question(self, key: str, title: str, text: str) -> Question:
        return build_questions({"title": title, "questions": {key: self.definition(title, text)}})[key]

    def read(self, text: str, asked: str = "") -> str | None:
        """The value in its one spelling. A number may be followed by what `asked` counts, as in "6 cycles"."""
        text = _OPTION_OF_LABEL.get(squeeze(text), text)
        if self.type == "number" and (count := _COUNT.fullmatch(text)) and asked and share_found(count[2], asked) == 1:
            text = count[1] if not self.unit else text
        value = self._question.option_named(text)
        if self.type == "number" and value not in (None, UNKNOWN):
            return format(Decimal(str(value)).normalize(), "f")
        return value

    def meant(self, text: str) -> str:
        """What a person typed."""
        if (value := self.read(text)) is None:
            offer = self._question.offer
            raise CatalogError(Message("The answer is not one that this question takes: {options}.", options=offer))
        return value

    @cached_property
    def _question(self) -> Question:
        return self.question("Q", "?", "?")


def in_english(value: str) -> str:
    """A free answer says Yes, No and Not documented in its asker's language."""
    return _OPTION_OF_LABEL.get(squeeze(value), value)
