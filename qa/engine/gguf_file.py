"""Checks on a model file that need no llama.cpp. A split model is known by its first part, and checked whole."""

import hashlib
import re
from pathlib import Path

from ccqa_core.messages import Message, joined
from qa.engine.errors import BadModelFile

SPLIT_NAME = re.compile(r"-(\d{5})-of-(\d{5})\.gguf$")


def part_names(name: str) -> list[str]:
    """All the parts of the model that this file belongs to, in order."""
    if not (match := SPLIT_NAME.search(name)) or not 0 < int(match[1]) <= int(match[2]):
        return [name]
    return [f"{name[: match.start()]}-{part:05}-of-{match[2]}.gguf" for part in range(1, int(match[2]) + 1)]


def parts_of(path: Path) -> list[Path]:
    return [path.parent / name for name in part_names(path.name)]


def check_gguf(path: Path, if_missing: str = "Add it again: ccqa models add") -> None:
    for part in parts_of(path):
        try:
            with part.open("rb") as file:
                magic = file.read(4)
        except FileNotFoundError:
            raise BadModelFile(
                joined(Message("The model file {file} is missing.", file=part.name), if_missing)
            ) from None
        except OSError as error:
            raise BadModelFile(f"The model file {part.name} cannot be read: {error.strerror}.") from None
        if magic != b"GGUF":
            raise BadModelFile(f"{part.name} is not a GGUF model file.")


def sha256_of(path: Path) -> str:
    """Of the parts one after another, as `cat model-*.gguf | sha256sum` gives it."""
    digest = hashlib.sha256()
    for part in parts_of(path):
        with part.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


def size_and_stamp(path: Path) -> tuple[int, int]:
    """The stamp changes when any part is written. For one file, it is the time of that."""
    stats = [part.stat() for part in parts_of(path)]
    return sum(stat.st_size for stat in stats), sum(stat.st_mtime_ns for stat in stats) % 2**63
