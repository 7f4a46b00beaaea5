"""What our kernels gain over llama.cpp, with each kind of its attention, on the speed benchmark's record and prompts.

python -m benchmarks.kernels [--model smollm2-1.7b] [--recipe opened]
"""

import argparse
import time
from collections import defaultdict
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING

from django.conf import settings

from benchmarks.speed.run import temporary_home
from qa.engine.runtime_settings import Overrides

if TYPE_CHECKING:
    from benchmarks.speed.workload import Workload

KINDS = {
    "blas": Overrides(attention="blas"),
    "flash": Overrides(attention="flash"),
    "plain": Overrides(attention="plain"),
    "plain-bf16": Overrides(attention="plain", cache_type="bf16"),
}
# A shared machine's speed changes within a minute, so turns are short.
TOKENS_A_TURN, QUESTIONS_A_TURN = 256, 3


class _TurnOver(Exception):
    pass


def _until(end: int, read: int, total: int) -> None:
    if end <= read < total:
        raise _TurnOver


def measure(work: "Workload", kinds: list[str]) -> dict[str, dict[str, list[float]]]:
    """By kind, the seconds of each turn at reading and at scoring."""
    from qa.engine.reader import LlamaReader

    times: dict[str, dict[str, list[float]]] = {kind: defaultdict(list) for kind in kinds}
    choices = list(work.choices.values())
    prompts = [prompt for choice in choices for prompt in choice.wordings]
    with ExitStack() as opened:
        readers = {
            kind: opened.enter_context(closing(LlamaReader(work.model, overrides=KINDS[kind]))) for kind in kinds
        }
        for reader in readers.values():
            reader.warm_up()
        for start in range(0, len(work.prefix), TOKENS_A_TURN):
            for kind, reader in readers.items():
                started = time.perf_counter()
                with suppress(_TurnOver):
                    reader.read(work.reading, prompts, partial(_until, start + TOKENS_A_TURN))
                times[kind]["reading"].append(time.perf_counter() - started)
        for start in range(0, len(choices), QUESTIONS_A_TURN):
            for kind, reader in readers.items():
                started = time.perf_counter()
                reader.score(choices[start : start + QUESTIONS_A_TURN])
                times[kind]["scoring"].append(time.perf_counter() - started)
    return times


def table(times: dict[str, dict[str, list[float]]]) -> str:
    lines = ["| Attention | Reading | Scoring | In all, against the first | In a turn |", "| --- " * 5 + "|"]
    first = [each for turns in next(iter(times.values())).values() for each in turns]
    for kind, own in times.items():
        turns = [*own["reading"], *own["scoring"]]
        ratios = [each / other for each, other in zip(turns, first, strict=True)]
        lines.append(
            f"| {kind} | {sum(own['reading']):.1f} s | {sum(own['scoring']):.1f} s | {sum(turns) / sum(first):.2f} "
            f"| {median(ratios):.2f} ({min(ratios):.2f}–{max(ratios):.2f}) |"
        )
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="smollm2-1.7b", help="a known name, or a GGUF file")
    parser.add_argument("--recipe", default="opened")
    parser.add_argument("--kinds", default=",".join(KINDS), help="any of %(default)s")
    options = parser.parse_args()
    with temporary_home():
        from benchmarks.speed import home
        from ccqa_site.home import create_or_upgrade
        from qa.answers.models import LanguageModel
        from qa.engine.sources import KNOWN_MODELS, fetch

        create_or_upgrade()
        source = KNOWN_MODELS.get(options.model)
        path = fetch(source, source.quant, settings.CCQA_MODELS) if source else Path(options.model).resolve()
        work = home.workload(LanguageModel(file=str(path), recipe=options.recipe), 6000, 21)
        print(table(measure(work, options.kinds.split(","))))


if __name__ == "__main__":
    main()
