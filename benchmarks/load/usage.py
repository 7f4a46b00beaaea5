"""The processor time and the memory that each part of the site takes."""

from collections.abc import Mapping
from contextlib import suppress

import psutil

from benchmarks.stack.site import family_of


class Usage:
    def __init__(self, roots: Mapping[str, int]) -> None:
        """Takes the id of each part's first process."""
        self._roots = roots
        self._seconds_before = {name: _cpu_seconds(pid) for name, pid in roots.items()}
        self.peak_bytes = dict.fromkeys(roots, 0)

    def sample(self) -> None:
        for name, pid in self._roots.items():
            self.peak_bytes[name] = max(self.peak_bytes[name], _memory_bytes(pid))

    def cpu_seconds(self) -> dict[str, float]:
        return {name: _cpu_seconds(pid) - self._seconds_before[name] for name, pid in self._roots.items()}


def _cpu_seconds(pid: int) -> float:
    """With that of the children that have ended."""
    total = 0.0
    for process in family_of(pid):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def _memory_bytes(pid: int) -> int:
    """The largest process whole, and of the others what is theirs alone, so that shared pages count once."""
    sizes = []
    for process in family_of(pid):
        with suppress(psutil.NoSuchProcess):
            memory = process.memory_info()
            sizes.append((memory.rss, memory.rss - getattr(memory, "shared", 0)))
    sizes.sort(reverse=True)
    return sum(own if place else whole for place, (whole, own) in enumerate(sizes))
