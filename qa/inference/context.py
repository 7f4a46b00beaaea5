"""What the questions about one record share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from patients.records.text import Record
from qa.catalog import data, prompts
from qa.catalog.language import record_language
from qa.catalog.recipes import Recipe
from qa.catalog.sides import only_breast
from qa.engine.embedding import Embedder
from qa.engine.requests import Reader, Reading
from qa.inference.checks import Checker, Verdicts, WordChecker
from qa.inference.passages import Passage, details_of, passages_of
from qa.inference.retrieval import Index

# Raise it with any change of code that alters free answers or evidence: calibrators of the old ones then step aside.
METHOD = 1
UNCHECKED = "-words"


@dataclass(frozen=True)
class Context:
    """`record` holds the entries within the question's scope. `pause` is called often, and may raise to stop."""

    record: Record
    recipe: Recipe
    reader: Reader
    embedder: Embedder | None = None
    side: str = ""
    pause: Callable[[], None] = lambda: None
    # Whether the model's check found that it can tell a supporting passage from another.
    judges: bool = True
    # Of a record read in parts, the passages that were gathered for a question.
    extract: tuple[Passage, ...] | None = None
    parts: int = 0
    # Shared with the contexts of the extracts, so that nothing is asked twice.
    verdicts: Verdicts = field(default_factory=dict)

    @cached_property
    def passages(self) -> list[Passage]:
        """Those that may be quoted, the newest first."""
        every = passages_of(self.record) if self.extract is None else [*self.extract, *details_of(self.record)]
        readable = (each for each in every if not each.entry.unread)
        return [each for each in readable if not self.side or only_breast(each.text) in ("", self.side)]

    @cached_property
    def index(self) -> Index:
        return Index(self.passages, self.embedder, self.pause)

    @cached_property
    def checker(self) -> Checker:
        return (Checker if self.judges else WordChecker)(self.reader, self.pause, self.verdicts)

    @cached_property
    def language(self) -> str:
        return record_language(self.record.body)

    def reading_of(self, record: Record, example: tuple[str, str] | None = None) -> Reading:
        return self.recipe.reading(record.text, record.glossary, example)


def method_signature(recipe: Recipe, with_vectors: bool, judges: bool) -> str:
    """Changes with anything that changes a free answer, or the evidence for any answer."""
    frame = [recipe.system, recipe.record, recipe.glossary]
    return data.fingerprint([METHOD, frame, prompts.fingerprint(), with_vectors]) + ("" if judges else UNCHECKED)
