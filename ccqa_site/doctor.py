"""What is wrong with an installation, and what to do about it. Nothing here reads a patient's data."""

import os
import shutil
import socket
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Literal

from django.conf import settings
from django.db import DatabaseError, connection

from ccqa_site.operations import health
from ccqa_site.operations.backup import findings as backup_findings
from patients.importers.documents import ocr
from qa.answers.language_models import engines, lockers
from qa.answers.models import LanguageModel, WorkerCrash
from qa.answers.queue import crashes, jobs, worker_names
from qa.engine import hardware, machine
from qa.engine.errors import EngineError
from qa.engine.kept.memory import budget_beside
from qa.engine.machine import size_in_words
from qa.engine.own_process import in_own_process
from qa.engine.sources import DEFAULT_MODEL


@dataclass(frozen=True)
class Finding:
    """A `problem` stops answers or wastes the GPU. A `warning` is worth knowing."""

    check: str
    state: Literal["ok", "warning", "problem"]
    message: str


def findings() -> Iterator[Finding]:
    engine = list(engine_findings())
    yield from engine
    yield (home := _home())
    if home.state == "problem":
        return
    yield _tesseract()
    yield _broker()
    yield (database := _database())
    if database.state == "problem":
        return
    yield from (Finding(*each) for each in backup_findings.findings())
    if engine[0].state == "ok":
        yield from _model()
    if crashing := crashes.crashing_hosts():
        yield from (_crashing(host, count) for host, count in crashing.items())
    elif count := jobs.live_workers().count():
        yield Finding("workers", "ok", f"{count} running.")
    else:
        yield Finding("workers", "warning", "None is running. Start one with: ccqa serve")


def engine_findings(require_gpu: bool = False) -> Iterator[Finding]:
    try:
        from qa.engine.bindings import ggml, kernels
    except (ImportError, OSError, RuntimeError) as error:
        yield Finding("llama.cpp", "problem", f"It cannot be loaded: {error}. Install it again: make install")
        return
    yield Finding("llama.cpp", "ok", ggml.build_description())
    yield Finding("processor", "ok", f"{machine.processor()}, {machine.cores()} cores.")
    if kernels.best():
        yield Finding("kernels", "ok", f"For {kernels.best()}.")
    elif kernels.suited():
        advice = "With a C compiler on the PATH, run: make --always-make install"
        yield Finding("kernels", "warning", f"They have not been compiled, so the CPU reads slowly. {advice}")
    yield Finding("gpu", *hardware.gpu_use(settings.CCQA_GPU_LAYERS, settings.CCQA_GPUS, require_gpu))


def where_the_model_runs() -> str:
    """For a process that goes on to serve pages, and so must not start CUDA itself."""
    try:
        _, message = in_own_process(partial(hardware.gpu_use, settings.CCQA_GPU_LAYERS, settings.CCQA_GPUS))
    except (EngineError, ImportError, OSError, RuntimeError):
        return "llama.cpp cannot be loaded, so nothing can be answered. To see why: ccqa doctor"
    return f"GPU: {message}"


def own_worker() -> Finding:
    if count := crashes.crashing_hosts().get(host := socket.gethostname()):
        return _crashing(host, count)
    if any(worker_names.local_pid(name) for name in jobs.live_workers().values_list("name", flat=True)):
        return Finding("workers", "ok", "One is alive on this host.")
    return Finding("workers", "problem", "None is alive on this host.")


def _crashing(host: str, count: int) -> Finding:
    minutes = crashes.WINDOW.total_seconds() / 60
    message = f"A worker on {host} has crashed {count} times in {minutes:.0f} minutes. Its log says why."
    if hung := crashes.recent().filter(host=host, cause=WorkerCrash.Cause.HUNG).count():
        message += f" It was ended for making no progress in {hung} of them: see CCQA_STALL_SECONDS."
    return Finding("workers", "problem", message)


def _home() -> Finding:
    home = settings.CCQA_HOME
    if not home.is_dir():
        return Finding("home", "problem", f"There is no installation in {home}. Run: ccqa init")
    if not os.access(home, os.W_OK):
        return Finding("home", "problem", f"This user cannot write to {home}.")
    if home.stat().st_mode & 0o007:
        return Finding("home", "warning", f"Every user of this machine can open {home}. Run: chmod o-rwx {home}")
    free = shutil.disk_usage(home).free
    return Finding(
        "home", "ok" if free > health.LOW_DISK_BYTES else "warning", f"{home}, with {size_in_words(free)} free."
    )


