"""What the person who imports has chosen."""

from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import TypeAdapter

from patients.importers.options import Options


@dataclass(frozen=True)
class Choices:
    reading: Options = field(default_factory=Options)
    # Whether the care unit also gets the records of patients who are stored already.
    share: bool = False
    # With "ask", their rows wait on the import's page.
    near_matches: Literal["reject", "ask", "same", "different"] = "reject"
    # Of the request that began it, for the audit log.
    address: str = ""

    def to_json(self) -> Any:
        return _ADAPTER.dump_python(self, mode="json")

    @staticmethod
    def from_json(stored: Any) -> "Choices":
        return _ADAPTER.validate_python(stored)


_ADAPTER = TypeAdapter(Choices)
