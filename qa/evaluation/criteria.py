"""Measuring trial screening from the command line, on a file of criteria with known answers."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ccqa_core import tasks
from ccqa_core.commands import Outcome, rejection_lines
from ccqa_core.errors import Refusal
from ccqa_core.files import write_private
from patients.importers.files import InputFile
from qa.answers.language_models.registry import model_named
from qa.answers.models import Job
from qa.chart.formats import percent
from qa.evaluation.question_file import read_questions
from qa.pipeline import worker
from qa.registry import terminal
from qa.registry.screening import measuring
from qa.registry.screening.measuring import Known


@dataclass(frozen=True)
class Options:
    source: str | None = None
    half: str | None = None
    each: int | None = None
    seed: int = 0
    # Words that stand around each criterion in the file, and are no part of it.
    without: tuple[str, ...] = ()
    computes: bool = True
    details: Path | None = None


def measure(file: InputFile, options: Options) -> Outcome:
    if options.details:
        terminal.check_target(options.details)
    if options.each is not None and options.each < 1:
        raise Refusal("--each takes a number from 1 up.")
    model, (known, rejected) = model_named(), _read(file, options.without)
    if not (known := measuring.sampled(known, options.half, options.each, options.seed)):
        raise Refusal(f"No criterion can be asked.{rejection_lines(rejected)}")
    asked = measuring.ask(known, options.source, options.computes)
    pending = asked.jobs.filter(status__in=Job.PENDING)
    try:
        with tqdm(desc="Criteria", total=(total := pending.count()), unit="answer", mininterval=2) as bar:
            worker.run_until_done(asked.jobs, lambda: bar.update(total - pending.count() - bar.n), pause=1.0)
    except KeyboardInterrupt:
        tasks.cancel(asked.jobs.filter(purpose=Job.Purpose.EVALUATION))
        raise Refusal("It is cancelled. Given again, the command goes on from where it stopped.") from None
    items = measuring.graded(asked)
    if options.details:
        lines = (json.dumps(measuring.detail(*each), ensure_ascii=False) for each in items)
        write_private(options.details, (f"{line}\n".encode() for line in lines))
    report = {"model": model.name} | measuring.report(items) | {"rejected": rejected}
    return Outcome(report, _text(report), "Every criterion failed." if report["failed"] == report["n"] else "")


def _read(file: InputFile, without: tuple[str, ...]) -> tuple[list[Known], list[dict[str, str]]]:
    lines, rejected = read_questions(file)
    known = []
    for line in lines:
        text = line.question
        for words in without:
            text = text.removeprefix(words).removesuffix(words).strip()
        try:
            known.append(Known.of(line.identifier, text or line.question, line.expected, line.evidence))
        except Refusal as refusal:
            rejected.append({"where": line.where, "reason": str(refusal)})
    return known, rejected


def _text(report: dict[str, Any]) -> str:
    def share(name: str, ends: str) -> str:
        low, high = (percent(end, 1) for end in report[ends])
        return f"{report[name]}, {percent(report[name] / report['n'], 1)} ({low} to {high})"

    rows = {
        "Right": share("right", "ci"),
        "The opposite answer": share("opposite", "opposite_ci"),
        "An answer where there is none": report["invented"],
        "Not documented where there is one": report["withheld"],
        "Computed": report["computed"],
        "Right answers with the evidence": f"{report['evidence_right']} of {report['with_evidence']}",
        **{
            f"Known as {known}": ", ".join(f"{count} {given}" for given, count in own.items())
            for known, own in report["confusion"].items()
        },
    }
    heading = f"{report['model']}: {report['n']} criteria on {report['patients']} patients, {report['failed']} failed."
    return "\n".join([heading, *(f"  {t:<38}{value}" for t, value in rows.items())]) + rejection_lines(
        report["rejected"]
    )
