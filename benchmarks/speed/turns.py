"""Runs sides in new processes, so that none inherits another's memory, threads or GPU.

A shared machine's speed can change by a third within minutes. So sides that are compared take turns of a second or two,
stopped and continued by signals, and each one's clock stands still while it is stopped.
"""

import os
import signal
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ProcessPoolExecutor, wait
from contextlib import ExitStack, suppress
from ctypes import c_double
from multiprocessing import get_context
from typing import Any, NamedTuple

from benchmarks.speed.run import OUR_ENVIRONMENT

TURN_SECONDS = 2.0


class Side(NamedTuple):
    measure: Callable[[], Any]
    is_peer: bool = False


def take_turns(sides: Mapping[str, Side], turn: float | None = TURN_SECONDS) -> dict[str, Future[Any]]:
    """All have ended when it returns. With no `turn`, each runs to its end at once, as a GPU's memory may demand."""
    if turn is None:
        return {name: take_turns({name: side})[name] for name, side in sides.items()}
    with ExitStack() as stack:
        processes = {name: _Process(side, stack) for name, side in sides.items()}
        results = {name: process.start() for name, process in processes.items()}
        while running := [name for name, result in results.items() if not result.done()]:
            for name in running:
                processes[name].go_on()
                if not wait([results[name]], turn if len(running) > 1 else None).done:
                    processes[name].stop()
        return results


class _Process:
    def __init__(self, side: Side, stack: ExitStack) -> None:
        context = get_context("spawn")
        self._side, self._lost, self._stopped_at = side, context.RawValue(c_double), 0.0
        self._pool = stack.enter_context(ProcessPoolExecutor(1, context, _prepare, (self._lost, side.is_peer)))
        try:
            for name in OUR_ENVIRONMENT if side.is_peer else ():
                os.environ.pop(name, None)
            self._group = self._pool.submit(os.getpgrp).result()
        finally:
            os.environ.update(OUR_ENVIRONMENT)
        self._result: Future[Any] = Future()
        stack.callback(self._end)

    def start(self) -> Future[Any]:
        self.stop()
        self._result = self._pool.submit(self._side.measure)
        return self._result

    def stop(self) -> None:
        self._signal(signal.SIGSTOP)
        self._stopped_at = time.perf_counter()

    def go_on(self) -> None:
        self._lost.value += time.perf_counter() - self._stopped_at
        self._signal(signal.SIGCONT)

    def _end(self) -> None:
        """Ctrl-C does not reach a group of its own."""
        self._signal(signal.SIGCONT if self._result.done() else signal.SIGKILL)

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self._group, number)


def _prepare(lost: Any, is_peer: bool) -> None:
    os.setpgrp()  # so that a server which it starts is stopped with it
    real = time.perf_counter

    def clock() -> float:
        while True:  # it may be stopped between the two
            before, now = lost.value, real()
            if lost.value == before:
                return float(now - before)

    time.perf_counter = clock
    if not is_peer:
        import django

        django.setup()
