"""Has a model pick each line of an outline, after the filled examples that are most like the question."""

import tomllib
from functools import cache, partial
from pathlib import Path

from qa.cohorts.generation.model import Model
from qa.cohorts.generation.terms import LinkedQuestion
from qa.cohorts.planning.proposing import Pick
from qa.cohorts.retrieval.chunks import Chunk
from qa.cohorts.retrieval.library import Library
from qa.engine.requests import Reading

ORIGIN = "built-in plans"
EXAMPLES = 5
_SYSTEM = (
    "You turn an epidemiologist's question about a database of patients into a plan, a line at a time. The index is "
    "the event that is counted, measured or followed from. The outcome is what a share, an incidence or a survival "
    "counts. Other terms are required of the patients, or excluded."
)


@cache
def plan_examples() -> tuple[Chunk, ...]:
    stored = tomllib.loads(Path(__file__).with_name("examples.toml").read_text(encoding="utf-8"))
    return tuple(Chunk("plan", question, "\n".join(lines), ORIGIN) for question, lines in stored.items())


def nearest_examples(question: LinkedQuestion, library: Library) -> list[Chunk]:
    library.keep(ORIGIN, plan_examples())
    return library.search(question.masked, ["plan"], "", EXAMPLES)


def model_pick(question: LinkedQuestion, examples: list[Chunk], model: Model) -> Pick:
    """The best example is the last turn before the question."""
    turns = tuple((f"Question: {each.title}", each.text) for each in reversed(examples))
    reading = Reading(_SYSTEM, f"Question: {question.masked}", turns)
    return partial(model.go_on, reading)
