"""What every fault is run within, and what must hold after each."""

import re
import signal
import time
from contextlib import contextmanager
from dataclasses import dataclass, field

from django.db import connection
from django.db.models import F

from benchmarks.stack.records import add_patients
from benchmarks.stack.servers import wait_until
from benchmarks.stack.visitor import Visitor, is_answer
from qa.answers.models import Answer, Job
from tests.faults.witness import Witness

PATIENTS, CHARACTERS = 60, 900
# A reply slower than this counts as a hang. It is generous, as the machine may be busy.
HANG_SECONDS = 25
_CALM = re.compile("database cannot be reached just now|disk is full")
_WORKER_ERROR = re.compile(r"Job \d+ failed|The queue could not be served|Unrecoverable error")


class Unmet(Exception):
    pass


class NotRun(Exception):
    pass


def expect(condition, otherwise):
    if not condition:
        raise Unmet(otherwise)


@dataclass
class Outcome:
    fault: str
    asked: int = 0
    answered: int = 0
    failed: int = 0
    labels: int = 0
    reads: int = 0
    refused: int = 0
    slowest: float = 0
    seconds: float = 0
    was_run: bool = True
    problems: list[str] = field(default_factory=list)


class Drill:
    def __init__(self, site, disk):
        self.site, self.disk, self._replies = site, disk, []
        patients = add_patients(PATIENTS, CHARACTERS)
        self._unread = iter(patients)
        site.add_users(["asker"], "clinician")
        self.asker = Visitor(site.url, "asker", self._replies.append)
        self.asker.sign_in(site.password)
        self.witness = Witness(site, patients, self._replies.append)

    def ask(self, *questions, failing=False):
        """About a record that no worker has read. Gives the first job. With `failing`, that one is to fail."""
        patient, asked = next(self._unread).public_id, []
        for question in questions:
            job_id, reply = self.asker.ask(patient, question)
            expect(job_id, f"A question was not accepted: status {reply.status}.")
            self._accepted[job_id] = (patient, Job.KEPT_CRASHING if failing and not asked else "")
            asked.append(Job.objects.filter(public_id=job_id))
        return asked[0]

    def catch_a_read(self):
        """A job whose worker is in the middle of the record, and that worker, frozen."""
        for _ in range(3):
            job = self.ask("CQ3")
            reading = job.filter(status="running", tokens_read__gt=0, tokens_read__lt=F("tokens_total"))
            found = wait_until(lambda: reading.first() or job.exclude(status__in=Job.PENDING).first())  # noqa: B023
            host = self.site.host_of(found.worker)
            host.signal(signal.SIGSTOP)
            if reading.exists():
                return job, host
            host.signal(signal.SIGCONT)
        raise Unmet("No worker was caught reading.")

    @contextmanager
    def workers_frozen(self):
        for host in self.site.workers:
            host.signal(signal.SIGSTOP)
        try:
            yield
        finally:
            for host in self.site.workers:
                host.signal(signal.SIGCONT)

    def settle(self):
        wait_until(lambda: not Job.objects.filter(status__in=Job.PENDING).exists(), 300, "the questions to end")

    def run(self, fault):
        self._accepted, outcome, started = {}, Outcome(fault.title), time.monotonic()
        self._replies.clear()
        labels, reads = len(self.witness.labels), self.witness.reads.total()
        logs = [len(host.said()) for host in self.site.workers]
        try:
            with self.witness.watching():
                outcome.fault += fault.cause(self) or ""
                self.settle()
        except NotRun:
            return Outcome(fault.title, was_run=False)
        except (Unmet, TimeoutError) as error:
            outcome.problems.append(str(error))
            self._mend()
        outcome.labels, outcome.reads = len(self.witness.labels) - labels, self.witness.reads.total() - reads
        if not (outcome.labels and outcome.reads):
            outcome.problems.append("No label or no read was acknowledged.")
        outcome.problems += [*self._questions(outcome), *self._pages(outcome, fault.outage), *self.witness.losses()]
        for host, seen in zip(self.site.workers, logs, strict=True):
            outcome.problems += [f"{host.name} logged: {line}" for line in _WORKER_ERROR.findall(host.said()[seen:])]
        outcome.seconds = time.monotonic() - started
        return outcome

    def _questions(self, outcome):
        for job_id, (patient, failure) in self._accepted.items():
            job = Job.objects.filter(public_id=job_id).first()
            answers = Answer.objects.filter(job__public_id=job_id).count()
            card = self.asker.request("Poll", f"/patients/{patient}/questions/{job_id}/", htmx=True)
            ended = job and (job.status, answers, job.failure)
            outcome.asked += 1
            if not failure and ended == ("done", 1, "") and is_answer(card):
                outcome.answered += 1
            elif failure and ended == ("failed", 0, failure) and failure in card.text:
                outcome.failed += 1
            else:
                yield f"A question ended as {ended}, and its card has the status {card.status}."

    def _pages(self, outcome, outage):
        outcome.slowest = max(reply.seconds for reply in self._replies)
        if outcome.slowest > HANG_SECONDS:
            yield f"A page took {outcome.slowest:.0f} s."
        wrong = set()
        for reply in self._replies:
            if outage and reply.status == 503 and _CALM.search(reply.text):
                outcome.refused += 1
            elif reply.status not in (200, 204, 302) or reply.text.startswith("/sign-in/"):
                wrong.add(f"{reply.page} gave the status {reply.status}.")
        yield from sorted(wrong)

    def _mend(self):
        """So that one fault which goes wrong does not take the next ones with it."""
        for server in (self.site.postgres, self.site.redis, *self.site.workers):
            if server.process.poll() is not None:
                server.start()
            server.process.send_signal(signal.SIGCONT)
        for host in self.site.workers:
            host.signal(signal.SIGCONT)
        connection.close()
