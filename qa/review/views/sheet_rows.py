"""A sheet as a form: its rows for the template, and its entries from what was sent."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.http import QueryDict
from django.utils.text import get_text_list
from django.utils.translation import gettext as _

from qa.answers.sets import in_set
from qa.catalog.questions import NOT_APPLICABLE, squeeze
from qa.review import sheets
from qa.review.models import ProjectItem
from qa.review.sheets import Answers, Entry, Reading
from qa.review.views.inputs import DIGIT_KEYS

MAX_TYPED = 1000


def entries_in(sent: QueryDict) -> dict[str, Entry]:
    """By key. Every row sends `was`, even one that is blank or ruled out."""

    def text(name: str, key: str) -> str:
        return sent.get(f"{name}-{key}", "")[:MAX_TYPED].replace("\0", "")

    return {
        key: Entry(
            text("typed", key).strip() or text("value", key),
            text("passage", key),
            text("was", key),
            f"example-{key}" in sent,
        )
        for key in (name.removeprefix("was-") for name in sent if name.startswith("was-") and name.isprintable())
    }


@dataclass(frozen=True)
class Row:
    item: ProjectItem
    entry: Entry
    reading: Reading
    # The value that is stored now.
    was: str = ""
    # The key of a question that is not on the form, and rules this one out whatever is entered.
    always_excluded_by: str = ""
    fault: str = ""
    # The annotators' labels, for a curator. They have a key each even where the answer is typed.
    candidates: Sequence[str] = ()

    @property
    def is_typed(self) -> bool:
        question = self.item.question
        return question.is_open or len(question.options) > DIGIT_KEYS

    @property
    def is_disputed(self) -> bool:
        return len(set(self.candidates)) > 1

    @property
    def offered(self) -> list[str]:
        return list(dict.fromkeys([*self.item.question.options, NOT_APPLICABLE]))

    @property
    def options(self) -> list[dict[str, Any]]:
        values = list(dict.fromkeys(self.candidates)) if self.is_typed else self.offered
        numbered = [value for value in values if value != NOT_APPLICABLE][:DIGIT_KEYS]
        keys = {value: str(number) for number, value in enumerate(numbered, 1)} | {NOT_APPLICABLE: "0"}
        return [
            {"value": value, "key": key, "excludes": " ".join(sheets.ruled_out(self.item, value))}
            for value, key in keys.items()
            if value in values
        ]

    @property
    def typed(self) -> str:
        """What stands in the box: not a value that has a key."""
        return "" if not self.is_typed or self.entry.typed in self.candidates else self.entry.typed

    @property
    def state(self) -> dict[str, str]:
        """What is said under the box, and what its value rules out. The page is told again with each draft."""
        own = sheets.read_one(self.item, self.typed)
        shown = in_set(own.value, self.item.project.questions)
        differs = own.value and squeeze(self.typed) not in map(
            squeeze, (own.value, shown, shown + self.item.question.unit)
        )
        return {
            "typed": self.typed,
            "fault": self.fault or own.fault,
            "read": _("Read as %(value)s") % {"value": shown} if differs else "",
            "excludes": " ".join(sheets.ruled_out(self.item, own.value)),
        }

    @property
    def conditions(self) -> str:
        questions = self.item.project.questions
        return "; ".join(
            _("%(key)s is %(values)s") % {"key": key, "values": get_text_list([in_set(v, questions) for v in values])}
            for key, values in self.item.question.not_when.items()
        )


def rows_of(
    items: Sequence[ProjectItem],
    stored: Mapping[str, Entry],
    given: Answers,
    sent: Mapping[str, Entry],
    faults: Mapping[str, str],
) -> list[Row]:
    entries = {**stored, **sent}
    readings = sheets.read(items, entries, given)
    return [
        Row(
            item,
            entries[item.key],
            readings[item.key],
            stored[item.key].was,
            sheets.excluded_by(item, given),
            faults.get(item.key, ""),
        )
        for item in items
    ]


def first_to_do(rows: Sequence[Row]) -> Row | None:
    """Where the cursor starts: at a fault, else at the first blank, else at the top."""
    applying = [row for row in rows if not row.reading.excluded_by]
    return min(applying, key=lambda row: (not row.fault, bool(row.reading.value)), default=None)
