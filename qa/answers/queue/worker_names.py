"""A worker is named `host:process:tag`. Containers can share both a host name and a process id, hence the tag."""

import hashlib
import os
import secrets
import socket
from contextlib import suppress
from functools import cache
from pathlib import Path


def worker_name() -> str:
    return _name_of(os.getpid())


def local_pid(name: str) -> int | None:
    """None for a worker of another host or container, whose process id means nothing here."""
    host, pid, tag = ["", "", *name.rsplit(":", 2)][-3:]
    return int(pid) if host == socket.gethostname() and tag.startswith(_place()) and pid.isdecimal() else None


@cache
def _name_of(pid: int) -> str:
    """By process id, so that a forked child does not keep its parent's."""
    return f"{socket.gethostname()}:{pid}:{_place()}{secrets.token_hex(2)}"


@cache
def _place() -> str:
    """The same for processes that see each other's ids. Only Linux tells."""
    place = ""
    with suppress(OSError):
        place = f"{Path('/proc/sys/kernel/random/boot_id').read_text()}{Path('/proc/self/ns/pid').readlink()}"
    return hashlib.sha256(place.encode()).hexdigest()[:6]
