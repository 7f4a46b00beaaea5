"""Starts llama.cpp, and listens to its log, which alone says why a call failed and where memory went."""

import ctypes
import logging
import re
from collections import deque

import llama_cpp as lib

from ccqa_core import progress
from qa.engine.bindings import backends

logger = logging.getLogger(__name__)

_LEVEL_ERROR = 4
_BUFFER = re.compile(r"(\S+) +(model|KV|RS|compute) buffer size = +([\d.]+) MiB")
_CACHE_PART = re.compile(r", [KVRSP] \(\w+\): +([\d.]+) MiB")
_ON_HOST = re.compile(r"^(CPU|AMX|BLAS)|_Host$")
_NO_MEMORY = re.compile(r"out of memory|failed to allocate|unable to allocate|bad_alloc|insufficient memory", re.I)
_DRIVER_ERROR = re.compile(r"(CUDA|ROCm|MUSA) error: ")

_lines: deque[str] = deque(maxlen=256)
_errors: deque[str] = deque(maxlen=8)
_AbortCallback = ctypes.CFUNCTYPE(None, ctypes.c_char_p)


@lib.llama_log_callback
def _listen(level: int, text: bytes, _: object) -> None:
    if level == _LEVEL_ERROR:
        _errors.append(text.decode(errors="replace").strip())
    elif b" size = " in text or b"layers to GPU" in text:
        _lines.append(text.decode(errors="replace"))


@_AbortCallback
def _before_abort(message: bytes) -> None:
    """Only the driver's words and the check that failed are told. Other lines of the log can hold a record's tokens.

    This replaces llama.cpp's backtrace too, for which it would start a debugger that prints arguments.
    """
    check = re.sub(r"^\S*/", "", message.decode(errors="replace").partition("\n")[0])
    reason = next(filter(_DRIVER_ERROR.match, reversed(_errors)), check)
    progress.leave_last_words(reason)
    logger.error("llama.cpp ends the process: %s", reason if reason == check else f"{reason} ({check})")


lib.llama_log_set(_listen, ctypes.c_void_p(0))
ctypes.CFUNCTYPE(ctypes.c_void_p, _AbortCallback)(("ggml_set_abort_callback", backends.LLAMA))(_before_abort)
backends.load()
lib.llama_backend_init()


def forget() -> None:
    _lines.clear()
    _errors.clear()


def cause() -> str:
    return f"llama.cpp says: {_errors[0]}" if _errors else ""


def ran_out_of_memory() -> bool:
    return any(map(_NO_MEMORY.search, _errors))


def bytes_on_gpus() -> int:
    """Of the buffers made since the log was last forgotten."""
    return sum(size for _, size in _buffers_on_gpus())


def working_bytes() -> int:
    """On the GPU that needs most."""
    return max((size for kind, size in _buffers_on_gpus() if kind == "compute"), default=0)


def cache_bytes() -> int:
    """Of all layers, wherever they are. A dry run tells it too, though its buffers are empty."""
    return round(sum(map(float, _CACHE_PART.findall("".join(_lines)))) * 2**20)


def _buffers_on_gpus() -> list[tuple[str, int]]:
    buffers = _BUFFER.findall("".join(_lines))
    return [(kind, round(float(size) * 2**20)) for device, kind, size in buffers if not _ON_HOST.search(device)]


def layers_offloaded() -> int:
    match = re.search(r"offloaded (\d+)/\d+ layers", "".join(_lines))
    return int(match[1]) if match else 0
