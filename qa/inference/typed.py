"""Drafts the answer to a person's own question where they have said what type it is. It stands only on a passage."""

import datetime as dt
from dataclasses import dataclass, replace
from functools import cached_property

from qa.catalog.fields import SCORED, Field
from qa.catalog.questions import UNKNOWN, Question
from qa.catalog.recipes import Variant
from qa.catalog.values import LIST_SEPARATOR
from qa.engine.requests import Choice, Prompt
from qa.inference import standard
from qa.inference.checks import Form
from qa.inference.context import Context
from qa.inference.free import Draft, Drafter, FreeQuestion

_FORMS = {"yes_no": Form.YES_NO, "list": Form.LIST}


@dataclass(frozen=True)
class TypedDrafter:
    context: Context
    field: Field
    text: str
    language: str
    today: dt.date

    @property
    def prompts(self) -> list[Prompt]:
        return list(self._choice.wordings) if self.field.type in SCORED else self._writer.prompts

    def draft(self) -> tuple[str, Draft]:
        """The value, and how it came about. The record must have been read."""
        if self.field.type in SCORED:
            return self._chosen()
        draft = self._writer.draft()
        if not (text := LIST_SEPARATOR.join(text for text, _ in draft.statements)):
            return UNKNOWN, draft
        if value := self.field.read(text, self.text):
            return value, draft
        return UNKNOWN, replace(draft, statements=(), conflicts=(), score=0.0, withheld=draft.withheld + 1)

    def _chosen(self) -> tuple[str, Draft]:
        (scores,) = self.context.reader.score([self._choice])
        chances = standard.raw_probabilities(standard.observe(self._question, self._choice, scores, self.context.body))
        best = max(chances, key=chances.__getitem__)
        found, conflict = standard.find_evidence(self.context, self._question, best)
        if found is None:
            return UNKNOWN, Draft(score=chances.get(UNKNOWN, 0.0), withheld=best != UNKNOWN)
        draft = Draft([(best, found)], chances[best], conflicts=[conflict] if conflict else [])
        if best in ("Yes", "No"):
            draft = self._writer.yes_or_no_now(draft, may_turn={"Yes", "No"} <= chances.keys())
        return draft.statements[0][0], draft

    @cached_property
    def _question(self) -> Question:
        return self.field.question("Q", self.text, self.text)

    @cached_property
    def _choice(self) -> Choice:
        return standard.choice_for(self.context.recipe, self._question, Variant(wordings=(1,)), self.context.body)

    @cached_property
    def _writer(self) -> Drafter:
        form = _FORMS.get(self.field.type, Form.FACT)
        return Drafter(self.context, FreeQuestion(self.text, self.language, self.today, form))
