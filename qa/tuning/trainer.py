"""Runs a claimed tuning to its end. This module and those below it are the only ones that import PyTorch."""

import ctypes
import logging
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

import torch
from django.conf import settings
from django.db import DatabaseError

from ccqa_core.errors import Refusal
from ccqa_core.messages import Message
from ccqa_core.tasks import Claim, staying_alive
from qa.answers.language_models import engines
from qa.answers.language_models.adapters import ADAPTERS_FOLDER
from qa.catalog.data import CatalogError
from qa.engine.errors import EngineError
from qa.engine.reader import LlamaReader
from qa.tuning.claims import clear_away
from qa.tuning.dataset import Syllabus
from qa.tuning.learning.agreement import check_agreement
from qa.tuning.learning.course import Course
from qa.tuning.learning.export import write_adapter
from qa.tuning.learning.network import Network, best_device
from qa.tuning.models import Tuning
from qa.tuning.monitor import Stopped, Watch
from qa.tuning.registration import finish

logger = logging.getLogger(__name__)

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3


def run(claim: Claim[Tuning], shown: Callable[[], None] = lambda: None) -> None:
    """`shown` is called whenever the row has been brought up to date."""
    try:
        with staying_alive(claim.renew), _without_denormals():
            _tune(claim, shown)
    except Stopped:
        pass
    except DatabaseError:
        raise  # the lease lapses, and it is taken up again
    except Exception as error:
        claim.end(Tuning.Status.FAILED, seconds_left=None, failure=_explained(error))
    finally:
        clear_away()


def _tune(claim: Claim[Tuning], shown: Callable[[], None]) -> None:
    tuning = claim.task
    engines.check_unchanged(tuning.base)
    settings.CCQA_TUNE_FOLDER.mkdir(0o700, parents=True, exist_ok=True)
    tuning.folder.mkdir(0o700, exist_ok=True)
    # A folder of models that cannot be written is found out now, and not after the learning.
    (settings.CCQA_MODELS / ADAPTERS_FOLDER).mkdir(0o700, parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=settings.CCQA_MODELS / ADAPTERS_FOLDER).close()
    _suit_the_machine()
    # The engine only tokenises and checks here, so the GPU is left to PyTorch.
    options: dict[str, Any] = engines.reader_options() | {"gpu_layers": 0}
    with closing(LlamaReader(tuning.base.path, **options)) as reader:
        syllabus = Syllabus(tuning, reader)
        lessons = syllabus.lessons()
        network = Network(tuning.base.path, *best_device())
        check_agreement(network, reader, tuning.folder)
        course = Course(
            network, reader.chat, lessons, tuning.folder, settings.CCQA_TUNE_DISK_GB * 2**30, tuning.max_epochs
        )
        watch = Watch(claim, course, network.description, shown)
        network.pause, course.advanced, course.saved = watch.pause, watch.advanced, watch.saved
        adapter = tuning.folder / "adapter.gguf"
        write_adapter(network, course.run(), reader.model.architecture, tuning.name, adapter)
        finish(claim, syllabus, course, adapter, watch.resources)


@contextmanager
def _without_denormals() -> Iterator[None]:
    """Attention's tiniest weights slow an Intel CPU down. Only threads that start after this inherit the setting."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


def _suit_the_machine() -> None:
    if settings.CCQA_THREADS:
        torch.set_num_threads(settings.CCQA_THREADS)
    # glibc hands each step's memory back to the system, and faults it in again for the next.
    with suppress(AttributeError):
        ctypes.CDLL(None).mallopt(_TRIM_THRESHOLD, 2**30)
        ctypes.CDLL(None).mallopt(_MMAP_THRESHOLD, 2**25)


def _explained(error: Exception) -> str:
    if isinstance(error, Refusal | EngineError | CatalogError):
        return str(error)
    if isinstance(error, MemoryError | torch.OutOfMemoryError) or "can't allocate memory" in str(error):
        return "There is not enough memory to tune this model. Lower CCQA_MAX_CONTEXT, or choose a smaller model."
    if isinstance(error, OSError):
        return f"A file could not be written: {error.strerror}."
    logger.error("A tuning failed.", exc_info=error)
    return Message("An unexpected error stopped the tuning ({error}). It is in the log.", error=type(error).__name__)
