"""Checks on a model file that need no llama.cpp."""

import hashlib
from pathlib import Path

from qa.engine.errors import BadModelFile


def check_gguf(path: Path) -> None:
    try:
        with path.open("rb") as file:
            magic = file.read(4)
    except FileNotFoundError:
        raise BadModelFile(f"The model file {path.name} is missing. Add it again: ccqa models add") from None
    except OSError as error:
        raise BadModelFile(f"The model file {path.name} cannot be read: {error.strerror}.") from None
    if magic != b"GGUF":
        raise BadModelFile(f"{path.name} is not a GGUF model file.")


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
