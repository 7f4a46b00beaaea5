"""A plan in the flat shape of its form. It may be unfinished or contradict itself: `building` says so."""

import re
from dataclasses import dataclass, field, replace
from string import ascii_uppercase
from typing import Any

from ccqa_core.messages import Message
from qa.cohorts.errors import Declined
from qa.cohorts.generation.composing.amounts import number
from qa.cohorts.generation.composing.parts import Bounds
from qa.cohorts.linking.answers import Answer

MAX_ROWS, MAX_GROUPS = 16, 3
# What a row can be besides an event or a column of person.
BORN, AGE_NOW, ANSWER = "born", "age now", "answer"

_NUMBER = r"-?\d{1,9}(?:[.,]\d{1,6})?"
_LIMIT = rf"(>=|<=|>|<|=)?\s*({_NUMBER})\s*(\+)?\s*"


@dataclass
class Row:
    """One criterion.

    Its `role` is to narrow the "cohort", to be the "index" event that is measured or followed from, to be the "outcome"
    that is counted among the cohort, or only to be the "anchor" of another row's timing. Its `logic` joins it to the
    last row of that role, and "or" binds closer than "and". Limits are text, as in "> 60" and "18-64".
    """

    kind: str = "Condition"
    role: str = "cohort"
    logic: str = "and"
    # Each an id and a name.
    concepts: list[list[Any]] = field(default_factory=list)
    only_these: bool = False
    # It leaves out the concepts of the other rows of its kind.
    others: bool = False
    # The ids of a trait, the options of an answer, or the names of abstracted events.
    values: list[str] = field(default_factory=list)
    question: str = ""
    first: bool = False
    since: str = ""
    until: str = ""
    age: str = ""
    value: str = ""
    unit: str = ""
    days: str = ""
    times: str = ""
    distinct: str = ""
    relation: str = ""
    anchor: str = ""
    window: str = ""


@dataclass
class Outline:
    measure: str = "patients"
    rows: list[Row] = field(default_factory=list)
    statistics: list[str] = field(default_factory=lambda: ["mean"])
    quantity: str = "age"
    days_a_unit: float = 1
    per: int = 100
    # Each is what `Group.by` takes, or a question.
    groups: list[str] = field(default_factory=list)
    bands: str = ""
    top: int | None = None
    change: bool = False
    since: str = ""
    until: str = ""
    follow_up: str = "observation"
    washout: int = 0
    risk_from: int = 0
    risk_until: int | None = None
    earlier: str = "excluded"
    cases: str = "during"
    step: int = 6
    horizon: int = 10
    depth: int = 3
    # The title and the unit of each abstracted question that it names.
    questions: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Outline":
        return replace(cls(**stored), rows=[Row(**row) for row in stored.get("rows", ())])

    def name_question(self, answer: Answer) -> str:
        name = f"{','.join(answer.sets)}:{answer.key}"
        self.questions[name] = [answer.title, answer.unit]
        return name

    def remove(self, index: int) -> None:
        """The rows that were timed by it keep their timing and lose their anchor, so that the gap shows."""
        del self.rows[index]
        for row in self.rows:
            if row.anchor >= letter(index):
                row.anchor = chr(ord(row.anchor) - 1) if row.anchor > letter(index) else ""


def letter(index: int) -> str:
    return ascii_uppercase[index]


def read_limits(text: str) -> Bounds:
    text = text.replace("≥", ">=").replace("≤", "<=").replace("–", "-").replace("and", " ").strip()
    if span := re.fullmatch(rf"({_NUMBER})\s*(?:-|to)\s*({_NUMBER})", text):
        found = [(">=", span[1]), ("<=", span[2])]
    elif len(text) < 60 and re.fullmatch(rf"(?:{_LIMIT}(?![\d.,])){{0,4}}", text):
        found = [(sign or (">=" if plus else "="), digits) for sign, digits, plus in re.findall(_LIMIT, text)]
    else:
        raise _no_limit(text)
    if any(re.search(r",\d{3}$", digits) for _, digits in found):  # a thousand, or a decimal comma
        raise _no_limit(text)
    bounds = tuple((sign, number(digits.replace(",", "."))) for sign, digits in found)
    lows, highs = ([limit for sign, limit in bounds if sign[0] in signs] for signs in (">=", "<="))
    if lows and highs and max(lows) > min(highs):
        raise _no_limit(text)
    return bounds


def write_limits(bounds: Bounds) -> str:
    if [sign for sign, _ in bounds] == [">=", "<="] and bounds[0][1] >= 0:
        return f"{bounds[0][1]}-{bounds[1][1]}"
    return " and ".join(f"{sign} {limit}" for sign, limit in bounds)


def _no_limit(text: str) -> Declined:
    return Declined(Message("“{text}” is no limit that can hold. Write it as > 60, <= 7.5 or 18-64.", text=text[:40]))
