"""What a worker's child tells its parent, so that one which has hung can be told from one which is slow.

It is in memory that both share, and so needs neither the database nor the broker. In any other process nobody looks.
"""

import ctypes
import mmap
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkstemp

_FILE_VARIABLE = "CCQA_SIGNS_FILE"
_LAST_WORDS_BYTES = 200


class Signs(ctypes.Structure):
    """`steps` rises with the work, and `pulses` while Python runs at all. `pid` is 0 once the child has signed off."""

    pid: int
    steps: int
    pulses: int
    # How many times the usual patience the current step deserves. With 0, no steps are awaited.
    weight: float
    stalled: bool
    # The parent's word to the child.
    stopping: bool
    # Why the child is about to die, for the one that takes its place.
    last_words: bytes

    _fields_ = [
        ("pid", ctypes.c_int64),
        ("steps", ctypes.c_uint64),
        ("pulses", ctypes.c_uint64),
        ("weight", ctypes.c_double),
        ("stalled", ctypes.c_bool),
        ("stopping", ctypes.c_bool),
        ("last_words", ctypes.c_char * _LAST_WORDS_BYTES),
    ]


signs = Signs.from_buffer(mmap.mmap(-1, ctypes.sizeof(Signs)))


def share_by_file() -> str:
    """For a parent whose children are spawned, and so inherit no memory. Returns the file, for it to remove."""
    descriptor, path = mkstemp(prefix="ccqa-signs-")
    os.ftruncate(descriptor, ctypes.sizeof(Signs))
    os.close(descriptor)
    os.environ[_FILE_VARIABLE] = path
    join_parent()
    return path


def join_parent() -> None:
    global signs
    if path := os.environ.get(_FILE_VARIABLE):
        with Path(path).open("r+b") as file:
            signs = Signs.from_buffer(mmap.mmap(file.fileno(), 0))


def leave_last_words(reason: str) -> None:
    signs.last_words = reason.encode()[:_LAST_WORDS_BYTES]


def advance() -> None:
    signs.steps += 1


@contextmanager
def watched(weight: float = 1) -> Iterator[None]:
    """What is done within must end, or advance, before the watchdog's patience times `weight` is spent."""
    outer = signs.weight
    advance()
    signs.weight = max(weight, 1)
    try:
        yield
    finally:
        advance()
        signs.weight = outer
