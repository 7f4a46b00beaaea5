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
    pending = dict(Job.objects.filter(status__in=Job.PENDING).values_list("priority").annotate(Count("pk")).order_by())
    names = dict(LanguageModel.objects.order_by("in_use").values_list("sha256", "name"))
    busy = set(Job.objects.filter(status=Job.Status.RUNNING).values_list("worker", flat=True))
    model = LanguageModel.objects.filter(in_use=True).first()
    context = {
        "workers": [
            (worker, names.get(worker.engine.get("sha256")), worker.name in busy)
            for worker in jobs.live_workers().order_by("name")
        ],
        "people_waiting": pending.pop(Job.Priority.WAITING_PERSON, 0),
        "background_waiting": sum(pending.values()),
        "model": model,
        "file_missing": model and not model.path.exists(),
    }
    return render(request, "site/status.html", context)
