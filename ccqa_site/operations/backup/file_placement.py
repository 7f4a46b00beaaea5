"""Puts a backup's files in their places, in a way that can be taken back."""

import hashlib
import os
import shutil
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path

from ccqa_core.errors import Refusal
from ccqa_site.operations.backup import archive


class Changes(ExitStack):
    """On leaving, all is undone, unless `keep` was called."""

    def __init__(self) -> None:
        super().__init__()
        self.set_aside_as: list[Path] = []

    def keep(self) -> None:
        self.pop_all()

    def make_folder(self, folder: Path) -> None:
        for each in reversed([folder, *folder.parents]):
            if not each.exists():
                each.mkdir(mode=0o700)
                self.callback(_remove_folder, each)

    def will_create(self, path: Path) -> None:
        if not path.exists():
            self.callback(path.unlink, missing_ok=True)

    def set_aside(self, path: Path) -> None:
        if path.exists():
            names = (path.with_name(f"{path.name}.before-restore-{number}") for number in count(1))
            aside = path.rename(next(name for name in names if not name.exists()))
            self.callback(aside.replace, path)
            self.set_aside_as.append(aside)

    def extract(self, reader: archive.Reader, name: str, path: Path, may_replace: bool = True) -> None:
        if path.exists():
            with path.open("rb") as present:
                if hashlib.file_digest(present, "sha256").hexdigest() == reader.manifest["members"][name]["sha256"]:
                    return
            if not may_replace:
                raise Refusal(f"{path} is not the file of that name in the backup. Move it away first.")
        self.make_folder(path.parent)
        self.set_aside(path)
        draft = path.with_name(f".{path.name}.part")
        self.callback(draft.unlink, missing_ok=True)
        self.will_create(path)
        draft.touch(mode=0o600)
        with reader.open(name) as member, draft.open("wb") as file:
            shutil.copyfileobj(member, file, archive.BLOCK)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
        archive.sync_folder(path.parent)


def _remove_folder(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
