"""The secret halves of backup keys, in age's own form: one on each line, among comments."""

import getpass
import os
import re
import sys
from pathlib import Path

from django.conf import settings
from pyrage import IdentityError
from pyrage.x25519 import Identity

from ccqa_core.errors import Refusal

NAME = "backup_key"
TYPED = Path("-")
_LARGEST = 2**16
_KEY = re.compile(r"AGE-SECRET-KEY-1[A-Z0-9]+", re.IGNORECASE)

# By their public halves.
Keys = dict[str, Identity]


def own_file() -> Path:
    return settings.CCQA_HOME / NAME


def found_in(text: str) -> Keys:
    """A mistyped key fails its checksum, and is left out."""
    keys = {}
    for each in _KEY.findall(text):
        try:
            key = Identity.from_str(each.upper())
        except IdentityError:
            continue
        keys[str(key.to_public())] = key
    return keys


def held(file: Path | None = None) -> Keys:
    """Nothing where there is no such file, or it is not this user's."""
    file = file or own_file()
    try:
        return found_in(_text_of(file)) if file.is_file() else {}
    except OSError:
        return {}


def given(file: Path) -> Keys:
    """From a file that a person names, or from the terminal."""
    if file == TYPED:
        text = getpass.getpass("The backup key: ") if sys.stdin.isatty() else sys.stdin.read(_LARGEST)
    else:
        text = _text_of(file.expanduser())
    if not (keys := found_in(text)):
        what = "What was typed is" if file == TYPED else f"{file} holds"
        raise Refusal(f"{what} no backup key, or a mistyped one. A key is 74 characters, from AGE-SECRET-KEY-1 on.")
    return keys


def as_text(key: Identity) -> str:
    return f"# Opens CCQA's backups for {key.to_public()}\n{key}\n"


def keep(key: Identity) -> None:
    """Earlier keys stay, for earlier backups."""
    if str(key.to_public()) not in held():
        write(own_file(), f"\n{as_text(key)}" if own_file().exists() else as_text(key), os.O_APPEND)


def write(file: Path, text: str, flags: int = os.O_EXCL) -> None:
    with os.fdopen(os.open(file, os.O_WRONLY | os.O_CREAT | flags, 0o600), "w") as opened:
        opened.write(text)
        opened.flush()
        os.fsync(opened.fileno())


def _text_of(file: Path) -> str:
    with file.open("rb") as opened:
        # Without NULs, so that a copy saved as UTF-16 reads too.
        return opened.read(_LARGEST).replace(b"\0", b"").decode(errors="replace")
