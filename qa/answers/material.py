from dataclasses import dataclass
from functools import cached_property
from typing import Any

from patients.models import RecordVersion
from patients.records import Record
from qa.answers.models import Answer, Job
from qa.answers.passages import Passage, passages_of
from qa.answers.scope import WHOLE_RECORD, Scope
from qa.catalog.language import record_language
from qa.catalog.recipes import Recipe
from qa.engine.requests import Reader, Reading


@dataclass(frozen=True)
class Material:
    """What the questions of one batch share. `record` holds the entries within the scope."""

    version: RecordVersion
    record: Record
    recipe: Recipe
    reader: Reader
    scope: Scope = WHOLE_RECORD
    # Of a record read in parts, the passages that the model gathered for a question.
    extract: tuple[Passage, ...] | None = None
    parts: int = 0

    @cached_property
    def passages(self) -> list[Passage]:
        """Those that may be quoted."""
        every = passages_of(self.record) if self.extract is None else self.extract
        return [each for each in every if not (each.entry.unread or self.scope.on_other_side(each.text))]

    @cached_property
    def language(self) -> str:
        return record_language(self.record.body)

    def reading_of(self, record: Record, example: tuple[str, str] | None = None) -> Reading:
        return self.recipe.reading(record.text, record.glossary, example)

    def new_answer(self, job: Job, **fields: Any) -> Answer:
        return Answer(
            job=job,
            model_sha256=job.model.sha256,
            record_language=self.language,
            record_characters=len(self.record.text),
            parts=self.parts,
            unread=len(self.record.unread),
            **fields,
        )
