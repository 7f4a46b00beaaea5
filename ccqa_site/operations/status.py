import datetime as dt
from collections import Counter
from importlib.metadata import version
from typing import Any

from django.db import connection
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from ccqa_site.operations import health
from ccqa_site.operations.backup import keys
from patients import access
from patients.audit import Actor
from patients.imports import feed
from patients.roles import ADMINISTERS, SEES_STATUS
from qa.answers.models import Job, LanguageModel, Worker
from qa.answers.queue import crashes, jobs
from qa.cohorts.models import Inquiry
from qa.facts.models import Case

OLD_BACKUP = dt.timedelta(days=2)
RECENT = dt.timedelta(hours=1)


def status_page(request: HttpRequest) -> HttpResponse:
    """Counts and model files only: an administrator sees nothing of any patient."""
    access.require_role(Actor.of(request), SEES_STATUS, "view_status")
    now, lanes, backup = jobs.database_now(), health.queue(), health.last_backup()
    models = list(LanguageModel.objects.order_by("-in_use", "name"))
    workers = _workers(models, now)
    live = [each["worker"] for each in workers if each["live"]]
    loaded = Counter(worker.engine.get("sha256") for worker in live)
    recent = Job.objects.filter(finished_at__gt=now - RECENT).values_list("status").annotate(Count("pk")).order_by()
    inquiries = list(Inquiry.objects.filter(status__in=Inquiry.PENDING).values_list("status", "created_at"))
    queued = [asked_at for status, asked_at in inquiries if status == Inquiry.Status.QUEUED]
    titles = {"person": _("Clinicians' questions"), "summary": _("Summaries"), "batch": _("Batches and evaluations")}
    context = {
        "now": now,
        "workers": workers,
        "live": len(live),
        "crashing": crashes.crashing_hosts(),
        "lanes": [(titles[name], lane, _duration(lane.oldest_seconds)) for name, lane in lanes.items()],
        "people_waiting": lanes["person"].queued + lanes["person"].running,
        "recent": dict(recent),
        "inquiries": Counter(status for status, _asked in inquiries),
        "oldest_inquiry": _duration((now - min(queued)).total_seconds()) if queued else "",
        "imports": feed.state(),
        "open_cases": Case.objects.filter(closed_at=None).count(),
        # Workers on other hosts have files of their own.
        "models": [
            (each, loaded[each.reading_model.sha256], not (loaded[each.sha256] or each.path.exists()))
            for each in models
        ],
        "model": next((each for each in models if each.in_use), None),
        "database": connection.display_name,
        "database_version": ".".join(map(str, connection.get_database_version())),
        "database_bytes": health.database_bytes(),
        "broker_is_folder": health.broker_is_folder(),
        "broker_answers": health.broker_answers(),
        "disks": health.disks(),
        "backup": backup,
        "backup_is_old": backup and now - backup.taken_at > OLD_BACKUP,
        "backup_key": keys.current(),
        "confirms_key": Actor.of(request).person.has_role(ADMINISTERS),
        "release": version("ccqa"),
    }
    return render(request, "site/_status.html" if request.headers.get("HX-Request") else "site/status.html", context)


def _workers(models: list[LanguageModel], now: dt.datetime) -> list[dict[str, Any]]:
    """With those that fell silent lately: one that is stopped in order takes its row away."""
    names = {model.sha256: model.name for model in reversed(models)}
    live = set(jobs.live_workers().values_list("name", flat=True))
    busy = set(Job.objects.filter(status=Job.Status.RUNNING).values_list("worker", flat=True))
    return [
        {
            "worker": worker,
            "host": worker.name.partition(":")[0],
            "process": worker.name.partition(":")[2].partition(":")[0],
            "model": names.get(worker.engine.get("sha256"), "–"),
            "live": worker.name in live,
            "busy": worker.name in busy,
            "silence": _duration((now - worker.seen_at).total_seconds()),
        }
        for worker in Worker.objects.filter(seen_at__gt=now - RECENT).order_by("name")
    ]


def _duration(seconds: float) -> str:
    """In SI units, which need no translation."""
    if seconds < 120:
        return f"{max(seconds, 0):.0f}\u00a0s"
    return f"{seconds / 60:.0f}\u00a0min" if seconds < 7200 else f"{seconds / 3600:.0f}\u00a0h"
