"""Continuations of one record, decoded together as a tree that forks from what was read."""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

from qa.engine.bindings import BATCH_TOKENS, SEQUENCES, Context, LogProbs, Slot
from qa.engine.errors import RecordTooLong
from qa.engine.requests import Tokens

RECORD_SEQUENCE = 0

# Half, so that a wave can fork from every branch of the wave before it.
_WAVE_LEAVES = (SEQUENCES - 1) // 2


def shared_length(first: Tokens, second: Tokens) -> int:
    for index, (a, b) in enumerate(zip(first, second, strict=False)):
        if a != b:
            return index
    return min(len(first), len(second))


class Branches:
    """A path is the tokens after the record. Decoded paths are held, so extending one costs its new tokens."""

    def __init__(self, context: Context, record_length: int, limit: int, pause: Callable[[], None]) -> None:
        self._context = context
        self._start = record_length
        self._limit = limit
        self._pause = pause
        self._room = context.cells - record_length
        self._held: dict[int, Tokens] = {}
        self._cells_used = 0

    def clear(self) -> None:
        for sequence in self._held:
            self._context.truncate(sequence, 0)
        self._held.clear()
        self._cells_used = 0

    def after(self, paths: Iterable[Tokens]) -> Iterator[tuple[Tokens, LogProbs]]:
        """Yields each distinct path once, with the distribution of the token that follows it."""
        wanted = set(paths)
        # Sorted, a path stands right before the paths that extend it.
        leaves = [a for a, b in pairwise([*sorted(wanted), ()]) if b[: len(a)] != a]
        if (needed := self._start + max(map(len, leaves), default=0)) > self._limit:
            raise RecordTooLong(needed, self._limit)
        while leaves:
            wave = self._next_wave(leaves)
            leaves = leaves[len(wave) :]
            yield from self._decode(wave, wanted)

    def _next_wave(self, leaves: list[Tokens]) -> list[Tokens]:
        wave = leaves[:1]
        cells = len(wave[0])
        for previous, leaf in pairwise(leaves[:_WAVE_LEAVES]):
            cells += len(leaf) - shared_length(previous, leaf)
            if cells > self._room:
                break
            wave.append(leaf)
        return wave

    def _decode(self, wave: list[Tokens], wanted: set[Tokens]) -> Iterator[tuple[Tokens, LogProbs]]:
        nodes = list(self._grow(wave, wanted).items())
        for offset in range(0, len(nodes), BATCH_TOKENS):
            batch = nodes[offset : offset + BATCH_TOKENS]
            self._pause()
            self._context.decode(
                [Slot(path[-1], self._start + len(path) - 1, ids, path in wanted) for path, ids in batch]
            )
            for index, (path, _) in enumerate(batch):
                if path in wanted:
                    wanted.remove(path)
                    yield path, self._context.logprobs(index)

    def _grow(self, wave: list[Tokens], wanted: set[Tokens]) -> dict[Tokens, list[int]]:
        """Forks a sequence for each leaf. Returns the paths still to decode, parents first, with theirs."""
        forks = [self._best_fork(leaf, wanted) for leaf in wave]
        new = {leaf[: n + 1] for leaf, (_, kept) in zip(wave, forks, strict=True) for n in range(kept, len(leaf))}
        if self._cells_used + len(new) > self._room and self._held:
            self.clear()
            return self._grow(wave, wanted)
        self._cells_used += len(new)

        sources = {source for source, _ in forks}
        spare = [sequence for sequence in self._held if sequence not in sources]
        free = [sequence for sequence in range(1, SEQUENCES) if sequence not in self._held] + spare
        nodes: dict[Tokens, list[int]] = {}
        for leaf, (source, kept), sequence in zip(wave, forks, free, strict=False):
            if self._held.pop(sequence, None):
                self._context.truncate(sequence, 0)
            self._context.fork(source, sequence, self._start + kept)
            self._held[sequence] = leaf
            for length in range(kept + 1, len(leaf) + 1):
                nodes.setdefault(leaf[:length], []).append(sequence)
        return nodes

    def _best_fork(self, leaf: Tokens, wanted: set[Tokens]) -> tuple[int, int]:
        """The held sequence that shares most of a leaf. A wanted token is decoded again, for its scores."""
        most = next(length for length in range(len(leaf)) if leaf[: length + 1] in wanted)
        source, kept = RECORD_SEQUENCE, 0
        for sequence, path in reversed(self._held.items()):
            if path[: kept + 1] == leaf[: kept + 1] and kept < most:
                source, kept = sequence, min(most, shared_length(path, leaf))
        return source, kept
