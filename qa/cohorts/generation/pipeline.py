"""From a question to a checked query, or to a refusal.

In order: an example that the site has checked, a query composed from parts, a built-in example. Failing those, a plan
is proposed for the analyst to confirm, or the model writes SQL if that was asked for.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from ccqa_core.messages import Message
from qa.cohorts.errors import Declined, Rejected
from qa.cohorts.generation import filling, sources
from qa.cohorts.generation.composing.describing import describe
from qa.cohorts.generation.composing.gaps import require_data
from qa.cohorts.generation.composing.over_time import write_sql
from qa.cohorts.generation.composing.parts import Plan
from qa.cohorts.generation.composing.readings import readings
from qa.cohorts.generation.drafts import Attempt, Draft, Example, Method, Reading
from qa.cohorts.generation.model import Model
from qa.cohorts.generation.terms import LinkedQuestion, link_question
from qa.cohorts.generation.writing import write_query
from qa.cohorts.guard.session import Session
from qa.cohorts.linking.links import Overrides, Unlinked
from qa.cohorts.linking.vocabulary import Vocabulary
from qa.cohorts.linking.wording import normalise
from qa.cohorts.planning.assumptions import assumptions
from qa.cohorts.planning.building import build
from qa.cohorts.planning.model_filling import model_pick, nearest_examples
from qa.cohorts.planning.outlining import outline_of
from qa.cohorts.planning.proposing import Pick, first_option, propose
from qa.cohorts.retrieval.chunks import Chunk
from qa.cohorts.retrieval.library import BUILT_IN, SAVED, Library

MAX_QUESTION_LENGTH = 600
_SUGGESTED_TERMS, _SUGGESTIONS = 3, 5


@dataclass(frozen=True)
class Request:
    """`check` tries a query with the asker's rights and raises `Rejected`. `progress` may raise to stop the work."""

    question: str
    session: Session
    check: Callable[[str], object]
    overrides: Overrides = field(default_factory=dict)
    examples: Sequence[Example] = ()
    answers: Callable[[], Sequence[Mapping[str, Any]]] = list
    progress: Callable[[str], None] = lambda step: None


def draft_query(
    request: Request, library: Library, model: Model, *, writes: bool, fills: bool = False, composes: bool = True
) -> Draft:
    """Whether the model `writes` SQL of its own, and `fills` plans. Evaluation turns `composes` off."""
    run = _Run(request, library, model)
    try:
        run.draft.sql = run.query(writes, composes)
    except Declined as refusal:
        run.draft.refusal, run.draft.method = str(refusal), None
        if not run.draft.assumed:
            run.draft.reading = ""
            run.propose(fills)
    return run.draft


