"""Runs the rows that were asked for, one side at a time, and writes the results after each."""

import argparse
import datetime as dt
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import django

from benchmarks.speed import report
from benchmarks.speed.workload import Workload

ROOT = Path(__file__).parent.parent.parent
ROWS = ("peers", "first", "next", "click", "quotes", "study", "memory")
SIZES = {
    "full": {"tokens": 6000, "questions": 21, "rereads": 42, "clicks": 21, "patients": 200, "settings": 3},
    "small": {"tokens": 500, "questions": 3, "rereads": 1, "clicks": 3, "patients": 4, "settings": 1},
}
HELP = {
    "tokens": "the record's length",
    "questions": "how many of the standard questions, each in both wordings",
    "rereads": "prompts to time when reading again for each; their mean stands for the rest",
    "clicks": "questions to ask in the browser",
    "patients": "for the worker's memory",
    "settings": "how many of the peers' candidate settings to try",
}
# A build for any processor can take ten times the other peer's time, and cannot be the faster by then.
PATIENCE = 3
# What `ccqa` sets for itself. The peers run without, as they would for anyone else.
OUR_ENVIRONMENT = {"GOMP_SPINCOUNT": "5000", "OPENBLAS_NUM_THREADS": "1"}


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("make bench ARGS=", description="The engine beside its peers.")
    parser.add_argument("--model", default="smollm2-135m", help="a GGUF file, or a name as for `ccqa models add`")
    parser.add_argument("--recipe", help="default: the model's own")
    parser.add_argument("--rows", default=",".join(ROWS), help="any of %(default)s")
    parser.add_argument("--small", action="store_true", help="only to see that it works")
    parser.add_argument("--out", type=Path, default=ROOT / ".cache" / "bench.json", help="the table goes beside it")
    for name, words in HELP.items():
        parser.add_argument(f"--{name}", type=int, help=f"{words} (default: {SIZES['full'][name]})")
    options = parser.parse_args(arguments)
    options.rows = options.rows.split(",")
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"there is no row {', '.join(sorted(unknown))}")
    for name, size in SIZES["small" if options.small else "full"].items():
        if getattr(options, name) is None:
            setattr(options, name, size)
        elif getattr(options, name) < 1:
            parser.error(f"--{name} must be 1 or more")
    return options


def main(arguments: Sequence[str]) -> int:
    options = parse(arguments)
    with temporary_home():
        return measure(options)


@contextmanager
def temporary_home() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="ccqa-bench-") as folder:
        for name in ("DATABASE_URL", "CELERY_BROKER_URL"):
            os.environ.pop(name, None)
        os.environ.setdefault("CCQA_MODELS", str(ROOT / ".cache" / "models"))
        os.environ.update(OUR_ENVIRONMENT, CCQA_HOME=f"{folder}/home", DJANGO_SETTINGS_MODULE="ccqa_site.settings")
        django.setup()
        yield Path(folder)


def measure(options: argparse.Namespace) -> int:
    """Returns 1 if something that was tried failed. A goal that is missed is a result, and no failure."""
    from benchmarks.speed import home
    from ccqa_core.errors import Refusal
    from qa.catalog.data import CatalogError
    from qa.engine import machine
    from qa.engine.bindings import ggml
    from qa.engine.errors import EngineError

    try:
        model = home.create(options.model, options.recipe)
        work = home.workload(model, options.tokens, options.questions)
    except (Refusal, EngineError, CatalogError) as error:
        sys.exit(str(error))
    where = f"{work.gpu_layers} layers on {ggml.gpus()[0].description}" if work.gpu_layers else "no GPU"
    about = {
        "date": dt.date.today().isoformat(),
        "model": work.model.name,
        "sha256": model.sha256,
        "recipe": model.recipe,
        "tokens": len(work.prefix),
        "prompts": len(work.asks),
        "prompt_tokens": sum(len(work.prefix) + len(ask.tokens) for ask in work.asks),
        "machine": f"{machine.processor()}, threads {work.threads}, {where}",
        "build": ggml.build_description(),
        "load_average_before": os.getloadavg()[0],
    }
    run = _Run(options, work, {"about": about, "not_measured": {}})
    run.engines()
    run.through_the_site(model)
    run.save()
    print(report.table(run.results))
    return int(run.failed)


