"""Shows that a GPU scores as the CPU does, then runs the benchmark there. It needs no network and no model file.

The models are GGUFs of random weights in a temporary folder: one for each family, and one shaped like Qwen3-4B.
"""

import argparse
import importlib.util
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any
from unittest.mock import patch

from benchmarks.speed import run
from qa.engine.requests import Choice, Prompt, Reading

if TYPE_CHECKING:
    from qa.engine.reader import LlamaReader

# In log-probability for each token. A GPU multiplies in half precision; a wrong state is off by many times this.
TOLERANCE = 0.05
NOTES = "Left breast: carcinoma, 18 mm, pT1c N0. " * 30
RECORD, LONGER = Reading("Answer.", NOTES + "End."), Reading("Answer.", NOTES + "A new note. End.")
OTHER = Reading("Answer.", "Oikea rinta poistettiin. " * 12)
STAGE = Choice(
    (Prompt("\n\nWhich T class?", "Stage:"), Prompt("\n\nWhat is the T category?", "pT:")),
    {stage: (f" p{stage}",) for stage in ("T1", "T1a", "T2")},
    "mean",
)
# How llama.cpp's Llama 3 tokeniser cuts English into words, near enough.
_WORD = re.compile(r"[^\r\n\w]?[^\W\d_]+| ?[^\s\w]+[\r\n]*|\s*[\r\n]+")


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser("make gpu-check ARGS=", epilog="Other options are those of make bench.")
    parser.add_argument("--scores-only", action="store_true", help="leave out the benchmark")
    options, for_benchmark = parser.parse_known_args(arguments)
    run.parse(for_benchmark)
    with run.temporary_home() as folder:
        from ccqa_site import doctor
        from qa.engine.bindings import ggml

        for finding in doctor.engine_findings():
            print(f"{finding.check}: {finding.message}")
            if finding.state == "problem":
                return 1
        on_gpu = bool(ggml.gpus())
        if not on_gpu:
            print("\nTHERE IS NO GPU. The same steps run on the CPU, at a reduced size. They show nothing about a GPU.")
        agree = compare_scores(folder, on_gpu)
        failed = not options.scores_only and benchmark(folder, on_gpu, for_benchmark)
    print(
        f"\n{'FAILED' if failed or not agree else 'Passed'}{'' if on_gpu else ', on the CPU only: no GPU was checked'}."
    )
    return int(failed or not agree)


def compare_scores(folder: Path, on_gpu: bool) -> bool:
    from qa.answers.language_models import engines
    from qa.engine.fresh_pass import fresh_score
    from qa.engine.random_models.families import FAMILIES, TINY, write_random_model
    from qa.engine.reader import LlamaReader

    shape = replace(TINY, width=128, head_width=64, layers=4)  # heads of a size that GPUs have kernels for
    print(f"\nDifferences from a fresh pass on the CPU. Only another record may exceed {TOLERANCE}.\n")
    print("| Family | Layers on the GPU | Fresh | Forked | Restored | With a new note | Another record | |")
    print("| --- " * 8 + "|")
    options, agree = engines.reader_options() | {"keep_bytes": 2**28, "max_context": None}, True
    for family, (architecture, vocabulary) in FAMILIES.items():
        path = write_random_model(folder / f"{family}.gguf", architecture, vocabulary, shape)

        def fresh(reader: LlamaReader, reading: Reading) -> list[float]:
            spelled = [text for (text,) in STAGE.spellings.values()]
            return [fresh_score(reader, reading, prompt, text, "mean") for prompt in STAGE.wordings for text in spelled]

        with closing(LlamaReader(path, **options | {"gpu_layers": 0})) as cpu:
            expected, extended = fresh(cpu, RECORD), fresh(cpu, LONGER)
            control = _gap(expected, fresh(cpu, OTHER))
        for name, opened in _placed(path, options, shape.layers, on_gpu, mixture="moe" in architecture):
            with closing(opened) as reader:
                found = [fresh(reader, RECORD), *_from_states(reader)]
                offloaded = reader.model.layers_offloaded
            gaps = [_gap(*pair) for pair in zip(found, [expected] * 3 + [extended], strict=True)]
            good = max(gaps) <= TOLERANCE < control and bool(offloaded) == on_gpu
            cells = [family, f"{offloaded} of {shape.layers + 1}{name}", *(f"{gap:.5f}" for gap in [*gaps, control])]
            print(f"| {' | '.join(cells)} | {'ok' if good else 'FAILED'} |", flush=True)
            agree &= good
    return agree