def _database() -> Finding:
    try:
        current = health.is_migrated()
    except DatabaseError as error:
        return Finding("database", "problem", f"It cannot be opened: {str(error).partition(chr(10))[0]}")
    if not current:
        return Finding("database", "problem", "It is new, or from an older release. Run: ccqa init")
    return Finding("database", "ok", f"{connection.display_name}, up to date.")


def _tesseract() -> Finding:
    if missing := ocr.missing():
        return Finding("scans", "warning", f"{missing} Run: make tesseract, or see docs/importing-scans.md")
    return Finding("scans", "ok", f"Read by {ocr.program()}, in {', '.join(ocr.LANGUAGES)}.")


def _broker() -> Finding:
    answers = health.broker_answers()
    if health.broker_is_folder():
        if answers:
            return Finding("broker", "ok", "A folder in the home.")
        return Finding("broker", "problem", f"{settings.CCQA_QUEUE_FOLDER} cannot be written to. Run: ccqa init")
    if answers:
        return Finding("broker", "ok", "It answers.")
    return Finding("broker", "problem", "CELERY_BROKER_URL does not answer.")


def _model() -> Iterator[Finding]:
    from qa.engine.bindings.model import Model
    from qa.engine.prefix_cache import APART_CELLS

    if not (model := LanguageModel.objects.filter(in_use=True).first()):
        yield Finding("model", "problem", f"None has been added. Run: ccqa models add {DEFAULT_MODEL}")
        return
    try:
        engines.check_unchanged(model)
        base = model.reading_model  # a tuned model's own file is only an adapter
        with closing(Model(base.path, weights=False)) as header:
            tokens = min(model.context, settings.CCQA_MAX_CONTEXT)
            needed = base.size + header.workload.cache_bytes(tokens + APART_CELLS, settings.CCQA_CACHE_TYPE or "f16")
    except EngineError as error:
        yield Finding("model", "problem", str(error))
        return
    if failure := model.facts.get("self_test", {}).get("failure"):
        yield Finding("model", "problem", f"{model.name}: {failure} Try again: ccqa models test")
    elif model.trial:
        yield Finding(
            "model", "warning", f"{model.name} is a trial model, and not for patient care. See: ccqa models test"
        )
    else:
        yield Finding("model", "ok", f"{model.name}, unchanged since it was added.")
    if not engines.has_embedder():
        yield Finding("vectors", "warning", "Passages are proposed by their words alone. Run: ccqa models vectors")
    yield _memory(needed, tokens)
    yield _kept_on_disk()


def _kept_on_disk() -> Finding:
    folder = lockers.folder()
    if folder.limit == 0:
        return Finding("kept records", "ok", "None go to the disk, as CCQA_KEEP_DISK_GB is 0.")
    if not os.access(folder.nearest, os.W_OK) or not folder.nearest.is_dir():
        return Finding("kept records", "warning", f"{folder.path} cannot be written to. Set CCQA_KEEP_FOLDER.")
    used, budget = size_in_words(folder.used()), folder.budget()
    return Finding(
        "kept records", "ok" if budget else "warning", f"{used} of {size_in_words(budget)}, in {folder.path}."
    )


def _memory(needed: int, tokens: int) -> Finding:
    from qa.engine.bindings import ggml

    kept = budget_beside(needed) if (fixed := engines.keep_bytes()) is None else fixed
    message = f"A record of {tokens:,} tokens takes about {size_in_words(needed)}, "
    message += f"and kept records up to {size_in_words(kept)}."
    if (available := machine.available_bytes()) is None:
        return Finding("memory", "ok", message)
    available += sum(gpu.free for gpu in ggml.gpus()) if settings.CCQA_GPU_LAYERS else 0
    # A running worker has taken its share already.
    short = needed + kept > available and not jobs.live_workers().exists()
    advice = " Lower CCQA_MAX_CONTEXT or CCQA_KEEP_MB." if short else ""
    return Finding("memory", "warning" if short else "ok", f"{message} {size_in_words(available)} is free.{advice}")
