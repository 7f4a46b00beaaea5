"""What surrounds every page: the sections that a user may open, and the banners."""

from typing import Any, NamedTuple

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.functional import Promise
from django.utils.translation import gettext_lazy as _

from ccqa_site import demo_start
from ccqa_site.operations.backup import keys
from patients.access.views import emergency_views
from patients.audit import Actor
from patients.models import User
from patients.roles import (
    ADMINISTERS,
    ANNOTATES,
    ASKS_COHORTS,
    EVALUATES,
    IMPORTS_RECORDS,
    OPENS_IN_EMERGENCY,
    OVERSEES,
    READS_RECORDS,
    REVIEWS,
    SEES_STATUS,
    Role,
)
from qa.answers.models import LanguageModel
from qa.registry.screening.standings import news_for, screens_with_news
from qa.review.review_queue import notices_for
from qa.review.watch.overview import stopped_keys


class Section(NamedTuple):
    title: Promise
    route: str
    roles: frozenset[Role]


# The rest go into a menu, so that the bar stays one line at 1280 px, in Finnish too. In less, a script moves more.
MOST_IN_BAR = 6
SECTIONS = (
    Section(_("Patients"), "patients", READS_RECORDS),
    Section(_("Search"), "search", READS_RECORDS),
    Section(_("Clinic lists"), "clinics", READS_RECORDS),
    Section(_("Registry"), "registry", READS_RECORDS),
    Section(_("Screening"), "screening", READS_RECORDS),
    Section(_("Cohorts"), "cohorts", ASKS_COHORTS),
    Section(_("Review"), "review", REVIEWS),
    Section(_("Judging"), "judging", REVIEWS),
    Section(_("Annotation"), "annotation", ANNOTATES),
    Section(_("Validation"), "validations", EVALUATES),
    Section(_("Evaluation"), "runs", EVALUATES),
    Section(_("Projects"), "projects", EVALUATES),
    Section(_("Question sets"), "question-sets", EVALUATES),
    Section(_("Tuning"), "tuning", EVALUATES),
    Section(_("Import"), "import", IMPORTS_RECORDS),
    Section(_("Emergency access"), "emergency", OPENS_IN_EMERGENCY),
    Section(_("Access log"), "access-log", OVERSEES),
    Section(_("Emergency reviews"), "emergency-reviews", OVERSEES),
    Section(_("Export and erasure"), "privacy", OVERSEES),
    Section(_("Users"), "users", ADMINISTERS),
    Section(_("Care units"), "care-units", ADMINISTERS),
    Section(_("Grants"), "grants", ADMINISTERS),
    Section(_("API tokens"), "tokens", ADMINISTERS | OVERSEES),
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
    Role.PRIVACY_OFFICER: "emergency-reviews",
    Role.ADMINISTRATOR: "status",
}


def _sections(request: HttpRequest) -> list[Section]:
    user = getattr(request, "user", None)
    return [s for s in SECTIONS if user.has_role(s.roles)] if isinstance(user, User) else []


def _links(request: HttpRequest) -> list[dict[str, Any]]:
    sections = {reverse(section.route): section for section in _sections(request)}
    current = max((url for url in sections if request.path.startswith(url)), key=len, default=None)
    # A menu of one would take as much room as its link.
    in_bar = MOST_IN_BAR + 1 if len(sections) <= MOST_IN_BAR + 1 else MOST_IN_BAR
    return [
        {"title": section.title, "url": url, "current": url == current, "in_menu": place >= in_bar}
        for place, (url, section) in enumerate(sections.items())
    ]


def frame(request: HttpRequest) -> dict[str, Any]:
    # Callables, so that a fragment, which shows neither, pays for neither.
    return {
        "sections": lambda: _links(request),
        "unread_notices": lambda: _unread(Actor.of(request)),
        "screens_with_news": lambda: screens_with_news(Actor.of(request)),
        "emergency_in_force": lambda: emergency_views.in_force(request),
        "things_to_try": lambda: demo_start.things_to_try(Actor.of(request)),
        "model_in_use": lambda: LanguageModel.objects.filter(in_use=True).first(),
        "backup_key_needs_copy": lambda: _has_role(request, ADMINISTERS) and keys.needs_copy(),
        "stopped_questions": lambda: stopped_keys() if _has_role(request, EVALUATES) else [],
    }


def _unread(actor: Actor) -> int:
    return notices_for(actor).filter(read_at=None).count() + news_for(actor).count()


def _has_role(request: HttpRequest, roles: frozenset[Role]) -> bool:
    user = getattr(request, "user", None)
    return isinstance(user, User) and user.has_role(roles)


def home(request: HttpRequest) -> HttpResponse:
    user = Actor.of(request).person
    for role, route in HOMES.items():
        if user.has_role([role]):
            return redirect(route)
    return render(request, "site/no_work.html")
