import os
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from ccqa_core.commands import Outcome
from ccqa_core.errors import Refusal
from patients.audit import SYSTEM
from qa.answers.commands import ModelCommand
from qa.chart.formats import p_value
from qa.evaluation import exports, follow_ups, runs, terminal
from qa.evaluation.models import Run
from qa.evaluation.run_comparison import MEASURES, compare


class Command(ModelCommand):
    help = "List evaluation runs, or report, export, cancel, resume, grade again or compare them."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=["list", "report", "export", *runs.CHANGES, "compare", "work"])
        parser.add_argument("runs", nargs="*", type=int, metavar="RUN")
        parser.add_argument("--to", type=Path, metavar="FILE", help="for export: a .csv, .json or .html file")

    def run(self, **options: Any) -> Outcome:
        action, chosen = options["action"], [runs.open_run(SYSTEM, number) for number in options["runs"]]
        if action == "work":
            os.nice(10)  # clinicians' questions go first
            follow_ups.work_here()
            return Outcome({}, "Nothing more waits.")
        if action == "list":
            return _list()
        if action == "compare":
            return _compare(chosen)
        if len(chosen) != 1:
            raise Refusal(f"Name one run: ccqa runs {action} RUN")
        (run,) = chosen
        if action == "export":
            return _export(run, options["to"])
        if action in runs.CHANGES:
            runs.CHANGES[action](SYSTEM, run)
        return terminal.finish(run) if action == "resume" else terminal.report_outcome(run)


def _list() -> Outcome:
    rows = []
    for run in runs.visible_runs(SYSTEM).order_by("pk"):
        progress = runs.progress_of(run)
        counts = {"state": progress.state, "finished": progress.finished, "planned": progress.total}
        rows.append({"run": run.pk, "model": run.model.name, **counts, "description": run.description})
    return Outcome(rows, "\n".join("\t".join(map(str, row.values())) for row in rows) or "There are no runs yet.")


def _export(run: Run, target: Path | None) -> Outcome:
    if target is None or (kind := target.suffix[1:].lower()) not in exports.MEDIA_TYPES:
        raise Refusal("Give --to with a file name that ends in .csv, .json or .html.")
    target.write_bytes(exports.export(SYSTEM, run.pk, kind).encode())
    return Outcome({"run": run.pk, "file": str(target)}, f"Wrote {target}.")


def _compare(chosen: list[Run]) -> Outcome:
    result = compare(chosen)
    lines = [f"{result['n']} shared items."]
    for name in MEASURES:
        for pair in result[name]["pairs"]:
            first, second = pair["runs"]
            lines.append(
                f"{name}: right only in run {first}: {pair['only_first']}, only in run {second}: "
                f"{pair['only_second']}, Holm-adjusted p {p_value(pair['p_holm'])}"
            )
    return Outcome(result, "\n".join(lines))
