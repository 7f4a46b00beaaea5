"""What surrounds every page: the sections that a user may open, and the trial banner."""

from typing import Any, NamedTuple

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.functional import Promise
from django.utils.translation import gettext_lazy as _

from patients.audit import Actor
from patients.models import User
from patients.roles import (
    ANNOTATES,
    ASKS_COHORTS,
    EVALUATES,
    IMPORTS_RECORDS,
    READS_RECORDS,
    REVIEWS,
    SEES_STATUS,
    Role,
)
from qa.answers.models import LanguageModel
from qa.review.reviewing import notices_for


class Section(NamedTuple):
    title: Promise
    route: str
    roles: frozenset[Role]


SECTIONS = (
    Section(_("Patients"), "patients", READS_RECORDS),
    Section(_("Search"), "search", READS_RECORDS),
    Section(_("Clinic lists"), "clinics", READS_RECORDS),
    Section(_("Registry"), "registry", READS_RECORDS),
    Section(_("Cohorts"), "cohorts", ASKS_COHORTS),
    Section(_("Review"), "review", REVIEWS),
    Section(_("Judging"), "judging", REVIEWS),
    Section(_("Annotation"), "annotation", ANNOTATES),
    Section(_("Projects"), "projects", EVALUATES),
    Section(_("Evaluation"), "runs", EVALUATES),
    Section(_("Question sets"), "question-sets", EVALUATES),
    Section(_("Import"), "import", IMPORTS_RECORDS),
    Section(_("Models"), "models", SEES_STATUS),
    Section(_("Status"), "status", SEES_STATUS),
)
# Where each role's work waits. With several roles, the first of these counts.
HOMES = {
    Role.CLINICIAN: "patients",
    Role.REVIEWER: "review",
    Role.ANNOTATOR: "annotation",
    Role.CURATOR: "runs",
    Role.ANALYST: "cohorts",
    Role.ADMINISTRATOR: "status",
}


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
        "unread_notices": lambda: notices_for(Actor.of(request)).filter(read_at=None).count(),
        "model_in_use": lambda: LanguageModel.objects.filter(in_use=True).first(),
    }


def home(request: HttpRequest) -> HttpResponse:
    user = Actor.of(request).person
    for role, route in HOMES.items():
        if user.has_role([role]):
            return redirect(route)
    return render(request, "site/no_work.html")
