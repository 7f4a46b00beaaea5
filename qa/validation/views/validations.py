from django.conf import settings
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET, require_http_methods
from django_htmx.http import HttpResponseClientRefresh

from ccqa_core.errors import Refusal
from patients import access
from patients.audit import Actor
from patients.roles import EVALUATES
from qa.answers.models import Calibrator
from qa.answers.sets import current_set, set_choices
from qa.catalog.data import CatalogError
from qa.catalog.questions import DEFAULT_SET
from qa.evaluation import computations
from qa.validation import validations
from qa.validation.doubts import DoubtfulLabels, doubts_in
from qa.validation.forms import AnnotatorsForm, PlanForm
from qa.validation.models import Validation
from qa.validation.standing import Standing

PAGE_SIZE = 20


@require_GET
def validation_list(request: HttpRequest) -> HttpResponse:
    actor = Actor.of(request)
    page = Paginator(validations.visible_validations(actor), PAGE_SIZE).get_page(request.GET.get("page"))
    others = Calibrator.objects.filter(in_use=True).exclude(runs__look__isnull=False)
    context = {
        "page": page,
        "standings": [Standing(actor, each) for each in page],
        "calibrators": others.only("kind", "created_at").order_by("-pk")[:PAGE_SIZE],
        "max_error": settings.CCQA_MAX_ERROR,
    }
    return render(request, "validation/list.html", context)


@require_http_methods(["GET", "POST"])
def new_validation(request: HttpRequest) -> HttpResponse:
    actor = Actor.of(request)
    access.require_role(actor, EVALUATES, "start_validation")
    sets, name = set_choices(), request.GET.get("set", DEFAULT_SET)
    if name not in dict(sets):
        return redirect("new-validation")
    form = PlanForm(current_set(name), request.POST or None)
    if form.is_valid():
        try:
            return redirect("validation", validations.start(actor, form.plan()).pk)
        except (Refusal, CatalogError) as refusal:
            form.add_error(None, str(refusal))
    return render(request, "validation/new.html", {"form": form, "sets": sets})


@require_http_methods(["GET", "POST"])
def validation(request: HttpRequest, validation_id: int) -> HttpResponse:
    actor, message = Actor.of(request), ""
    opened, action = validations.open_validation(actor, validation_id), request.POST.get("action")
    team = {"annotators": list(opened.latest_look.annotators.all())}
    form = AnnotatorsForm(request.POST if action == "more" else None, initial=team)
    # Synthetic patients come with their labels.
    form.fields["annotators"].required = not opened.synthetic
    if request.method == "POST" and not form.errors:
        try:
            _act(request, opened, form)
            return redirect("validation", opened.pk)
        except Refusal as refusal:
            message = str(refusal)
    standing = Standing(actor, opened)
    context = {"validation": opened, "standing": standing, "form": form, "message": message, "doubts": None}
    if standing.calibrator and (task := computations.current(DoubtfulLabels(standing.calibrator.pk))).ready:
        context["doubts"] = sum(each.state == "open" for each in doubts_in(task.figures["doubts"]))
    return render(request, "validation/validation.html", context)


@require_GET
def progress(request: HttpRequest, validation_id: int) -> HttpResponse:
    actor = Actor.of(request)
    standing = Standing(actor, validations.open_validation(actor, validation_id))
    if standing.state != request.GET.get("state"):
        return HttpResponseClientRefresh()
    return render(request, "validation/_progress.html", {"standing": standing})


def _act(request: HttpRequest, opened: Validation, form: AnnotatorsForm) -> None:
    actor, named = Actor.of(request), request.POST.get("look", "")[:4]
    number = int(named) if named.isdecimal() else 0
    match request.POST.get("action"):
        case "certify":
            validations.certify(actor, opened, number)
        case "more":
            validations.draw_more(actor, opened, number, list(form.cleaned_data["annotators"]))
        case "retry":
            validations.try_again(actor, opened)
        case "end":
            validations.end(actor, opened)
