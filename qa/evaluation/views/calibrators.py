from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from patients import access
from patients.audit import Actor
from patients.roles import EVALUATES
from qa.answers.calibrators import in_use_for
from qa.answers.models import Answer, Calibrator, Job, LanguageModel
from qa.evaluation import calibration, runs, safety
from qa.evaluation.calibrator_report import describe, edited_keys


def calibrator_page(request: HttpRequest, calibrator_id: int) -> HttpResponse:
    actor = Actor.of(request)
    access.require_role(actor, EVALUATES, "view_evaluation")
    calibrator = get_object_or_404(Calibrator.objects.defer("parameters", "parameters_without_model"), pk=calibrator_id)
    if request.method == "POST":
        return _change(request, calibrator)
    facts, run = describe(calibrator), calibrator.runs.first()
    questions = run.questions.questions if run else {}
    edited = edited_keys(calibrator)
    context = {
        "calibrator": calibrator,
        "facts": facts,
        "broken": safety.is_shown_broken(calibrator),
        "edited": edited,
        "accepting": calibrator.in_use and not set(calibrator.certified_keys) <= set(edited),
        "left_out": runs.left_out_of(run) if run else {},
        "set": run and run.questions,
        "model": LanguageModel.objects.filter(sha256=calibrator.model_sha256).first(),
        "questions": [(key, questions.get(key), each) for key, each in facts["per_question"].items()],
    }
    return render(request, "evaluation/calibrator.html", context)


def _change(request: HttpRequest, calibrator: Calibrator) -> HttpResponse:
    actor, wanted = Actor.of(request), "use" in request.POST
    if calibrator.in_use != wanted:
        if "confirmed" not in request.POST:
            return _ask(request, calibrator)
        (calibration.use_again if wanted else calibration.withdraw)(actor, calibrator.pk)
    return redirect("calibrator", calibrator.pk)


def _ask(request: HttpRequest, calibrator: Calibrator) -> HttpResponse:
    accepted = Answer.objects.filter(
        calibrator=calibrator,
        review_reasons=[],
        job__key__in=calibrator.certified_keys,
        job__purpose=Job.Purpose.CHART,
        job__version__patient__in=access.visible_patients(Actor.of(request)),
    )
    others = [
        each.pk
        for each in in_use_for(calibrator.model_sha256)
        if each != calibrator and each.synthetic == calibrator.synthetic and each.covers.keys() & calibrator.covers
    ]
    context = {
        "calibrator": calibrator,
        "accepted": accepted.count(),
        "others": others,
        "broken": safety.is_shown_broken(calibrator),
        "back": request.path,
    }
    return render(request, f"evaluation/confirm_{'stop' if calibrator.in_use else 'reuse'}.html", context)
