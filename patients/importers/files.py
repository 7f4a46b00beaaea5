"""Files to import, read only when their turn comes."""

import io
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from ccqa_core.errors import Refusal
from ccqa_core.messages import Message
from patients.importers.limits import MAX_FILE_BYTES, MEGABYTE
from patients.importers.rows import UnreadableFile

_SYSTEM_FILES = frozenset({"__macosx", "thumbs.db", "desktop.ini"})


@dataclass(frozen=True)
class InputFile:
    """`name` is the path from the folder that was given, with `//` after an archive. `folder` names that folder."""

    name: str
    size: int
    read: Callable[[], bytes]
    folder: str = ""
    # Where the file can be read in parts, and more than once.
    open: Callable[[], IO[bytes]] | None = None

    def stream(self) -> IO[bytes]:
        return self.open() if self.open and self.size <= MAX_FILE_BYTES else io.BytesIO(self.content())

    def content(self) -> bytes:
        try:
            if self.size <= MAX_FILE_BYTES and len(data := self.read()) <= MAX_FILE_BYTES:
                return data
        except OSError as error:
            raise UnreadableFile(f"The file cannot be read: {error.strerror}.") from None
        raise UnreadableFile(
            Message("The file is over the limit of {size} MB. Split it.", size=MAX_FILE_BYTES // MEGABYTE)
        )


def file_at(path: Path, name: str | None = None, folder: str = "") -> InputFile:
    size = path.stat().st_size if path.exists() else 0
    # A name that is not UTF-8 holds surrogates, which no database takes.
    shown = (name or path.name).encode(errors="replace").decode()
    opener = (lambda: path.open("rb")) if path.is_file() and os.access(path, os.R_OK) else None
    return InputFile(shown, size, partial(_read_to_limit, path), folder, opener)


def files_under(paths: Iterable[Path]) -> Iterator[InputFile]:
    for path in paths:
        if not path.exists():
            raise Refusal(f"There is no file or folder {path}.")
        if not path.is_dir():
            yield file_at(path, folder=path.absolute().parent.name)
            continue
        inside = [each.relative_to(path) for each in walk(path, set())]
        if not (shown := [each for each in inside if not is_clutter(each.parts)]):
            raise Refusal(f"The folder {path} holds no files.")
        yield from (file_at(path / each, each.as_posix(), path.resolve().name) for each in shown)


def is_clutter(path: Iterable[str]) -> bool:
    """What operating systems and Office leave beside people's files."""
    return any(
        part not in (".", "..") and (part.startswith((".", "~$")) or part.lower() in _SYSTEM_FILES) for part in path
    )


def walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Unlike `rglob`, this follows links to folders and fails on one that cannot be read: neither is passed over."""
    seen.add(folder.resolve())
    for each in sorted(folder.iterdir()):
        if not each.is_dir():
            yield each
        elif each.resolve() not in seen:
            yield from walk(each, seen)


def _read_to_limit(path: Path) -> bytes:
    """A pipe has no size to check beforehand."""
    with path.open("rb") as file:
        return file.read() if path.is_file() else file.read(MAX_FILE_BYTES + 1)
