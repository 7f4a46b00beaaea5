"""Template filters for figures and stored texts, so that they read the same on every page, in its language."""

import datetime as dt
import secrets
from collections.abc import Iterable

from django import template
from django.utils.formats import date_format, get_format
from django.utils.translation import gettext as _

from ccqa_core.stored_messages import localised
from patients.records.originals import links
from patients.records.source_names import source_names
from qa.answers import scope
from qa.answers.models import Job, stored_set
from qa.answers.sets import in_set
from qa.catalog.questions import Question
from qa.chart.presenters import page_language

register = template.Library()
register.filter("kind_name", scope.kind_name)
register.filter("source_names", source_names)
register.filter("localised", localised)
register.filter("in_set", in_set)


@register.simple_tag(takes_context=True)
def original_address(context: template.RequestContext, document_id: int) -> str:
    """Of a document of the page's `patient`, `version` or `job`. A masked page has none of them, and so gets none."""
    version = context.get("version") or getattr(context.get("job"), "version", None)
    patient = context.get("patient") or getattr(version, "patient", None)
    beside = getattr(context.get("record_page"), "documents", ())
    return links.address(context.request, patient, document_id, beside) if patient else ""


@register.simple_tag
def sending() -> str:
    """Tells one sending of a form from the next."""
    return secrets.token_hex(16)


@register.filter
def all_localised(messages: Iterable[str]) -> str:
    return " ".join(map(localised, messages))


@register.filter
def wording(question: Question | Job) -> str:
    """A standard question in the page's language. A free one stays in its asker's words."""
    if isinstance(question, Job):
        return wording(question.standard_question) if question.key else question.text
    return question.wording_in(page_language())


@register.filter
def option_of(value: str, job: Job) -> str:
    """As `Job.label`, but in the page's language."""
    return stored_set(job.set_digest).label(job.key, value, page_language()) if job.key else value


@register.filter
def percent(share: float | None, decimals: int = 0) -> str:
    return "–" if share is None or share == "" else f"{figure(share * 100, decimals)}\u00a0%"


@register.filter
def confidence(share: float) -> str:
    """Never 100 % or 0 %: no model is certain."""
    if share >= 0.995:
        return _("over %(share)s") % {"share": percent(0.99)}
    return _("under %(share)s") % {"share": percent(0.01)} if share < 0.005 else percent(share)


@register.filter
def day(iso_date: str | None) -> str:
    if not iso_date:
        return _("Undated")
    return date_format(dt.date.fromisoformat(iso_date))


@register.filter
def partial_day(iso_date: str) -> str:
    """A year or a month stays one."""
    return day(iso_date) if iso_date.count("-") == 2 else "/".join(reversed(iso_date.split("-")))


@register.filter
def figure(value: float | None, decimals: int = 3) -> str:
    """For reading. A coordinate or a field's value needs `stringformat`, which keeps the decimal point."""
    return (
        "–" if value is None or value == "" else f"{value:.{decimals}f}".replace(".", get_format("DECIMAL_SEPARATOR"))
    )


@register.filter
def p_value(value: float) -> str:
    return f"<\u00a0{figure(0.001)}" if value < 0.001 else figure(value)


@register.filter
def interval(ends: list[float]) -> str:
    return f"{figure(ends[0] * 100, 1)}–{figure(ends[1] * 100, 1)}"
