"""A removal is a row, committed with the change itself. Each host then copies all rows to its own list.

So a list holds nothing that was rolled back, and one that could not be written is made good the next time.
"""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple

from django.conf import settings
from django.db import transaction
from filelock import FileLock

from ccqa_site.operations.models import Removal
from ccqa_site.operations.removals import lists
from patients.models import User

logger = logging.getLogger(__name__)

Kind = Removal.Kind
LOCK_SECONDS = 10
_repeating = ContextVar("repeating", default=False)


class _Agreed(NamedTuple):
    """The file and the table as they were when this process last made them agree."""

    file: object
    rows: int
    last: Removal


_agreed: _Agreed | None = None


def note(kind: Kind, **facts: Any) -> None:
    note_each(kind, [facts])


def note_each(kind: Kind, many: Iterable[dict[str, Any]]) -> None:
    if not _repeating.get() and Removal.objects.bulk_create((Removal(kind=kind, facts=each) for each in many), 500):
        transaction.on_commit(update_list, robust=True)


def reference_to(user: User) -> str:
    """With no name. The key alone would not do, as a restored site hands later keys out again."""
    return f"{user.pk} {user.date_joined.timestamp():.6f}"


@contextmanager
def repeating() -> Iterator[None]:
    """What is done within is on the list already."""
    token = _repeating.set(True)
    try:
        yield
    finally:
        _repeating.reset(token)


def update_list() -> str:
    """Why this host's list could not be brought up to date, if it could not."""
    global _agreed
    file = lists.own_file()
    try:
        with FileLock(file.with_name(f".{file.name}.lock"), timeout=LOCK_SECONDS):
            if (in_home := lists.places_for(settings.CCQA_HOME)[0]) != file and in_home.exists():
                _take_over(in_home, file)
            _agreed = (_agreed and _extend(file, _agreed)) or _compare(file)
    except OSError as error:
        logger.exception("The list of removals could not be written.")
        return f"The list of removals, {file}, cannot be written: {error.strerror or 'it is locked'}."
    return ""


def open_lists() -> dict[str, dict[str, str]]:
    """The lists that the site's hosts have begun, and not given up, by the entry that says so."""
    entries = list(Removal.objects.filter(kind__in=[Kind.LIST, Kind.LIST_MOVED, Kind.RESTORE]))
    closed = {each for entry in entries for each in entry.facts.get("closed", ())}
    begun = {str(entry.public_id): entry.facts for entry in entries if entry.kind == Kind.LIST}
    return {key: facts for key, facts in begun.items() if key not in closed}


def _take_over(earlier: Path, file: Path) -> None:
    """From before the folder was set. Left there, it would pass for the whole list, or be missed with the home."""
    old, found = lists.read(earlier), lists.read(file) if file.exists() else lists.Contents()
    entries = {each.public_id: each for each in (*old.entries, *found.entries)}
    lists.write(file, found.heading or old.heading or lists.Heading(format="ccqa-removals"), entries.values())
    if found.heading and old.heading and found.heading.id != old.heading.id:
        closed = [key for key, facts in open_lists().items() if facts["list"] == str(old.heading.id)]
        Removal.objects.create(kind=Kind.LIST_MOVED, facts={"closed": closed})
    earlier.unlink()


def _extend(file: Path, since: _Agreed) -> _Agreed | None:
    """The quick way, if neither the file nor the earlier rows have changed."""
    earlier = Removal.objects.filter(pk__lte=since.last.pk)
    same_rows = earlier.count() == since.rows and earlier.filter(public_id=since.last.public_id).exists()
    if not same_rows or _state_of(file) != since.file:
        return None
    if not (new := list(Removal.objects.filter(pk__gt=since.last.pk).order_by("pk"))):
        return since
    if any(each.kind == Kind.RESTORE for each in new):
        return None
    lists.append(file, map(_entry, new))
    return _Agreed(_state_of(file), since.rows + len(new), new[-1])


def _compare(file: Path) -> _Agreed:
    found = lists.read(file) if file.exists() else lists.Contents()
    heading = found.heading or lists.Heading(format="ccqa-removals")
    if not found.heading:
        # Before it is announced, or a failure between the two would have every restore miss a list that never was.
        lists.write(file, heading, found.entries)
    if str(heading.id) not in {facts["list"] for facts in open_lists().values()}:
        # So that a restore knows to ask for this host's list.
        Removal.objects.create(kind=Kind.LIST, facts={"list": str(heading.id), "host": heading.host})
    # Entries that the database lacks stay: it may have been replaced by an older one.
    listed, rows = {each.public_id for each in found.entries}, list(Removal.objects.order_by("pk"))
    new = [_entry(each) for each in rows if each.public_id not in listed]
    if new or found.damaged_lines:
        lists.write(file, heading, [*found.entries, *new])
    return _Agreed(_state_of(file), len(rows), rows[-1])


def _entry(row: Removal) -> lists.Entry:
    return lists.Entry.model_validate(row, from_attributes=True)


def _state_of(file: Path) -> object:
    return file.exists() and (file, file.stat().st_size, file.stat().st_mtime_ns)
