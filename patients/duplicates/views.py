from typing import Any
from uuid import UUID

from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from ccqa_core.errors import Refusal
from patients import access
from patients.audit import Actor
from patients.duplicates import likely, unmerging
from patients.duplicates.comparison import COMPARE, Comparison, Side, open_pair
from patients.duplicates.forms import MergeForm, PairForm, UnmergeForm
from patients.duplicates.merging import merge_patients
from patients.duplicates.parting import Parting
from patients.roles import MERGES_PATIENTS

DOCUMENTS_SHOWN = 5


@require_http_methods(["GET", "POST"])
def duplicates(request: HttpRequest) -> HttpResponse:
    actor, form = Actor.of(request), PairForm(request.POST or None)
    access.require_role(actor, MERGES_PATIENTS, COMPARE)
    if form.is_valid() and len(pair := form.patients(actor)) == 2:
        return redirect("merge-patients", *pair)
    merged = "merged" in request.GET
    page = (likely.standing_merges if merged else likely.likely_twins)(actor, request.GET.get("page"))
    return render(request, "duplicates/list.html", {"form": form, "page": page, "merged": merged})


@require_http_methods(["GET", "POST"])
def compare(request: HttpRequest, patient_id: UUID, other_id: UUID) -> HttpResponse:
    actor = Actor.of(request)
    kept, other = open_pair(actor, patient_id, other_id)
    if kept.merges.filter(other=other, undone_at=None).exists():
        return redirect("merge", patient_id, other_id)
    compared = Comparison(Side(kept), Side(other))
    form, message = MergeForm(compared, request.POST or None), compared.obstacle
    if not message and form.is_valid():
        choices = {name: value for name, value in form.cleaned_data.items() if name != "confirmed"}
        try:
            merge_patients(actor, patient_id, other_id, **choices)
            return redirect("merge", patient_id, other_id)
        except Refusal as refusal:
            # A new form, since what was confirmed no longer holds.
            form, message = MergeForm(compared), str(refusal)
    sides = [compared.kept, compared.other]
    newest = [side.documents.order_by(F("date").desc(nulls_last=True), "-pk")[:DOCUMENTS_SHOWN] for side in sides]
    context = {"compared": compared, "sides": sides, "newest": newest, "form": form, "message": message}
    return render(request, "duplicates/compare.html", context)


@require_http_methods(["GET", "POST"])
def merge(request: HttpRequest, patient_id: UUID, other_id: UUID) -> HttpResponse:
    actor, form = Actor.of(request), UnmergeForm(request.POST or None)
    shown = unmerging.open_merge(actor, patient_id, other_id)
    context: dict[str, Any] = {"merge": shown, "patient": shown.kept}
    if form.is_valid():
        try:
            unmerging.unmerge(actor, patient_id, other_id, moved=form.moved(), **form.cleaned_data)
            return redirect("merge", patient_id, other_id)
        except Refusal as refusal:
            form, context["message"] = UnmergeForm(), str(refusal)
    if not shown.undone_at:
        form.initial["version"] = shown.kept.current_version().number
        context |= {"form": form, "obstacle": unmerging.obstacle(shown), "parting": Parting(shown)}
    return render(request, "duplicates/merge.html", context)
