"""What the questions about one record share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from patients.importers.rows import Kind
from patients.records.text import Record
from qa.catalog import data, prompts
from qa.catalog.language import record_language
from qa.catalog.recipes import Recipe
from qa.catalog.sites import Primary
from qa.engine.embedding import Embedder
from qa.engine.kept.disk import Locker
from qa.engine.requests import Reader, Reading
from qa.inference import sections
from qa.inference.checks import Checker, Verdicts, WordChecker
from qa.inference.condensing import condensed
from qa.inference.passages import Passage, Pick, details_of, newest_first, passages_of
from qa.inference.retrieval import Index

# Raise it with any change of code that alters free answers or evidence: calibrators of the old ones then step aside.
METHOD = 2
UNCHECKED = "-words"
REPEATED_PASSAGES = 24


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
    # Of a patient with several tumours, the number of the one that is asked about, and all of them.
    tumour: int = 0
    tumours: tuple[Primary, ...] = ()
    # Where this patient's readings are kept on disk.
    locker: Locker | None = None

    @cached_property
    def passages(self) -> list[Passage]:
        """Those that may be quoted, the newest first."""
        if self.extract is None:
            return self.whole_passages
        return self._quotable([*self.extract, *details_of(self.record)])

    @cached_property
    def whole_passages(self) -> list[Passage]:
        """Likewise, and with those that an extract leaves out."""
        return self._quotable(passages_of(self.record))

    @cached_property
    def first_written(self) -> dict[str, Passage]:
        """By its words, the oldest copy of each passage."""
        return {each.flat: each for each in newest_first(self.whole_passages)}

    @cached_property
    def body(self) -> str:
        """The text in which options are counted: none of what is about another side or tumour."""
        return sections.subject_text(self.record, self._bearing)

    def focused(self, question: str, language: str = "en") -> str:
        return f"{question} {self.focus(language)}".strip()

    def focus(self, language: str = "en") -> str:
        """What a question is told of its side or tumour."""
        return prompts.wording(language).focus(self.side, self._primary)

    @cached_property
    def index(self) -> Index:
        return Index(self.passages, self.embedder, self.pause)

    @cached_property
    def checker(self) -> Checker:
        return (Checker if self.judges else WordChecker)(self.reader, self.pause, self.verdicts)

    @cached_property
    def picks(self) -> dict[str, Pick | None]:
        """The size and the nodes, once the model has been asked for them."""
        return {}

    @cached_property
    def language(self) -> str:
        return record_language(self.record.body)

    def reading_of(self, record: Record, example: tuple[str, str] | None = None) -> Reading:
        """The model reads every entry. What seems to be about its tumour is then repeated."""
        text = condensed(record) if self.recipe.condensed else record.text
        own = [passage for passage, is_own in self._bearing.items() if is_own]
        if self._primary and own and record is self.record:
            reports = [each for each in own if each.entry.kind == Kind.PATHOLOGY] or own
            text += prompts.wording("en").about(self._primary, [each.dated for each in reports[:REPEATED_PASSAGES]])
        return self.recipe.reading(text, record.glossary, example)

    def _quotable(self, passages: list[Passage]) -> list[Passage]:
        return [each for each in passages if not each.entry.unread and self._bearing.get(each, True)]

    @property
    def _primary(self) -> Primary | None:
        return next((each for each in self.tumours if each.number == self.tumour), None)

    @cached_property
    def _bearing(self) -> dict[Passage, bool]:
        return sections.bearing(self.record, self.side, self.tumour, self.tumours)


def method_signature(recipe: Recipe, with_vectors: bool, judges: bool) -> str:
    """Changes with anything that changes a free answer, or the evidence for any answer."""
    frame = [recipe.system, recipe.record, recipe.glossary, recipe.condensed]
    return data.fingerprint([METHOD, frame, prompts.fingerprint(), with_vectors]) + ("" if judges else UNCHECKED)
