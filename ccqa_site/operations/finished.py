"""Counts each finished question once, from its row. So a total holds every worker's, and outlives an erasure."""

import datetime as dt
from collections import defaultdict

from django.db import transaction

from ccqa_site.operations import health, tallies
from ccqa_site.operations.models import Tally
from ccqa_site.operations.tallies import Series
from qa.answers.models import Job
from qa.answers.queue import jobs

# A job is stamped a little before its transaction commits.
SETTLING = dt.timedelta(seconds=10)
# After a longer gap between scrapes, catching up would take longer than a scrape may.
LONGEST_GAP = dt.timedelta(hours=6)
OUTCOMES = {Job.Status.DONE: "answered", Job.Status.FAILED: "failed", Job.Status.CANCELLED: "cancelled"}

_BOUNDS = (0.5, 1, 2.5, 5, 10, 20, 30, 60, 120, 300, 900, 3600)
QUESTIONS = Series("ccqa_questions", "Questions that have ended.", ("priority", "outcome"))
WAITING = Series("ccqa_waiting_seconds", "From asking to the answer, less its own work.", ("priority",), _BOUNDS)
ANSWERING = Series("ccqa_answering_seconds", "An answer's share of reading and answering.", ("priority",), _BOUNDS)


def count_new() -> None:
    until = jobs.database_now() - SETTLING
    mark, _ = Tally.objects.get_or_create(name="counted_until", labels="", part="", defaults={"value": 0})
    since = max(dt.datetime.fromtimestamp(mark.value, dt.UTC), until - LONGEST_GAP)
    if since >= until:
        return
    amounts: tallies.Amounts = defaultdict(float)
    ended = Job.objects.filter(finished_at__gt=since, finished_at__lte=until, status__in=OUTCOMES)
    for priority, status, asked_at, ended_at, timings, repeats in ended.values_list(
        "priority", "status", "created_at", "finished_at", "answer__timings", "answer__repeats"
    ).iterator():
        lane = health.PRIORITIES[priority]
        QUESTIONS.add_to(amounts, [lane, OUTCOMES[Job.Status(status)]])
        if timings is not None and ended_at:
            whole = max((ended_at - asked_at).total_seconds(), 0)
            # A repeated answer carries the timings of the first.
            work = 0 if repeats else min(timings.get("read_seconds", 0) + timings.get("answer_seconds", 0), whole)
            WAITING.add_to(amounts, [lane], whole - work)
            ANSWERING.add_to(amounts, [lane], work)
    with transaction.atomic():
        # Of two scrapes at once, only one moves the mark.
        if Tally.objects.filter(pk=mark.pk, value=mark.value).update(value=until.timestamp()):
            tallies.store(amounts)
