"""Runs on the command line: waiting for one, and its report in a few lines."""

from typing import Any

from tqdm import tqdm

from ccqa_core.commands import Outcome
from ccqa_core.errors import Refusal
from patients.audit import SYSTEM
from qa.chart.formats import figure, interval, p_value, percent
from qa.evaluation import follow_ups, question_report, question_runs, runs, subgroups
from qa.evaluation.barred import nothing_left
from qa.evaluation.grading import BASELINES, grade
from qa.evaluation.models import QuestionRun, Run
from qa.evaluation.report import build_report
from qa.pipeline import worker


def finish(run: Run) -> Outcome:
    wait_for(run)
    follow_ups.take_steps(run)
    return report_outcome(run)


def finish_questions(run: QuestionRun) -> Outcome:
    try:
        _show_progress(run)
    except KeyboardInterrupt:
        question_runs.cancel(SYSTEM, run)
        raise Refusal("The run is cancelled. Given again today, the command goes on from where it stopped.") from None
    report = question_report.build(run, question_report.grade(run))
    all_failed = report["n"] == report["failed"]
    return Outcome(report, _questions_text(report), "Every question failed." if all_failed else "")


def _show_progress(run: Run | QuestionRun) -> None:
    start = runs.progress_of(run)
    with tqdm(desc=f"Run {run.pk}", total=start.total, initial=start.finished, unit="answer", mininterval=2) as bar:
        worker.run_until_done(run.jobs, lambda: bar.update(runs.progress_of(run).finished - bar.n), pause=1.0)


def wait_for(run: Run) -> None:
    try:
        _show_progress(run)
    except KeyboardInterrupt:
        runs.cancel_run(SYSTEM, run)
        raise Refusal(f"Run {run.pk} is cancelled. Go on with: ccqa runs resume {run.pk}") from None


def report_outcome(run: Run) -> Outcome:
    report = build_report(run, grade(run))
    if report["nothing_left"]:
        return Outcome(report, "", nothing_left(run.model, report["left_out"]))
    all_failed = report["n"] and report["failed"] == report["n"]
    return Outcome(report, _text(report), f"Every item failed. {next(iter(report['failures']))}" if all_failed else "")


def verdict_text(test: dict[str, Any], p: str = "p") -> str:
    said = "no difference shown" if test["verdict"] == "not_shown" else test["verdict"]
    return f"{said} (won {test['wins']}, lost {test['losses']}, McNemar p {p_value(test[p])})"


def all_clears_text(missed: dict[str, Any]) -> str:
    return f"{missed['n']} of {missed['findings']} findings, {missed['accepted']} of them accepted"


def _questions_text(report: dict[str, Any]) -> str:
    low, high = (percent(end, 1) for end in report["ci"])
    rows = {
        "Right": f"{report['right']}, {percent(report['accuracy'], 1)} ({low} to {high})",
        "Wrong": f"{report['wrong']}, of them {report['invented']} invented",
        "Withheld": report["withheld"],
        "Rightly not documented": f"{report['unanswerable_right']} of {report['unanswerable']}",
        "Right answers with the evidence": f"{report['evidence_right']} of {report['with_evidence']}",
        "ECE": figure(report["ece"]),
    }
    return "\n".join(
        [
            f"Free-question run {report['run']}: {report['model']}, recipe {report['recipe']}.",
            f"{report['n']} questions on {report['patients']} patients, {report['failed']} failed.",
            *(f"  {title:<38}{value}" for title, value in rows.items()),
            *(f"Not asked, {each['where']}: {each['reason']}" for each in report["rejected"]),
        ]
    )


def _subgroup_line(title: str, row: dict[str, Any]) -> str:
    name, text = f"{title}: {row['name']}", f"{percent(row['accuracy'], 1)} ({interval(row['ci'])}) of {row['n']}"
    if row["accepted"]:
        error = f"{percent(row['error_when_accepted'], 1)} ({interval(row['error_when_accepted_ci'])})"
        text += f"; {error} wrong among {row['accepted']} accepted"
    return f"  {name:<37} {text}"


def _question_text(question: dict[str, Any]) -> str:
    text = percent(question["accuracy"], 1)
    if question["accepted"]:
        error = f"{percent(question['error_when_accepted'], 1)} ({interval(question['error_when_accepted_ci'])})"
        text += f"; {question['errors']} wrong of {question['accepted']} accepted, {error}"
    lacks = question["certificate"] and question["certificate"]["lacks"]
    return f"{text}. {lacks}" if lacks else text


def _text(report: dict[str, Any]) -> str:
    low, high = (percent(end, 1) for end in report["ci"])
    rows = {
        "Accuracy": f"{percent(report['accuracy'], 1)} ({low} to {high}), {report['calibrated']} answers calibrated",
        "The model alone": percent(report["model_alone"], 1),
        **{title: percent(report["baselines"][name], 1) for name, title in BASELINES.items()},
        "Against that calibrator": verdict_text(report["against_no_model"]),
        "Wordings agree": percent(report["consistency"], 1),
        "ECE": f"{figure(report['ece'])} (raw {figure(report['raw_ece'])})",
        "Brier score": f"{figure(report['brier'])} (without the model {figure(report['brier_without_model'])})",
        "Accepted without review": percent(report["coverage"], 1),
        "Error among those": percent(report["error_when_accepted"], 1),
        **{f"{key} {each['title']}": _question_text(each) for key, each in report["per_question"].items()},
    }
    synthetic = " Synthetic records." if report["synthetic"] else ""
    return "\n".join(
        [
            f"Run {report['run']}, {report['state']}: {report['model']}, {report['description']}.",
            f"{report['n']} items on {report['patients']} patients, {report['failed']} failed.{synthetic}",
            *(f"  {title:<38}{value}" for title, value in rows.items()),
            *(_subgroup_line(title, row) for title, own in subgroups.titled(report["subgroups"]) for row in own),
            *(
                f"False all-clears, {key}: {all_clears_text(each['false_all_clears'])}."
                for key, each in report["per_question"].items()
                if each["false_all_clears"]
            ),
            *(f"Left out, because {reason}: {n}." for reason, n in report["left_out"].items()),
            *([f"{n} gold labels have changed since."] if (n := report["labels_changed"]) else []),
        ]
    )
