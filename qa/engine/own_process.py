"""Runs a function in a new process. One that has used a GPU holds some of its memory for as long as it lives."""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import get_context
from typing import TypeVar

from qa.engine.errors import EngineError

T = TypeVar("T")


def in_own_process(function: Callable[[], T]) -> T:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        try:
            result = pool.submit(_run, function).result()
        except BrokenProcessPool:
            raise EngineError("The process was ended. Unless the log says why, memory most likely ran out.") from None
    if isinstance(result, EngineError):
        raise result
    return result


def _run(function: Callable[[], T]) -> T | EngineError:
    try:
        return function()
    except EngineError as error:  # some of its kinds cannot be made again from their message, as pickle would
        return EngineError(str(error))
