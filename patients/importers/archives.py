"""Zip and gzip. Nothing is written to disk, so a member's name is only ever a label."""

import gzip
import io
import lzma
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from zipfile import BadZipFile, ZipFile, ZipInfo

from ccqa_core.messages import Message
from patients.importers import limits
from patients.importers.files import InputFile, is_clutter
from patients.importers.rows import UnreadableFile

_DAMAGE = (BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, ValueError)


@dataclass
class Allowance:
    """What an archive and those inside it may still unpack to."""

    size: int
    files: int = limits.MAX_ARCHIVE_FILES

    @classmethod
    def of(cls, data: bytes) -> "Allowance":
        by_ratio = max(limits.ANY_RATIO_BYTES, len(data) * limits.MAX_PACKING_RATIO)
        return cls(min(by_ratio, limits.MAX_UNPACKED_BYTES))

    def spend(self, size: int, files: int) -> None:
        if files > self.files:
            raise UnreadableFile(
                Message("The archive is over the limit of {most:,} files. Split it.", most=limits.MAX_ARCHIVE_FILES)
            )
        if size > self.size:
            raise UnreadableFile(
                Message(
                    "The file unpacks to over the limit of {ratio} times its size, or of {size} GB.",
                    ratio=limits.MAX_PACKING_RATIO,
                    size=limits.MAX_UNPACKED_BYTES // 2**30,
                )
            )
        self.size -= size
        self.files -= files


def open_zip(data: bytes) -> ZipFile:
    try:
        return ZipFile(io.BytesIO(data))
    except (*_DAMAGE, NotImplementedError):
        raise UnreadableFile("The file starts as a zip archive but is damaged or cut short.") from None


def open_package(data: bytes) -> ZipFile:
    """An Office file, which is a zip of XML, checked before a library unpacks it."""
    package = open_zip(data)
    Allowance.of(data).spend(sum(part.file_size for part in package.infolist()), len(package.infolist()))
    return package


def zip_members(name: str, data: bytes, allowance: Allowance) -> Iterator[InputFile]:
    archive = open_zip(data)
    paths = [(member.filename.replace("\\", "/"), member) for member in archive.infolist()]
    members = [(path, member) for path, member in paths if not (path.endswith("/") or is_clutter(path.split("/")))]
    if not members:
        raise UnreadableFile("The zip archive holds no files.")
    allowance.spend(sum(member.file_size for _, member in members), len(members))
    for path, member in sorted(members, key=lambda pair: pair[0]):
        yield InputFile(f"{name}//{path}", member.file_size, partial(_unzip, archive, member))


def gunzip(data: bytes, allowance: Allowance) -> bytes:
    unpacked = io.BytesIO()
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as packed:
            while unpacked.tell() <= limits.MAX_FILE_BYTES and (piece := packed.read(limits.MEGABYTE)):
                allowance.spend(unpacked.write(piece), 0)
    except _DAMAGE:
        raise UnreadableFile("The file starts as gzip but is damaged or cut short.") from None
    return unpacked.getvalue()


def _unzip(archive: ZipFile, member: ZipInfo) -> bytes:
    if member.flag_bits & 1:
        raise UnreadableFile("The file is locked with a password. Unpack the archive first.")
    try:
        with archive.open(member) as file:
            # Without a size, a member that lies about its own would be unpacked whole before it is cut.
            return file.read(member.file_size + 1)
    except NotImplementedError:
        raise UnreadableFile("The file is packed by a method that cannot be read. Unpack the archive first.") from None
    except _DAMAGE:
        raise UnreadableFile("The file is damaged in its archive.") from None
