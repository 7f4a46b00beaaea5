"""Where chunks and their vectors are kept: a local file, the same searched by FAISS, or PostgreSQL with pgvector."""

import json
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import astuple
from pathlib import Path
from typing import Protocol

import numpy as np

from qa.cohorts.errors import CohortError
from qa.cohorts.retrieval.chunks import Chunk
from qa.engine.embedding import DIMENSIONS, Vectors

_FIELDS = "kind, title, text, origin, dialect"

Entry = tuple[Chunk, Vectors | None]


class Store(Protocol):
    def replace(self, origin: str, chunks: Sequence[Chunk], vectors: Vectors | None) -> None:
        """All of one origin at once. Without vectors, the chunks can be found by words only."""

    def chunks(self) -> list[Chunk]:
        """In the order of their ids."""

    def entries(self) -> Iterator[Entry]:
        """Every chunk with its vector, as they were at one moment."""

    def replace_all(self, entries: Iterable[Entry]) -> None:
        """At once."""

    def unembedded(self) -> set[str]:
        """The origins that were stored without vectors."""

    def nearest(self, vector: Vectors, among: Collection[str], count: int) -> list[str]:
        """Of the chunks with these ids, the nearest first."""

    def close(self) -> None: ...


class LocalStore:
    def __init__(self, path: Path | str = ":memory:") -> None:
        try:
            if isinstance(path, Path):
                path.touch(mode=0o600)
            self._connection = sqlite3.connect(path, timeout=30)
            self._connection.execute(f"CREATE TABLE IF NOT EXISTS chunk (id PRIMARY KEY, {_FIELDS}, vector)")
        except sqlite3.DatabaseError as error:
            raise CohortError(f"The library {path} cannot be opened: {error}.") from error

    def replace(self, origin: str, chunks: Sequence[Chunk], vectors: Vectors | None) -> None:
        with self._connection:
            self._connection.execute("DELETE FROM chunk WHERE origin = ?", [origin])
            self._insert(_paired(chunks, vectors))

    def replace_all(self, entries: Iterable[Entry]) -> None:
        with self._connection:
            self._connection.execute("DELETE FROM chunk")
            self._insert(entries)

    def _insert(self, entries: Iterable[Entry]) -> None:
        rows = ((chunk.id, *astuple(chunk), None if vector is None else vector.tobytes()) for chunk, vector in entries)
        self._connection.executemany("INSERT OR IGNORE INTO chunk VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    def entries(self) -> Iterator[Entry]:
        for *fields, blob in self._connection.execute(f"SELECT {_FIELDS}, vector FROM chunk ORDER BY id"):
            yield Chunk(*fields), None if blob is None else np.frombuffer(blob, dtype=np.float32)

    def chunks(self) -> list[Chunk]:
        return [Chunk(*row) for row in self._connection.execute(f"SELECT {_FIELDS} FROM chunk ORDER BY id")]

    def unembedded(self) -> set[str]:
        return {origin for (origin,) in self._connection.execute("SELECT origin FROM chunk WHERE vector IS NULL")}

    def nearest(self, vector: Vectors, among: Collection[str], count: int) -> list[str]:
        rows = self._connection.execute(
            "SELECT id, vector FROM chunk WHERE vector IS NOT NULL "
            "AND id IN (SELECT value FROM json_each(?)) ORDER BY id",
            [json.dumps(list(among))],
        ).fetchall()
        vectors = np.frombuffer(b"".join(blob for _, blob in rows), dtype=np.float32).reshape(-1, DIMENSIONS)
        return [rows[index][0] for index in self._best(vectors, vector, min(count, len(rows)))] if rows else []

    def _best(self, vectors: Vectors, vector: Vectors, count: int) -> list[int]:
        return np.argsort(-(vectors @ vector), kind="stable")[:count].tolist()

    def close(self) -> None:
        self._connection.close()


class FaissStore(LocalStore):
    def __init__(self, path: Path | str = ":memory:") -> None:
        try:
            import faiss
        except ImportError:
            raise CohortError("The store faiss needs FAISS. Run: pip install faiss-cpu") from None
        self._faiss = faiss
        super().__init__(path)

    def _best(self, vectors: Vectors, vector: Vectors, count: int) -> list[int]:
        return self._faiss.knn(vector[None], vectors, count, metric=self._faiss.METRIC_INNER_PRODUCT)[1][0].tolist()


class PgvectorStore:
    """Shared by the workers of every host."""

    def __init__(self, url: str) -> None:
        import psycopg

        try:
            self._connection = psycopg.connect(url, autocommit=True, connect_timeout=10)
            with self._connection.transaction():
                self._connection.execute("SELECT pg_advisory_xact_lock(hashtext('ccqa_chunk'))")
                self._connection.execute("CREATE EXTENSION IF NOT EXISTS vector")
                self._connection.execute(
                    "CREATE TABLE IF NOT EXISTS ccqa_chunk (id text PRIMARY KEY, kind text, title text, text text, "
                    f"origin text, dialect text, embedding vector({DIMENSIONS}))"
                )
        except psycopg.Error as error:
            raise CohortError(f"The pgvector store cannot be opened: {str(error).partition(chr(10))[0]}") from None

    def replace(self, origin: str, chunks: Sequence[Chunk], vectors: Vectors | None) -> None:
        with self._connection.transaction():
            self._connection.execute("DELETE FROM ccqa_chunk WHERE origin = %s", [origin])
            self._insert(_paired(chunks, vectors))

    def replace_all(self, entries: Iterable[Entry]) -> None:
        with self._connection.transaction():
            self._connection.execute("DELETE FROM ccqa_chunk")
            self._insert(entries)

    def _insert(self, entries: Iterable[Entry]) -> None:
        rows = ((chunk.id, *astuple(chunk), None if each is None else str(each.tolist())) for chunk, each in entries)
        with self._connection.cursor() as cursor:
            cursor.executemany(
                "INSERT INTO ccqa_chunk VALUES (%s, %s, %s, %s, %s, %s, %s::vector) ON CONFLICT DO NOTHING", rows
            )

    def entries(self) -> Iterator[Entry]:
        query = f'SELECT {_FIELDS}, embedding::text FROM ccqa_chunk ORDER BY id COLLATE "C"'
        for *fields, text in self._connection.cursor().stream(query):
            yield Chunk(*fields), None if text is None else np.array(json.loads(text), dtype=np.float32)

    def chunks(self) -> list[Chunk]:
        return [
            Chunk(*row) for row in self._connection.execute(f'SELECT {_FIELDS} FROM ccqa_chunk ORDER BY id COLLATE "C"')
        ]

    def unembedded(self) -> set[str]:
        return {row[0] for row in self._connection.execute("SELECT origin FROM ccqa_chunk WHERE embedding IS NULL")}

    def nearest(self, vector: Vectors, among: Collection[str], count: int) -> list[str]:
        rows = self._connection.execute(
            "SELECT id FROM ccqa_chunk WHERE embedding IS NOT NULL AND id = ANY(%s) "
            "ORDER BY embedding <#> %s::vector, id LIMIT %s",
            [list(among), str(vector.tolist()), count],
        )
        return [row[0] for row in rows]

    def close(self) -> None:
        self._connection.close()


def _paired(chunks: Sequence[Chunk], vectors: Vectors | None) -> Iterable[Entry]:
    return zip(chunks, [None] * len(chunks) if vectors is None else vectors, strict=True)
