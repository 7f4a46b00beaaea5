"""Speed and accuracy of one model's quantisations, on short reports with labels.

python -m benchmarks.quantisations REPORTS.csv LABELS.csv [--quants Q8_0,Q6_K] [--reports 20]
"""

import argparse
import csv
import json
import os
import time
from collections import defaultdict
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import fmean, median
from typing import Any

from benchmarks.speed.run import ROOT, temporary_home

# Each quantisation reads every report, so they are short.
LONGEST_CHARACTERS = 1500


def labelled(reports: Path, labels: Path, count: int) -> list[tuple[str, dict[str, str]]]:
    known: dict[str, dict[str, str]] = defaultdict(dict)
    for row in csv.DictReader(labels.read_text().splitlines()):
        known[row["patient_id"]][row["question"]] = row["answer"]
    with reports.open(newline="") as file:
        rows = [(text, known[identifier]) for identifier, text in csv.reader(file) if identifier in known]
    return [row for row in rows if len(row[0]) <= LONGEST_CHARACTERS][:count]


def measure(options: argparse.Namespace) -> dict[str, list[dict[str, Any]]]:
    """The files take turns at each report, so that the machine's changing speed meets them alike."""
    from qa.catalog.definitions import build_set, builtin_definition
    from qa.catalog.recipes import Variant, recipe
    from qa.engine.reader import LlamaReader, carry_on
    from qa.engine.sources import KNOWN_MODELS, fetch
    from qa.inference import standard

    prompts, questions = recipe(options.recipe), build_set("breast", builtin_definition("breast")).questions
    found: dict[str, list[dict[str, Any]]] = defaultdict(list)
    with ExitStack() as opened:
        files = {q: fetch(KNOWN_MODELS[options.model], q, Path(os.environ["CCQA_MODELS"])) for q in options.quants}
        readers = {quant: opened.enter_context(closing(LlamaReader(file))) for quant, file in files.items()}
        for reader in readers.values():
            reader.warm_up()
        for text, labels in labelled(options.reports_file, options.labels_file, options.reports):
            choices = [standard.choice_for(prompts, questions[key], Variant(), text) for key in labels]
            for quant, reader in readers.items():
                started = time.perf_counter()
                read = reader.read(prompts.reading(text), [p for each in choices for p in each.wordings], carry_on)
                reading = time.perf_counter() - started
                scores = reader.score(choices)
                row = {
                    "tokens": read.tokens - read.reused,
                    "reading": reading,
                    "scoring": time.perf_counter() - started - reading,
                }
                seen = zip(labels, choices, scores, strict=True)
                shares = {key: standard.observe(questions[key], *own, text).shares for key, *own in seen}
                right = [questions[key].agrees(_first(shares[key]), label) for key, label in labels.items()]
                found[quant].append(row | {"shares": list(shares.values()), "right": right})
            options.out.write_text(json.dumps(found))
    return found


def table(found: dict[str, list[dict[str, Any]]]) -> str:
    """The answers are the model's own, with no calibrator. They are compared with the first file's."""
    lines = ["| File | Tokens a second | Reading, questions | Right | Same answer | Chance moved |", "| --- " * 6 + "|"]
    reference = [each for row in next(iter(found.values())) for each in row["shares"]]
    for quant, rows in found.items():
        pairs = list(zip(reference, (each for row in rows for each in row["shares"]), strict=True))
        speeds = [row["tokens"] / row["reading"] for row in rows]
        moved = fmean(sum(abs(a[option] - b[option]) for option in a) / 2 for a, b in pairs)
        lines.append(
            f"| {quant} | {median(speeds):.0f} ({min(speeds):.0f}–{max(speeds):.0f}) "
            f"| {fmean(row['reading'] for row in rows):.1f} s, {fmean(row['scoring'] for row in rows):.1f} s "
            f"| {sum(sum(row['right']) for row in rows)} of {len(pairs)} "
            f"| {sum(_first(a) == _first(b) for a, b in pairs)} | {moved:.1%} |"
        )
    return "\n".join(lines)


def _first(shares: dict[str, float]) -> str:
    return max(shares, key=shares.__getitem__)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports_file", type=Path, help="CSV of an identifier and a report")
    parser.add_argument("labels_file", type=Path, help="CSV as for `ccqa import_labels`, of choices and codes")
    parser.add_argument("--model", default="smollm2-1.7b")
    parser.add_argument("--recipe", default="opened")
    parser.add_argument("--quants", default="Q8_0,Q6_K,Q4_K_M,Q4_0", type=lambda text: text.split(","))
    parser.add_argument("--reports", type=int, default=20)
    parser.add_argument("--out", type=Path, default=ROOT / ".cache" / "quantisations.json")
    options = parser.parse_args()
    with temporary_home():
        print(table(measure(options)))


if __name__ == "__main__":
    main()
