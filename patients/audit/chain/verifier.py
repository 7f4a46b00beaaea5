"""Looks for rows that were changed, added, moved or removed behind the application's back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db import connection
from django.utils.translation import gettext as _

from patients.audit.chain import anchor, log_writer, signatures, triggers
from patients.audit.chain.signatures import Head
from patients.models import AuditEvent

MOST_PROBLEMS = 50
_ROWS_AT_ONCE = 5000


@dataclass
class Verdict:
    head: Head
    # What the file outside the database held. Without it, removal from the end cannot show.
    anchored: Head | None
    rows: int = 0
    problem_count: int = 0
    # The first of them.
    problems: list[str] = field(default_factory=list)

    def note(self, problem: str) -> None:
        self.problem_count += 1
        if len(self.problems) < MOST_PROBLEMS:
            self.problems.append(problem)


def verify(kept_heads: Sequence[Head] = (), newest: int | None = None) -> Verdict:
    """`kept_heads` were noted down earlier. With `newest`, only so many rows from the end are checked."""
    log_writer.link_waiting()
    anchored = anchor.read()  # before the head, which is then never behind it
    verdict = Verdict(log_writer.head(), anchored)
    if not triggers.in_force(connection):
        verdict.note(_("The triggers that protect the log are missing from the database, or switched off."))
    for kept in filter(None, [anchored, *kept_heads]):
        if not anchor.is_in_chain(kept):
            message = _("Row %(row)s was once the newest, and is gone or different: the log has been cut or rewritten.")
            verdict.note(message % {"row": kept.position})
    start = max(0, verdict.head.position - newest) if newest else 0
    before = Head(*AuditEvent.objects.filter(position=start).values_list("position", "link").first() or [start])
    for row in _rows(start, verdict.head.position):
        verdict.rows += 1
        if problem := _problem_with(row, before):
            verdict.note(problem)
        before = Head(row.position, row.link)
    return verdict


def _problem_with(row: Any, before: Head) -> str:
    if row.position > before.position + 1:
        ends = {"first": before.position + 1, "last": row.position - 1}
        if ends["first"] == ends["last"]:
            return _("Row %(row)s is missing.") % {"row": ends["first"]}
        return _("Rows %(first)s to %(last)s are missing.") % ends
    if not signatures.is_signed(row):
        return _("Row %(row)s was changed or forged, or signed with a key that this site does not have.") % {
            "row": row.position
        }
    if not signatures.follows(row, before):
        return _("Row %(row)s does not follow the row before it.") % {"row": row.position}
    return ""


def _rows(after: int, last: int) -> Iterator[Any]:
    # The first read has no lower bound, so that a row smuggled in before position 1 is seen too.
    rows = AuditEvent.objects.filter(position__lte=last).order_by("position").values_list(named=True)
    some = list((rows.filter(position__gt=after) if after else rows)[:_ROWS_AT_ONCE])
    while some:
        yield from some
        some = list(rows.filter(position__gt=some[-1].position)[:_ROWS_AT_ONCE])
