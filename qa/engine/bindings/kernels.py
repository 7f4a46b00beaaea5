"""Loads our own kernels, of qa/engine/kernels, and hands them to a llama.cpp context."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import c_bool, c_char_p, c_int, c_int64, c_size_t, c_void_p
from functools import cache
from typing import Any

import llama_cpp as lib

from qa.engine.bindings import backends
from qa.engine.bindings.ggml import devices, function
from qa.engine.errors import EngineError
from qa.engine.kernels import PRODUCT_GAINS, VARIANTS, library

_OBJECT_HEADER = 32
_ACCELERATOR = 3


def suited() -> list[str]:
    """The variants that this processor runs, and that llama.cpp was built for too."""

    def has(feature: str) -> bool:
        return bool(function(f"ggml_cpu_has_{feature.removesuffix('f')}", c_int, library=backends.CPU)())

    return [name for name, features in VARIANTS.items() if all(map(has, features))]


@cache
def best() -> str:
    """Empty if none suits, or has been compiled."""
    return next((name for name in suited() if library(name).is_file()), "")


def product_gain() -> float:
    return 1 if devices(_ACCELERATOR) else PRODUCT_GAINS.get(best(), 1)


class Kernels:
    def __init__(self, threads: int, variant: str) -> None:
        self._library = ctypes.CDLL(str(library(variant)))
        size = function("tensor_size", c_size_t, library=self._library)()
        if function("ggml_tensor_overhead", c_size_t)() != size + _OBJECT_HEADER:
            raise EngineError("This llama.cpp is not the release that CCQA pins. Set CCQA_ATTENTION=flash.")
        opening = function("open_hook", c_void_p, c_int, c_int, c_int, c_int, c_void_p, library=self._library)
        # A build with BLAS gives the products to that backend, which aborts on a custom step.
        product = -1 if devices(_ACCELERATOR) else _operation(b"MUL_MAT")
        steps = product, _operation(b"FLASH_ATTN_EXT"), _operation(b"CUSTOM")
        self.handle = opening(*steps, threads, function("ggml_backend_buffer_is_host", c_bool, c_void_p))
        if not self.handle:
            raise MemoryError
        self.callback = lib.ggml_backend_sched_eval_callback(("take_over", self._library))

    def close(self) -> None:
        self._call("close_hook", None)

    @property
    def taken(self) -> tuple[int, int]:
        """How many steps of attention, and how many products, they have been given."""
        return self._call("attentions_taken", c_int64), self._call("products_taken", c_int64)

    @property
    def ran_out_of_memory(self) -> bool:
        return bool(self._call("ran_out_of_memory", c_bool))

    def _call(self, name: str, result: Any) -> Any:
        return function(name, result, c_void_p, library=self._library)(self.handle)


@contextmanager
def whole_masks() -> Iterator[None]:
    """A context made meanwhile masks the whole cache, rather than lists of its cells. Only the environment can ask."""
    name = "LLAMA_KV_ROWS_DISABLE"
    if name in os.environ:
        yield
        return
    os.environ[name] = "1"
    try:
        yield
    finally:
        del os.environ[name]


@cache
def _operation(name: bytes) -> int:
    name_of = function("ggml_op_name", c_char_p, c_int)
    return next(op for op in range(128) if name_of(op) == name)
