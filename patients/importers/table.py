"""Named columns and rows of text, whichever format they came in."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from patients.importers.rows import Rejection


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
