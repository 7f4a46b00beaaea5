"""A measurement of events in a few lines, for the terminal."""

import re
from typing import Any

from qa.chart.formats import interval, percent
from qa.evaluation.events.measuring import STANDINGS

_SHARES = {"found": "found", "shown_true": "true, of those shown", "right_month": "start in the right month"}
_STANDINGS = dict(zip(STANDINGS, ("Current therapy", "Metastatic status"), strict=True))


def report_text(report: dict[str, Any]) -> str:
    rows = {
        f"{kind.capitalize()}: {title}": _share(own[name])
        for kind, own in report["kinds"].items()
        for name, title in _SHARES.items()
    }
    rows["Shown as given, but only planned"] = str(report["only_planned"])
    for name, title in _STANDINGS.items():
        rows[title] = (
            "{right} right ({right_but_unsure} marked unsure), {unsure} not right but marked unsure, {wrong} wrong"
        ).format(**report[name])
    synthetic = " Synthetic records." if report["synthetic"] else ""
    lines = [
        *(f"{each['patient_id']}: {error}" for each in report["per_patient"] for error in each["errors"]),
        f"Events as {report['model']} found them, for {report['patients']} patients.{synthetic}",
        *(f"  {title:<38}{value}" for title, value in rows.items() if report["patients"]),
        *(f"Not scored, {each['where']}: {each['reason']}" for each in report["rejected"]),
    ]
    # A control character in a name would steer the terminal.
    return "\n".join(re.sub(r"[\0-\x1f\x7f-\x9f]", " ", line) for line in lines)


def _share(share: dict[str, Any]) -> str:
    if not share["of"]:
        return "–"
    return f"{share['n']} of {share['of']}, {percent(share['share'], 1)} ({interval(share['ci'])})"
