"""Everything that can be retrieved, searched by words and by vectors together."""

import re
from collections.abc import Collection, Sequence

from qa.cohorts.cdm.schema import Schema
from qa.cohorts.linking.wording import singular
from qa.cohorts.retrieval.chunks import Chunk
from qa.cohorts.retrieval.stores import Store
from qa.cohorts.tasks_bank.bank import Template
from qa.engine.embedding import Embedder
from qa.stats import ranking

SCHEMA, BUILT_IN, SAVED = "the database's schema", "built-in examples", "saved examples"
_DEPTH = 30


class Library:
    """Without an embedder it searches by words alone."""

    def __init__(self, store: Store, embedder: Embedder | None) -> None:
        self.store, self._embedder = store, embedder

    def keep(self, origin: str, chunks: Sequence[Chunk]) -> bool:
        """Makes these the chunks of the origin, and says whether that changed anything."""
        held = {chunk for chunk in self.store.chunks() if chunk.origin == origin}
        if held == set(chunks) and not (self._embedder and origin in self.store.unembedded()):
            return False
        vectors = self._embedder.embed([chunk.searched for chunk in chunks]) if self._embedder else None
        self.store.replace(origin, chunks, vectors)
        return True

    def ground(self, schema: Schema, templates: Sequence[Template]) -> None:
        self.keep(SCHEMA, [Chunk("schema", table, schema.document(table), SCHEMA) for table in schema.tables])
        self.keep(BUILT_IN, [Chunk("example", each.question, each.sql, BUILT_IN) for each in templates])

    def embed_the_rest(self) -> None:
        for origin in self.store.unembedded():
            self.keep(origin, [chunk for chunk in self.store.chunks() if chunk.origin == origin])

    def search(self, query: str, kinds: Collection[str], dialect: str, count: int, without: str = "") -> list[Chunk]:
        """Queries of another dialect are left out, since the names of functions differ."""
        held = (each for each in self.store.chunks() if each.origin != without)
        chunks = {each.id: each for each in held if each.kind in kinds and each.dialect in ("", dialect)}
        scores = ranking.bm25(_words(query), {key: _words(chunk.searched) for key, chunk in chunks.items()})
        rankings = [ranking.best_first(scores)[:_DEPTH]]
        if self._embedder and chunks:
            rankings.append(self.store.nearest(self._embedder.embed([query])[0], chunks, _DEPTH))
        return [chunks[key] for key in ranking.fuse(rankings)[:count]]


def _words(text: str) -> list[str]:
    return [singular(word) for word in re.findall(r"[^\W_]+", text.lower())]
