"""What `sql` and `ask` share: seeing an inquiry through, and printing it."""

import re
from argparse import ArgumentParser
from collections.abc import Callable
from typing import Any

from ccqa_core.commands import Outcome
from ccqa_core.errors import Refusal
from patients.audit import SYSTEM
from qa.cohorts import inquiries, inquiry_queue, presenters
from qa.cohorts.models import Inquiry


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--aggregates", action="store_true", help="only aggregates, as an analyst gets them")


def wait(inquiry: Inquiry, say: Callable[[str], None]) -> None:
    inquiry_queue.run_until_done(
        inquiry, lambda step: say(f"{presenters.STEPS.get(step, step)}.") if inquiry.model_id else None
    )


def outcome(inquiry: Inquiry, drafted: dict[str, Any] | None = None) -> Outcome:
    """`drafted` is the working of the question that the query was written for, if that was another inquiry."""
    drafted = drafted or inquiry.working
    working = {name: drafted.get(name) for name in ("reading", "method", "links", "assumed")} if drafted else {}
    if inquiry.status == Inquiry.DECLINED:
        data: dict[str, Any] = {"sql": None, "columns": [], "rows": [], "declined": inquiry.failure} | working
        data["readings"] = inquiry.working.get("readings", [])
        proposed = data["proposed_sql"] = inquiry.sql or inquiry.working.get("proposed_sql") or None
        data |= {"plan": inquiry.working.get("plan"), "left_out": inquiry.working.get("left_out", [])}
        proposal = ["A proposal, which has not been confirmed:", data.get("reading"), proposed] if proposed else []
        proposal += [*assumed, "To run it so, add --assume."] if (assumed := data.get("assumed")) else []
        return Outcome(data, "\n\n".join(filter(None, proposal)), failure=f"Not answered. {inquiry.failure}")
    if (rows := inquiries.open_result(SYSTEM, inquiry, "view_cohort_result")) is None:
        raise Refusal(inquiry.failure or "The query was cancelled.")
    inquiries.discard_result(inquiry)  # no page will show it again
    data = {"sql": inquiry.sql, "columns": inquiry.columns, "rows": rows, "answers": inquiry.backing}
    data |= {"truncated": inquiry.truncated, "hidden": inquiry.hidden, "noise": inquiry.noise} | working
    before = [drafted["reading"], inquiry.sql] if drafted else []
    after = [presenters.exactness(inquiry), *presenters.cautions(inquiry), *map(_backing_line, inquiry.backing)]
    return Outcome(data, "\n\n".join(filter(None, [*before, _table(inquiry.columns, rows), "\n".join(after).strip()])))


def _backing_line(line: dict[str, Any]) -> str:
    behind, unverified = ("hidden" if line[name] is None else line[name] for name in ("behind", "unverified"))
    return f"{line['key']} {line['title']}: answers behind the result {behind}, unverified {unverified}."


def _table(columns: list[str], rows: list[list[Any]]) -> str:
    # A control character in the data would steer the terminal.
    lines = [[re.sub(r"[\0-\x1f\x7f-\x9f]", " ", "" if v is None else str(v)) for v in row] for row in (columns, *rows)]
    widths = [min(max(len(line[i]) for line in lines), 60) for i in range(len(columns))]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
