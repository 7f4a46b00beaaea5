"""What a user may settle where files leave it open."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from patients.importers.tables.layout import Use
from patients.importers.tables.table import Table

ANY_TABLE = ""
DATE_ORDERS = {"day-first": True, "month-first": False}


@dataclass(frozen=True)
class Options:
    """`columns` gives the uses of columns, under a table's signature or ANY_TABLE."""

    columns: Mapping[str, Mapping[str, Use]] = field(default_factory=dict)
    day_first: bool | None = None
    patient_from: Literal["", "folder", "name"] = ""
    patient: str = ""

    def uses(self, table: Table) -> dict[str, Use]:
        chosen = {**self.columns.get(ANY_TABLE, {}), **self.columns.get(table.signature, {})}
        return {column: use for column, use in chosen.items() if column in table.columns}
