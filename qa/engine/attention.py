"""Attention over a long record, as a few large matrix products.

On a CPU, attention is most of the cost of a long record, and llama.cpp's kernels take it a head and 64 tokens at a
time. Here all the heads that share a key meet a block of the record in one call, in single precision.
"""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.introspect import opt_func_info
from numpy.typing import NDArray

Floats = NDArray[np.float32]
# Writes half-precision values into an array of the same shape.
Widen = Callable[[Floats, NDArray[np.float16]], None]
# Runs of cells, each with whether the mask matters there.
Blocks = Sequence[tuple[slice, bool]]

# The scores in hand, and the keys and values of a block, stay in the processor's cache.
BLOCK_SCORES, BLOCK_KEYS = 200_000, 500_000
SMALLEST_BLOCK, LARGEST_BLOCK = 64, 2048
# Under this many scores, waking another thread costs more than it saves.
SCORES_A_THREAD = 30_000
# With AVX-512, OpenBLAS does a product of up to a million multiplications without first copying its factors.
TILE_ROWS, UNCOPIED_PRODUCT = 64, 1_000_000
# Sums of exponentials in this range have lost nothing to single precision.
_SAFE_SUMS = (1e-25, 1e33)
_HIDDEN = np.float16(-np.inf).view(np.uint16)


def has_avx512() -> bool:
    """Only then is NumPy's exp2 vectorised, and it is twice as fast as exp."""
    current = opt_func_info("^exp2$", "float32").get("exp2", {}).get("ff", {}).get("current", "")
    return current.startswith(("AVX512", "X86_V4"))


class _Scratch(threading.local):
    """A thread's arrays, used again for each block. Fresh memory would cost more than a short decode's products."""

    def array(self, name: str, shape: tuple[int, ...]) -> Floats:
        size, held = math.prod(shape), vars(self).get(name)
        if held is None or len(held) < size:
            held = vars(self)[name] = np.empty(size, np.float32)
        return held[:size].reshape(shape)


@dataclass(frozen=True)
class _Work:
    """A row is one token in one head. The rows of the heads that share a key lie side by side, in tiles."""

    queries: Floats  # by key head, tile, width and row
    tokens: NDArray[np.intp]  # of each row, by tile
    keys: NDArray[Any]
    values: NDArray[Any]
    mask: NDArray[np.float16]

    def per_row(self, value: float, *more: int) -> Floats:
        return np.full((len(self.queries), *self.tokens.shape, *more), value, np.float32)