def _placed(
    path: Path, options: dict[str, Any], layers: int, on_gpu: bool, mixture: bool
) -> Iterator[tuple[str, "LlamaReader"]]:
    """The model in each of the ways that a card may have room for it."""
    from qa.engine.bindings.model import Model
    from qa.engine.reader import LlamaReader

    def changed(**changes: int) -> LlamaReader:
        def load(path: Path, placement: Any = None, **how: bool) -> Model:
            return Model(path, placement and replace(placement, **changes), **how)

        with patch("qa.engine.loading.Model", load):
            return LlamaReader(path, **options | {"gpu_layers": -1})

    for count in (-1, layers // 2) if on_gpu else (0,):
        yield "", LlamaReader(path, **options | {"gpu_layers": count})
    if on_gpu:
        yield ", cache on the host", changed(cache_cells=0)
    if on_gpu and mixture:
        yield ", experts on the host", changed(host_experts=layers - 1)


def benchmark(folder: Path, on_gpu: bool, arguments: Sequence[str]) -> bool:
    """Whether it failed."""
    from qa.engine.random_models.families import QWEN3_4B, write_random_model
    from qa.engine.random_models.vocabulary import Vocabulary

    shape = QWEN3_4B if on_gpu else replace(QWEN3_4B, width=256, layers=2, feed_forward=512, vocabulary=0)
    path = folder / f"random-qwen3-{'4b' if on_gpu else 'reduced'}.gguf"
    print(f"\nThe benchmark, on {path.name}. Random weights rarely end a reply, so the peers write all they may.\n")
    write_random_model(path, "qwen3", Vocabulary(words=_words()), shape, quantised=True)
    # The study's recipe reads copied text as it stands.
    rows = [row for row in run.ROWS if row != "copied" and (row != "click" or _has_browser())]
    if "click" not in rows:
        print("The click is not measured: that needs Playwright and Chromium, which make test installs.\n")
    defaults = ["--model", str(path), "--recipe", "study", "--rows", ",".join(rows)]
    defaults += ["--out", str(run.ROOT / ".cache" / "gpu-check.json"), *([] if on_gpu else ["--small"])]
    return bool(run.measure(run.parse([*defaults, *arguments])))


def _has_browser() -> bool:
    if not importlib.util.find_spec("playwright"):
        return False
    from playwright.sync_api import sync_playwright

    from benchmarks.speed.served import system_chromium

    with sync_playwright() as playwright:
        return bool(system_chromium()) or Path(playwright.chromium.executable_path).exists()


def _from_states(reader: "LlamaReader") -> Iterator[list[float]]:
    """Scores from a fork; from a state restored after another patient; and after a note is added."""
    from qa.engine.reader import carry_on

    for reading, least_reused in ((RECORD, 0), (OTHER, 0), (RECORD, len(NOTES)), (LONGER, len(NOTES) - 64)):
        reused = reader.read(reading, STAGE.wordings, carry_on, keep=True).reused
        scores = [score for wording in reader.score([STAGE])[0] for score in wording.options.values()]
        if reading != OTHER:
            yield scores if reused >= least_reused else [float("inf")] * len(scores)


def _gap(first: Sequence[float], second: Sequence[float]) -> float:
    return max(abs(a - b) for a, b in zip(first, second, strict=True))


def _words() -> tuple[str, ...]:
    """A token for each word of the records and the prompts, so that they are about as long as for a real model."""
    from patients import synthetic
    from qa.catalog.definitions import build_set, builtin_definition
    from qa.catalog.recipes import Variant, recipe

    study = recipe("study")
    texts: list[Any] = [study.system, study.record]
    texts += [cell for each in synthetic.generate(24, language="en") for cell in each.cells.values()]
    for question in build_set("breast", builtin_definition("breast")).questions.values():
        texts += [*(prompt.question for prompt in study.choice(question, Variant()).wordings), *question.options]
    return tuple(sorted({word for text in texts for word in _WORD.findall(text)}))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
