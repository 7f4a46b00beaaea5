"""Saved states on disk. They are patient data: each owner's are encrypted under a key that is held elsewhere."""

import hashlib
import logging
import os
import shutil
import struct
import time
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from numpy.typing import NDArray

from ccqa_core import progress
from qa.engine.requests import Tokens

logger = logging.getLogger(__name__)

# Longer than the weeks between two visits in the course of a treatment.
UNUSED_SECONDS = 35 * 24 * 3600
AHEAD_SECONDS = 3 * 24 * 3600
# The database may be on the same disk.
LEAST_FREE_BYTES = 2 * 2**30
MOST_UNASKED_BYTES = 256 * 2**30

_CHUNK_BYTES, _TAG_BYTES = 2**23, 16
# A file opens with the random half of its nonces, its count of tokens and its state's size.
_HEAD = struct.Struct("<8sIQ")
_STATE, _DRAFT = ".state", ".part"
_ABANDONED_SECONDS = 3600
_BYTES_A_STEP = 2**28


@dataclass(frozen=True)
class StateFolder:
    """All owners' states. With no `limit`, they may take a quarter of the room that the disk has for them."""

    path: Path
    limit: int | None = None

    def locker(self, key: bytes, writes: bool = True, ahead: bool = False) -> "Locker":
        return Locker(self, self.path / _name(key), key, writes, ahead)

    @property
    def nearest(self) -> Path:
        """The folder is made when it is first written to."""
        return next(each for each in (self.path, *self.path.parents) if os.access(each, os.F_OK))

    def budget(self) -> int:
        room = 0
        with _forgiving():
            room = shutil.disk_usage(self.nearest).free + self.used()
        wanted = min(room // 4, MOST_UNASKED_BYTES) if self.limit is None else self.limit
        return max(min(wanted, room - LEAST_FREE_BYTES), 0)

    def used(self) -> int:
        return sum(stat.st_size for _, stat in self._files())

    def make_room(self, size: int) -> bool:
        """The state used longest ago goes first."""
        if (allowed := self.budget() - size) < 0:
            return False
        files = sorted(self._files(), key=lambda file: -file[1].st_mtime)
        used = sum(stat.st_size for _, stat in files)
        while used > allowed:
            path, stat = files.pop()
            path.unlink(missing_ok=True)
            used -= stat.st_size
        return True

    def sweep(self, keys: Iterable[bytes]) -> None:
        """Deletes the states of all owners but these, those long unused, and any over the budget."""
        # The files first: one that another worker writes meanwhile may have a key that is newer than these.
        if not (files := list(self._files())):
            return
        known = set(map(_name, keys))
        for path, stat in files:
            life = UNUSED_SECONDS if path.suffix == _STATE else _ABANDONED_SECONDS
            if path.parent.name not in known or stat.st_mtime < time.time() - life:
                path.unlink(missing_ok=True)
                with suppress(OSError):  # it holds others
                    path.parent.rmdir()
        self.make_room(0)

    def _files(self) -> Iterator[tuple[Path, os.stat_result]]:
        for path in self.path.glob("owner-*/*"):
            with suppress(FileNotFoundError):  # another worker has just deleted it
                yield path, path.stat()


class Stored(NamedTuple):
    path: Path
    size: int


@dataclass(frozen=True)
class Locker:
    """One owner's states. A fault of the disk, or a damaged file, only means that the record is read again."""

    folder: StateFolder
    path: Path
    key: bytes = field(repr=False)
    writes: bool = True
    # What is read ahead for tomorrow must outlast what is used meanwhile, or one miss would push out the next patient.
    ahead: bool = False
    # Whether a reading takes the place of those that it goes on from.
    replaces: bool = True
    kind: str = ""

    def of_kind(self, description: str) -> "Locker":
        """A state serves only the model file, the llama.cpp and the settings that made it."""
        return replace(self, kind=hashlib.sha256(description.encode()).hexdigest()[:16])

    def contents(self) -> dict[Tokens, Stored]:
        found = {}
        with _forgiving():
            for path in self.path.glob(f"{self.kind}-*{_STATE}"):
                with _forgiving(path), path.open("rb") as file:
                    _, tokens, size = self._open(file)
                    found[tokens] = Stored(path, size)
        return found

    def load(self, stored: Stored) -> NDArray[np.uint8] | None:
        with _forgiving(stored.path), stored.path.open("rb") as file:
            head, _, size = self._open(file)
            state, cipher = np.empty(size, np.uint8), AESGCM(self.key)
            for number, chunk in _chunks(state):
                progress.advance()
                if len(sealed := file.read(len(chunk) + _TAG_BYTES)) != len(chunk) + _TAG_BYTES:
                    raise InvalidTag
                cipher.decrypt_into(_nonce(head, number), sealed, head, chunk)
            self.touch(stored)
            return state
        return None

    def touch(self, stored: Stored) -> None:
        with suppress(OSError):
            os.utime(stored.path, (time.time() + AHEAD_SECONDS * self.ahead,) * 2)

    def write(self, tokens: Tokens, state: NDArray[np.uint8], in_place_of: Collection[Stored] = ()) -> None:
        head, cipher = _HEAD.pack(os.urandom(8), len(tokens), len(state)), AESGCM(self.key)
        listed = np.array(tokens, "<i4").tobytes()
        with _forgiving():
            for earlier in in_place_of:
                earlier.path.unlink(missing_ok=True)
            if not self.folder.make_room(len(head) + len(listed) + len(state) + _TAG_BYTES * (len(_chunks(state)) + 1)):
                return
            self.folder.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.path.mkdir(mode=0o700, exist_ok=True)
            draft = self.path / f"{self.kind}-{head[:8].hex()}{_DRAFT}"
            try:
                draft.touch(mode=0o600)
                with draft.open("wb") as file:
                    file.write(head + cipher.encrypt(_nonce(head, 0), listed, head))
                    file.writelines(cipher.encrypt(_nonce(head, n), chunk, head) for n, chunk in _chunks(state))
                self.touch(Stored(draft.replace(draft.with_suffix(_STATE)), len(state)))
            finally:
                draft.unlink(missing_ok=True)

    def _open(self, file: BinaryIO) -> tuple[bytes, Tokens, int]:
        head = file.read(_HEAD.size)
        _, count, size = _HEAD.unpack(head)
        if 4 * count + size > os.fstat(file.fileno()).st_size:
            raise InvalidTag
        listed = AESGCM(self.key).decrypt(_nonce(head, 0), file.read(4 * count + _TAG_BYTES), head)
        return head, tuple(np.frombuffer(listed, "<i4").tolist()), size


class Writer:
    """Writes one state at a time, while the next question is answered."""

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(1, "states")
        self._pending: tuple[Path, int, Future[None]] | None = None

    def write(self, locker: Locker, tokens: Tokens, state: NDArray[np.uint8], in_place_of: Collection[Stored]) -> None:
        self.wait()
        self._pending = locker.path, len(state), self._pool.submit(locker.write, tokens, state, in_place_of)

    def wait(self, locker: Locker | None = None) -> None:
        """With a locker, only for what is being written to that one."""
        if self._pending and (locker is None or locker.path == self._pending[0]):
            (_, size, writing), self._pending = self._pending, None
            with progress.watched(size / _BYTES_A_STEP):
                writing.result()


@contextmanager
def _forgiving(path: Path | None = None) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        pass  # it has just been swept away
    except OSError as error:
        logger.warning("A kept record could not be written to disk, or read from it: %s.", error.strerror)
    except (InvalidTag, struct.error):
        logger.warning("A kept record on disk is damaged. It will be read again.")
        if path:
            with suppress(OSError):
                path.unlink()


def _name(key: bytes) -> str:
    return f"owner-{hashlib.sha256(b'name' + key).hexdigest()[:32]}"


def _nonce(head: bytes, number: int) -> bytes:
    return head[:8] + number.to_bytes(4)


def _chunks(state: NDArray[np.uint8]) -> list[tuple[int, memoryview]]:
    return list(enumerate((state.data[at : at + _CHUNK_BYTES] for at in range(0, len(state), _CHUNK_BYTES)), 1))
