"""A record's sentence vectors, kept in its patient's locker. Making them again would outlast restoring the reading."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from itertools import chain

import numpy as np

from qa.engine.embedding import DIMENSIONS, Embedder, Vectors
from qa.engine.kept.disk import Locker
from qa.engine.requests import Tokens

# A question's own few vectors are not worth writing all of them again.
FEWEST_NEW = 16
_DIGEST_NUMBERS = 4


class StoredVectors:
    def __init__(self, embedder: Embedder, locker: Locker) -> None:
        self._embedder, self._locker = embedder, locker
        self._new: dict[Tokens, Vectors] = {}

    def embed(self, texts: Sequence[str]) -> Vectors:
        digests = list(map(_digest, texts))
        if missing := {digest: text for digest, text in zip(digests, texts, strict=True) if digest not in self._stored}:
            self._new.update(zip(missing, self._embedder.embed([*missing.values()]), strict=True))
        return np.array([self._stored[each] if each in self._stored else self._new[each] for each in digests])

    def store(self) -> None:
        if self._locker.writes and len(self._new) >= FEWEST_NEW:
            every = self._stored | self._new
            content = np.array([*every.values()], np.float32).view(np.uint8).ravel()
            self._locker.write(tuple(chain(*every)), content, self._locker.contents().values())

    @cached_property
    def _stored(self) -> dict[Tokens, Vectors]:
        found: dict[Tokens, Vectors] = {}
        for numbers, stored in self._locker.contents().items():
            if (content := self._locker.load(stored)) is not None:
                digests = (numbers[at : at + _DIGEST_NUMBERS] for at in range(0, len(numbers), _DIGEST_NUMBERS))
                found.update(zip(digests, content.view(np.float32).reshape(-1, DIMENSIONS), strict=True))
        return found


def _digest(text: str) -> Tokens:
    """As numbers, since a locker lists what it holds by its tokens."""
    return tuple(np.frombuffer(hashlib.sha256(text.encode(errors="replace")).digest(), "<i4", _DIGEST_NUMBERS).tolist())