class _Run:
    def __init__(self, request: Request, library: Library, model: Model) -> None:
        self._request, self._library, self._model = request, library, model
        self._schema, self._vocabulary = request.session.schema, Vocabulary(request.session)
        self._answers = cache(request.answers)
        self._question: LinkedQuestion | None = None
        self.draft = Draft()

    def query(self, writes: bool, composes: bool) -> str:
        question = self._question = self._link()
        if not (composes or writes):
            raise Declined("Only a plan was asked for.")
        examples = self._retrieve(question)
        self._request.progress("composing")
        if sql := self._fill(question, [each for each in examples if each.origin != BUILT_IN]):
            return self._checked("example", sql)
        try:
            plans = self._plans(question) if composes else []
            refusal = Declined("No example fits the question.")
        except Declined as error:
            plans, refusal = [], error
        if plans:
            return self._compose(question, plans)
        if sql := self._fill(question, [each for each in examples if each.origin == BUILT_IN]):
            return self._checked("example", sql)
        self._suggest(question)
        if not writes:
            raise refusal
        self._request.progress("writing")
        self.draft.method = "written"
        return write_query(question, self.draft.sources, self._schema, self._model, self._check, self.draft.attempts)

    def propose(self, by_model: bool) -> None:
        """Unless the question was read, and refused for another reason."""
        draft, question = self.draft, self._question
        if draft.plan or not question:
            return
        pick: Pick = first_option
        if by_model:
            self._request.progress("planning")
            examples = nearest_examples(question, self._library)
            draft.sources = [*map(sources.as_source, examples), *draft.sources]
            pick = model_pick(question, examples, self._model)
        proposal = propose(question, pick)
        draft.plan, draft.left_out = proposal.outline, proposal.left_out
        draft.planned_by = "model" if by_model else "code"
        with suppress(Declined):
            plan = build(proposal.outline, self._vocabulary)
            require_data(plan, self._request.session)
            draft.reading, draft.proposed_sql = describe(plan), write_sql(plan)
            if question.unread and not draft.left_out:
                draft.refusal, draft.unlinked = "Such a question is answered by a plan, which needs confirming.", []

    def _link(self) -> LinkedQuestion:
        request = self._request
        if not any(character.isalpha() for character in request.question):
            raise Declined("Write a question.")
        if len(request.question) > MAX_QUESTION_LENGTH:
            raise Declined(f"A question takes at most {MAX_QUESTION_LENGTH} characters.")
        request.progress("linking")
        question = link_question(request.question, self._vocabulary, self._choose, request.overrides, self._answers())
        self.draft.links = list(question.slots.values())
        return question

    def _retrieve(self, question: LinkedQuestion) -> list[Chunk]:
        self._request.progress("retrieving")
        self._library.keep(SAVED, [filling.as_chunk(example) for example in self._request.examples])
        examples = sources.examples_for(question, self._library, self._schema.dialect)
        self.draft.sources = sources.sources_for(question, examples, self._library, self._schema)
        return examples + sources.own_examples_for(question, self._library, self._schema.dialect)

    def _fill(self, question: LinkedQuestion, examples: list[Chunk]) -> str | None:
        def link(text: str) -> LinkedQuestion:
            return link_question(text, self._vocabulary, lambda ask, options: None, {}, self._answers())

        # A term that is linked only by its words has been checked only in an example that has it.
        loose = [each.term for each in question.slots.values() if each.is_loose]
        examples = [each for each in examples if all(term in normalise(each.title) for term in loose)]
        fits = {sql: each for each in examples if (sql := filling.filled(question, each, link))}
        if not fits:
            return None
        index = self._choose("Which query answers it?", list(fits)[:4]) if len(fits) > 1 else 0
        if index is None:
            raise Declined("Several saved examples fit the question, and their queries differ. Keep one of them.")
        sql, example = list(fits.items())[index]
        source = sources.as_source(example)
        self.draft.sources = [source, *(each for each in self.draft.sources if each != source)]
        self.draft.reading = (
            f"As in the checked example “{example.title}”, with the terms and numbers of this question."
        )
        return sql

    def _plans(self, question: LinkedQuestion) -> list[Plan]:
        if unread := question.unread:
            listed = ", ".join(f"“{words}”" for words in unread[:5])
            raise Declined(
                Message("Nothing accounts for {words}. Link it to a concept, or use other words.", words=listed)
            )
        return readings(question.tokens)

    def _compose(self, question: LinkedQuestion, plans: list[Plan]) -> str:
        described = {describe(plan): plan for plan in plans}
        self.draft.plan = outline_of(plans[0])
        for plan in plans:
            require_data(plan, self._request.session)
        index = self._choose("What does it ask for?", list(described)) if len(described) > 1 else 0
        if index is None:
            self.draft.readings = [Reading(text, write_sql(plan)) for text, plan in described.items()]
            raise Declined(Message("The question has several readings: {readings}", readings=" Or: ".join(described)))
        self.draft.reading, plan = list(described.items())[index]
        self.draft.plan, self.draft.assumed = outline_of(plan), assumptions(question, plan)
        if self.draft.assumed:
            self.draft.planned_by, self.draft.proposed_sql = "parser", write_sql(plan)
            if not self.draft.plan:  # the form cannot hold it
                self.draft.readings = [Reading(self.draft.reading, self.draft.proposed_sql)]
            raise Declined("The question leaves something open, so its plan needs confirming.")
        return self._checked("composed", write_sql(plan))

    def _suggest(self, question: LinkedQuestion) -> None:
        terms = [words for words in question.unread if any(character.isalpha() for character in words)]
        self.draft.unlinked = [
            Unlinked(term, tuple(self._vocabulary.search(term, _SUGGESTIONS))) for term in terms[:_SUGGESTED_TERMS]
        ]

    def _choose(self, ask: str, options: Sequence[str]) -> int | None:
        self._request.progress("choosing")
        return self._model.choose(self._request.question, ask, options)

    def _check(self, sql: str) -> None:
        self._request.progress("checking")
        self._request.check(sql)

    def _checked(self, method: Method, sql: str) -> str:
        """A query that says what was asked is not repaired into one that says something else."""
        try:
            self._check(sql)
        except Rejected as error:
            self.draft.attempts.append(Attempt(method, sql, error.stage, str(error)))
            raise Declined(str(error)) from None
        self.draft.attempts.append(Attempt(method, sql))
        self.draft.method = method
        return sql
