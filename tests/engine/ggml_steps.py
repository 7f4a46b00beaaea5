"""Single steps of a real ggml graph, over NumPy's arrays, as our kernels run them."""

import ctypes
from contextlib import ExitStack, closing
from ctypes import c_bool, c_float, c_int, c_int64, c_size_t, c_void_p

import numpy as np

from qa.engine.bindings import backends
from qa.engine.bindings.ggml import function
from qa.engine.bindings.kernels import Kernels

TYPES = {np.dtype(np.float32): 0, np.dtype(np.float16): 1, np.dtype(np.uint8): 8}
Q8_0_BYTES, Q8_0_VALUES = 34, 32
ROOM = 2**25


class _Options(ctypes.Structure):
    _fields_ = [("size", c_size_t), ("memory", c_void_p), ("no_alloc", c_bool)]


def call(name, *pointers):
    return function(name, c_void_p, *[c_void_p] * len(pointers))(*pointers)


class Steps(ExitStack):
    def __init__(self, variant, threads):
        super().__init__()
        self.kernels, self._threads = self.enter_context(closing(Kernels(threads, variant))), threads
        self._context = function("ggml_init", c_void_p, _Options)(_Options(ROOM, None, True))
        self.callback(call, "ggml_free", self._context)
        self._arrays = []

    def attention(self, queries, keys, values, mask, scale, cap=0.0):
        """By token, head and width, as the cache is. None if the kernels leave it to llama.cpp."""
        permute = function("ggml_permute", c_void_p, c_void_p, c_void_p, c_int, c_int, c_int, c_int)
        parts = [permute(self._context, self._tensor(each), 0, 2, 1, 3) for each in (queries, keys, values)]
        make = function("ggml_flash_attn_ext", c_void_p, *[c_void_p] * 5, c_float, c_float, c_float)
        step = make(self._context, *parts, self._tensor(mask), scale, 0, cap)
        return self._run(step, (*queries.shape[:2], values.shape[2]))

    def product(self, weights, inputs):
        step = call("ggml_mul_mat", self._context, self._tensor(weights), self._tensor(inputs))
        return self._run(step, (len(inputs), len(weights)))

    def _tensor(self, array):
        shape = list(array.shape[::-1])
        if array.dtype == np.uint8:
            shape[0] = shape[0] // Q8_0_BYTES * Q8_0_VALUES
        make = function("ggml_new_tensor", c_void_p, c_void_p, c_int, c_int, c_void_p)
        tensor = make(self._context, TYPES[array.dtype], len(shape), (c_int64 * len(shape))(*shape))
        self._placed(tensor, array.view(np.uint8).ravel())
        return tensor

    def _placed(self, tensor, content):
        """Between bytes that no kernel may touch, and that would show as NaN if it read them."""
        memory = np.full(len(content) + 256, 255, np.uint8)
        start = 64 + -memory.ctypes.data % 64
        own = memory[start : start + len(content)]
        own[:] = content
        buffer = call("ggml_backend_cpu_buffer_from_ptr", own.ctypes.data, len(own))
        self.callback(call, "ggml_backend_buffer_free", buffer)
        call("ggml_backend_tensor_alloc", buffer, tensor, own.ctypes.data)
        self._arrays.append((memory[:start], memory[start + len(own) :]))
        return own

    def _run(self, step, shape):
        result = self._placed(step, np.full(4 * np.prod(shape), 255, np.uint8))
        graph = call("ggml_new_graph", self._context)
        call("ggml_build_forward_expand", graph, step)
        self.kernels.callback(step, True, self.kernels.handle)
        if not any(self.kernels.taken):
            return None
        compute = function("ggml_graph_compute_with_ctx", c_int, c_void_p, c_void_p, c_int, library=backends.CPU)
        assert compute(self._context, graph, self._threads) == 0
        assert all((edge == 255).all() for edges in self._arrays for edge in edges)
        return result.view(np.float32).reshape(shape)
