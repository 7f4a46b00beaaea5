"""Named columns and rows of text, whichever format they came in."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from patients.importers.rows import Rejection

# A text in runs of whole lines. Each call starts again from the top.
Pieces = Callable[[], Iterator[str]]


@dataclass(frozen=True)
class TableRow:
    """`cells` has every column of the table, normalised and stripped."""

    where: str
    cells: dict[str, str]


@dataclass(frozen=True)
class Table:
    """Each call of `rows` starts again from the top."""

    columns: tuple[str, ...]
    rows: Callable[[], Iterator[TableRow | Rejection]]

    @property
    def signature(self) -> str:
        """The same for all tables with these columns."""
        return hashlib.sha256(repr(self.columns).encode()).hexdigest()[:12]
