"""The state of the site's parts, for the readiness route, the metrics, the status page and `doctor`."""

import os
import shutil
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from django.conf import settings
from django.db import Error, connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Count, Min
from kombu import Connection

from ccqa_site.operations.models import Backup
from qa.answers.models import Job, LanguageModel
from qa.answers.queue import crashes, jobs

LOW_DISK_BYTES = 2**30
BROKER_SECONDS = 3
PRIORITIES: dict[int, str] = {
    Job.Priority.WAITING_PERSON: "person",
    Job.Priority.SUMMARY: "summary",
    Job.Priority.BATCH: "batch",
}


@dataclass
class Lane:
    """The questions of one priority."""

    queued: int = 0
    running: int = 0
    oldest_seconds: float = 0


@dataclass(frozen=True)
class Disk:
    free: int
    total: int

    @property
    def is_low(self) -> bool:
        return self.free <= LOW_DISK_BYTES


@cache
def _latest_migrations() -> frozenset[tuple[str, str]]:
    return frozenset(MigrationLoader(None).graph.leaf_nodes())


def is_migrated() -> bool:
    return _latest_migrations() <= MigrationRecorder(connection).applied_migrations().keys()


def broker_is_folder() -> bool:
    return settings.CELERY_BROKER_URL.startswith("filesystem:")


def broker_answers() -> bool:
    if broker_is_folder():
        return settings.CCQA_QUEUE_FOLDER.is_dir() and os.access(settings.CCQA_QUEUE_FOLDER, os.R_OK | os.W_OK)
    limits = {"socket_timeout": BROKER_SECONDS, "socket_connect_timeout": BROKER_SECONDS}
    try:
        with Connection(settings.CELERY_BROKER_URL, connect_timeout=BROKER_SECONDS, transport_options=limits) as broker:
            broker.ensure_connection(max_retries=0)
    except Exception:  # each transport has errors of its own, and their text may hold the password
        return False
    return True


def checks() -> dict[str, bool]:
    found = dict.fromkeys(("database", "migrations", "broker", "worker", "model"), False)
    found["broker"] = broker_answers()
    try:
        found |= {"migrations": is_migrated(), "database": True}
        if found["migrations"]:
            found["worker"] = jobs.live_workers().exists() and not crashes.crashing_hosts()
            found["model"] = LanguageModel.objects.filter(in_use=True).exists()
    except Error:
        found["database"] = False
    return found


def queue() -> dict[str, Lane]:
    lanes = {name: Lane() for name in PRIORITIES.values()}
    pending = Job.objects.filter(status__in=Job.PENDING).values_list("priority", "status").order_by()
    rows, now = list(pending.annotate(Count("pk"), Min("created_at"))), jobs.database_now()
    for priority, status, count, oldest in rows:
        lane = lanes[PRIORITIES[priority]]
        if status == Job.Status.QUEUED:
            lane.queued, lane.oldest_seconds = count, max((now - oldest).total_seconds(), 0)
        else:
            lane.running = count
    return lanes


def disks() -> dict[str, Disk]:
    """Of this host."""
    folders: dict[str, Path] = {"home": settings.CCQA_HOME, "models": settings.CCQA_MODELS}
    usages = {name: shutil.disk_usage(folder) for name, folder in folders.items() if folder.is_dir()}
    return {name: Disk(usage.free, usage.total) for name, usage in usages.items()}


def database_bytes() -> int:
    query = {
        "sqlite": "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size",
        "postgresql": "SELECT pg_database_size(current_database())",
    }
    with connection.cursor() as cursor:
        cursor.execute(query[connection.vendor])
        return cursor.fetchone()[0]


def last_backup() -> Backup | None:
    return Backup.objects.order_by("taken_at").last()
