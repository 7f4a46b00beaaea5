"""The order in which a worker takes up the kinds of work."""

import time
from functools import partial

from django.db.models.functions import Now

from ccqa_core import progress
from ccqa_core.tasks import staying_alive
from qa.answers.language_models import engines
from qa.answers.models import Job, Worker
from qa.answers.queue import erased_records, jobs
from qa.answers.queue.worker_names import worker_name
from qa.cohorts import inquiry_queue
from qa.evaluation import follow_ups
from qa.pipeline import worker
from qa.registry import row_index, scheduler
from qa.registry.screening.watching import watch_screens
from qa.tuning import launcher

# Work that tells of no steps, such as fitting a calibrator, may take so many times as long as a step.
UNTOLD_WORK = 30


def serve_queue(queue: str = "") -> None:
    """Does everything that waits, and lets the pages know that the worker is alive."""
    with staying_alive(partial(announce, queue)), progress.watched(UNTOLD_WORK):
        while not worker.stopping() and serve_once():
            progress.advance()
            between_batches()
        between_batches()


def serve_once() -> bool:
    """People's questions, then cohort questions, then the reading of charts that have been opened, then batches."""
    erased_records.forget_erased()
    if not jobs.person_waiting() and (inquiry_queue.work_once() or worker.read_ahead_once(inquiry_queue.waiting)):
        return True
    if worker.work_once(Job.objects.all(), inquiry_queue.waiting):
        return True
    if standing_by := bool(jobs.left_to_others()):
        time.sleep(0.1)
    return standing_by or row_index.work_once()


def between_batches() -> None:
    """The work that waits on jobs."""
    watch_screens()
    scheduler.feed_running_batches()
    row_index.work_once()
    follow_ups.work_through()
    launcher.start_waiting_tuning()


def announce(queue: str = "") -> None:
    facts = {"seen_at": Now(), "queue": queue, "engine": engines.loaded_facts()}
    if not Worker.objects.filter(name=worker_name()).update(**facts):
        Worker.objects.create(name=worker_name(), **facts)
