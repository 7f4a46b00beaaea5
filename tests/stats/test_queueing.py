import heapq
import math
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.load.queueing import Queue, chance_of_waiting, smallest_queue
from benchmarks.load.sizing import Costs, Hospital, arithmetic, queue_for

quick = settings(max_examples=60, derandomize=True, deadline=None)


def simulated_waits(rate, workers, service, count=60_000):
    random, free, now, waits = Random(1), [0.0] * workers, 0.0, []
    for _ in range(count):
        now += random.expovariate(rate)
        start = max(now, free[0])
        heapq.heapreplace(free, start + service(random))
        waits.append(start - now)
    return waits


@quick
@given(st.integers(1, 60), st.floats(0.01, 0.99))
def test_the_chance_of_waiting_is_erlangs_formula(workers, load):
    busy = workers * load
    last = busy**workers / math.factorial(workers) / (1 - load)
    others = sum(busy**count / math.factorial(count) for count in range(workers))
    assert chance_of_waiting(workers, busy) == pytest.approx(last / (last + others))


def test_one_worker_with_a_fixed_service_time_is_the_exact_case():
    assert Queue(0.4, 2, 0, 1).mean_wait == pytest.approx(0.4 * 2**2 / (2 * (1 - 0.8)))


def test_too_few_workers_never_catch_up():
    assert Queue(1, 2, 1, 2).mean_wait == Queue(1, 2, 1, 2).wait_at(0.95) == math.inf


def test_exponential_service_agrees_with_a_simulation():
    queue, waits = Queue(1, 2, 1, 3), simulated_waits(1, 3, lambda random: random.expovariate(0.5))
    assert [queue.mean_wait, queue.wait_at(0.95)] == pytest.approx([np.mean(waits), np.quantile(waits, 0.95)], rel=0.1)


@pytest.mark.parametrize(("read", "answer"), [(1.5, 1), (8, 0.5), (38.2, 0.8)])
def test_the_workers_that_it_asks_for_meet_the_wait_in_a_simulation_and_two_fewer_do_not(read, answer):
    hospital = Hospital()
    workers = queue_for(hospital, Costs(read, answer)).workers

    def slow_wait(count):
        waits = simulated_waits(hospital.peak_a_second, count, lambda random: answer + read * (random.random() < 1 / 3))
        return np.quantile(waits, 0.95)

    assert slow_wait(workers) <= hospital.longest_wait
    assert workers <= 2 or slow_wait(workers - 2) > hospital.longest_wait


@quick
@given(st.floats(0.01, 5), st.floats(0.1, 60), st.floats(0, 3), st.floats(0.1, 60))
def test_no_fewer_workers_would_do(rate, service, spread, wait):
    queue = smallest_queue(rate, service, spread, wait, 0.95)
    assert queue.wait_at(0.95) <= wait < Queue(rate, service, spread, queue.workers - 1).wait_at(0.95)


def test_the_arithmetic_of_a_case_worked_by_hand():
    hospital = Hospital(clinicians=100, charts_a_day=12, questions_a_chart=3, peak_share=0.25, longest_wait=60)
    text = "\n".join(arithmetic(hospital, Costs(3, 1, 0, 4, 0.04, 10_000)))
    # A mean of 2 s with a variance of 2, at a quarter a second: 0.25 × (4 + 2) / (2 × 0.5) = 1.5 s in the queue.
    for expected in ("3,600 questions a day", "0.250 a second", "needed: 1,", "1.5 s on average", "6 requests", "9 GB"):
        assert expected in text
