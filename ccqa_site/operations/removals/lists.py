"""The file in which a host keeps the removals: a line of JSON that names the list, and then one for each."""

import datetime as dt
import hashlib
import os
import socket
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal
from uuid import UUID, uuid4

from django.conf import settings
from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from ccqa_core.errors import Refusal
from ccqa_site.operations.backup.archive import sync_folder

_PATTERN = "removals*.jsonl"


class Heading(BaseModel):
    format: Literal["ccqa-removals"]
    id: UUID = Field(default_factory=uuid4)
    host: str = Field(default_factory=socket.gethostname)


class Entry(BaseModel):
    public_id: UUID
    at: AwareDatetime
    kind: str
    facts: dict[str, Any]


@dataclass
class Contents:
    # None where there is no list, or its first line is damaged.
    heading: Heading | None = None
    entries: list[Entry] = field(default_factory=list)
    damaged_lines: int = 0

    @property
    def last_at(self) -> dt.datetime | None:
        return max((each.at for each in self.entries), default=None)


def own_file() -> Path:
    return places_for(settings.CCQA_HOME)[-1]


def places_for(home: Path) -> list[Path]:
    """Where that home's list is without `CCQA_REMOVALS_FOLDER`, and then where it is with it."""
    # Named after the home, so that a rehearsal in another home never adds to the real site's list.
    name, folder = f"removals-{hashlib.sha256(bytes(home)).hexdigest()[:8]}.jsonl", settings.CCQA_REMOVALS_FOLDER
    return [home / "removals.jsonl", *([folder / name] if folder else [])]


def point_here(file: Path) -> None:
    """Beside a list that a restore has read, so that the next one learns where the site may have gone on."""
    if file != own_file().resolve():
        with suppress(OSError), _pointers(file).open("ab") as pointers:
            pointers.write(bytes(settings.CCQA_HOME) + b"\n")


def related_to(files: Iterable[Path]) -> list[Path]:
    """Those in the shared folder, and those of the homes that were restored with these, or with theirs."""
    found = [*files, *(sorted(folder.glob(_PATTERN)) if (folder := settings.CCQA_REMOVALS_FOLDER) else [])]
    for file in found:  # which grows meanwhile
        with suppress(OSError):
            for home in _pointers(file).read_bytes().splitlines():
                found += [each for each in places_for(Path(os.fsdecode(home))) if each not in found]
    return found


def _pointers(file: Path) -> Path:
    return file.with_name(f".{file.name}.restored")


def named(path: Path) -> Path:
    """The list that a person means: the file, or the only one in a folder."""
    found = sorted(path.glob(_PATTERN)) if (path := path.expanduser()).is_dir() else [path]
    if len(found) > 1:
        raise Refusal(f"{path} has several lists of removals. Name each that is this site's with --removals FILE.")
    contents = read(found[0]) if found and found[0].is_file() else Contents()
    if not (contents.heading or contents.entries):
        raise Refusal(f"{path} is no list of removals, and holds none. Its name is like removals.jsonl.")
    return found[0]


def read(file: Path) -> Contents:
    contents = Contents()
    with file.open("rb") as lines:
        for number, line in enumerate(filter(bytes.strip, lines)):
            try:
                if number == 0:
                    contents.heading = Heading.model_validate_json(line)
                else:
                    contents.entries.append(Entry.model_validate_json(line))
            except ValidationError:
                contents.damaged_lines += 1
    return contents


def write(file: Path, heading: Heading, entries: Iterable[Entry]) -> None:
    """Whole or not at all."""
    draft = file.with_name(f".{file.name}.part")
    draft.unlink(missing_ok=True)
    append(draft, [heading, *entries])
    draft.replace(file)
    sync_folder(file.parent)


def append(file: Path, lines: Iterable[Heading | Entry]) -> None:
    with os.fdopen(os.open(file, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "w") as opened:
        opened.writelines(f"{each.model_dump_json()}\n" for each in lines)
        opened.flush()
        os.fsync(opened.fileno())
