"""From a question to a checked query, or to a refusal."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from qa.cohorts.generation.drafts import Draft, Example
from qa.cohorts.guard.session import Session
from qa.cohorts.linking.links import Overrides
from qa.engine.requests import Reader


@dataclass(frozen=True)
class Request:
    """`check` tries a query with the asker's rights and raises `Rejected`. `progress` may raise to stop the work."""

    question: str
    session: Session
    check: Callable[[str], object]
    overrides: Overrides = field(default_factory=dict)
    examples: Sequence[Example] = ()
    answers: Callable[[], Sequence[Mapping[str, Any]]] = list
    progress: Callable[[str], None] = lambda step: None


def draft_query(request: Request, reader: Callable[[], Reader], *, writes: bool) -> Draft:
    return Draft(refusal="Questions in plain words cannot be answered yet. Write the SQL.")
