"""What is retrieved for a question: examples, the tables that they and its terms use, and the site's documents."""

import re

from qa.cohorts.cdm.schema import ANSWERS, Schema
from qa.cohorts.generation.drafts import Source
from qa.cohorts.generation.terms import LinkedQuestion, with_slots
from qa.cohorts.linking.domains import DOMAINS
from qa.cohorts.retrieval.chunks import Chunk
from qa.cohorts.retrieval.library import BUILT_IN, SCHEMA, Library

CANDIDATES, EXAMPLES, DOCUMENTS = 40, 3, 2
LONGEST_DOCUMENT = 4000

_JOINING = ("ASK", "VERB", "PEOPLE", "WHO", "WITH", "OF", "IN", "FOR", "TO", "COMMA", "BRACKET")


def examples_for(question: LinkedQuestion, library: Library, dialect: str) -> list[Chunk]:
    """Re-ranked: a query made of the same parts is a better pattern than one that is only worded alike."""
    found = library.search(question.masked, ["example"], dialect, CANDIDATES)
    wanted = _parts(question)
    return sorted(found, key=lambda chunk: len(_parts(with_slots(chunk.title)) ^ wanted))


def _parts(question: LinkedQuestion) -> set[str]:
    tokens = [token for token in question.tokens if token.kind not in _JOINING]
    named = {token.text for token in tokens if token.kind in ("UNREAD", "GROUP", "NOUN")}
    return {token.kind for token in tokens} | named | set(question.slots)


def own_examples_for(question: LinkedQuestion, library: Library, dialect: str) -> list[Chunk]:
    """The site's examples name their terms in full, so the built-in ones could crowd them out."""
    return library.search(question.text, ["example"], dialect, CANDIDATES, without=BUILT_IN)


def sources_for(question: LinkedQuestion, examples: list[Chunk], library: Library, schema: Schema) -> list[Source]:
    examples = examples[:EXAMPLES]
    tables = ["person", *(DOMAINS[link.domain].name for link in question.slots.values())]
    tables += [ANSWERS] * bool(question.answers)
    tables += re.findall(r"(?:FROM|JOIN) (\w+)", examples[0].text) if examples else []
    if question.unread:
        tables += [chunk.title for chunk in library.search(" ".join(question.unread), ["schema"], schema.dialect, 1)]
    documents = library.search(question.text, ["prose", "table", "code"], schema.dialect, DOCUMENTS)
    return [
        *(
            Source("schema", name, schema.document(name), SCHEMA)
            for name in dict.fromkeys(tables)
            if name in schema.tables
        ),
        *(as_source(chunk) for chunk in documents if len(chunk.text) <= LONGEST_DOCUMENT),
        *map(as_source, examples),
    ]


def as_source(chunk: Chunk) -> Source:
    return Source(chunk.kind, chunk.title, chunk.text, chunk.origin)
