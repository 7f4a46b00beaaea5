"""An inquiry, as its page and its export show it."""

import datetime as dt
from typing import Any

from django.conf import settings
from django.contrib.humanize.templatetags.humanize import intcomma
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from qa.answers.queue import jobs
from qa.cohorts import charts
from qa.cohorts.cdm.schema import EVENTS, LINES
from qa.cohorts.guard.noise import FREE_GROUPS, Protection
from qa.cohorts.linking.domains import EVENT_TABLES
from qa.cohorts.models import Inquiry
from qa.cohorts.planning.outline import Outline, letter

WORKER_GRACE = dt.timedelta(seconds=5)
STEPS = {
    "linking": gettext_lazy("Linking the terms to concepts"),
    "retrieving": gettext_lazy("Finding examples and tables"),
    "composing": gettext_lazy("Composing the query"),
    "choosing": gettext_lazy("Choosing among queries"),
    "planning": gettext_lazy("The model is filling the plan"),
    "writing": gettext_lazy("The model is writing the query"),
    "checking": gettext_lazy("Checking the query"),
    "running": gettext_lazy("Running the query"),
}
STAGES = {
    "parse": gettext_lazy("The SQL cannot be read"),
    "names": gettext_lazy("The query uses something that is not allowed"),
    "coverage": gettext_lazy("The query leaves out part of the question"),
    "privacy": gettext_lazy("The result could tell of single patients"),
    "plan": gettext_lazy("The database cannot plan the query"),
    "run": gettext_lazy("The query did not finish"),
}


def waiting_for(inquiry: Inquiry) -> dict[str, Any]:
    if inquiry.status == Inquiry.Status.RUNNING:
        return {"message": STEPS.get(inquiry.progress) or _("Starting")}
    if timezone.now() - inquiry.created_at > WORKER_GRACE and not jobs.live_workers().exists():
        message = _("No worker is running. The question is kept, and is answered when one starts.")
        return {"message": message, "trouble": True}
    if ahead := Inquiry.objects.filter(status__in=Inquiry.PENDING, pk__lt=inquiry.pk).count():
        return {"message": _("Number %(place)s in the queue") % {"place": ahead + 1}}
    return {"message": _("Next in the queue, after any clinician's question")}


def cells(inquiry: Inquiry, rows: list[list[Any]]) -> dict[str, Any]:
    numeric = [any(charts.is_number(row[i]) for row in rows) for i in range(len(inquiry.columns))]
    head = list(zip(inquiry.columns, numeric, strict=True))
    body = [[(charts.shown(v, name), right) for v, (name, right) in zip(row, head, strict=True)] for row in rows]
    return {"head": head, "body": body}


def exactness(inquiry: Inquiry) -> str:
    if not (inquiry.noise and inquiry.rows):
        return ""
    margin = Protection(settings.CCQA_SMALLEST_COUNT, inquiry.noise).margin
    said = _(
        "Approximate, to protect the patients. A count of patients is within %(margin)s of the true one 19 times in "
        "20. Other figures are off by what about as many patients add to them, and the two highest and lowest "
        "patients count as the third. A group of up to %(largest)s may be hidden."
    ) % {"margin": margin, "largest": settings.CCQA_SMALLEST_COUNT + margin - 1}
    if len(inquiry.rows) <= FREE_GROUPS:
        return said
    wider = _(
        "Where the same patients count in more than %(free)s rows, as over years, the margin is wider: twice as wide "
        "at %(twice)s rows."
    ) % {"free": FREE_GROUPS, "twice": 4 * FREE_GROUPS}
    return f"{said} {wider}"


def biases(outline: Outline) -> list[str]:
    """What makes a follow-up's figures mislead, though they are computed as planned."""
    if outline.measure not in ("incidence", "survival"):
        return []
    rows, found = {letter(place): row for place, row in enumerate(outline.rows)}, []
    index = next((name for name, row in rows.items() if row.role == "index"), "")
    if index:
        warning = _(
            "Row %(row)s can depend on what happened after the index event. That picks patients by their future, "
            "and can bias the result, as immortal time does."
        )
    else:
        warning = _(
            "Row %(row)s can hold at any time, so the time before it counts too. To follow patients from it, make it "
            "the index event."
        )
    for name, row in rows.items():
        is_past = index and row.anchor == index and row.relation in ("before", "holding")
        narrows = row.role == "cohort" and row.kind in EVENT_TABLES and (index or not row.logic.endswith("not"))
        if (narrows and not is_past) or (name == index and row.times):
            found.append(warning % {"row": name})
        if row.role == "outcome" and row.kind == "Death" and outline.follow_up == "observation":
            found.append(_("A death after the end of the patient's observation period is not counted."))
    return found


def cautions(inquiry: Inquiry) -> list[str]:
    """What a reader of the result must know."""
    found = []
    figures = {"smallest": settings.CCQA_SMALLEST_COUNT, "rows": intcomma(len(inquiry.rows or ()))}
    if inquiry.hidden and inquiry.rows and charts.is_curve(inquiry.columns):
        found.append(
            _(
                "A step with few events is joined to the next, and the curve ends where few patients or events remain. "
                "A group with fewer than %(smallest)s events has no curve."
            )
            % figures
        )
        if inquiry.noise:
            found[-1] += " " + _("Its counts have more noise than a plain count, and the interval does not include it.")
    elif inquiry.hidden and inquiry.rows:
        found.append(
            _(
                "Groups may be missing. A group of any size is left out if one of its figures rests on fewer than "
                "%(smallest)s patients, as a 0 does. A total, a share or a number that is computed from the groups "
                "lacks those, and can be far off."
            )
            % figures
        )
    elif inquiry.hidden:
        found.append(_("The result is hidden: it, or a part of it, rests on too few patients."))
        found.append(_("That may be none. Try fewer conditions or wider groups, or ask someone who may read records."))
    if inquiry.way == Inquiry.PLAN:
        found += biases(Outline.from_json(inquiry.working["plan"]))
    if inquiry.truncated:
        found.append(_("The result is cut off after %(rows)s rows.") % figures)
    if inquiry.working.get("method") == "written":
        found.append(_("The model wrote this query freely. Read the SQL before you rely on the result."))
    if inquiry.unmatched:
        found.append(_("Some patients who have answers are not in the OMOP database, and drop out of the join."))
    if any(table in inquiry.sql.lower() for table in (EVENTS, LINES)):
        found.append(_("This rests on events that a model found. Only those marked verified have been confirmed."))
        found.append(_("A patient whose course has not been worked out is not counted."))
    unverified = [line["unverified"] for line in inquiry.backing]
    if inquiry.rows and None in (*unverified, *(line["behind"] for line in inquiry.backing)):
        found.append(_("This rests on answers abstracted by a model, and not all of them may be verified."))
    elif inquiry.rows and any(unverified):
        counts = {"unverified": sum(unverified), "all": sum(line["behind"] or 0 for line in inquiry.backing)}
        found.append(_("%(unverified)s of the %(all)s abstracted answers behind this are unverified.") % counts)
    return found
