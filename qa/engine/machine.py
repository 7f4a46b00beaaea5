"""The cores and the memory that this process may really use, in a container too."""

import math
import os
import platform
import re
import resource
import sys
from pathlib import Path


def cores() -> int:
    """Physical ones: a second thread on a core only makes the first wait."""
    if not hasattr(os, "sched_getaffinity"):
        return os.cpu_count() or 1
    allowed = os.sched_getaffinity(0)
    physical = {_text(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list") or cpu for cpu in allowed}
    # A small virtual machine is often told that its two CPUs are one core, and is still faster on both.
    count = max(len(physical), min(len(allowed), 4))
    quota, _, period = _text("/sys/fs/cgroup/cpu.max").partition(" ")
    return min(count, math.ceil(int(quota) / int(period))) if quota.isdecimal() else count


def processor() -> str:
    match = re.search(r"^model name\s*: (.+)", _text("/proc/cpuinfo"), re.M)
    return match[1] if match else platform.processor() or platform.machine()


def available_bytes() -> int | None:
    """None where the system does not say."""
    match = re.search(r"^MemAvailable: +(\d+) kB", _text("/proc/meminfo"), re.M)
    if not match:
        return None
    available = int(match[1]) * 1024
    limit = _text("/sys/fs/cgroup/memory.max")
    used = re.search(r"^anon (\d+)", _text("/sys/fs/cgroup/memory.stat"), re.M)
    return min(available, int(limit) - int(used[1])) if limit.isdecimal() and used else available


def total_bytes() -> int:
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


def peak_bytes() -> int:
    # Linux carries ru_maxrss over from the parent process, and VmHWM not.
    if match := re.search(r"^VmHWM:\s+(\d+) kB", _text("/proc/self/status"), re.M):
        return int(match[1]) * 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def size_in_words(size: int) -> str:
    return f"{size / 2**30:.1f} GB" if size >= 2**30 else f"{size / 2**20:.0f} MB"


def _text(path: str) -> str:
    try:
        return Path(path).read_text().strip()
    except OSError:
        return ""
