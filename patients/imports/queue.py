"""Works through the imports that wait. It needs no model, so a process of its own does it, beside the questions."""

import logging
import time
from contextlib import suppress
from dataclasses import replace

from django.core.exceptions import PermissionDenied
from django.db.models import Exists, OuterRef, QuerySet

from ccqa_core import tasks
from ccqa_core.messages import Message
from ccqa_core.outages import is_disk_full, is_outage
from ccqa_core.tasks import Claim
from patients import access
from patients.audit import Actor, Channel
from patients.importers.options import Options
from patients.imports import near_matches, notes, runs, undo, uploads
from patients.imports.choices import Choices
from patients.imports.models import NearMatch, UploadPiece
from patients.imports.pacing import Pace
from patients.imports.storing import Lost, store_group
from patients.models import ImportRun, User
from patients.roles import IMPORTS_RECORDS

logger = logging.getLogger(__name__)

_LEFT_OUT = "It was left out by choice, as a near match of a stored patient."


def sweep() -> None:
    tasks.sweep(ImportRun)
    if (orphans := ImportRun.objects.filter(status=ImportRun.Status.QUEUED, work=ImportRun.Work.AT_HAND)).exists():
        orphans.update(status=ImportRun.Status.FAILED, failure=runs.INTERRUPTED)


def waiting() -> bool:
    sweep()
    return _next_in_turn().exists() or _ended_with_files().exists()


def work_once(among: QuerySet[ImportRun] | None = None) -> bool:
    sweep()
    claim = tasks.claim((_next_in_turn() if among is None else among.exclude(work=ImportRun.Work.AT_HAND))[:1])
    if claim:
        with claim.working(), suppress(Lost):
            _work(claim)
    for run in _ended_with_files():
        # How the files were to be read may name a patient.
        kept = replace(Choices.from_json(run.choices), reading=Options())
        ImportRun.objects.filter(pk=run.pk).update(choices=kept.to_json())
        uploads.discard(run)
    return bool(claim)


def work_until_done(own: QuerySet[ImportRun]) -> None:
    """As a command. A worker may have been quicker to take it."""
    while own.filter(status__in=ImportRun.PENDING).exists():
        if not work_once(own):
            time.sleep(0.2)


def _next_in_turn() -> QuerySet[ImportRun]:
    """The watched folder's imports go one by one, since a later one may correct an earlier."""
    queued = ImportRun.objects.filter(status=ImportRun.Status.QUEUED).exclude(work=ImportRun.Work.AT_HAND)
    feeding = ImportRun.objects.filter(from_feed=True, status=ImportRun.Status.RUNNING)
    return queued.exclude(Exists(feeding.filter(from_feed=OuterRef("from_feed")))).order_by("pk")


def _ended_with_files() -> QuerySet[ImportRun]:
    return ImportRun.objects.filter(pk__in=UploadPiece.objects.values("run")).exclude(status__in=ImportRun.PENDING)


def _work(claim: Claim[ImportRun]) -> None:
    run, choices = claim.task, Choices.from_json(claim.task.choices)
    try:
        if run.work == ImportRun.Work.UNDO:
            undo.carry_out(claim, _actor(run.undone_by))
        elif run.work == ImportRun.Work.DECISIONS:
            _store_decided(claim, choices)
        else:
            if run.user and not run.user.units.filter(pk=run.unit_id or 0).exists():
                raise PermissionDenied
            runs.read_and_store(claim, _actor(run.user, choices.address), uploads.kept_files(run), choices)
            claim.held().update(finished=True)
        ending: dict[str, str] = {"status": ImportRun.Status.DONE}
    except PermissionDenied:
        ending = _failed("The person who began this no longer has the rights that it needs.")
    except Exception as error:
        if is_disk_full(error):
            ending = _failed(runs.why_stopped(error, run))
        elif is_outage(error):
            raise
        else:
            logger.exception("Import %s failed.", run.pk)
            name = type(error).__name__
            ending = _failed(Message("An unexpected error stopped the work ({error}). It is in the log.", error=name))
    claim.end(**ending)


def _failed(failure: str) -> dict[str, str]:
    return {"status": ImportRun.Status.FAILED, "failure": failure}


def _actor(user: User | None, address: str = "") -> Actor:
    actor = Actor(user, address, Channel.WORKER)
    access.require_role(actor, IMPORTS_RECORDS, "import")
    return actor


def _store_decided(claim: Claim[ImportRun], choices: Choices) -> None:
    pace = Pace()
    while match := claim.task.near_matches.exclude(decision="").order_by("pk").first():
        if match.decision == NearMatch.Decision.LEAVE_OUT:
            match.notes.update(reason=_LEFT_OUT, cause=notes.cause_of(_LEFT_OUT))
            match.delete()
        else:
            store_group(claim, _actor(match.decided_by), choices, near_matches.rows_of(match), match)
        pace.give_way()
