"""A report as files. The CSV names patients; the JSON and the HTML hold figures only."""

import json
from pathlib import Path
from typing import Any

from django.conf import settings
from django.contrib.staticfiles import finders
from django.template.loader import render_to_string
from django.utils import translation

from ccqa_core.spreadsheets import csv_chunks
from patients.audit import Actor
from qa.evaluation import charts
from qa.evaluation.grading import BASELINES, Graded, counted_in, grade
from qa.evaluation.models import Run
from qa.evaluation.report import build_report
from qa.evaluation.runs import open_run

MEDIA_TYPES = {"csv": "text/csv", "json": "application/json", "html": "text/html"}
_STYLES = ("ccqa/base.css", "ccqa/report.css")


@translation.override(settings.LANGUAGE_CODE)
def export(actor: Actor, run_id: int, kind: str) -> str:
    """In English, whoever asks: the files go to other programs and other sites."""
    run = open_run(actor, run_id, "export_run")
    graded = grade(run)
    if kind == "csv":
        return _csv(graded)
    report = build_report(run, graded)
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


def _csv(graded: list[Graded]) -> str:
    counted = {each.item.pk for each in counted_in(graded)}
    rows = (_row(each) | {"in_figures": each.item.pk in counted} for each in graded)
    # This file spells them True and False.
    cells = ([str(cell) if isinstance(cell, bool) else cell for cell in map(row.get, _COLUMNS)] for row in rows)
    return b"".join(csv_chunks(_COLUMNS, cells)).decode()


_COLUMNS = (
    "patient_id", "source", "record_version", "question", "gold", "answer", "right", "confidence", "calibrated",
    "accepted", "in_figures", "model_answer", "model_score", "wording_answers", "replies", "characters", "tokens",
    "failure", "tumour",
)  # fmt: skip


def _row(each: Graded) -> dict[str, Any]:
    job, answer = each.item.job, each.answer
    row = {
        "patient_id": job.version.patient.identifier,
        "source": job.version.patient.source,
        "record_version": job.version.number,
        "question": each.key,
        "gold": each.truth,
        "answer": each.value,
        "right": each.right,
        "accepted": each.accepted,
        "model_answer": each.model_value,
        "model_score": each.model_confidence,
        "characters": each.characters,
        "failure": job.failure,
        "tumour": job.asked_of.tumour or None,
    }
    if answer:
        row |= {
            "confidence": answer.confidence,
            "calibrated": answer.calibrated,
            "wording_answers": " | ".join(answer.wording_answers),
            "replies": " | ".join(answer.replies),
            "tokens": answer.record_tokens,
        }
    return row
