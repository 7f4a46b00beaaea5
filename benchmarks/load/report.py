"""A load run's results, as tables in Markdown."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from benchmarks.load.sizing import Costs, Hospital, arithmetic


def costs_of(found: dict[str, Any]) -> Costs:
    answers = len(found["waits"])
    return Costs(
        read_seconds=float(np.mean(found["read_seconds"])),
        answer_seconds=float(np.mean(found["answer_seconds"])),
        answer_variance=float(np.var(found["answer_seconds"])),
        pages_a_question=(found["requests"] - len(found["pages"].get("Poll", []))) / answers,
        web_seconds_a_request=found["cpu_seconds"]["web"] / found["requests"],
        bytes_a_question=found["database_bytes"] / answers,
    )


def report(found: dict[str, Any], hospital: Hospital) -> str:
    errors = [f"{count} × {error}" for error, count in found["errors"].items()]
    answers, seconds = len(found["waits"]), found["seconds"]
    if not found["record_tokens"]:
        return "\n".join(["No question was answered.", *errors])
    costs = costs_of(found)
    times = {
        "From the click to the answer": found["waits"],
        "Of that, the model's work": found["service_seconds"],
        "Of that, the queue and the polling": np.subtract(found["waits"], found["service_seconds"]),
        "Reading a record, on the idle site": found["read_seconds"],
    }
    parts = [
        [name, f"{cpu / answers:.3f} s", f"{cpu / seconds:.2f}", f"{found['peak_bytes'][name] / 2**20:,.0f} MB"]
        for name, cpu in found["cpu_seconds"].items()
    ]
    spread = ["Count", "Mean", "Median", "95th percentile", "Slowest"]
    lines = [
        f"{found['model']} on {found['machine']}. Workers: {found['workers']}; threads of each: {found['threads']}.",
        f"Synthetic records of {np.mean(found['record_tokens']):,.0f} tokens on average. {found['users']} users, who "
        f"browse for {found['think_seconds']:g} s between questions.",
        f"{answers} of {found['questions']} questions were answered in {seconds:.0f} s "
        f"({' + '.join(map(str, found['answers_by_worker']))} by worker), with {found['requests']:,} requests. "
        f"Errors: {sum(found['errors'].values())}.",
        *errors,
        *_table(["Page", *spread], [_spread(name, each, 1000, "{:,.0f} ms") for name, each in found["pages"].items()]),
        *_table(["Waiting time", *spread], [_spread(name, each, 1, "{:.2f} s") for name, each in times.items()]),
        *_table(["Process", "CPU time a question", "Cores busy", "Peak memory"], parts),
        "",
        f"Each question, with the browsing around it, added {costs.bytes_a_question / 1000:.1f} kB to the database, "
        f"and {found['audit_rows'] / answers:.1f} audit rows. A request took the web process "
        f"{costs.web_seconds_a_request * 1000:.1f} ms of CPU time.",
        "",
        "Sizing, for this model, this machine and records of this length only:",
        *arithmetic(hospital, costs),
    ]
    return "\n".join(lines)


def _spread(name: str, values: Any, scale: float, form: str) -> list[str]:
    figures = [np.mean(values), *np.percentile(values, [50, 95, 100], method="higher")]
    return [name, f"{len(values):,}", *(form.format(figure * scale) for figure in figures)]


def _table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(3, *map(len, column)) for column in zip(head, *rows, strict=True)]
    lines = [head, ["-" * width for width in widths], *rows]
    return ["", *("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)]
