"""What the drawn answers say of one question's promise, and stopping it when they refute it."""

import datetime as dt
import math
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from ccqa_core.messages import Message
from qa.answers.calibrators import stop_question
from qa.answers.models import Calibrator
from qa.facts.models import Draw
from qa.stats import drift
from qa.stats.intervals import clopper_pearson

# A draw with no verdict counts as right for so long. Then it is left out, lest unchecked ones hide a drift.
PATIENCE = dt.timedelta(days=14)
# So many overdue checks, all wrong, would stop a question at the default limit. It pauses until they have been made.
PAUSING = 5
# A question's standing is of so many of its latest verdicts. The evidence is back at 1 long before that.
LATEST = 2000


@dataclass(frozen=True)
class Standing:
    # Accepted answers with a verdict, and the wrong ones among them.
    audited: int
    wrong: int
    errors: drift.Evidence
    # Drawn answers whose verified value is a finding, and those of them that were accepted as all-clears.
    findings: int
    missed: int
    misses: drift.Evidence
    # Draws with no verdict yet, those of them that are older than `PATIENCE`, and those that will never have one.
    waiting: int
    overdue: int
    lapsed: int
    # Why acceptance was stopped, if it was.
    stopped: str
    paused: bool

    @property
    def evidence(self) -> float:
        """Against either promise. Acceptance stops when it reaches `drift.ALARM`."""
        return max(self.errors.now, self.misses.now)

    @property
    def toward_stop(self) -> float:
        """From 0 to 1, on the scale on which each error is a step of the same length."""
        return min(1.0, math.log(self.evidence, drift.ALARM))

    @property
    def error(self) -> float | None:
        return self.wrong / self.audited if self.audited else None

    @property
    def error_ci(self) -> list[float]:
        return list(clopper_pearson(self.wrong, self.audited))


def standing(calibrator: Calibrator, key: str) -> Standing:
    """Worked out anew from the verdicts as they stand, so that a mended or an erased one needs no undoing."""
    found, now = Draw.objects.filter(calibrator=calibrator, key=key), timezone.now()
    checked = _rows(found.filter(accepted=True).exclude(verdict=""), LATEST)
    findings = _rows(found.filter(finding=True), LATEST)
    # A pause keeps these few.
    waiting = _rows(found.filter(verdict=""))
    # By the last verdict and not the clock, so that the evidence changes only when the promise is tested.
    since = max((draw.checked_at for draw in checked + findings), default=now) - PATIENCE
    recent = [draw for draw in waiting if draw.drawn_at > since]
    errors = [
        draw.verdict == Draw.Verdict.WRONG if draw.verdict else None
        for draw in sorted(checked + recent)
        if draw.accepted and draw.verdict != Draw.Verdict.LAPSED
    ]
    # A judge gives no value, and so tells of no finding. One that waits may yet prove to be a finding.
    misses = [
        draw.accepted and draw.missed if draw.verdict else None
        for draw in sorted(findings + recent)
        if not draw.for_judge
    ]
    return Standing(
        audited=len(errors) - errors.count(None),
        wrong=errors.count(True),
        errors=drift.evidence(errors, calibrator.max_error),
        findings=len(misses) - misses.count(None),
        missed=misses.count(True),
        misses=drift.evidence(misses, calibrator.max_missed),
        waiting=len(waiting),
        overdue=sum(draw.drawn_at <= now - PATIENCE for draw in waiting),
        lapsed=sum(draw.verdict == Draw.Verdict.LAPSED for draw in checked),
        stopped=calibrator.certificate(key).stopped,
        paused=is_paused(calibrator.pk, key),
    )


def is_paused(calibrator_id: int, key: str) -> bool:
    """A judged sample is a curator's own undertaking, and pauses nothing."""
    waiting = Draw.awaiting_review().filter(calibrator=calibrator_id, key=key)
    return waiting.filter(drawn_at__lte=timezone.now() - PATIENCE)[:PAUSING].count() == PAUSING


def stop_if_broken(calibrator: Calibrator, key: str) -> None:
    found = standing(calibrator, key)
    if found.stopped:
        return
    if found.errors.alarming:
        why = Message(
            "Random checks found too many errors: {wrong} of {checked} accepted answers were wrong.",
            wrong=found.wrong,
            checked=found.audited,
        )
        stop_question(calibrator, key, why)
    elif found.misses.alarming:
        why = Message(
            "Random checks found too many false all-clears: {missed} of {findings} findings were accepted as clear.",
            missed=found.missed,
            findings=found.findings,
        )
        stop_question(calibrator, key, why)


def _rows(draws: QuerySet[Draw], most: int | None = None) -> list[Any]:
    """The latest. They sort into the order of their drawing."""
    fields = ("id", "accepted", "for_judge", "verdict", "missed", "drawn_at", "checked_at")
    return list(draws.order_by("-pk").values_list(*fields, named=True)[:most])
