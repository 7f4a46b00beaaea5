"""Starts llama.cpp, and listens to its log, which alone says why a call failed and where memory went."""

import ctypes
import re
from collections import deque

import llama_cpp as lib

_LEVEL_ERROR = 4
_BUFFER = re.compile(r"(\S+) +(?:model|KV|RS|compute) buffer size = +([\d.]+) MiB")
_ON_HOST = re.compile(r"^(CPU|AMX|BLAS)|_Host$")
_NO_MEMORY = re.compile(r"out of memory|failed to allocate|unable to allocate|bad_alloc|insufficient memory", re.I)

_lines: deque[str] = deque(maxlen=256)
_errors: deque[str] = deque(maxlen=8)


@lib.llama_log_callback
def _listen(level: int, text: bytes, _: object) -> None:
    if level == _LEVEL_ERROR:
        _errors.append(text.decode(errors="replace").strip())
    elif b"buffer size =" in text or b"layers to GPU" in text:
        _lines.append(text.decode(errors="replace"))


lib.llama_log_set(_listen, ctypes.c_void_p(0))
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
    buffers = _BUFFER.findall("".join(_lines))
    return round(sum(float(size) for device, size in buffers if not _ON_HOST.search(device)) * 2**20)


def layers_offloaded() -> int:
    match = re.search(r"offloaded (\d+)/\d+ layers", "".join(_lines))
    return int(match[1]) if match else 0
