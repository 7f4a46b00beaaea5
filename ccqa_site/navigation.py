"""What surrounds every page: the sections that a user may open, and the trial banner."""

from typing import Any, NamedTuple

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from patients.models import User
from patients.roles import EVALUATES, IMPORTS_RECORDS, READS_RECORDS, SEES_STATUS, Role
from qa.answers.models import LanguageModel


class Section(NamedTuple):
    title: str
    route: str
    roles: frozenset[Role]


SECTIONS = (
    Section("Patients", "patients", READS_RECORDS),
    Section("Import", "import", IMPORTS_RECORDS),
    Section("Evaluation", "runs", EVALUATES),
    Section("Status", "status", SEES_STATUS),
)


def _sections(request: HttpRequest) -> list[Section]:
    user = getattr(request, "user", None)
    return [s for s in SECTIONS if user.has_role(s.roles)] if isinstance(user, User) else []


def frame(request: HttpRequest) -> dict[str, Any]:
    # Callables, so that a fragment, which shows neither, pays for neither.
    return {
        "sections": lambda: [
            {"title": s.title, "url": (url := reverse(s.route)), "current": request.path.startswith(url)}
            for s in _sections(request)
        ],
        "model_in_use": lambda: LanguageModel.objects.filter(in_use=True).first(),
    }


def home(request: HttpRequest) -> HttpResponse:
    if sections := _sections(request):
        return redirect(sections[0].route)
    return render(request, "site/no_work.html")
