"""What the pipeline gives back."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from qa.cohorts.linking.links import Link, Unlinked
from qa.cohorts.planning.outline import Outline

# Built from parts that account for every word; a checked example with this question's values; or the model's own SQL.
Method = Literal["composed", "example", "written"]


@dataclass(frozen=True)
class Example:
    question: str
    sql: str
    dialect: str = ""  # none, if it runs on both databases


@dataclass(frozen=True)
class Source:
    kind: str
    title: str
    text: str
    origin: str


@dataclass(frozen=True)
class Attempt:
    """`stage` is where it failed: parse, names, coverage, privacy, plan or run. It is empty if it passed."""

    method: Method
    sql: str
    stage: str = ""
    error: str = ""


@dataclass(frozen=True)
class Reading:
    """One of the things that a question can mean, for the analyst to choose."""

    reading: str
    sql: str


@dataclass
class Draft:
    """Either `sql` or `refusal` is filled. `reading` says in plain words what a composed query computes.

    With a refusal, `plan` is a proposal that a person must confirm. `proposed_sql` is its query, if it is whole.
    """

    sql: str = ""
    refusal: str = ""
    method: Method | None = None
    reading: str = ""
    readings: list[Reading] = field(default_factory=list)
    plan: Outline | None = None
    planned_by: Literal["", "parser", "code", "model"] = ""
    # What the question left open, though the parser accounts for every word.
    assumed: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    proposed_sql: str = ""
    links: list[Link] = field(default_factory=list)
    unlinked: list[Unlinked] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    attempts: list[Attempt] = field(default_factory=list)

    def as_json(self) -> dict[str, Any]:
        return asdict(self)
