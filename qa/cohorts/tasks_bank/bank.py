"""Reads the tasks.

In a question, `{drug:Acetaminophen|paracetamol}` is a concept's domain, its name and, if they differ, the words that
the question uses. In the query, `:drug_1` stands for the first drug so named and its descendants. The queries run
unchanged on DuckDB and PostgreSQL.
"""

import re
import tomllib
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path

TIERS = ("easy", "medium", "hard")
_TERM = re.compile(r"\{(\w+):([^|}]+)(?:\|([^}]+))?\}")


@dataclass(frozen=True)
class Term:
    slot: str
    domain: str
    name: str
    words: str


@dataclass(frozen=True)
class Template:
    """The question has each term's slot in its place: "How many patients took drug_1?"."""

    tier: str
    question: str
    sql: str
    terms: tuple[Term, ...]


@cache
def templates() -> tuple[Template, ...]:
    tiers = {tier: (Path(__file__).parent / f"{tier}.toml").read_text(encoding="utf-8") for tier in TIERS}
    return tuple(_template(tier, **task) for tier, text in tiers.items() for task in tomllib.loads(text)["task"])


def _template(tier: str, question: str, sql: str) -> Template:
    terms: list[Term] = []
    seen: Counter[str] = Counter()

    def slot(found: re.Match[str]) -> str:
        domain, name, words = found.groups()
        seen[domain] += 1
        terms.append(Term(f"{domain}_{seen[domain]}", domain.title(), name, words or name[0].lower() + name[1:]))
        return terms[-1].slot

    return Template(tier, _TERM.sub(slot, question), " ".join(sql.split()), tuple(terms))
