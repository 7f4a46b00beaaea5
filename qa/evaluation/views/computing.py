"""What a page does while its figures are worked out."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods
from django_htmx.http import HttpResponseClientRefresh

from ccqa_core import tasks
from patients import access
from patients.audit import Actor
from patients.roles import EVALUATES
from qa.evaluation.models import Computation


@require_http_methods(["GET", "POST"])
def computation(request: HttpRequest) -> HttpResponse:
    """Tells only whether it has ended. A POST discards a failure, so that the page starts it again."""
    access.require_role(Actor.of(request), EVALUATES, "view_evaluation")
    try:
        named = Computation.objects.filter(public_id=UUID(request.GET.get("id", ""))).defer("result")
    except ValueError:
        return HttpResponseClientRefresh()
    if request.method == "POST":
        named.filter(status=Computation.Status.FAILED).delete()
    tasks.sweep(Computation)
    if task := named.filter(status__in=Computation.PENDING).first():
        return render(request, "evaluation/_computing.html", {"task": task})
    return HttpResponseClientRefresh()
