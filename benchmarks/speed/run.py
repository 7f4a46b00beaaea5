"""The command: which rows, on which models, each in a throwaway installation."""

import argparse
import datetime as dt
import json
import os
import re
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path

import django

ROOT = Path(__file__).parent.parent.parent
MODELS = ("smollm2-135m", "smollm2-1.7b")
ROWS = ("peers", "copied", "first", "next", "restart", "click", "quotes", "study", "memory")
SIZES = {
    "full": {
        "tokens": 6000,
        "questions": 21,
        "rereads": 3,
        "clicks": 21,
        "patients": 200,
        "settings": 3,
        "rounds": 3,
        "charts": 3,
    },
    "small": {
        "tokens": 500,
        "questions": 3,
        "rereads": 1,
        "clicks": 3,
        "patients": 4,
        "settings": 1,
        "rounds": 1,
        "charts": 1,
    },
}
HELP = {
    "tokens": "the record's length",
    "questions": "how many of the standard questions, each in both wordings",
    "rereads": "prompts to time when reading again for each; their mean stands for the rest",
    "clicks": "questions to ask in the browser",
    "patients": "for the worker's memory",
    "settings": "how many of the peers' candidate settings to try",
    "rounds": "how often the sides take turns",
    "charts": "in how many of the rounds a copied-forward record is read too",
}
# What `ccqa` sets for itself. The peers run without, as they would for anyone else.
OUR_ENVIRONMENT = {"GOMP_SPINCOUNT": "5000", "OPENBLAS_NUM_THREADS": "1"}


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("make bench ARGS=", description="The engine beside its peers.")
    parser.add_argument(
        "--model", help=f"a GGUF file, or a name as for `ccqa models add` (default: {', '.join(MODELS)})"
    )
    parser.add_argument("--recipe", help="default: the model's own")
    parser.add_argument("--rows", default=",".join(ROWS), help="any of %(default)s")
    parser.add_argument("--peers", default="", type=re.compile, help="only those whose names match, such as bf16")
    parser.add_argument("--small", action="store_true", help="only to see that it works")
    parser.add_argument("--out", type=Path, default=ROOT / ".cache" / "bench.json", help="the table goes beside it")
    for name, words in HELP.items():
        parser.add_argument(f"--{name}", type=int, help=f"{words} (default: {SIZES['full'][name]})")
    options = parser.parse_args(arguments)
    options.rows, options.earlier = options.rows.split(","), []
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"there is no row {', '.join(sorted(unknown))}")
    for name, size in SIZES["small" if options.small else "full"].items():
        if getattr(options, name) is None:
            setattr(options, name, size)
        elif getattr(options, name) < 1:
            parser.error(f"--{name} must be 1 or more")
    return options


def main(arguments: Sequence[str]) -> int:
    options, failed = parse(arguments), 0
    for model in [options.model] if options.model else MODELS[: 1 if options.small else None]:
        options.model = model
        # Django is set up once in a process.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            failed |= pool.submit(_in_own_home, options).result()
        options.earlier = json.loads(options.out.read_text())
    return failed


def _in_own_home(options: argparse.Namespace) -> int:
    with temporary_home():
        return measure(options)


@contextmanager
def temporary_home() -> Iterator[Path]:
    if "numpy" in sys.modules:
        raise RuntimeError("NumPy is imported already, and its BLAS would have threads that `ccqa` does not give it.")
    with tempfile.TemporaryDirectory(prefix="ccqa-bench-") as folder:
        for name in ("DATABASE_URL", "CELERY_BROKER_URL"):
            os.environ.pop(name, None)
        os.environ.setdefault("CCQA_MODELS", str(ROOT / ".cache" / "models"))
        os.environ.update(OUR_ENVIRONMENT, CCQA_HOME=f"{folder}/home", DJANGO_SETTINGS_MODULE="ccqa_site.settings")
        django.setup()
        yield Path(folder)


def measure(options: argparse.Namespace) -> int:
    """Returns 1 if something that was tried failed. A goal that is missed is a result, and no failure."""
    from benchmarks.speed import home, report
    from benchmarks.speed.rounds import Rounds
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
    rounds = Rounds(options, model, work, about)
    rounds.run()
    print(report.table(rounds.results))
    return int(rounds.failed)
