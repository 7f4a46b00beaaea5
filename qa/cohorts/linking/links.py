"""What a term of a question stands for."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from qa.cohorts.linking.wording import stems

# How a link was found: the concept's name or a synonym, its code, names that hold the term's words, or by hand.
Basis = Literal["name", "code", "words", "analyst"]


@dataclass(frozen=True)
class Concept:
    id: int
    name: str
    domain: str
    vocabulary: str
    code: str


@dataclass(frozen=True)
class Override:
    """The analyst's own concepts for a term. With none, the term is left unlinked."""

    concept_ids: tuple[int, ...]
    descendants: bool = True


Overrides = Mapping[str, Override]


@dataclass(frozen=True)
class Link:
    """`narrower` counts the descendants that the concepts have, whether or not they are included."""

    term: str
    concepts: tuple[Concept, ...]
    basis: Basis
    descendants: bool = True
    narrower: int = 0

    @property
    def domain(self) -> str:
        return self.concepts[0].domain

    @property
    def is_loose(self) -> bool:
        """Whether its concepts have words that the term lacks, as Closed fracture of hip has for "hip fracture"."""
        return self.basis == "words" and any(set(stems(each.name)) != set(stems(self.term)) for each in self.concepts)

    @property
    def label(self) -> str:
        return self.concepts[0].name if len(self.concepts) == 1 else self.term

    @property
    def sql(self) -> str:
        """What goes between the brackets of IN. Not every vocabulary lists a concept as its own descendant."""
        ids = ", ".join(str(concept.id) for concept in self.concepts)
        if not (self.descendants and self.narrower):
            return ids
        return (
            f"SELECT descendant_concept_id FROM concept_ancestor WHERE ancestor_concept_id IN ({ids}) "
            f"UNION SELECT concept_id FROM concept WHERE concept_id IN ({ids})"
        )


@dataclass(frozen=True)
class Unlinked:
    """Words that could not be read, with concepts that the analyst may have meant."""

    term: str
    suggestions: tuple[Concept, ...] = ()
