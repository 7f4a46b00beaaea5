from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from patients import audit
from patients.audit import Actor
from qa.answers.models import Calibrator, LanguageModel
from qa.answers.sets import current_set
from qa.evaluation import computations, subgroups
from qa.evaluation.calibrator_report import describe
from qa.evaluation.models import Run
from qa.review import watch
from qa.review.models import GoldLabel
from qa.validation.cross_fitting import open_calibrator
from qa.validation.meters import meters_of
from qa.validation.models import Look
from qa.validation.report import ValidationReport, share_of


@require_GET
def report(request: HttpRequest, calibrator_id: int) -> HttpResponse:
    actor = Actor.of(request)
    calibrator, run = open_calibrator(actor, calibrator_id)
    task = computations.current(ValidationReport(calibrator.pk))
    look = Look.tested_by(calibrator, run)
    context = {"calibrator": calibrator, "run": run, "task": task, "look": look}
    if task.ready:
        audit.record(actor, "view_validation_report", subject=f"calibrator {calibrator.pk}")
        context |= _sheet(calibrator, run, task.figures, look)
    return render(request, "validation/report.html", context)


def _sheet(calibrator: Calibrator, run: Run | None, figures: dict[str, Any], look: Look | None) -> dict[str, Any]:
    """Certificates and their standing in use are read afresh, so that a stop shows at once."""
    facts, questions = describe(calibrator), current_set(run.question_set) if run else None
    keys = list(dict.fromkeys([*(look.validation.keys if look else ()), *calibrator.covers]))
    meters = meters_of(questions, keys, calibrator, {})
    rows = [
        {
            "meter": each,
            "facts": facts["per_question"][each.key],
            "right": share_of([row[2] for row in calibrator.outcomes if row[0] == each.key]),
            "figures": figures.get("per_question", {}).get(each.key),
            "agreement": figures.get("agreement", {}).get(each.key),
            "in_use": watch.standing(calibrator, each.key),
        }
        for each in meters
        if each.certificate
    ]
    return {
        "model": run.model if run else LanguageModel.objects.filter(sha256=calibrator.model_sha256).first(),
        "questions": questions,
        "facts": facts,
        "figures": figures,
        "rows": rows,
        "drawn": look and sum(each.size for each in look.validation.looks.filter(number__lte=look.number)),
        "confidence": look.validation.error_confidence if look else calibrator.error_confidence,
        "covered_languages": sorted({code for scope in calibrator.covers.values() for code in scope["languages"]}),
        "of_tumours": [key for key, scope in calibrator.covers.items() if "tumour" in scope.get("subjects", ())],
        "in_parts": [key for key, scope in calibrator.covers.items() if scope.get("parts")],
        "asked": len(meters),
        "certified": [each for each in meters if each.certified],
        "untested": [each.key for each in meters if not each.certificate],
        "clearing": [row for row in rows if row["meter"].certificate.has_all_clears],
        "watched": [row for row in rows if row["meter"].certified or row["in_use"].audited or row["in_use"].stopped],
        "subgroups": subgroups.titled(figures["subgroups"]) if figures else [],
        "origins": [(GoldLabel.Origin(name).label, count) for name, count in figures.get("origins", ())],
        "on_mended": dict(figures.get("origins", ())).get(GoldLabel.Origin.MENDED, 0),
        "overall_agreement": figures.get("agreement", {}).get(""),
    }
