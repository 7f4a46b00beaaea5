"""What a worker's child tells its parent, so that one which has hung can be told from one which is slow.

It is in memory that both share, and so needs neither the database nor the broker. In any other process nobody looks.
"""

import ctypes
import mmap
from collections.abc import Iterator
from contextlib import contextmanager


class Signs(ctypes.Structure):
    """`steps` rises with the work, and `pulses` while Python runs at all. `pid` is 0 once the child has signed off."""

    pid: int
    steps: int
    pulses: int
    # How many times the usual patience the current step deserves. With 0, no steps are awaited.
    weight: float
    stalled: bool

    _fields_ = [
        ("pid", ctypes.c_int64),
        ("steps", ctypes.c_uint64),
        ("pulses", ctypes.c_uint64),
        ("weight", ctypes.c_double),
        ("stalled", ctypes.c_bool),
    ]


signs = Signs.from_buffer(mmap.mmap(-1, ctypes.sizeof(Signs)))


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
