"""The watched folder. Its files are only read, so whoever fills it also clears it."""

import datetime as dt
import hashlib
import time
from collections import Counter
from pathlib import Path
from typing import Any

from django.conf import settings
from django.utils import timezone

from patients.access.accounts import care_unit
from patients.audit import Actor, Channel
from patients.importers.files import file_at, is_clutter, walk
from patients.importers.options import DATE_ORDERS, Options
from patients.imports import runs
from patients.imports.choices import Choices
from patients.imports.models import FeedFile, FeedLook, NearMatch
from patients.models import ImportRun

_UNFINISHED = (".part", ".partial", ".filepart", ".tmp", ".crdownload")
_AT_ONCE = 500
_UNWATCHED, _OVERDUE = dt.timedelta(hours=1), dt.timedelta(hours=26)


def new_files(folder: Path) -> dict[str, Path]:
    """By their digests: those not yet taken, once none has been written to for a while. It notes the look."""
    try:
        found, problem = _settled(folder), ""
    except OSError as error:
        found, problem = {}, error.strerror or type(error).__name__
    FeedLook.objects.update_or_create(pk=1, defaults={"problem": problem[:200]})
    return found


def take() -> ImportRun | None:
    if not ((folder := settings.CCQA_IMPORT_FOLDER) and (found := new_files(folder))):
        return None
    files = [file_at(path, path.relative_to(folder).as_posix()) for path in sorted(found.values())]
    choices = Choices(Options(day_first=DATE_ORDERS.get(settings.CCQA_IMPORT_DATES)), near_matches="ask")
    source, unit = settings.CCQA_IMPORT_SOURCE, care_unit(settings.CCQA_IMPORT_UNIT)
    run = runs.queue_files(Actor(None, channel=Channel.WORKER), files, source, unit, choices, from_feed=True)
    # Only now, so that a kill loses none. Files that two hosts both take are imported twice, which adds nothing.
    FeedFile.objects.bulk_create((FeedFile(digest=each) for each in found), _AT_ONCE, ignore_conflicts=True)
    return run


def state() -> dict[str, Any]:
    """For the status page, whose host need not be one that watches."""
    fed = ImportRun.objects.filter(from_feed=True)
    look, last = FeedLook.objects.first(), fed.order_by("pk").last()
    now = timezone.now()
    return {
        "tasks": Counter(ImportRun.objects.filter(status__in=ImportRun.PENDING).values_list("status", flat=True)),
        "look": look,
        "unwatched": look and now - look.at > _UNWATCHED and not ImportRun.objects.filter(status="running").exists(),
        "last": last,
        "overdue": last and now - last.created_at > _OVERDUE,
        "amiss": last and not last.is_pending and (not last.finished or last.notes.exists()),
        "undecided": NearMatch.objects.filter(run__from_feed=True).count(),
    }


def _settled(folder: Path) -> dict[str, Path]:
    found, changed = {}, {}
    for path in walk(folder, set()):
        inside = path.relative_to(folder)
        if not (path.name.lower().endswith(_UNFINISHED) or is_clutter(inside.parts)) and path.is_file():
            about = path.stat()
            digest = hashlib.sha256(b"%b %d %d" % (bytes(inside), about.st_size, about.st_mtime_ns)).hexdigest()
            # A copy may be given its source's old time of writing, but not its time of change.
            found[digest], changed[digest] = path, about.st_ctime
    digests = list(found)
    for start in range(0, len(digests), _AT_ONCE):
        for taken in FeedFile.objects.filter(digest__in=digests[start : start + _AT_ONCE]):
            del found[taken.digest]
    # The files of one delivery belong together. A later delivery may correct them, so it is an import of its own.
    quiet, now = settings.CCQA_IMPORT_QUIET_SECONDS, time.time()
    delivery: list[str] = []
    for digest in sorted(found, key=changed.__getitem__):
        if delivery and changed[digest] - changed[delivery[-1]] > max(quiet, 1):
            break
        delivery.append(digest)
    ages = [now - changed[digest] for digest in delivery]
    # A feed that never pauses must still be taken.
    if ages and min(ages) < quiet and max(ages) < 10 * quiet:
        return {}
    return {digest: found[digest] for digest, age in zip(delivery, ages, strict=True) if age >= quiet}
