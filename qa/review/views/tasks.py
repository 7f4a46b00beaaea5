from uuid import UUID

from django.db.models import Count, Min, Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.text import get_text_list
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET

from ccqa_core.errors import Refusal
from patients.audit import Actor
from qa.answers.sets import in_set
from qa.catalog.data import CatalogError
from qa.catalog.question_sets import QuestionSet
from qa.catalog.questions import NOT_APPLICABLE, Question
from qa.review import annotation
from qa.review.highlights import passage_id
from qa.review.views.inputs import answer_input
from qa.review.views.record_pane import MarkableRecord, wants_pane


@require_GET
def task_list(request: HttpRequest) -> HttpResponse:
    return _task_list(request)


def _task_list(request: HttpRequest, message: str = "") -> HttpResponse:
    now, unsaved = timezone.now(), Q(saved_at=None)
    projects = annotation.own_tasks(Actor.of(request)).values("item__project", "item__project__name")
    counted = projects.annotate(
        total=Count("pk"),
        done=Count("saved_at"),
        waiting=Count("pk", filter=unsaved & Q(opens_at__lte=now)),
        next_opens=Min("opens_at", filter=unsaved & Q(opens_at__gt=now)),
    )
    return render(request, "review/tasks.html", {"projects": counted.order_by("item__project"), "message": message})


@require_GET
def next_task(request: HttpRequest, project_id: int) -> HttpResponse:
    waiting = annotation.waiting_tasks(Actor.of(request)).filter(item__project=min(project_id, 2**62))
    after = request.GET.get("after", "")[:18]
    found = (after.isdecimal() and waiting.filter(item__gt=int(after)).first()) or waiting.first()
    return redirect("task", found.public_id) if found else redirect("annotation")


def task(request: HttpRequest, task_id: UUID) -> HttpResponse:
    actor, message = Actor.of(request), ""
    if wants_pane(request):
        return MarkableRecord.frozen(annotation.open_task(actor, task_id).item.version).response(request)
    value, passage = request.POST.get("value", ""), request.POST.get("passage", "")
    if request.method == "POST":
        try:
            item = annotation.save_label(actor, task_id, value, passage, request.POST.get("was", "")).item
            response = redirect("next-task", item.project_id)
            response["Location"] += f"?after={item.pk}"
            return response
        except Http404:
            if not annotation.own_tasks(actor).filter(public_id=task_id).exists():
                raise
            return _task_list(request, _("Nothing was saved: that item is not open to change."))
        except (Refusal, CatalogError) as refusal:
            message = str(refusal)
    opened = annotation.open_task(actor, task_id)
    item, excluded_by = opened.item, annotation.excluded_by_own_label(opened)
    if request.method != "POST":
        value = opened.value or (NOT_APPLICABLE if excluded_by else "")
        passage = passage_id(opened.quote)
    earlier = annotation.amendable_tasks(actor).filter(
        item__project=item.project, saved_at__lt=opened.saved_at or timezone.now()
    )
    context = {
        "task": opened,
        "question": item.question,
        "excluded_by": excluded_by,
        "conditions": _conditions(item.project.questions, item.question),
        "patient": item.version.patient,
        **MarkableRecord.frozen(item.version).context(passage),
        "input": answer_input(item.project.questions, item.question, value, [NOT_APPLICABLE]),
        "passage": passage,
        "previous": earlier.order_by("saved_at").last(),
        "waiting": annotation.waiting_tasks(actor).filter(item__project=item.project).count(),
        "message": message,
    }
    return render(request, "review/task.html", context)


def _conditions(questions: QuestionSet, question: Question) -> str:
    return "; ".join(
        _("%(key)s is %(values)s") % {"key": key, "values": get_text_list([in_set(v, questions) for v in values])}
        for key, values in question.not_when.items()
    )
