from dataclasses import dataclass
from functools import cached_property
from typing import Any

from patients.models import RecordVersion
from patients.records import Record
from qa.answers.models import Answer, Job
from qa.answers.passages import Passage, passages_of
from qa.catalog.language import record_language
from qa.catalog.recipes import Recipe
from qa.engine.requests import Reader


@dataclass(frozen=True)
class Material:
    """What the questions of one batch share."""

    version: RecordVersion
    record: Record
    recipe: Recipe
    reader: Reader

    @cached_property
    def passages(self) -> list[Passage]:
        return passages_of(self.record)

    @cached_property
    def language(self) -> str:
        return record_language(self.record.body)

    def new_answer(self, job: Job, **fields: Any) -> Answer:
        return Answer(
            job=job,
            model_sha256=job.model.sha256,
            record_language=self.language,
            record_characters=len(self.record.text),
            **fields,
        )
