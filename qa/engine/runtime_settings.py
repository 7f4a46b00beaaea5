"""How llama.cpp is run for a record of some length on this machine. A site's settings come first."""

from dataclasses import dataclass, replace
from typing import Literal

from qa.engine import machine

# `blas` is our own kernels. The rest are llama.cpp's; `auto` is flash attention wherever the device has it.
AttentionKind = Literal["blas", "flash", "plain", "auto"]
CacheType = Literal["f32", "f16", "bf16", "q8_0"]
CACHE_BYTES: dict[CacheType, float] = {"f32": 4, "f16": 2, "bf16": 2, "q8_0": 34 / 32}

# On a CPU, flash attention takes tokens in tiles of this many, and a smaller batch one slow token at a time.
ATTENTION_TILE = 64
# From so many tokens on, a whole tile is the faster.
WORTH_A_TILE = 32
CPU_BATCHES = (256, 128, 64)
GPU_BATCH = 1024
# About a second and a half of one core: the longest that an urgent question should wait behind a decode.
OPERATIONS_A_THREAD = 130e9
# So many times as many, where our kernels attend.
ATTENTION_GAIN = 1.5


@dataclass(frozen=True)
class DecodeSettings:
    """A batch of `fill_from` tokens or more is filled up to a tile, with tokens that nothing sees."""

    threads: int
    batch: int = 256
    attention: AttentionKind = "plain"
    cache_type: CacheType = "f16"
    fill_from: int = 0

    def __str__(self) -> str:
        return f"threads {self.threads}, batch {self.batch}, attention {self.attention}, cache {self.cache_type}"


@dataclass(frozen=True)
class Overrides:
    """What a site has fixed. Whatever is None is chosen."""

    threads: int | None = None
    batch: int | None = None
    attention: AttentionKind | None = None
    cache_type: CacheType | None = None


@dataclass(frozen=True)
class Workload:
    """What of a model bears on its settings. The first three are for one token."""

    parameters: int
    cache_values: int
    attention_values: int  # multiplied with each earlier token
    recurrent: bool = False
    on_gpu: bool = False
    # Whether our kernels run on this machine, and how many times as fast they multiply this model's weights.
    has_kernels: bool = False
    product_gain: float = 1

    def cache_bytes(self, tokens: int, cache_type: CacheType) -> int:
        return round(self.cache_values * tokens * CACHE_BYTES[cache_type])


def choose_settings(fixed: Overrides, work: Workload, length: int) -> DecodeSettings:
    """Only the batch varies with the length, and it never grows: so any saved state can be restored."""
    threads, cache_type = fixed.threads or default_threads(), fixed.cache_type or "f16"
    attention = fixed.attention or _attention(work, cache_type)
    if work.on_gpu:
        return DecodeSettings(
            threads, fixed.batch or GPU_BATCH, "flash" if attention == "blas" else attention, cache_type
        )
    if attention == "blas" and not work.has_kernels:
        attention = "auto"
    if attention == "blas":
        weights, attended = work.parameters / work.product_gain, work.attention_values / ATTENTION_GAIN
        work = replace(work, parameters=round(weights), attention_values=round(attended))
    short = (size for size in CPU_BATCHES if decode_weight(work, size, length, threads) <= 1)
    batch = fixed.batch or next(short, CPU_BATCHES[-1])
    tiled = attention in ("flash", "auto") and cache_type in ("f16", "f32") and batch >= ATTENTION_TILE
    return DecodeSettings(threads, batch, attention, cache_type, WORTH_A_TILE if tiled and not work.recurrent else 0)


def decode_weight(work: Workload, batch: int, length: int, threads: int) -> float:
    """On a CPU, how many times as long as a short decode this one should take."""
    return 2 * batch * (work.parameters + work.attention_values * length) / (OPERATIONS_A_THREAD * threads)


def default_threads() -> int:
    """Past some sixteen threads, llama.cpp spends more on waiting than it gains."""
    return min(machine.cores(), 16)


def _attention(work: Workload, cache_type: CacheType) -> AttentionKind:
    # With a layer on the CPU, `auto` would turn flash attention off, and a long record then needs gigabytes more.
    if work.on_gpu:
        return "flash"
    if cache_type == "bf16":  # llama.cpp has a fast product for it, but no tiles
        return "plain"
    return "auto" if cache_type == "q8_0" else "blas"
