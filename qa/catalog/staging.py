"""The rules by which a size gives a T class, and a count of involved nodes an N class."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class Table:
    edition: str
    quantity: Literal["size", "nodes"]
    up_to: dict[str, float]
    at_least: bool = False
    apart: list[str] = field(default_factory=list)

    def option_for(self, figure: float, options: Sequence[str]) -> str | None:
        """As finely as the options divide it: T1 where they have no T1c."""
        given = next(name for name, most in self.up_to.items() if figure <= most)
        return max(
            (option for option in options if given.startswith(bare(option)) and not option.startswith("y")),
            key=len,
            default=None,
        )

    def allows(self, stated: str, derived: str) -> bool:
        """Whether a report can rightly state the one class of a tumour whose figure gives the other."""
        if self.is_same(stated, derived):
            return True
        stated, derived = bare(stated), bare(derived)
        if stated.startswith(tuple(self.apart)):
            return self.quantity == "size" or self._is_more(stated, derived)
        return self.at_least and self._is_more(stated, derived)

    def is_same(self, stated: str, derived: str) -> bool:
        """An N class's letters tell of the size and place of the deposits as well as of their number."""
        length = 2 if self.quantity == "nodes" else None
        stated, derived = bare(stated)[:length], bare(derived)[:length]
        return stated.startswith(derived) or derived.startswith(stated)

    @staticmethod
    def _is_more(stated: str, derived: str) -> bool:
        return stated[1:2].isdigit() and stated > derived


def bare(code: str) -> str:
    return code.lstrip("ypc")


@cache
def tables() -> dict[str, Table]:
    stored = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return {name: Table(**fields) for name, fields in stored.items()}
