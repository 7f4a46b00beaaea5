"""Other work that needs the worker's model. It comes after a clinician's questions, and before batches."""

from typing import Protocol


class SideQueue(Protocol):
    def waiting(self) -> bool: ...

    def work_once(self) -> bool:
        """Does one piece of work, giving way when `jobs.person_waiting()`. False if nothing was waiting."""


_registered: list[SideQueue] = []


def register(queue: SideQueue) -> None:
    _registered.append(queue)


def waiting() -> bool:
    return any(queue.waiting() for queue in _registered)


def work_once() -> bool:
    return any(queue.work_once() for queue in _registered)
