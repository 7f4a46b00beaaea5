from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from patients import access
from patients.audit import Actor
from patients.roles import SEES_STATUS
from qa.answers import jobs
from qa.answers.models import Job, LanguageModel


def status_page(request: HttpRequest) -> HttpResponse:
    """Counts and model files only: an administrator sees nothing of any patient."""
    access.require_role(Actor.of(request), SEES_STATUS, "view_status")
    pending = Job.objects.filter(status__in=Job.PENDING).values_list("purpose").annotate(Count("pk")).order_by()
    context = {
        "workers": jobs.live_workers().count(),
        "pending": dict(pending),
        "models": [(model, model.path.exists()) for model in LanguageModel.objects.order_by("pk")],
    }
    return render(request, "site/status.html", context)
