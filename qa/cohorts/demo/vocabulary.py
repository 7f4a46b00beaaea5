"""The vocabulary's tables, from the list of concepts beside this file."""

import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

Row = dict[str, Any]

VOCABULARY = "CCQA Demo"
_FIRST_LOCAL_ID = 2_000_000_001
_VALID = {"valid_start_date": "1970-01-01", "valid_end_date": "2099-12-31"}


@cache
def _concepts() -> dict[str, Row]:
    domains = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    listed = ((domain, key, fields) for domain, concepts in domains.items() for key, fields in concepts.items())
    return {
        key: {"id": number, "domain": domain, "in": [], "also": []} | fields
        for number, (domain, key, fields) in enumerate(listed, _FIRST_LOCAL_ID)
    }


def concept_id(key: str) -> int:
    return _concepts()[key]["id"]


def vocabulary_rows() -> Iterator[tuple[str, Row]]:
    yield "vocabulary", {"vocabulary_id": VOCABULARY, "vocabulary_name": "Made up for the synthetic patients"}
    classes = {parent for concept in _concepts().values() for parent in concept["in"]}
    for key, concept in _concepts().items():
        number, domain = concept["id"], concept["domain"]
        kind = domain if domain != "Drug" else "Drug Class" if key in classes else "Ingredient"
        names = {"concept_id": number, "concept_name": concept["name"], "concept_code": key, "domain_id": domain}
        standing = {"concept_class_id": kind, "standard_concept": "C" if kind == "Drug Class" else "S"}
        yield "concept", names | standing | {"vocabulary_id": VOCABULARY} | _VALID
        for synonym in concept["also"]:
            yield "concept_synonym", {"concept_id": number, "concept_synonym_name": synonym}
        for ancestor, levels in _ancestors(key):
            pair = {"ancestor_concept_id": concept_id(ancestor), "descendant_concept_id": number}
            yield "concept_ancestor", pair | {"min_levels_of_separation": levels, "max_levels_of_separation": levels}


def _ancestors(key: str, levels: int = 0) -> Iterator[tuple[str, int]]:
    yield key, levels
    for parent in _concepts()[key]["in"]:
        yield from _ancestors(parent, levels + 1)
