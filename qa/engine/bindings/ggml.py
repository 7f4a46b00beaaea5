"""What llama-cpp-python does not wrap: ggml's list of devices, and the sizes of a file's tensors."""

import ctypes
from collections.abc import Sequence
from ctypes import c_bool, c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

import llama_cpp as lib

from ccqa_core.messages import Message, joined
from qa.engine.bindings import backends, log
from qa.engine.errors import BadModelFile
from qa.engine.offload import Gpu

VERSION: str = lib.__version__

_GPU, _INTEGRATED_GPU = 1, 2


class _OpenOptions(ctypes.Structure):
    _fields_ = [("no_alloc", c_bool), ("context", c_void_p)]


class _Override(ctypes.Structure):
    _fields_ = [("pattern", c_char_p), ("buffer_type", c_void_p)]


def function(name: str, result: Any, *arguments: Any, library: ctypes.CDLL = backends.LLAMA) -> Any:
    return ctypes.CFUNCTYPE(result, *arguments)((name, library))


def build_description() -> str:
    return f"llama-cpp-python {VERSION}; {lib.llama_print_system_info().decode().strip(' |')}"


def gpus() -> list[Gpu]:
    """This starts CUDA, so a process that will fork must not call it."""
    return devices(_GPU) or devices(_INTEGRATED_GPU)


def devices(kind: int) -> list[Gpu]:
    found = []
    for index in range(function("ggml_backend_dev_count", c_size_t)()):
        handle = function("ggml_backend_dev_get", c_void_p, c_size_t)(index)
        if function("ggml_backend_dev_type", c_int, c_void_p)(handle) != kind:
            continue
        name = function("ggml_backend_dev_name", c_char_p, c_void_p)(handle).decode()
        description = function("ggml_backend_dev_description", c_char_p, c_void_p)(handle).decode()
        found.append(Gpu(name, description.strip(), *memory(handle), handle))
    return found


def memory(device: int) -> tuple[int, int]:
    """What is free at this moment, and the total."""
    free, total = c_size_t(), c_size_t()
    ask = function("ggml_backend_dev_memory", None, c_void_p, c_void_p, c_void_p)
    ask(device, ctypes.byref(free), ctypes.byref(total))
    return free.value, total.value


def kept_on_host(patterns: Sequence[str]) -> Any:
    """llama.cpp's list of the tensors that stay with the CPU, whichever device has their layer."""
    host = function("ggml_backend_cpu_buffer_type", c_void_p)()
    return (_Override * (len(patterns) + 1))(*(_Override(pattern.encode(), host) for pattern in patterns))


def tensor_sizes(path: Path) -> dict[str, int]:
    log.forget()
    file = function("gguf_init_from_file", c_void_p, c_char_p, _OpenOptions)(bytes(path), _OpenOptions(True, None))
    if not file:
        raise BadModelFile(joined(Message("The model file {file} could not be loaded.", file=path.name), log.cause()))
    name = function("gguf_get_tensor_name", c_char_p, c_void_p, c_int64)
    size = function("gguf_get_tensor_size", c_size_t, c_void_p, c_int64)
    count = function("gguf_get_n_tensors", c_int64, c_void_p)(file)
    sizes = {name(file, index).decode(): size(file, index) for index in range(count)}
    function("gguf_free", None, c_void_p)(file)
    return sizes


def built_for(backend: str) -> bool:
    """Even where its driver finds no device."""
    return any(backends.FOLDER.glob(f"*ggml-{backend}*"))
