"""Continuations of one record, decoded together as a tree that forks from what was read."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise

from qa.engine.bindings.context import Context, Slot
from qa.engine.distribution import Distribution
from qa.engine.errors import RecordTooLong
from qa.engine.requests import Tokens
from qa.engine.trie import shared_length

RECORD_SEQUENCE = 0
# Joining so many cells takes a fifth of a second. Past that, a branch of few tokens is rather given up.
JOINED_CELLS, FEW_TOKENS = 1_000_000, 5

Results = Iterator[tuple[Tokens, Distribution]]


class Branches:
    """A path is the tokens after the record. Decoded paths are held, so extending one costs its new tokens."""

    def __init__(self, context: Context, record_length: int, limit: int) -> None:
        self.pause: Callable[[], None] = lambda: None
        self.adapted = context.adapted
        self._context = context
        self._start = record_length
        self._limit = limit
        self.room = context.cells - record_length
        self._held: dict[int, Tokens] = {}

    def after(self, paths: Iterable[Tokens]) -> Results:
        """Yields each distinct path once, with the distribution of the token that follows it."""
        wanted = set(paths)
        # Sorted, a path stands right before the paths that extend it.
        leaves = [a for a, b in pairwise([*sorted(wanted), ()]) if b[: len(a)] != a]
        if (needed := self._start + max(map(len, leaves), default=0)) > self._limit:
            raise RecordTooLong(needed, self._limit)
        return self._explore(leaves, wanted)

    def clear(self) -> None:
        for sequence in list(self._held):
            self._release(sequence)

    def _explore(self, leaves: list[Tokens], wanted: set[Tokens]) -> Results:
        raise NotImplementedError

    def _release(self, sequence: int) -> None:
        del self._held[sequence]
        self._context.truncate(sequence, 0)

    def _decode(self, nodes: Sequence[tuple[Tokens, Sequence[int]]], wanted: set[Tokens]) -> Results:
        """Each node is a path whose last token is to be decoded, with the sequences that pass through it."""
        while nodes:
            batch = nodes[: self._context.batch]
            outputs = [index for index, (path, _) in enumerate(batch) if path in wanted]
            if len(outputs) > (most := self._context.outputs):
                batch, outputs = batch[: outputs[most]], outputs[:most]
            nodes = nodes[len(batch) :]
            self.pause()
            self._context.decode(
                [Slot(path[-1], self._start + len(path) - 1, ids, path in wanted) for path, ids in batch]
            )
            for index, following in zip(outputs, self._context.distributions(outputs), strict=True):
                if (path := batch[index][0]) in wanted:
                    wanted.remove(path)
                    yield path, following


def unwanted_length(path: Tokens, wanted: set[Tokens]) -> int:
    """How much of a path may come from a fork. A wanted token is decoded again, for its scores."""
    return next((length for length in range(len(path)) if path[: length + 1] in wanted), len(path))


class TreeBranches(Branches):
    """For attention: a fork is free, at any token, and one token can belong to many sequences."""

    def __init__(self, context: Context, record_length: int, limit: int) -> None:
        super().__init__(context, record_length, limit)
        self._cells_used = 0

    def clear(self) -> None:
        super().clear()
        self._cells_used = 0

    def _release(self, sequence: int) -> None:
        del self._held[sequence]
        self._context.truncate(sequence, self._context.joined.get(sequence, 0))

    def _fork(self, source: int, sequence: int, kept: int) -> None:
        # In a sliding window, a long branch lets go of the record, so it cannot stay joined.
        if self._context.model.window:
            self._context.fork(source, sequence, 0, self._start + kept)
            return
        # Joining the record takes a step for each of its tokens, so a sequence stays joined between uses.
        if (joined := self._context.joined.get(sequence, 0)) < self._start:
            self._context.fork(RECORD_SEQUENCE, sequence, joined, self._start)
            self._context.joined[sequence] = self._start
        if kept:
            self._context.fork(source, sequence, self._start, self._start + kept)

    def _explore(self, leaves: list[Tokens], wanted: set[Tokens]) -> Results:
        while leaves:
            wave = self._next_wave(leaves)
            leaves = leaves[len(wave) :]
            yield from self._decode(list(self._grow(wave, wanted).items()), wanted)

    def _next_wave(self, leaves: list[Tokens]) -> list[Tokens]:
        wave = leaves[:1]
        cells = len(wave[0])
        # Half, so that a wave can fork from every branch of the wave before it.
        for previous, leaf in pairwise(leaves[: (self._context.sequences - 1) // 2]):
            cells += len(leaf) - shared_length(previous, leaf)
            if cells > self.room:
                break
            wave.append(leaf)
        return wave

    def _grow(self, wave: list[Tokens], wanted: set[Tokens]) -> dict[Tokens, list[int]]:
        """Forks a sequence for each leaf. Returns the paths still to decode, parents first, with theirs."""
        forks = [self._best_fork(leaf, wanted) for leaf in wave]
        new = {leaf[: n + 1] for leaf, (_, kept) in zip(wave, forks, strict=True) for n in range(kept, len(leaf))}
        if self._cells_used + len(new) > self.room and self._held:
            self.clear()
            return self._grow(wave, wanted)
        self._cells_used += len(new)

        free = iter(self._free({source for source, _ in forks}))
        nodes: dict[Tokens, list[int]] = {}
        for leaf, (source, kept) in zip(wave, forks, strict=True):
            # The first leaf to go on from a branch's end takes that sequence over, and so needs none joined.
            sequence = source if self._held.get(source) == leaf[:kept] else next(free)
            if sequence != source:
                if sequence in self._held:
                    self._release(sequence)
                self._fork(source, sequence, kept)
            self._held.pop(sequence, None)
            self._held[sequence] = leaf
            for length in range(kept + 1, len(leaf) + 1):
                nodes.setdefault(leaf[:length], []).append(sequence)
        return nodes

    def _free(self, needed: set[int]) -> list[int]:
        """The cheapest first. One that is given up loses what it does not share, and a new one must be joined."""
        paths = sorted((path, sequence) for sequence, path in self._held.items())
        lost = {later: len(b) - shared_length(a, b) for (a, _), (b, later) in pairwise([((), 0), *paths])}
        few = JOINED_CELLS // self._start
        unused = {each: 0 if each <= few else FEW_TOKENS for each in range(1, self._context.sequences)}
        return sorted(unused.keys() - needed, key=lambda each: (lost.get(each, unused[each]), each))

    def _best_fork(self, leaf: Tokens, wanted: set[Tokens]) -> tuple[int, int]:
        """The held sequence that shares most of a leaf, and how much."""
        most, window = unwanted_length(leaf, wanted), self._context.model.window
        source, kept = RECORD_SEQUENCE, 0
        for sequence, path in reversed(self._held.items()):
            if kept < most and path[: kept + 1] == leaf[: kept + 1]:
                shared = min(most, shared_length(path, leaf))
                # A branch longer than a sliding window may have lost its start.
                if shared == len(path) or not 0 < window <= len(path):
                    source, kept = sequence, shared
        return source, kept
