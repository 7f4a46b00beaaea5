"""What the drawn answers say of one question's promise, and stopping it when they refute it."""

import datetime as dt
import math
from dataclasses import dataclass

from django.utils import timezone

from ccqa_core.messages import Message
from qa.answers.calibrators import stop_question
from qa.answers.models import Calibrator
from qa.facts.models import Draw
from qa.stats import drift
from qa.stats.intervals import clopper_pearson

# A draw with no verdict counts as right for so long. Then it is left out, lest unchecked ones hide a drift.
PATIENCE = dt.timedelta(days=14)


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
    found = Draw.objects.filter(answer__calibrator=calibrator, answer__job__key=key).order_by("pk")
    fields = ("accepted", "for_judge", "verdict", "finding", "missed", "drawn_at", "checked_at")
    draws = list(found.values_list(*fields, named=True))
    now = timezone.now()
    # By the last verdict and not the clock, so that the evidence changes only when the promise is tested.
    since = max((draw.checked_at for draw in draws if draw.checked_at), default=now) - PATIENCE
    counted = [
        draw for draw in draws if draw.verdict != Draw.Verdict.LAPSED and (draw.verdict or draw.drawn_at > since)
    ]
    errors = [draw.verdict == Draw.Verdict.WRONG if draw.verdict else None for draw in counted if draw.accepted]
    # A judge gives no value, and so tells of no finding. One that waits may yet prove to be a finding.
    misses = [
        draw.accepted and draw.missed if draw.verdict else None
        for draw in counted
        if not draw.for_judge and (draw.finding or not draw.verdict)
    ]
    waiting = [draw.drawn_at for draw in draws if not draw.verdict]
    return Standing(
        audited=len(errors) - errors.count(None),
        wrong=errors.count(True),
        errors=drift.evidence(errors, calibrator.max_error),
        findings=len(misses) - misses.count(None),
        missed=misses.count(True),
        misses=drift.evidence(misses, calibrator.max_missed),
        waiting=len(waiting),
        overdue=sum(drawn_at <= now - PATIENCE for drawn_at in waiting),
        lapsed=sum(draw.verdict == Draw.Verdict.LAPSED for draw in draws),
        stopped=calibrator.certificate(key).stopped,
    )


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
