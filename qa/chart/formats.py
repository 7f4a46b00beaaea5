"""Template filters for figures, so that they read the same on every page."""

import datetime as dt

from django import template
from django.utils.dateformat import format as format_date
from django.utils.translation import gettext as _

from qa.answers import scope

register = template.Library()
register.filter("kind_name", scope.kind_name)


@register.filter
def percent(share: float | None, decimals: int = 0) -> str:
    return "–" if share is None or share == "" else f"{share * 100:.{decimals}f}\u00a0%"


@register.filter
def confidence(share: float) -> str:
    """Never 100 % or 0 %: no model is certain."""
    if share >= 0.995:
        return _("over %(share)s") % {"share": percent(0.99)}
    return _("under %(share)s") % {"share": percent(0.01)} if share < 0.005 else percent(share)


@register.filter
def day(iso_date: str) -> str:
    return format_date(dt.date.fromisoformat(iso_date), "j M Y")


@register.filter
def figure(value: float | None, decimals: int = 3) -> str:
    return "–" if value is None or value == "" else f"{value:.{decimals}f}"


@register.filter
def p_value(value: float) -> str:
    return "<\u00a00.001" if value < 0.001 else f"{value:.3f}"


@register.filter
def interval(ends: list[float]) -> str:
    return f"{ends[0] * 100:.1f}–{ends[1] * 100:.1f}"
