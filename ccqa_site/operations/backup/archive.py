"""The file: a ZIP archive with a manifest that gives every other member's size and checksum.

In version 2 each member is encrypted, the manifest too. A short one in the clear says for which key.
"""

import hashlib
import json
import os
import stat
import tempfile
import time
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from pyrage.x25519 import Identity

from ccqa_core.errors import Refusal
from ccqa_site.operations.backup import sealing

FORMAT, PLAIN, ENCRYPTED = "ccqa-backup", 1, 2
MANIFEST = "manifest.json"
BLOCK = 2**20
_LARGEST_MANIFEST = 2**24
_KINDS = {"release": str, "taken_at": str, "key_fingerprint": str, "migrations": list, "tables": dict, "members": dict}
_IN_THE_CLEAR = ("format", "version", "release", "taken_at", "key", "home")
# What zipfile raises depends on which byte is wrong.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, OSError, RuntimeError, ValueError)

Manifest = dict[str, Any]


def blocks(file: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: file.read(BLOCK), b"")


class Writer:
    def __init__(self, archive: zipfile.ZipFile, public_key: str | None) -> None:
        self._archive, self._key = archive, public_key
        self._members: dict[str, dict[str, Any]] = {}

    def add(self, name: str, content: Iterable[bytes], compress: bool = True) -> None:
        if self._key:
            with self._member(name + sealing.SUFFIX, compress=False) as member:
                sealing.seal(self._measured(name, content), member, self._key, compress)
        else:
            with self._member(name, compress) as member:
                member.writelines(self._measured(name, content))

    def add_file(self, name: str, path: Path, compress: bool = True) -> None:
        with path.open("rb") as file:
            self.add(name, blocks(file), compress)

    def finish(self, facts: Manifest) -> Manifest:
        kind = {"format": FORMAT, "version": ENCRYPTED if self._key else PLAIN}
        manifest = {**kind, **facts, "key": self._key, "members": dict(self._members)}
        self.add(MANIFEST, [json.dumps(manifest, indent=1).encode()])
        if self._key:
            with self._member(MANIFEST, compress=True) as member:
                member.write(json.dumps({name: manifest[name] for name in _IN_THE_CLEAR}, indent=1).encode())
        return manifest

    def _member(self, name: str, compress: bool) -> IO[bytes]:
        entry = zipfile.ZipInfo(name, time.gmtime()[:6])
        entry.external_attr = (stat.S_IFREG | 0o600) << 16
        entry.compress_type = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
        return self._archive.open(entry, "w", force_zip64=True)

    def _measured(self, name: str, content: Iterable[bytes]) -> Iterator[bytes]:
        digest, size = hashlib.sha256(), 0
        for block in content:
            digest.update(block)
            size += len(block)
            yield block
        self._members[name] = {"bytes": size, "sha256": digest.hexdigest()}


@contextmanager
def writing(path: Path, public_key: str | None) -> Iterator[Writer]:
    """Nothing has the name until all of it is on the disk. Only its owner can read it."""
    descriptor, draft = tempfile.mkstemp(".part", f".{path.name[:100]}.", path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            with zipfile.ZipFile(file, "w") as archive:
                yield Writer(archive, public_key)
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

    def __init__(self, archive: zipfile.ZipFile, key: Identity | None = None) -> None:
        self._archive, self.key = archive, key
        with self.open(MANIFEST) as member:
            self.manifest: Manifest = json.loads(member.read(_LARGEST_MANIFEST))

    @contextmanager
    def open(self, name: str) -> Iterator[IO[bytes]]:
        if self.key is None:
            with self._archive.open(name) as member:
                yield member
        else:
            with self._archive.open(name + sealing.SUFFIX) as sealed, sealing.unsealed(sealed, self.key) as member:
                yield member

    def under(self, folder: str) -> list[str]:
        names = self.manifest["members"]
        return [name.removeprefix(f"{folder}/") for name in names if name.startswith(f"{folder}/")]


@contextmanager
def reading(path: Path, key_for: Callable[[Manifest], Identity]) -> Iterator[Reader]:
    """`key_for` is given the manifest that is in the clear, if the file is encrypted."""
    with path.open("rb") as file:
        with _refusing_damage(path):
            reader = Reader(archive := zipfile.ZipFile(file))
        _check_format(path, reader.manifest)
        if reader.manifest["version"] == ENCRYPTED:
            if not all(isinstance(reader.manifest.get(name), str) for name in ("key", "home")):
                raise Refusal(f"{path} is damaged: its manifest is incomplete.")
            key = key_for(reader.manifest)
            with _refusing_damage(path):
                reader = Reader(archive, key)
            _check_format(path, reader.manifest)
        _check_manifest(path, reader.manifest)
        for name, expected in reader.manifest["members"].items():
            if _measure(reader, name) != expected:
                raise Refusal(f"{path} is damaged: {name} is missing, or does not match its checksum.")
        yield reader


@contextmanager
def _refusing_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except _DAMAGE:
        raise Refusal(f"{path} is not a CCQA backup, or is damaged or cut short.") from None


def _check_format(path: Path, manifest: Any) -> None:
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise Refusal(f"{path} is not a CCQA backup.")
    if manifest.get("version") not in (PLAIN, ENCRYPTED):
        raise newer_release(manifest)


def _check_manifest(path: Path, manifest: Manifest) -> None:
    if not all(isinstance(manifest.get(key), kind) for key, kind in _KINDS.items()):
        raise Refusal(f"{path} is damaged: its manifest is incomplete.")
    for name in manifest["members"]:
        if {"", ".", ".."} & set(name.split("/")):
            raise Refusal(f"{path} is damaged: it names a file outside its folders.")


def newer_release(manifest: Manifest) -> Refusal:
    return Refusal(
        f"The backup is from a newer release of CCQA ({manifest.get('release')}). Install that one, or a later."
    )


def _measure(reader: Reader, name: str) -> dict[str, Any] | None:
    try:
        with reader.open(name) as member:
            digest = hashlib.file_digest(member, "sha256")  # type: ignore[call-overload]
            return {"bytes": member.tell(), "sha256": digest.hexdigest()}
    except _DAMAGE:
        return None
