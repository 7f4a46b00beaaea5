"""Counters and histograms that live in the database. A process gathers its share in memory, and adds it in turn."""

import os
import threading
import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from django.db import Error, connection, transaction
from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily, Metric

from ccqa_site.operations.models import Tally

SAVE_SECONDS = 15

Amounts = defaultdict[tuple[str, str, str], float]

_unsaved: Amounts = defaultdict(float)
_lock = threading.Lock()


@dataclass(frozen=True)
class Series:
    """With `bounds` a histogram, and otherwise a counter."""

    name: str
    help: str
    labels: tuple[str, ...]
    bounds: tuple[float, ...] = ()

    def add_to(self, amounts: Amounts, labels: Iterable[str], value: float = 1) -> None:
        joined = " ".join(labels)
        amounts[self.name, joined, "sum"] += value
        if self.bounds:
            amounts[self.name, joined, next((str(float(at)) for at in self.bounds if value <= at), "+Inf")] += 1

    def add(self, labels: Iterable[str], value: float = 1) -> None:
        with _lock:
            self.add_to(_unsaved, labels, value)

    def metric(self, always: Iterable[Iterable[str]] = ()) -> Metric:
        """The label values in `always` are reported from zero, or a rate would miss their first event."""
        totals: defaultdict[str, dict[str, float]] = defaultdict(dict, {" ".join(each): {} for each in always})
        for labels, part, value in Tally.objects.filter(name=self.name).values_list("labels", "part", "value"):
            totals[labels][part] = value
        if not self.bounds:
            counter = CounterMetricFamily(self.name, self.help, labels=self.labels)
            for labels, parts in sorted(totals.items()):
                counter.add_metric(labels.split(), parts.get("sum", 0))
            return counter
        histogram = HistogramMetricFamily(self.name, self.help, labels=self.labels)
        edges = [*(str(float(at)) for at in self.bounds), "+Inf"]
        for labels, parts in sorted(totals.items()):
            counts = {float(part): count for part, count in parts.items() if part != "sum"}
            buckets = [(edge, sum(count for at, count in counts.items() if at <= float(edge))) for edge in edges]
            histogram.add_metric(labels.split(), buckets, parts.get("sum", 0))
        return histogram


def store(amounts: Amounts) -> None:
    table = Tally._meta.db_table
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.executemany(
            f"INSERT INTO {table} (name, labels, part, value) VALUES (%s, %s, %s, %s) "
            f"ON CONFLICT (name, labels, part) DO UPDATE SET value = {table}.value + excluded.value",
            [(*key, value) for key, value in sorted(amounts.items())],  # in one order, so that two cannot deadlock
        )


def save() -> None:
    """While the database is away, the amounts wait in memory."""
    with _lock:
        amounts = _unsaved.copy()
        _unsaved.clear()
    try:
        if amounts:
            store(amounts)
    except Error:
        with _lock:
            for key, value in amounts.items():
                _unsaved[key] += value


def keep_saving() -> None:
    _start()
    os.register_at_fork(after_in_child=_start_anew)  # a server may load the application first, and then fork


def _start() -> None:
    def run() -> None:
        while True:
            time.sleep(SAVE_SECONDS)
            save()
            connection.close()

    threading.Thread(target=run, name="tallies", daemon=True).start()


def _start_anew() -> None:
    global _lock
    _lock = threading.Lock()
    _unsaved.clear()
    _start()
