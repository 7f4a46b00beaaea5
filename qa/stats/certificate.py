"""What one question's labels show: from which confidence its answers, and its all-clears, may go without review."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from qa.stats.threshold import Reason, certify, fewest, most_errors, worth_of

# The share of findings that may be accepted as all-clears, unless a site says otherwise.
MAX_MISSED = 0.02


class Outcome(NamedTuple):
    """An answer as a calibrator that never saw its patient made it."""

    confidence: float
    right: bool
    # Nothing but its confidence could send it to review.
    acceptable: bool
    patient: Hashable
    # Whether the answer is an all-clear, and whether the label is a finding.
    all_clear: bool = False
    finding: bool = False


@dataclass(frozen=True)
class Certificate:
    # Answers are accepted from this confidence up. None accepts nothing, and `reason` says why.
    threshold: float | None = None
    reason: Reason = Reason.TOO_FEW_LABELS
    labels: int = 0
    # An estimate of how many more; 0 unless there are too few.
    labels_needed: int = 0
    # Among the labelled answers.
    accepted: int = 0
    errors: int = 0
    error_bound: float | None = None
    # The same for all-clears, and never below `threshold`.
    all_clear_threshold: float | None = None
    # The labels that are a finding, those of them that are accepted as all-clears, and how many more it takes.
    findings: int = 0
    missed: int = 0
    findings_needed: int = 0
    # Why acceptance was stopped. Both thresholds are then None.
    stopped: str = ""

    @property
    def has_all_clears(self) -> bool:
        return bool(self.findings or self.findings_needed)

    @property
    def labels_for_findings(self) -> int:
        """How many more labels bring the findings that are needed, if they are as common as so far."""
        return math.ceil(self.findings_needed * self.labels / self.findings) if self.findings else self.findings_needed

    def threshold_for(self, all_clear: bool) -> float | None:
        return self.all_clear_threshold if all_clear else self.threshold


def certify_question(
    outcomes: Sequence[Outcome], max_error: float = 0.05, confidence: float = 0.95, max_missed: float | None = None
) -> Certificate:
    """`max_missed` is the share of findings that may be accepted as all-clears, for a question that has such.

    That limit is met first, so that the error is tested on the answers which are then left to accept.
    """
    findings = [each for each in outcomes if each.finding]
    bar, findings_needed = _bar(outcomes, findings, max_missed, confidence) if max_missed else (math.inf, 0)
    # The miss at the bar is never accepted, but is counted: leaving out an error for being one would flatter the rest.
    tested = [
        each.confidence * (each.acceptable and (not each.all_clear or each.confidence >= bar)) for each in outcomes
    ]
    found = certify(
        tested, [each.right for each in outcomes], [each.patient for each in outcomes], max_error, confidence
    )
    clearing = None if found.value is None or bar == math.inf else max(found.value, math.nextafter(bar, 1))
    least = {False: found.value or math.inf, True: clearing or math.inf}
    accepted = [each for each in outcomes if each.acceptable and each.confidence >= least[each.all_clear]]
    return Certificate(
        threshold=found.value,
        reason=found.reason,
        labels=len(outcomes),
        labels_needed=found.labels_needed,
        accepted=len(accepted),
        errors=sum(not each.right for each in accepted),
        error_bound=found.error_bound,
        all_clear_threshold=clearing,
        findings=len(findings),
        missed=sum(each.all_clear and each.finding for each in accepted),
        findings_needed=findings_needed,
    )


def _bar(
    outcomes: Sequence[Outcome], findings: Sequence[Outcome], max_missed: float, confidence: float
) -> tuple[float, int]:
    """The confidence that an all-clear must exceed, or infinity and the findings that are lacking.

    A looser bar can only miss more of the same findings, so it is an order statistic, and no chance is divided.
    """
    worth = int(worth_of([each.patient for each in findings])[-1]) if findings else 0
    allowed = int(most_errors(np.array([worth]), max_missed, confidence)[0])
    if allowed >= 0:
        misses = sorted((each.confidence for each in findings if each.all_clear and each.acceptable), reverse=True)
        if len(misses) <= allowed:
            return 0.0, 0
        if any(each.all_clear and each.acceptable and each.confidence > misses[allowed] for each in outcomes):
            return misses[allowed], 0
    return math.inf, fewest(allowed + 1, max_missed, confidence) - worth