class Attention:
    def __init__(self, threads: int, widen: Widen = np.copyto, avx512: bool | None = None) -> None:
        self._threads, self._widen, self._scratch = threads, widen, _Scratch()
        self._avx512 = has_avx512() if avx512 is None else avx512
        self._pool = ThreadPoolExecutor(max(threads - 1, 1), "attention")

    def close(self) -> None:
        self._pool.shutdown()

    def attend(
        self, queries: Floats, keys: NDArray[Any], values: NDArray[Any], mask: NDArray[np.float16], scale: float
    ) -> Floats:
        """softmax(scale · queries · keys + mask) · values. Each is by token, head and width; the mask by two tokens."""
        tokens, heads, width = queries.shape
        key_heads = keys.shape[1]
        group, rows = heads // key_heads, tokens * heads // key_heads
        tiles = -(-rows // TILE_ROWS) if self._avx512 else 1
        # The last row is repeated, to fill the last tile.
        token, member = np.divmod(np.minimum(np.arange(rows + -rows % tiles), rows - 1).reshape(tiles, -1), group)
        tiled = queries.reshape(tokens, key_heads, group, width)[token, :, member].transpose(2, 0, 3, 1)
        factor = np.float32(scale / math.log(2) if self._avx512 else scale)
        weighted = self._weighted(_Work(np.multiply(tiled, factor, order="C"), token, keys, values, mask))
        by_head = weighted.reshape(key_heads, token.size, -1)[:, :rows].reshape(key_heads, tokens, group, -1)
        return by_head.transpose(1, 0, 2, 3).reshape(tokens, heads, -1)

    def _weighted(self, work: _Work) -> Floats:
        shares = self._shares(work)
        # Softmax is the same for any shift of a row. With none, the blocks simply add up and no maximum is sought.
        weighted, sums = self._summed(work, shares, None)
        if not (_SAFE_SUMS[0] < sums.min() and sums.max() < _SAFE_SUMS[1] and np.isfinite(weighted).all()):
            peaks = np.maximum.reduce(self._each(lambda blocks: self._peaks(work, blocks), shares))
            weighted, sums = self._summed(work, shares, np.where(np.isneginf(peaks), np.float32(0), peaks))
            sums[sums == 0] = 1
        weighted /= sums[..., None]
        return weighted

    def _shares(self, work: _Work) -> list[Blocks]:
        """For each thread, blocks of the cells that some token sees."""
        bits = work.mask.view(np.uint16)
        masked = bits.max(axis=0) != 0
        seen = np.flatnonzero(bits.min(axis=0) != _HIDDEN)
        key_heads, tiles, width, rows = work.queries.shape
        threads = max(min(self._threads, key_heads * tiles * rows * len(seen) // SCORES_A_THREAD), 1)
        size = UNCOPIED_PRODUCT // (width * rows) if self._avx512 else BLOCK_SCORES // rows
        size = min(max(min(size, BLOCK_KEYS // (key_heads * width)), SMALLEST_BLOCK), LARGEST_BLOCK)
        blocks = []
        # Dropped branches leave gaps, and a wide one is not worth crossing.
        for run in filter(len, np.split(seen, np.flatnonzero(np.diff(seen) > SMALLEST_BLOCK) + 1)):
            start, end = int(run[0]), int(run[-1]) + 1
            count = -(-(end - start) // size)
            step = -(-(end - start) // (count + -count % threads))
            cuts = [slice(at, min(at + step, end)) for at in range(start, end, step)]
            blocks += [(cut, bool(masked[cut].any())) for cut in cuts]
        return [blocks[thread::threads] for thread in range(threads)]

    def _each(self, task: Callable[[Blocks], Any], shares: Sequence[Blocks]) -> list[Any]:
        others = [self._pool.submit(task, share) for share in shares[1:]]
        try:
            return [task(shares[0]), *(other.result() for other in others)]
        finally:
            for other in others:  # none may go on reading llama.cpp's memory after a failure
                other.exception()

    def _summed(self, work: _Work, shares: Sequence[Blocks], shift: Floats | None) -> tuple[Floats, Floats]:
        (weighted, sums), *others = self._each(lambda blocks: self._weigh(work, blocks, shift), shares)
        with np.errstate(over="ignore", invalid="ignore"):
            for more_weighted, more_sums in others:
                weighted += more_weighted
                sums += more_sums
        return weighted, sums

    def _weigh(self, work: _Work, blocks: Blocks, shift: Floats | None) -> tuple[Floats, Floats]:
        weighted, sums = work.per_row(0, work.values.shape[2]), work.per_row(0)
        with np.errstate(over="ignore", under="ignore", invalid="ignore"):
            for block, masked in blocks:
                values = self._floats("values", work.values[block]).transpose(1, 0, 2)[:, None]
                ones = np.ones(values.shape[2], np.float32)
                # exp2 is slow where its result is zero.
                in_bits = self._avx512 and not masked and shift is None
                for heads, scores in self._scores(work, block, masked, in_bits):
                    if shift is not None:
                        scores -= shift[heads, :, None]
                    (np.exp2 if in_bits else np.exp)(scores, out=scores)
                    sums[heads] += ones @ scores
                    own = weighted[heads]
                    own += np.matmul(scores.mT, values[heads], out=self._scratch.array("weighted", own.shape))
        return weighted, sums

    def _floats(self, name: str, values: NDArray[Any]) -> Floats:
        if values.dtype == np.float32:
            return values
        floats = self._scratch.array(name, values.shape)
        self._widen(floats, values)
        return floats

    def _peaks(self, work: _Work, blocks: Blocks) -> Floats:
        peaks = work.per_row(-np.inf)
        for block, masked in blocks:
            for heads, scores in self._scores(work, block, masked, in_bits=False):
                np.maximum(peaks[heads], scores.max(axis=2), out=peaks[heads])
        return peaks

    def _scores(self, work: _Work, block: slice, masked: bool, in_bits: bool) -> Iterator[tuple[slice, Floats]]:
        """By key head, tile, cell and row, for as many heads as stay in the cache. Each is good until the next."""
        keys = self._floats("keys", work.keys[block])
        if self._avx512 and not in_bits:
            keys = np.multiply(keys, np.float32(math.log(2)), out=self._scratch.array("keys", keys.shape))
        keys = keys.transpose(1, 0, 2)[:, None]
        mask = self._floats("mask", work.mask[:, block][work.tokens].mT) if masked else None
        key_heads, tiles, _, rows = work.queries.shape
        cells = keys.shape[2]
        step = min(max(BLOCK_SCORES // (tiles * cells * rows), 1), key_heads)
        buffer = self._scratch.array("scores", (step, tiles, cells, rows))
        for first in range(0, key_heads, step):
            heads = slice(first, first + step)
            scores = np.matmul(keys[heads], work.queries[heads], out=buffer[: min(step, key_heads - first)])
            if mask is not None:
                scores += mask
            yield heads, scores
