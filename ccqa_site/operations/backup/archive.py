"""The file: a ZIP archive with a manifest that gives every other member's size and checksum."""

import hashlib
import json
import os
import stat
import tempfile
import time
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from ccqa_core.errors import Refusal

FORMAT, VERSION = "ccqa-backup", 1
MANIFEST = "manifest.json"
BLOCK = 2**20
_LARGEST_MANIFEST = 2**24
_KINDS = {"release": str, "taken_at": str, "key_fingerprint": str, "migrations": list, "tables": dict, "members": dict}
# What zipfile raises depends on which byte is wrong.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, OSError, RuntimeError, ValueError)

Manifest = dict[str, Any]


def blocks(file: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: file.read(BLOCK), b"")


class Writer:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._members: dict[str, dict[str, Any]] = {}

    def add(self, name: str, content: Iterable[bytes], compress: bool = True) -> None:
        entry = zipfile.ZipInfo(name, time.gmtime()[:6])
        entry.external_attr = (stat.S_IFREG | 0o600) << 16
        entry.compress_type = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
        digest, size = hashlib.sha256(), 0
        with self._archive.open(entry, "w", force_zip64=True) as member:
            for block in content:
                member.write(block)
                digest.update(block)
                size += len(block)
        self._members[name] = {"bytes": size, "sha256": digest.hexdigest()}

    def add_file(self, name: str, path: Path, compress: bool = True) -> None:
        with path.open("rb") as file:
            self.add(name, blocks(file), compress)

    def finish(self, facts: Manifest) -> Manifest:
        manifest = {"format": FORMAT, "version": VERSION, **facts, "members": dict(self._members)}
        self.add(MANIFEST, [json.dumps(manifest, indent=1).encode()])
        return manifest


@contextmanager
def writing(path: Path) -> Iterator[Writer]:
    """Nothing has the name until all of it is on the disk. Only its owner can read it."""
    descriptor, draft = tempfile.mkstemp(".part", f".{path.name[:100]}.", path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            with zipfile.ZipFile(file, "w") as archive:
                yield Writer(archive)
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(path)
        sync_folder(path.parent)
    finally:
        Path(draft).unlink(missing_ok=True)


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class Reader:
    """Of a file that has been checked whole."""

    def __init__(self, archive: zipfile.ZipFile, manifest: Manifest) -> None:
        self._archive, self.manifest = archive, manifest

    def open(self, name: str) -> IO[bytes]:
        return self._archive.open(name)

    def under(self, folder: str) -> list[str]:
        names = self.manifest["members"]
        return [name.removeprefix(f"{folder}/") for name in names if name.startswith(f"{folder}/")]


@contextmanager
def reading(path: Path) -> Iterator[Reader]:
    with path.open("rb") as file:
        try:
            archive = zipfile.ZipFile(file)
            with archive.open(MANIFEST) as member:
                manifest = json.loads(member.read(_LARGEST_MANIFEST))
        except _DAMAGE:
            raise Refusal(f"{path} is not a CCQA backup, or is damaged or cut short.") from None
        _check_manifest(path, manifest)
        for name, expected in manifest["members"].items():
            if _measure(archive, name) != expected:
                raise Refusal(f"{path} is damaged: {name} is missing, or does not match its checksum.")
        yield Reader(archive, manifest)


def _check_manifest(path: Path, manifest: Any) -> None:
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise Refusal(f"{path} is not a CCQA backup.")
    if manifest.get("version") != VERSION:
        raise newer_release(manifest)
    if not all(isinstance(manifest.get(key), kind) for key, kind in _KINDS.items()):
        raise Refusal(f"{path} is damaged: its manifest is incomplete.")
    for name in manifest["members"]:
        if {"", ".", ".."} & set(name.split("/")):
            raise Refusal(f"{path} is damaged: it names a file outside its folders.")


def newer_release(manifest: Manifest) -> Refusal:
    return Refusal(
        f"The backup is from a newer release of CCQA ({manifest.get('release')}). Install that one, or a later."
    )


def _measure(archive: zipfile.ZipFile, name: str) -> dict[str, Any] | None:
    try:
        with archive.open(name) as member:
            digest = hashlib.file_digest(member, "sha256")  # type: ignore[call-overload]
            return {"bytes": member.tell(), "sha256": digest.hexdigest()}
    except _DAMAGE:
        return None
