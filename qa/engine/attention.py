"""Attention over a long record, as a few large matrix products.

On a CPU, attention is most of the cost of a long record, and llama.cpp's kernels take it a head and 64 tokens at a
time. Here all the heads that share a key meet a block of the record in one BLAS call, in single precision.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Widen = Callable[[NDArray[Any]], Floats]

# The scores of one block stay in a core's own cache.
BLOCK_SCORES = 200_000
SMALLEST_BLOCK, LARGEST_BLOCK = 128, 512
# Under this many scores, waking another thread costs more than it saves.
SCORES_A_THREAD = 30_000
# For so few queries, it is cheaper to transpose the scores than the keys.
FEW_ROWS = 24
# Sums of exponentials in this range have lost nothing to single precision.
_SAFE_SUMS = (1e-25, 1e33)
_HIDDEN = np.float16(-np.inf).view(np.uint16)


def widen(values: NDArray[Any]) -> Floats:
    return values.astype(np.float32, copy=False)


@dataclass(frozen=True)
class _Work:
    queries: Floats  # key head, (head in its group, token), width
    keys: NDArray[Any]
    values: NDArray[Any]
    mask: NDArray[np.float16]


class Attention:
    def __init__(self, threads: int, widen: Widen = widen) -> None:
        self._threads, self._widen = threads, widen
        self._pool = ThreadPoolExecutor(max(threads - 1, 1), "attention")

    def close(self) -> None:
        self._pool.shutdown()

    def attend(
        self, queries: Floats, keys: NDArray[Any], values: NDArray[Any], mask: NDArray[np.float16], scale: float
    ) -> Floats:
        """softmax(scale · queries · keys + mask) · values. Each is by token, head and width; the mask by two tokens."""
        tokens, heads, width = queries.shape
        grouped = np.multiply(queries.transpose(1, 0, 2), np.float32(scale), order="C")
        work = _Work(grouped.reshape(keys.shape[1], -1, width), keys, values, mask)
        shares = self._shares(work)
        # Softmax is the same for any shift of a row. With none, the blocks simply add up and no maximum is sought.
        weighted, sums = self._summed(work, shares, None)
        if not (_SAFE_SUMS[0] < sums.min() and sums.max() < _SAFE_SUMS[1] and np.isfinite(weighted).all()):
            peaks = np.maximum.reduce(self._each(lambda blocks: self._peaks(work, blocks), shares))
            weighted, sums = self._summed(work, shares, np.where(np.isneginf(peaks), np.float32(0), peaks))
            sums[sums == 0] = 1
        weighted /= sums[:, :, None]
        return weighted.reshape(heads, tokens, -1).transpose(1, 0, 2)

    def _shares(self, work: _Work) -> list[list[tuple[slice, bool]]]:
        """For each thread, blocks of the cells that some token sees, and whether the mask matters there."""
        bits = work.mask.view(np.uint16)
        masked = bits.max(axis=0) != 0
        seen = np.flatnonzero(bits.min(axis=0) != _HIDDEN)
        if not len(seen):
            return [[]]
        key_heads, rows, _ = work.queries.shape
        threads = max(min(self._threads, key_heads * rows * len(seen) // SCORES_A_THREAD), 1)
        size = min(max(BLOCK_SCORES // rows, SMALLEST_BLOCK), LARGEST_BLOCK)
        count = -(-len(seen) // (size * threads)) * threads
        blocks = []
        for cells in filter(len, np.array_split(seen, count)):
            # Cells of dropped branches leave gaps, and a wide one is not worth crossing.
            gaps = np.flatnonzero(np.diff(cells) > SMALLEST_BLOCK) + 1
            for run in np.split(cells, gaps) if len(gaps) else [cells]:
                block = slice(int(run[0]), int(run[-1]) + 1)
                blocks.append((block, bool(masked[block].any())))
        return [blocks[thread::threads] for thread in range(threads)]

    def _each(self, task: Callable[[Any], Any], shares: Sequence[Any]) -> list[Any]:
        others = [self._pool.submit(task, share) for share in shares[1:]]
        try:
            return [task(shares[0]), *(other.result() for other in others)]
        finally:
            for other in others:  # none may go on reading llama.cpp's memory after a failure
                other.exception()

    def _summed(self, work: _Work, shares: Sequence[Any], shift: Floats | None) -> tuple[Floats, Floats]:
        (weighted, sums), *others = self._each(lambda blocks: self._weigh(work, blocks, shift), shares)
        with np.errstate(over="ignore", invalid="ignore"):
            for more_weighted, more_sums in others:
                weighted += more_weighted
                sums += more_sums
        return weighted, sums

    def _weigh(self, work: _Work, blocks: Sequence[tuple[slice, bool]], shift: Floats | None) -> tuple[Floats, Floats]:
        key_heads, rows, _ = work.queries.shape
        weighted = np.zeros((key_heads, rows, work.values.shape[2]), np.float32)
        sums = np.zeros((key_heads, rows), np.float32)
        with np.errstate(over="ignore", under="ignore", invalid="ignore"):
            for block, masked in blocks:
                values = self._widen(work.values[block]).transpose(1, 0, 2)
                ones = np.ones(values.shape[1], np.float32)
                for heads, scores in self._scores(work, block, masked):
                    if shift is not None:
                        scores -= shift[heads, :, None]
                    np.exp(scores, out=scores)
                    sums[heads] += scores @ ones
                    weighted[heads] += scores @ values[heads]
        return weighted, sums

    def _peaks(self, work: _Work, blocks: Sequence[tuple[slice, bool]]) -> Floats:
        peaks = np.full(work.queries.shape[:2], -np.inf, np.float32)
        for block, masked in blocks:
            for heads, scores in self._scores(work, block, masked):
                np.maximum(peaks[heads], scores.max(axis=2), out=peaks[heads])
        return peaks

    def _scores(self, work: _Work, block: slice, masked: bool) -> Iterator[tuple[slice, Floats]]:
        """Of as many key heads at a time as stay in the cache. Each is good only until the next."""
        keys = self._widen(work.keys[block]).transpose(1, 2, 0)
        mask = self._widen(np.ascontiguousarray(work.mask[:, block])) if masked else None
        key_heads, rows, _ = work.queries.shape
        cells = keys.shape[2]
        step = min(max(BLOCK_SCORES // (rows * cells), 1), key_heads)
        buffer = np.empty((step, rows, cells), np.float32)
        for first in range(0, key_heads, step):
            heads = slice(first, first + step)
            scores = buffer[: min(step, key_heads - first)]
            if rows > FEW_ROWS:
                np.matmul(work.queries[heads], keys[heads], out=scores)
            else:
                scores[...] = (keys[heads].mT @ np.ascontiguousarray(work.queries[heads].mT)).mT
            if mask is not None:
                by_token = scores.reshape(-1, *mask.shape)
                by_token += mask
            yield heads, scores
