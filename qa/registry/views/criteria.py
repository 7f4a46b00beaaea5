"""Pasting a trial's criteria, and editing them. Nothing is stored until a person saves what they have seen."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods

from ccqa_core.errors import Refusal
from patients import access
from patients.audit import Actor
from patients.roles import ASKS_QUESTIONS
from qa.registry import batches
from qa.registry.models import Batch, Criterion
from qa.registry.screening import drafts, screens
from qa.registry.screening.drafts import MAX_CRITERIA, Draft
from qa.registry.screening.forms import PasteForm, ScreenForm, posted_drafts
from qa.registry.screening.screens import Plan


@require_http_methods(["GET", "POST"])
def new_screen(request: HttpRequest) -> HttpResponse:
    actor = Actor.of(request)
    access.require_role(actor, ASKS_QUESTIONS, "start_screen")
    if "revision" in request.POST:
        return _edited(
            request, None, lambda plan, _: reverse("add-to-screen", args=[screens.save_new(actor, plan).public_id])
        )
    form = PasteForm(request.POST or None)
    if form.is_valid():
        try:
            found, split = drafts.from_pasted(form.cleaned_data["pasted"])
            return _editor(request, None, ScreenForm(initial={"name": form.cleaned_data["name"]}), found, split=split)
        except Refusal as refusal:
            form.add_error("pasted", str(refusal))
    return render(request, "registry/new_screen.html", {"form": form})


@require_http_methods(["GET", "POST"])
def edit(request: HttpRequest, batch_id: UUID) -> HttpResponse:
    actor = Actor.of(request)
    batch = batches.open_batch(actor, Batch.Kind.SCREEN, batch_id, "change_criteria")
    batches.refuse_unless_may_change(actor, batch, "change_criteria")

    def save(plan: Plan, revision: int) -> str:
        screens.change(actor, batch, plan, revision)
        return batch.get_absolute_url()

    if request.method == "POST":
        return _edited(request, batch, save)
    own = {"fresh_days": batch.screen.fresh_days, "watching": batch.screen.watching}
    form = ScreenForm(initial={"name": batch.name, "revision": batch.revision} | own)
    return _editor(request, batch, form, list(map(Draft.of, Criterion.in_force(batch))))


def _edited(request: HttpRequest, batch: Batch | None, save: Callable[[Plan, int], str]) -> HttpResponse:
    form, posted = ScreenForm(request.POST), posted_drafts(request.POST)
    current = [draft.refreshed(stamp) for draft, stamp in posted]
    changed = [new for new, (old, _stamp) in zip(current, posted, strict=True) if new != old]
    step, _colon, which = request.POST.get("step", "").partition(":")
    focused, message = None, ""
    if step == "add" and len(current) < MAX_CRITERIA:
        current.append(focused := Draft(exclusion=which == "exclusion"))
    elif step in ("remove", "part") and which in map(str, range(len(current))):
        parts = current[int(which)].parts()[:MAX_CRITERIA] if step == "part" else []
        if len(current) + len(parts) - 1 <= MAX_CRITERIA:
            current[int(which) : int(which) + 1] = parts
            focused = current[min(int(which), len(current) - 1)] if current else None
        else:
            message = _("A screen takes at most %(most)d criteria.") % {"most": MAX_CRITERIA}
    elif step == "save" and form.is_valid() and not changed:
        given = form.cleaned_data
        try:
            return redirect(
                save(Plan(given["name"], current, given["fresh_days"], given["watching"]), given["revision"])
            )
        except Refusal as refusal:
            message = str(refusal)
    more = {"changed": changed, "unsaved": step == "save" and bool(changed), "message": message}
    return _editor(request, batch, form, current, focused=focused or next(iter(changed), None), **more)


def _editor(
    request: HttpRequest, batch: Batch | None, form: ScreenForm, found: list[Draft], **more: Any
) -> HttpResponse:
    """The places that its buttons name are those in the page, where the inclusions come first."""
    placed = list(enumerate(sorted(found, key=lambda each: each.exclusion)))
    by_kind = [(exclusion, [pair for pair in placed if pair[1].exclusion == exclusion]) for exclusion in (False, True)]
    context = {"batch": batch, "form": form, "by_kind": by_kind, "ways": Criterion.Way.choices} | more
    return render(request, "registry/criteria.html", context, status=422 if more.get("message") else 200)
