"""A report as files. The CSV names patients; the JSON and the HTML hold figures only."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from django.conf import settings
from django.contrib.staticfiles import finders
from django.template.loader import render_to_string
from django.utils import translation
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from ccqa_core.spreadsheets import csv_chunks
from patients.audit import Actor
from qa.evaluation import charts, subgroups
from qa.evaluation.grading import BASELINES
from qa.evaluation.models import Computation, Run
from qa.evaluation.runs import open_run
from qa.evaluation.stored_reports import finished_report, report_in

MEDIA_TYPES = {"csv": "text/csv", "json": "application/json", "html": "text/html"}
SAME, OTHER = "(the label)", "(another text)"
_STYLES = ("ccqa/base.css", "ccqa/report.css")


@translation.override(settings.LANGUAGE_CODE)
def export(actor: Actor, run_id: int, kind: str) -> str:
    """In English, whoever asks: the files go to other programs and other sites."""
    run = open_run(actor, run_id, "export_run")
    task = finished_report(run)
    if kind == "csv":
        return _csv(task)
    report = _figures_only(report_in(task, run), run)
    if kind == "json":
        return json.dumps(report, indent=1, allow_nan=False)
    styles = "".join(Path(str(finders.find(name))).read_text(encoding="utf-8") for name in _STYLES)
    return render_to_string("evaluation/standalone.html", report_context(run, report) | {"styles": styles})


def report_context(run: Run, report: dict[str, Any]) -> dict[str, Any]:
    questions = run.questions
    context = {
        "run": run,
        "report": report,
        "baselines": [(title, report["baselines"][name]) for name, title in BASELINES.items()],
        "subgroups": subgroups.titled(report["subgroups"]),
        "matrices": [
            (key, each["title"], charts.confusion(each["confusion"], questions.question(key).all_options))
            for key, each in report["per_question"].items()
        ],
    }
    if report["speed"]:
        context |= {
            "reliability_chart": charts.reliability(report),
            "coverage_chart": charts.coverage(report),
            "reading_chart": charts.reading_time(report["speed"]["reads"]),
        }
    return context


def _figures_only(report: dict[str, Any], run: Run) -> dict[str, Any]:
    """Where a question's answers are written, its labels are patients' own dates and words, and must not leave."""
    per_question = dict(report["per_question"])
    for key, figures in per_question.items():
        question = run.questions.question(key)
        if question.is_written:
            counts = Counter[tuple[str, str | None]]()
            for cell in figures["confusion"]:
                truth = cell["truth"] if cell["truth"] in question.options else SAME
                answer = truth if cell["answer"] == cell["truth"] else cell["answer"]
                counts[truth, answer if answer in (None, truth, *question.options) else OTHER] += cell["n"]
            cells = [{"truth": truth, "answer": answer, "n": n} for (truth, answer), n in counts.items()]
            per_question[key] = figures | {"confusion": cells}
    return report | {"per_question": per_question}


def _csv(task: Computation) -> str:
    """Identifiers and replies are read afresh, since an import or an erasure may change them."""
    found = task.graded.order_by("item").values_list(*_COLUMNS.values()).iterator()
    lines = list(csv_chunks(list(_COLUMNS), (_cells(dict(zip(_COLUMNS, row, strict=True))) for row in found)))
    if len(lines) - 1 != task.figures["items"]:
        raise Refusal(_("The run changed during the export. Export it again."))
    return b"".join(lines).decode()


_JOB = "item__job__"
_COLUMNS = {
    "patient_id": _JOB + "version__patient__identifier",
    "source": _JOB + "version__patient__source",
    "record_version": _JOB + "version__number",
    "question": "key",
    "gold": "truth",
    "answer": "value",
    "right": "right",
    "confidence": "confidence",
    "calibrated": "calibrated",
    "accepted": "accepted",
    "in_figures": "counted",
    "model_answer": "model_value",
    "model_score": "model_confidence",
    "wording_answers": _JOB + "answer__wording_answers",
    "replies": _JOB + "answer__replies",
    "characters": "characters",
    "tokens": _JOB + "answer__record_tokens",
    "failure": _JOB + "failure",
    "tumour": _JOB + "scope",
}


def _cells(row: dict[str, Any]) -> list[object]:
    row |= {name: " | ".join(row[name] or ()) for name in ("wording_answers", "replies")}
    row["tumour"] = row["tumour"].get("tumour") or None
    if row["tokens"] is None:  # it has no answer
        row["calibrated"] = None
    # This file spells them True and False.
    return [str(cell) if isinstance(cell, bool) else cell for cell in row.values()]
