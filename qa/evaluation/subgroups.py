"""Accuracy by source, language, age and year, as pages show it."""

from collections.abc import Mapping
from typing import Any

from django.conf.locale import LANG_INFO
from django.utils.translation import gettext, gettext_lazy

from qa.evaluation import computations
from qa.evaluation.models import Run
from qa.evaluation.stored_reports import RunReport

Subgroups = Mapping[str, list[dict[str, Any]]]

TITLES = {
    "source": gettext_lazy("Source"),
    "language": gettext_lazy("Language"),
    "age": gettext_lazy("Age"),
    "year": gettext_lazy("Year"),
}


def of_run(run: Run) -> Subgroups | None:
    """From its stored report. None while that is being worked out, or if it has failed."""
    task = computations.current(RunReport(run.pk))
    return task.figures["report"]["subgroups"] if task.ready else None


def titled(subgroups: Subgroups) -> list[tuple[str, list[dict[str, Any]]]]:
    """Each trait's title with its rows, which gain a `name`, in the reader's language."""
    return [
        (str(title), [row | {"name": _name(trait, row["group"])} for row in subgroups[trait]])
        for trait, title in TITLES.items()
        if subgroups[trait]
    ]


def _name(trait: str, group: str | None) -> str:
    if group is None:
        return gettext("Not known")
    if trait != "language":
        return group
    if name := LANG_INFO.get(group, {}).get("name"):
        return gettext(str(name))
    # A few lines of pathology are often taken for Latin.
    return gettext("Other, or too short to tell (%(code)s)") % {"code": group}
