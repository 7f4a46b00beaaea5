"""A summary as plain text for a note. Every doubt goes with it, as the note's reader will not see the page."""

from collections.abc import Iterator

from django.utils import timezone
from django.utils.formats import date_format
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from qa.chart.formats import day
from qa.chart.summary import Cell, Summary


def summary_text(summary: Summary) -> str:
    patient = summary.patient
    lines = [f"{summary.title}: {', '.join(filter(None, (patient.name, patient.identifier)))}", *caveats(summary)]
    for title, rows in summary.groups:
        lines += ["", title.upper()] if title else [""]
        for row in rows:
            for cell in row.cells:
                lines.append(f"{row.title}{f' [{cell.tumour.name}]' if cell.tumour else ''}: {_value(cell)}")
    made = {
        "day": date_format(timezone.localdate()),
        "models": ", ".join(model.name for model in summary.models),
        "version": summary.version_read,
    }
    closing = _("CCQA, %(day)s, record version %(version)s. Unverified answers are by the model %(models)s.") % made
    if summary.editions:
        closing += " " + _("Classes and codes follow %(editions)s.") % {"editions": summary.editions}
    return "\n".join([*lines, "", closing])


def caveats(summary: Summary) -> Iterator[str]:
    if any(model.trial for model in summary.models):
        yield _("Made by a trial model, which is often wrong. Not for patient care.")
    if summary.outdated:
        yield _("The record has changed since these answers were made.")
    if summary.by_another_model:
        yield _("Some answers are by a model that is no longer in use.")
    if summary.recalibrated:
        yield _("The calibration has changed since these answers were made.")
    if summary.edited:
        yield _("A question has been edited since it was answered.")
    if summary.may_mix:
        yield _("The record may tell of another tumour, and an answer may be of either.")
    elif not summary.jobs.searched:
        yield _("Today's record has not been searched for tumours.")
    for tumour in summary.left_out:
        yield _("These questions are not about the tumour “%(tumour)s”.") % {"tumour": tumour.name}
    if any(not tumour.confirmed for tumour in summary.tumours):
        yield _("The tumours are as the model proposed them, and have not all been confirmed.")
    if summary.parts:
        yield _("The record was read in %(parts)s parts.") % {"parts": summary.parts}
    if unread := summary.unread:
        yield ngettext(
            "%(count)s document of the record could not be read.",
            "%(count)s documents of the record could not be read.",
            unread,
        ) % {"count": unread}


def _value(cell: Cell) -> str:
    certainty = cell.certainty
    if "%" in certainty:
        certainty = _("confidence %(share)s") % {"share": certainty}
    notes = ", ".join(filter(None, (certainty, cell.review and cell.review[0].lower())))
    text = f"{cell.value} ({notes})" if notes else cell.value
    if cell.card and cell.card.code:
        text += ". " + _("Code %(code)s") % {"code": cell.card.code}
    if cell.card and cell.card.excluded_by:
        text += ". " + _("Follows from “%(question)s”") % {"question": cell.card.excluded_by}
    elif cell.inputs:
        text += ". " + _("Computed from %(inputs)s") % {"inputs": cell.inputs}
    elif cell.unsupported:
        text += ". " + _("No passage supports this")
    if cell.differing:
        stated = (f"{value} ({day(quote['date'])})" if quote["date"] else value for value, quote in cell.differing)
        text += ". " + _("Reports differ: %(values)s") % {"values": "; ".join(stated)}
    elif cell.conflict:
        text += f". {_('Another entry may say otherwise.')} ({day(cell.conflict[1]['date'])})"
    return text
