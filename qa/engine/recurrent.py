"""Branches for recurrent and hybrid models, whose state forks only at its end, and shares no token."""

from itertools import pairwise

from qa.engine.branches import RECORD_SEQUENCE, Branches, Results, unwanted_length
from qa.engine.requests import Tokens
from qa.engine.trie import shared_length


class RecurrentBranches(Branches):
    """Decodes from one parting of the ways to the next, and holds the state there for those that go on."""

    def _explore(self, leaves: list[Tokens], wanted: set[Tokens]) -> Results:
        partings = {a[: shared_length(a, b)] for a, b in pairwise(leaves)}
        stops = sorted({*leaves, *partings} - {()})
        while stops:
            wave = self._next_wave(stops)
            stops = [stop for stop in stops if stop not in wave]
            yield from self._decode(self._grow(wave, wanted), wanted)

    def _next_wave(self, stops: list[Tokens]) -> list[Tokens]:
        """The first few that do not lie beyond another. Depth first, so that few states must be held."""
        wave = stops[:1]
        for stop in stops[1:]:
            if stop[: len(wave[-1])] != wave[-1]:
                if len(wave) == (self._context.sequences - 1) // 2 or sum(map(len, [*wave, stop])) > self.room:
                    break
                wave.append(stop)
        return wave

    def _grow(self, wave: list[Tokens], wanted: set[Tokens]) -> list[tuple[Tokens, tuple[int]]]:
        if sum(map(len, [*self._held.values(), *wave])) > self.room:
            self.clear()
        sources = [self._best_source(stop, wanted) for stop in wave]
        for source in filter(self._held.__contains__, sources):
            self._held[source] = self._held.pop(source)
        spare = [sequence for sequence in self._held if sequence not in sources]
        free = [sequence for sequence in range(1, self._context.sequences) if sequence not in self._held] + spare
        nodes = []
        for stop, source, sequence in zip(wave, sources, free, strict=False):
            if sequence in self._held:
                self._release(sequence)
            kept = len(self._held.get(source, ()))
            self._context.fork(source, sequence, 0, self._start + kept)
            self._held[sequence] = stop
            nodes += [(stop[: length + 1], (sequence,)) for length in range(kept, len(stop))]
        return nodes

    def _best_source(self, stop: Tokens, wanted: set[Tokens]) -> int:
        usable = stop[: unwanted_length(stop, wanted)]
        lengths = {sequence: len(path) for sequence, path in self._held.items() if usable[: len(path)] == path}
        return max(lengths, key=lengths.__getitem__, default=RECORD_SEQUENCE)
