"""Looks concepts up in the database's own vocabulary. It reads no table of patients."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from difflib import SequenceMatcher

from qa.cohorts.errors import CohortError
from qa.cohorts.guard.session import Session, literal
from qa.cohorts.linking.domains import DOMAINS
from qa.cohorts.linking.links import Basis, Concept, Link
from qa.cohorts.linking.wording import normalise, spellings, stems

MOST_CANDIDATES = 400

_FIELDS = "c.concept_id, c.concept_name, c.domain_id, c.vocabulary_id, c.concept_code"
_USABLE = f"c.standard_concept IN ('S', 'C') AND c.domain_id IN ({', '.join(map(literal, DOMAINS))})"


class Vocabulary:
    def __init__(self, session: Session) -> None:
        if "concept" not in session.schema.tables:
            raise CohortError("The OMOP database has no table concept that CCQA may read, so no term can be linked.")
        self._session, self._table = session, session.table
        self._concept = f"{session.table('concept')} c"

    def named(self, names: Collection[str]) -> dict[str, list[Concept]]:
        """By lower-case name. A standard name outranks a synonym, and that a source's name for the concept."""
        if not names:
            return {}
        listed = ", ".join(map(literal, names))
        selects = [f"SELECT 0, lower(c.concept_name), {_FIELDS} FROM {self._concept} WHERE {_USABLE} "
                   f"AND lower(c.concept_name) IN ({listed})"]  # fmt: skip
        if self._has("concept_synonym"):
            selects.append(
                f"SELECT 1, lower(s.concept_synonym_name), {_FIELDS} FROM {self._table('concept_synonym')} s "
                f"JOIN {self._concept} ON c.concept_id = s.concept_id "
                f"WHERE {_USABLE} AND lower(s.concept_synonym_name) IN ({listed})"
            )
        if self._has("concept_relationship"):
            selects.append(
                f"SELECT 2, lower(s.concept_name), {_FIELDS} {self._mapped} AND lower(s.concept_name) IN ({listed})"
            )
        ranked: dict[str, dict[int, list[Concept]]] = defaultdict(lambda: defaultdict(list))
        for rank, name, *fields in self._session.run(" UNION ".join(selects) + " ORDER BY 3").rows:
            ranked[name][rank].append(Concept(*fields))
        return {name: by_rank[min(by_rank)] for name, by_rank in ranked.items()}

    def coded(self, code: str) -> list[Concept]:
        """What a code such as K92.2 maps to."""
        if not self._has("concept_relationship"):
            return []
        return self._select(f"{self._mapped} AND s.concept_code = {literal(code.upper())}")

    def with_ids(self, ids: Iterable[int]) -> list[Concept]:
        listed = ", ".join(str(int(each)) for each in ids)
        return self._select(f"FROM {self._concept} WHERE {_USABLE} AND c.concept_id IN ({listed})") if listed else []

    def containing(self, pieces: Iterable[str]) -> list[Concept]:
        """The shortest names that hold every piece. Pieces are letters and digits, so none is a wildcard."""
        tests = "".join(f" AND lower(c.concept_name) LIKE {literal(f'%{piece}%')}" for piece in pieces)
        return self._select(f"FROM {self._concept} WHERE {_USABLE}{tests}") if tests else []

    def link(self, term: str, concepts: Iterable[Concept], basis: Basis, descendants: bool = True) -> Link:
        concepts = tuple(dict.fromkeys(concepts))
        narrower = 0
        if self._has("concept_ancestor"):
            ids = ", ".join(str(concept.id) for concept in concepts)
            narrower = self._session.run(
                f"SELECT COUNT(DISTINCT descendant_concept_id) FROM {self._table('concept_ancestor')} "
                f"WHERE ancestor_concept_id IN ({ids}) AND descendant_concept_id NOT IN ({ids})"
            ).rows[0][0]
        return Link(term, concepts, basis, descendants, narrower)

    def search(self, text: str, limit: int = 20) -> list[Concept]:
        """For the analyst to choose from: by id, code, name, words, and last by likeness, for a misspelling."""
        text = normalise(text)[:200]
        if not (words := stems(text)):
            return []
        found = self.with_ids([int(text)]) if text.isascii() and text.isdigit() and len(text) < 10 else []
        found += self.coded(text)
        found += [concept for concepts in self.named(spellings(text)).values() for concept in concepts]
        found += self.containing(words)
        if not found:
            near = [concept for word in words[:4] if len(word) > 3 for concept in self.containing([word[:4]])]
            likeness = {concept: SequenceMatcher(None, text, concept.name.lower()).ratio() for concept in near}
            found = sorted((concept for concept in likeness if likeness[concept] > 0.6), key=lambda c: -likeness[c])
        return list(dict.fromkeys(found))[:limit]

    @property
    def _mapped(self) -> str:
        return (
            f"FROM {self._table('concept')} s JOIN {self._table('concept_relationship')} r "
            f"ON r.concept_id_1 = s.concept_id AND r.relationship_id = 'Maps to' AND r.invalid_reason IS NULL "
            f"JOIN {self._concept} ON c.concept_id = r.concept_id_2 WHERE {_USABLE}"
        )

    def _has(self, table: str) -> bool:
        return table in self._session.schema.tables

    def _select(self, rest: str) -> list[Concept]:
        sql = f"SELECT {_FIELDS} {rest} ORDER BY length(c.concept_name), c.concept_id LIMIT {MOST_CANDIDATES}"
        return [Concept(*row) for row in self._session.run(sql).rows]
