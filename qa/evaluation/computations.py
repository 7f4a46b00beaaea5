"""Figures that take too long for a request: worked out once, as a task, and kept until what they rest on changes.

Nothing has to remember to discard them. Each reader takes the stamp of the inputs anew, and gets only figures that
were made under the same stamp. The caller checks access first, as it would for the inputs themselves.
"""

import hashlib
import json
import time
from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import translation

from ccqa_core import tasks
from ccqa_core.messages import packed
from ccqa_core.tasks import Claim
from qa.answers.queue import jobs
from qa.evaluation.attempts import failure_of
from qa.evaluation.models import Computation

_GRADING_CODE = ("answers", "catalog", "evaluation", "inference", "promotion", "stats", "validation")
_POLL_SECONDS = 0.5


@dataclass(frozen=True)
class Work(ABC):
    """A kind of computation. Its fields are plain values, from which another process makes it again."""

    kinds: ClassVar[dict[str, type["Work"]]] = {}

    def __init_subclass__(cls) -> None:
        Work.kinds[cls.__name__] = cls

    @abstractmethod
    def inputs(self) -> object:
        """A short account of all that the figures rest on, which changes whenever they might."""

    @abstractmethod
    def is_small(self) -> bool:
        """Whether a request may do it on the spot."""

    @abstractmethod
    def compute(self, claim: Claim[Computation]) -> dict[str, Any]: ...

    @property
    def identity(self) -> dict[str, str]:
        return {"kind": type(self).__name__, "arguments": json.dumps(asdict(self))}

    @property
    def computations(self) -> QuerySet[Computation]:
        return Computation.objects.filter(**self.identity).order_by("pk")

    def stamp(self) -> str:
        return hashlib.sha256(json.dumps([_code_digest(), self.inputs()], default=str).encode()).hexdigest()


def current(work: Work) -> Computation:
    """Finished with figures that still hold, or failed on today's inputs, or on its way."""
    last = work.computations.last()
    if last and not last.is_pending and last.stamp == work.stamp():
        return last
    return start(work)


def start(work: Work) -> Computation:
    """Joins the one that is on its way, if there is one."""
    task, created = Computation.objects.filter(status__in=Computation.PENDING).get_or_create(
        **work.identity, defaults={"language": translation.get_language() or settings.LANGUAGE_CODE}
    )
    if task.status == Computation.Status.QUEUED and work.is_small():
        _do_here(task)
        return work.computations.last() or task
    if created:
        transaction.on_commit(jobs.wake_worker)
    return task


def waited_for(work: Work) -> Computation:
    """For a caller that cannot come back later. With no worker running it does the work itself."""
    work.computations.filter(status=Computation.Status.FAILED).delete()
    while (task := current(work)).is_pending:
        while Computation.objects.filter(pk=task.pk, status__in=Computation.PENDING).exists():
            tasks.sweep(Computation)
            if jobs.live_workers().exists() or not _do_here(task):
                time.sleep(_POLL_SECONDS)
        if crashed := Computation.objects.filter(pk=task.pk, status=Computation.Status.FAILED).first():
            return crashed
    return task


def work_through() -> None:
    while claim := tasks.claim_oldest(Computation.objects.all()):
        _carry_out(claim)


def _do_here(task: Computation) -> bool:
    if claim := tasks.claim(Computation.objects.filter(pk=task.pk)):
        _carry_out(claim)
    return claim is not None


def _carry_out(claim: Claim[Computation]) -> None:
    task = claim.task

    def compute() -> None:
        work = Work.kinds[task.kind](**json.loads(task.arguments))
        work.computations.filter(pk__lt=task.pk).delete()
        stamp = work.stamp()
        claim.held().update(stamp=stamp)  # first, so that a failure is known to be on these inputs
        result = json.dumps(packed(work.compute(claim)))
        # Inputs that changed meanwhile may change back, and must not then find figures of a mixed state.
        claim.end(Computation.Status.DONE, result=result, stamp=stamp if work.stamp() == stamp else "")

    with claim.working(), translation.override(task.language):
        if failure := failure_of(task, compute):
            claim.end(Computation.Status.FAILED, failure=failure)


@cache
def _code_digest() -> str:
    """Another release may grade the same answers otherwise."""
    digest, root = hashlib.sha256(), Path(__file__).parents[1]
    for path in sorted(each for name in _GRADING_CODE for each in (root / name).rglob("*.*")):
        if path.is_file() and "__pycache__" not in path.parts:
            digest.update(path.read_bytes())
    return digest.hexdigest()
