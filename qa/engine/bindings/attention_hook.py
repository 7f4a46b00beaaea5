"""Takes the attention steps out of llama.cpp's graph, through its evaluation callback, and has BLAS do them.

llama.cpp asks about each step before running it. An attention step is marked as empty, and its result is written when
llama.cpp reports it done. A kind of attention that is not known here is left to llama.cpp.
"""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import c_char_p, c_int, c_int32, c_int64, c_size_t, c_void_p
from typing import Any

import llama_cpp as lib
import numpy as np
from numpy.typing import NDArray

from qa.engine.attention import Attention, Floats
from qa.engine.bindings import backends
from qa.engine.bindings.ggml import function
from qa.engine.errors import EngineError


class _Tensor(ctypes.Structure):
    """`struct ggml_tensor`, of ggml.h."""


_Tensor._fields_ = [
    ("type", c_int),
    ("buffer", c_void_p),
    ("ne", c_int64 * 4),
    ("nb", c_size_t * 4),
    ("op", c_int),
    ("op_params", c_int32 * 16),
    ("flags", c_int32),
    ("src", ctypes.POINTER(_Tensor) * 10),
    ("view_src", c_void_p),
    ("view_offs", c_size_t),
    ("data", c_void_p),
    ("name", ctypes.c_char * 64),
    ("extra", c_void_p),
    ("padding", ctypes.c_char * 8),
]
_OBJECT_HEADER = 32
_OP_OFFSET = _Tensor.op.offset
_F32, _F16 = 0, 1
_DTYPES = {_F32: np.float32, _F16: np.float16}

_op_name = function("ggml_op_name", c_char_p, c_int)
_NO_OP = 0
_ATTENTION = next(op for op in range(128) if _op_name(op) == b"FLASH_ATTN_EXT")
_halves_to_floats = function("ggml_cpu_fp16_to_fp32", None, c_void_p, c_void_p, c_int64, library=backends.CPU)


def _widen(floats: Floats, values: NDArray[np.float16]) -> None:
    """NumPy converts half precision one number at a time."""
    halves = np.ascontiguousarray(values)
    _halves_to_floats(halves.ctypes.data, floats.ctypes.data, halves.size)


class AttentionHook:
    def __init__(self, threads: int) -> None:
        if function("ggml_tensor_overhead", c_size_t)() != ctypes.sizeof(_Tensor) + _OBJECT_HEADER:
            raise EngineError("This llama.cpp is not the release that CCQA pins. Set CCQA_ATTENTION=flash.")
        self.callback = lib.ggml_backend_sched_eval_callback(self._visit)
        self.steps = 0
        self._attention = Attention(threads, _widen)

    def close(self) -> None:
        self._attention.close()

    @staticmethod
    @contextmanager
    def making_context() -> Iterator[None]:
        """Asks for a mask over the whole cache, rather than over lists of its cells. Only the environment can."""
        name = "LLAMA_KV_ROWS_DISABLE"
        if name in os.environ:
            yield
            return
        os.environ[name] = "1"
        try:
            yield
        finally:
            del os.environ[name]

    @contextmanager
    def decoding(self) -> Iterator[None]:
        """ctypes swallows what a callback raises, Ctrl-C included, and the decode would go on with a step left out."""
        raised: list[BaseException] = []
        earlier = sys.unraisablehook

        def catch(report: Any) -> None:
            ours = report.object == self._visit or "ctypes callback" in (report.err_msg or "")
            raised.append(report.exc_value) if ours else earlier(report)

        sys.unraisablehook = catch
        try:
            yield
        finally:
            sys.unraisablehook = earlier
        if raised:
            raise raised[0]

    def _visit(self, address: int, asking: bool, _: object) -> bool:
        op = c_int.from_address(address + _OP_OFFSET)
        if asking:
            if op.value != _ATTENTION or not _is_plain(_Tensor.from_address(address)):
                return False
            op.value = _NO_OP
            return True
        op.value = _ATTENTION  # the graph is used again
        step = _Tensor.from_address(address)
        queries, keys, values = (_array(step.src[index].contents).transpose(1, 0, 2) for index in range(3))
        mask = _array(step.src[3].contents)[0, : len(queries), : len(keys)]
        scale = ctypes.c_float.from_buffer(step.op_params).value
        _array(step)[...] = self._attention.attend(queries, keys, values, mask, scale)
        self.steps += 1
        return True


def _is_plain(step: _Tensor) -> bool:
    """With one mask, and no position bias, cap on the scores, sinks or lists of cells."""
    if not all(step.src[:4]) or any(step.src[4:]) or any(step.op_params[1:3]) or any(step.op_params[4:]):
        return False
    queries, keys, values, mask = (source.contents for source in step.src[:4])
    types_known = queries.type == step.type == _F32 and mask.type == _F16 and {keys.type, values.type} <= {_F32, _F16}
    one_stream = queries.ne[3] == keys.ne[3] == mask.ne[3] == mask.ne[2] == 1
    return types_known and one_stream and keys.ne[2] == values.ne[2]


def _array(tensor: _Tensor) -> NDArray[Any]:
    """A view of its first three dimensions, outermost first."""
    shape, strides = tensor.ne[2::-1], tensor.nb[2::-1]
    size = sum((count - 1) * stride for count, stride in zip(shape, strides, strict=True)) + strides[2]
    memory = _Memory.from_address(tensor.data)
    return np.ndarray(shape, _DTYPES[tensor.type], memoryview(memory)[:size], strides=strides)


# One type for all sizes: ctypes keeps each array type that it makes.
_Memory = ctypes.c_char * 2**40
