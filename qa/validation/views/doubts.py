from collections import Counter

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import pgettext_lazy
from django.views.decorators.http import require_GET, require_http_methods

from ccqa_core.errors import Refusal
from patients import access, audit
from patients.audit import Actor
from qa.catalog.data import CatalogError
from qa.evaluation import computations
from qa.review.highlights import passage_id
from qa.review.models import Task
from qa.review.views.inputs import answer_input
from qa.review.views.record_pane import MarkableRecord, wants_pane
from qa.validation import doubts
from qa.validation.cross_fitting import open_calibrator
from qa.validation.models import Look

PAGE_SIZE = 50
STATES = {
    "open": pgettext_lazy("label", "To check"),
    "mended": pgettext_lazy("label", "Mended"),
    "kept": pgettext_lazy("label", "Kept"),
    "withdrawn": pgettext_lazy("label", "Withdrawn"),
}


@require_GET
def doubt_list(request: HttpRequest, calibrator_id: int) -> HttpResponse:
    actor = Actor.of(request)
    calibrator, run = open_calibrator(actor, calibrator_id)
    task = computations.current(doubts.DoubtfulLabels(calibrator.pk))
    context: dict[str, object] = {"calibrator": calibrator, "run": run, "task": task, "sure": doubts.SURE}
    if run and task.ready:
        found = doubts.doubts_in(task.figures["doubts"])
        page, counts = Paginator(found, PAGE_SIZE).get_page(request.GET.get("page")), Counter(d.state for d in found)
        shown = {each.item.label.version.patient.public_id for each in page}
        audit.record_each(actor, "view_run_answers", shown, subject=f"run {run.pk}")
        context |= {
            "page": page,
            "rows": [(each, STATES[each.state]) for each in page],
            "counts": [(title, counts[state]) for state, title in STATES.items() if counts[state]],
            "first": next((each for each in found if each.state == "open"), None),
            "look": Look.objects.filter(run=run).first(),
        }
    return render(request, "validation/doubts.html", context)


@require_http_methods(["GET", "POST"])
def doubt(request: HttpRequest, calibrator_id: int, item_id: int) -> HttpResponse:
    actor, message = Actor.of(request), ""
    calibrator, run = open_calibrator(actor, calibrator_id)
    task = computations.current(doubts.DoubtfulLabels(calibrator.pk))
    if not task.ready:
        return redirect("doubtful-labels", calibrator.pk)
    listed = task.figures["doubts"]
    found = doubts.doubts_in([row for row in listed if row[0] == item_id])
    if not (run and found):
        return redirect("doubtful-labels", calibrator.pk)
    (shown,) = found
    label = shown.item.label
    patient = access.open_patient(actor, label.version.patient.public_id, "view_labels", subject=f"run {run.pk}")
    record = MarkableRecord.frozen(label.version)
    if wants_pane(request):
        return record.response(request)
    value = request.POST.get("value", shown.now.value if shown.now else "")
    if request.method == "POST":
        try:
            doubts.decide(actor, shown, label.value if "keep" in request.POST else value, request.POST.get("seen", ""))
            if following := next((each for each in doubts.doubts_in(listed) if each.state == "open"), None):
                return redirect("doubtful-label", calibrator.pk, following.item.pk)
            return redirect("doubtful-labels", calibrator.pk)
        except (Refusal, CatalogError) as refusal:
            message = str(refusal)
    quote, checked = doubts.passage_for(shown)
    marked = Task.objects.filter(item__label=label).exclude(quote=None).order_by("pk").first()
    quotes = [
        each if each and each["document"] not in record.removed else None for each in (quote, marked and marked.quote)
    ]
    question = shown.item.job.standard_question
    context = {
        "calibrator": calibrator,
        "run": run,
        "doubt": shown,
        "state": STATES[shown.state],
        "question": question,
        "patient": patient,
        "quote": quotes[0],
        "passage": passage_id(quotes[0]),
        "checked": checked,
        "own_quote": quotes[1],
        "own_passage": passage_id(quotes[1]),
        **record.context(passage_id(quotes[0])),
        "gold": shown.target.labels.select_related("created_by"),
        "input": answer_input(run.questions, question, value),
        "message": message,
    }
    return render(request, "validation/doubt.html", context)
