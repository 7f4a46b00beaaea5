"""The facts that a computation reads, and what it makes of them."""

import datetime as dt
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from qa.catalog.criteria.computations import Test
from qa.catalog.vocabulary import Vocabulary
from qa.inference.course.events import Event
from qa.inference.criteria.measured import Measured

Quote = dict[str, Any]
# A result that is older than this rules nobody out.
FRESH_DAYS = 30


@dataclass(frozen=True)
class Facts:
    today: dt.date
    vocabulary: Vocabulary
    birth_date: dt.date | None = None
    measured: Mapping[Measured, Quote] = field(default_factory=dict)
    events: Sequence[Event] = ()
    fresh_days: int = FRESH_DAYS


@dataclass(frozen=True)
class Result:
    """`holds` is None where the facts do not settle it. It is `sure` if it rests on no unconfirmed word of a model."""

    test: Test
    holds: bool | None
    account: str
    sure: bool = False
    quotes: Sequence[Quote] = ()


def combined(results: Sequence[Result], any_of: bool) -> tuple[bool | None, bool]:
    """Whether the whole holds, and whether that is sure. One test can settle it: a true one of `any_of`, or a false."""
    if settling := [each for each in results if each.holds is any_of]:
        return any_of, any(each.sure for each in settling)
    if not results or any(each.holds is None for each in results):
        return None, False
    return not any_of, all(each.sure for each in results)
