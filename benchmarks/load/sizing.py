"""From the time that one worker takes, to how many a hospital needs."""

import argparse
import math
from dataclasses import dataclass, field, fields
from typing import Any

from benchmarks.load.queueing import Queue, smallest_queue

SHARE = 0.95
WORKING_DAYS = 250
# The most that a page polls: slowly in the queue, and fast when the answer may come at any moment.
SLOW_POLL_SECONDS, FAST_POLL_SECONDS = 0.6, 0.12


def _assumed(default: float, meaning: str) -> Any:
    return field(default=default, metadata={"meaning": meaning})


@dataclass(frozen=True)
class Hospital:
    clinicians: float = _assumed(500, "clinicians")
    charts_a_day: float = _assumed(10, "charts that each asks about in a day")
    questions_a_chart: float = _assumed(3, "questions about each chart")
    peak_share: float = _assumed(0.15, "of a day's questions in its busiest hour")
    longest_wait: float = _assumed(10, "seconds in the queue, for 95 % of the questions")

    @property
    def questions_a_day(self) -> float:
        return self.clinicians * self.charts_a_day * self.questions_a_chart

    @property
    def peak_a_second(self) -> float:
        return self.questions_a_day * self.peak_share / 3600


@dataclass(frozen=True)
class Costs:
    """What was measured. The last three only a load run gives."""

    read_seconds: float
    answer_seconds: float
    answer_variance: float = 0
    pages_a_question: float = 0
    web_seconds_a_request: float = 0
    bytes_a_question: float = 0


def queue_for(hospital: Hospital, costs: Costs) -> Queue:
    """A record is read by the first question about it. Reading ahead gives way to questions, so it adds no wait."""
    first = min(1, 1 / hospital.questions_a_chart)
    service = first * costs.read_seconds + costs.answer_seconds
    variance = first * (1 - first) * costs.read_seconds**2 + costs.answer_variance
    return smallest_queue(hospital.peak_a_second, service, variance / service**2, hospital.longest_wait, SHARE)


def arithmetic(hospital: Hospital, costs: Costs) -> list[str]:
    queue, rate = queue_for(hospital, costs), hospital.peak_a_second
    assumed = "; ".join(f"{getattr(hospital, each.name):g} {each.metadata['meaning']}" for each in fields(hospital))
    lines = [
        f"Assumed: {assumed}.",
        f"Measured: {costs.read_seconds:.2f} s to read a record, and {costs.answer_seconds:.2f} s for each answer.",
        "Calculated:",
        f"  {hospital.questions_a_day:,.0f} questions a day, and {rate:.3f} a second in the busiest hour",
        f"  {queue.service_seconds:.2f} s a question with its share of reading, or {queue.busy:.1f} busy workers",
        f"  Workers needed: {queue.workers}, and one to spare. They are {queue.busy / queue.workers:.0%} busy",
        f"  In the queue: {queue.mean_wait:.1f} s on average, and {queue.wait_at(SHARE):.1f} s at the 95th percentile",
    ]
    if costs.web_seconds_a_request:
        polls = queue.mean_wait / SLOW_POLL_SECONDS + queue.service_seconds / FAST_POLL_SECONDS
        requests = rate * (costs.pages_a_question + polls)
        cores = requests * costs.web_seconds_a_request
        gigabytes = hospital.questions_a_day * WORKING_DAYS * costs.bytes_a_question / 1e9
        lines += [
            f"  {requests:.0f} requests a second take {cores:.2f} cores. Web processes, each at most half busy: "
            f"{math.ceil(2 * cores)}",
            f"  The database grows by {gigabytes:.0f} GB in {WORKING_DAYS} working days, besides the records",
        ]
    return lines


def positive(text: str) -> float:
    if not 0 < (number := float(text)) <= 1e6:
        raise argparse.ArgumentTypeError("give a number above zero, and at most a million")
    return number


def add_hospital_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the hospital to size for")
    for each in fields(Hospital):
        meaning = f"{each.default:g} {each.metadata['meaning']}".replace("%", "%%")
        group.add_argument(f"--{each.name.replace('_', '-')}", type=positive, default=each.default, help=meaning)


def hospital_of(options: argparse.Namespace) -> Hospital:
    return Hospital(**{each.name: getattr(options, each.name) for each in fields(Hospital)})


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.load.sizing", description=__doc__)
    parser.add_argument("--read-seconds", type=positive, required=True, help="to read a typical record")
    parser.add_argument("--answer-seconds", type=positive, required=True, help="for a question on a read record")
    add_hospital_arguments(parser)
    options = parser.parse_args()
    print("\n".join(arithmetic(hospital_of(options), Costs(options.read_seconds, options.answer_seconds))))
