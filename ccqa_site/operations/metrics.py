"""What Prometheus is told: counts, sizes and times of the whole site, and nothing of any patient or user."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import product

from django.db import Error
from django.db.models import Count, Min
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from ccqa_site.operations import finished, health, tallies
from ccqa_site.operations.tallies import Series
from qa.answers.queue import jobs
from qa.cohorts.models import Inquiry
from qa.facts.models import Case
from qa.review.watch.overview import stopped_keys

REQUESTS = Series("ccqa_http_requests", "Requests served.", ("route", "status"))
LATENCY = Series(
    "ccqa_http_request_seconds",
    "Until the response begins.",
    ("route",),
    (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60),
)


class Site(Collector):
    def collect(self) -> Iterator[Metric]:
        checks, disks = health.checks(), health.disks()
        yield _by("ccqa_check_ok", "1 where the check of /readyz passes.", "check", checks)
        yield _by("ccqa_disk_free_bytes", "On the host that answered.", "folder", {k: v.free for k, v in disks.items()})
        if checks["database"] and checks["migrations"]:
            with suppress(Error):
                yield from [*_queue(), *_review(), *_storage(), *_totals()]


def _queue() -> Iterator[Metric]:
    lanes = health.queue()
    for name, field, meaning in (
        ("ccqa_questions_queued", "queued", "Questions that no worker has taken."),
        ("ccqa_questions_running", "running", "Questions that are being answered."),
        ("ccqa_queue_oldest_seconds", "oldest_seconds", "The age of the oldest queued question."),
    ):
        yield _by(name, meaning, "priority", {key: getattr(lane, field) for key, lane in lanes.items()})
    pending = Inquiry.objects.filter(status__in=Inquiry.PENDING).count()
    yield GaugeMetricFamily("ccqa_cohort_questions_pending", "Cohort questions queued or running.", pending)
    yield GaugeMetricFamily("ccqa_workers", "Workers that are alive.", jobs.live_workers().count())


def _review() -> Iterator[Metric]:
    cases = Case.objects.filter(closed_at=None)
    counts = dict(cases.values_list("urgency").annotate(Count("pk")).order_by())
    by_urgency = {urgency.name.lower(): counts.get(urgency, 0) for urgency in Case.Urgency}
    yield _by("ccqa_review_open", "Answers that wait for a reviewer.", "urgency", by_urgency)
    oldest = cases.aggregate(at=Min("opened_at"))["at"]
    age = max((jobs.database_now() - oldest).total_seconds(), 0) if oldest else 0
    yield GaugeMetricFamily("ccqa_review_oldest_seconds", "The age of the oldest of them.", age)
    yield GaugeMetricFamily(
        "ccqa_acceptance_stopped", "Questions that random checks have stopped.", len(stopped_keys())
    )


def _storage() -> Iterator[Metric]:
    yield GaugeMetricFamily("ccqa_database_bytes", "The size of the database.", health.database_bytes())
    taken = backup.taken_at.timestamp() if (backup := health.last_backup()) else 0
    yield GaugeMetricFamily("ccqa_last_backup_timestamp_seconds", "When the last backup was taken, or 0.", taken)


def _totals() -> Iterator[Metric]:
    tallies.save()
    finished.count_new()
    lanes = health.PRIORITIES.values()
    yield finished.QUESTIONS.metric(always=product(lanes, finished.OUTCOMES.values()))
    yield finished.WAITING.metric(always=product(lanes))
    yield finished.ANSWERING.metric(always=product(lanes))
    yield REQUESTS.metric()
    yield LATENCY.metric()


def _by(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    gauge = GaugeMetricFamily(name, meaning, labels=[label])
    for key, value in values.items():
        gauge.add_metric([key], value)
    return gauge