class _Run:
    def __init__(self, options: argparse.Namespace, work: Workload, results: report.Results) -> None:
        self.options, self.work, self.results = options, work, results
        self.failed = False

    def engines(self) -> None:
        from benchmarks.speed import ours, peers

        work, settings = self.work, peers.settings_for(self.work)[: self.options.settings]
        if self.wants("peers", "study"):
            self.step(self.results, "ours", lambda: _apart(ours.all_prompts, work))
        if self.wants("first", "next"):
            self.step(self.results, "one_by_one", lambda: _apart(ours.one_by_one, work))
        if self.wants("peers", "first"):
            self.each_setting("create_chat_completion", settings, peers.chat_completion)
        if self.wants("peers") and (program := shutil.which("llama-server")):
            self.results["about"]["llama-server"] = peers.server_version(program)
            other = report.best(self.results.get("create_chat_completion", {}))
            self.each_setting("llama-server", settings, peers.server, program, other and PATIENCE * other[1])
        elif self.wants("peers"):
            self.results["not_measured"]["llama-server"] = "it is not on the PATH."
        if self.wants("study"):
            fastest = report.best(self.results.get("create_chat_completion", {}), "read")
            setting = next((each for each in settings if fastest and str(each) == fastest[0]), settings[0])
            count = self.options.rereads
            self.step(self.results, "study", lambda: _apart(peers.reading_again, work, setting, count, peer=True))

    def through_the_site(self, model: Any) -> None:
        from benchmarks.speed import home, served
        from qa.answers.models import Job

        keys = list(self.work.choices)
        if self.wants("quotes"):
            self.step(self.results, "quotes", lambda: home.quotes(keys))
            Job.objects.all().delete()  # or the same questions would be answered from these
        if self.wants("click"):
            self.step(self.results, "click", lambda: served.clicks(keys[: self.options.clicks]))
        if self.wants("memory"):
            self.step(self.results, "memory", lambda: served.memory(self.options.patients, self.memory_so_far))

    def wants(self, *rows: str) -> bool:
        return any(row in self.options.rows for row in rows)

    def each_setting(self, name: str, settings: Sequence[Any], side: Callable[..., Any], *more: Any) -> None:
        tries = self.results[name] = {}
        for setting in settings:
            self.step(tries, str(setting), lambda own=setting: _apart(side, self.work, own, *more, peer=True), name)

    def step(self, into: dict[str, Any], key: str, measuring: Callable[[], Any], side: str = "") -> None:
        name = f"{side}, {key}" if side else key
        print(f"{dt.datetime.now():%H:%M:%S} {name}", file=sys.stderr)
        try:
            into[key] = measuring()
        except Exception as error:  # the other rows are still worth having
            self.results["not_measured"][name] = f"{type(error).__name__}: {' '.join(str(error).split())[:400]}"
            self.failed = True
        self.save()

    def memory_so_far(self, found: dict[str, Any]) -> None:
        self.results["memory"] = found
        self.save()

    def save(self) -> None:
        out = self.options.out
        out.parent.mkdir(parents=True, exist_ok=True)
        out.with_suffix(".md").write_text(report.table(self.results) + "\n")
        out.write_text(json.dumps(self.results, indent=1))


def _apart(side: Callable[..., Any], *arguments: Any, peer: bool = False) -> Any:
    """In a new process, so that no side inherits another's memory, threads or GPU."""
    try:
        for name in OUR_ENVIRONMENT if peer else ():
            del os.environ[name]
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            return pool.submit(side, *arguments).result()
    finally:
        os.environ.update(OUR_ENVIRONMENT)
