import json
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET, require_POST

from ccqa_core.errors import Refusal
from patients import access
from patients.audit import Actor
from patients.roles import EVALUATES
from qa.answers import sets
from qa.answers.models import SetVersion
from qa.catalog.data import CatalogError
from qa.catalog.definitions import MAX_FILE_BYTES, read_definition
from qa.review.removed_questions import put_back, removed_from
from qa.review.set_edits import changes_of, save_edit
from qa.review.set_forms import MeaningForm, NewSetForm, QuestionForm, SetForm


def _curator(request: HttpRequest) -> Actor:
    actor = Actor.of(request)
    access.require_role(actor, EVALUATES, "view_question_sets")
    return actor


def _current(name: str) -> SetVersion:
    if name not in sets.set_names():
        raise Http404
    return sets.current_version(name)


def set_list(request: HttpRequest) -> HttpResponse:
    actor = _curator(request)
    form = NewSetForm(request.POST or None, request.FILES or None)
    if form.is_valid():
        name, file = form.cleaned_data["name"], form.cleaned_data["file"]
        try:
            if file:
                based_on = sets.current_version(name).number if name in sets.set_names() else 0
                return _save_or_ask(request, name, read_definition(file.read(MAX_FILE_BYTES + 1)), based_on)
            if name in sets.set_names():
                raise Refusal(_("There is already a set named %(name)s.") % {"name": name})
            sets.save_set(actor, name, {"title": form.cleaned_data["title"] or name, "questions": {}}, based_on=0)
            return redirect("question-set", name)
        except (Refusal, CatalogError) as refusal:
            form.add_error(None, str(refusal))
    return render(request, "review/sets.html", {"form": form, "versions": map(sets.current_version, sets.set_names())})


def question_set(request: HttpRequest, name: str) -> HttpResponse:
    actor, version = _curator(request), _current(name)
    questions, returning, message = version.question_set, request.POST.get("put_back"), ""
    form = SetForm(None if returning else request.POST or None, initial=SetForm.initial_of(version))
    if returning:
        try:
            put_back(actor, version, returning)
            return redirect("question-set", name)
        except (Refusal, CatalogError) as refusal:
            message = str(refusal)
    if form.is_valid():
        try:
            if form.has_changed():
                sets.save_set(actor, name, form.applied_to(version.definition), form.cleaned_data["based_on"])
            return redirect("question-set", name)
        except (Refusal, CatalogError) as refusal:
            form.add_error(None, str(refusal))
    history = SetVersion.objects.filter(name=name).defer("source").select_related("created_by").order_by("-number")
    removed = [(key, last.definition["questions"][key]["title"], last) for key, last in removed_from(version).items()]
    context = {"form": form, "set": questions, "history": history, "removed": removed, "message": message}
    return render(request, "review/set.html", context)


def question(request: HttpRequest, name: str, key: str = "") -> HttpResponse:
    _curator(request)
    version = _current(name)
    definition, existing = version.definition, version.question_set.questions.get(key)
    if key and not existing:
        raise Http404
    initial: dict[str, Any] = QuestionForm.initial_of(existing) if existing else {"options": "Yes\nNo\nUnknown"}
    form = QuestionForm(request.POST or None, initial=initial | {"based_on": version.number})
    form.fields["key"].disabled = bool(key)
    if key and "remove" in request.POST:
        try:
            return _ask_to_remove(request, version, key)
        except CatalogError as refusal:
            form.add_error(None, str(refusal))
    elif form.is_valid():
        stored, saved_key = definition["questions"], form.cleaned_data["key"]
        try:
            if not key and saved_key in stored:
                raise Refusal(_("The set already has a question %(key)s.") % {"key": saved_key})
            stored[saved_key] = form.applied_to(stored.get(key, {}))
            return _save_or_ask(request, name, definition, form.cleaned_data["based_on"])
        except (Refusal, CatalogError) as refusal:
            form.add_error(None, str(refusal))
    return render(request, "review/question.html", {"form": form, "set": version.question_set, "key": key})


@require_POST
def confirm_edit(request: HttpRequest, name: str) -> HttpResponse:
    actor, based_on = _curator(request), request.POST.get("based_on", "")
    _current(name)
    try:
        definition = read_definition(request.POST.get("definition", "").encode(errors="replace"))
        form = MeaningForm(changes_of(name, definition), request.POST)
    except CatalogError:
        return redirect("question-set", name)
    if form.is_valid():
        try:
            save_edit(actor, name, definition, int(based_on[:9]) if based_on.isdecimal() else 0, form.verdicts())
            return redirect("question-set", name)
        except (Refusal, CatalogError) as refusal:
            form.add_error(None, str(refusal))
    return _ask(request, name, definition, based_on, form)


def _ask_to_remove(request: HttpRequest, version: SetVersion, key: str) -> HttpResponse:
    definition = version.definition
    del definition["questions"][key]
    context = {
        "set": version.question_set,
        "change": next(each for each in changes_of(version.name, definition) if each.key == key),
        "definition": json.dumps(definition, ensure_ascii=False),
        "based_on": str(version.number),
        "back": reverse("question", args=[version.name, key]),
    }
    return render(request, "review/confirm_removal.html", context)


def _save_or_ask(request: HttpRequest, name: str, definition: dict[str, Any], based_on: int) -> HttpResponse:
    """An edit that costs something, removes a question or may rename an option is shown first."""
    changes = changes_of(name, definition)
    if any(each.has_work or each.calibrated or each.may_rename or not each.after for each in changes):
        return _ask(request, name, definition, based_on, MeaningForm(changes))
    save_edit(Actor.of(request), name, definition, based_on, {})
    return redirect("question-set", name)


def _ask(
    request: HttpRequest, name: str, definition: dict[str, Any], based_on: object, form: MeaningForm
) -> HttpResponse:
    sent = {"definition": json.dumps(definition, ensure_ascii=False), "based_on": based_on}
    return render(request, "review/set_edit.html", sent | {"form": form, "set": sets.current_set(name)})


@require_GET
def export(request: HttpRequest, name: str, number: int) -> HttpResponse:
    _curator(request)
    version = get_object_or_404(SetVersion, name=name, number=number)
    disposition = {"Content-Disposition": f'attachment; filename="{version.name}-{number}.json"'}
    return HttpResponse(sets.export_set(version), content_type="application/json", headers=disposition)
