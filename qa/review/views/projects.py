from dataclasses import replace

from django.core.paginator import Paginator
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_GET, require_POST

from ccqa_core.errors import Refusal
from patients import access, audit
from patients.audit import Actor
from patients.importers.rows import UnreadableFile
from patients.roles import EVALUATES
from qa.catalog.data import CatalogError
from qa.catalog.questions import NOT_APPLICABLE
from qa.review import projects, settling
from qa.review.forms import HandOverForm, PatientsForm, ProjectForm
from qa.review.highlights import passage_id
from qa.review.models import Project
from qa.review.sheets import FaultyEntries
from qa.review.views.record_pane import MarkableRecord, wants_pane
from qa.review.views.sheet_rows import entries_in, first_to_do, rows_of

PAGE_SIZE = 50
STATES = {
    "disagreed": _("Disagreed"),
    "settled": _("Settled"),
    "agreed": _("Agreed"),
    "single": _("Labelled once"),
    "unfinished": _("Unfinished"),
}


@require_GET
def project_list(request: HttpRequest) -> HttpResponse:
    found = projects.projects_for(Actor.of(request)).annotate(
        total=Count("items__tasks"), done=Count("items__tasks__saved_at")
    )
    return render(request, "review/projects.html", {"projects": found})


def new_project(request: HttpRequest) -> HttpResponse:
    actor = Actor.of(request)
    access.require_role(actor, EVALUATES, "create_project")
    form = ProjectForm(request.POST or None, request.FILES or None)
    if form.is_valid():
        try:
            return redirect("project", projects.create_project(actor, form.plan(actor)).pk)
        except (Refusal, UnreadableFile, CatalogError) as refusal:
            form.add_error(None, str(refusal))
    return render(request, "review/new_project.html", {"form": form})


def project(request: HttpRequest, project_id: int) -> HttpResponse:
    actor = Actor.of(request)
    opened = projects.open_project(actor, project_id)
    adding = "had" in request.POST
    form = HandOverForm(opened, None if adding else request.POST or None)
    more = PatientsForm(request.POST, request.FILES) if adding else PatientsForm()
    patients = opened.items.values("version__patient").distinct().count()
    if more.is_valid():
        try:
            # A form that is sent twice must not draw twice.
            if request.POST["had"] != str(patients):
                raise Refusal(_("Patients have been added since this page was opened. Send it again to add more."))
            if projects.add_patients(actor, opened, more.chosen(actor, opened)):
                return redirect("project", project_id)
            more.add_error(None, _("There is no such patient who is not in the project already."))
        except (Refusal, UnreadableFile) as refusal:
            more.add_error(None, str(refusal))
    if form.is_valid():
        try:
            projects.hand_over(actor, opened, form.cleaned_data["leaver"], form.cleaned_data["successor"])
            return redirect("project", project_id)
        except Refusal as refusal:
            form.add_error(None, str(refusal))
    context = {
        "form": form,
        "more": more,
        "patients": patients,
        "seen_beforehand": projects.seen_beforehand(opened),
        "project": opened,
        "progress": projects.progress_of(opened),
        "blinded": projects.is_blinded(actor, opened),
    }
    if not context["blinded"]:
        labelled, state = projects.labelled_items(actor, opened), request.GET.get("state", "disagreed")
        page = Paginator([each for each in labelled if each.state == state], PAGE_SIZE).get_page(
            request.GET.get("page")
        )
        audit.record_each(
            actor, "view_labels", {each.item.version.patient.public_id for each in page}, subject=opened.task_name
        )
        questions = opened.questions.questions
        context |= {
            "agreement": [(questions.get(key), each) for key, each in projects.agreement_of(labelled).items()],
            "states": [
                (name, title, sum(each.state == name for each in labelled))
                for name, title in STATES.items()
                if name != "single" or opened.design == Project.Design.SINGLE
            ],
            "state": state,
            "page": page,
            "to_settle": next((each.item for each in labelled if each.state == "disagreed"), None),
            "published": sum(each.item.published_value not in ("", NOT_APPLICABLE) for each in labelled),
            "unpublished": sum(each.unpublished for each in labelled),
        }
    return render(request, "review/project.html", context)


@require_POST
def change_project(request: HttpRequest, project_id: int, action: str) -> HttpResponse:
    actor = Actor.of(request)
    change = projects.publish if action == "publish" else projects.close_project
    change(actor, projects.open_project(actor, project_id))
    return redirect("project", project_id)


def project_item(request: HttpRequest, project_id: int, item_id: int) -> HttpResponse:
    actor, sent, message, faults = Actor.of(request), entries_in(request.POST), "", {}
    opened = projects.open_project(actor, project_id)
    if request.method == "POST" and not wants_pane(request):
        try:
            following = settling.next_disagreement(opened, _settle(request, opened, item_id))
            return redirect("project-item", project_id, following) if following else redirect("project", project_id)
        except FaultyEntries as refusal:
            message, faults = str(refusal), refusal.faults
        except (Refusal, CatalogError) as refusal:
            message = str(refusal)
    dispute = settling.open_dispute(actor, opened, item_id)
    item = dispute.opened.item
    record = MarkableRecord.frozen(item.version)
    if wants_pane(request):
        return record.response(request)
    rows = [
        replace(row, candidates=each.values)
        for row, each in zip(
            rows_of(dispute.items, dispute.entries, dispute.given, sent, faults), dispute.to_settle, strict=True
        )
    ]
    wanted = [row for row in rows if row.fault or row.item == item]
    context = {
        "project": opened,
        "opened": dispute.opened,
        "tumour": max(dispute.to_settle + dispute.others, key=lambda each: each.item.tumour).item.about,
        "patient": item.version.patient,
        "removed": record.removed,
        **record.context(),
        "rows": [
            (row, [(task, passage_id(task.quote)) for task in each.tasks])
            for row, each in zip(rows, dispute.to_settle, strict=True)
        ],
        "current": first_to_do(wanted) or first_to_do(rows),
        "others": [(each, STATES[each.state]) for each in dispute.others],
        "gold": projects.target_of(item).labels.select_related("created_by"),
        "message": message,
    }
    return render(request, "review/project_item.html", context)


def _settle(request: HttpRequest, project: Project, item_id: int) -> int:
    """Returns the id of the last item that it dealt with. `value` or `leave_out` settles the one item alone."""
    actor, sent = Actor.of(request), request.POST
    if "value" in sent or "leave_out" in sent:
        settling.open_dispute(actor, project, item_id)
        projects.settle(
            actor, project, item_id, "" if "leave_out" in sent else sent.get("value", ""), "example" in sent
        )
        return item_id
    dispute = settling.settle_sheet(actor, project, item_id, entries_in(sent))
    return max(item.pk for item in [dispute.opened.item, *dispute.items])
