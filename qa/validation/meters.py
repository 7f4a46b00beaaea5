"""How far each question is from its certificate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from django.utils.translation import gettext_lazy as _

from qa.answers.calibrators import in_use_for, is_made_for
from qa.answers.models import Calibrator
from qa.catalog.question_sets import QuestionSet
from qa.stats.certificate import Certificate
from qa.stats.threshold import Reason

_STATES = {
    "untested": (_("Not tested yet"), ""),
    "unused": (_("Certified, but not in use"), "warn"),
    Reason.CERTIFIED: (_("Certified"), "good"),
    Reason.TOO_FEW_LABELS: (_("Too few labels"), "warn"),
    Reason.TOO_MANY_ERRORS: (_("Too many errors"), "bad"),
    Reason.FIT_AGAIN: (_("To be calibrated again"), "warn"),
    Reason.STOPPED: (_("Stopped in use"), "bad"),
}


@dataclass(frozen=True)
class Meter:
    key: str
    title: str
    # With those that have been made since the last test.
    labels: int
    # How many it takes in all, by the last test; before any, with no error. 0 where more would not help.
    target: int
    certificate: Certificate | None
    # Whether its calibrator is the one that answers it today.
    serving: bool

    @property
    def state(self) -> str:
        if self.certificate is None:
            return "untested"
        return "unused" if self.certificate.threshold is not None and not self.serving else self.certificate.reason

    @property
    def tag(self) -> tuple[object, str]:
        return _STATES[self.state]

    @property
    def certified(self) -> bool:
        return self.state == Reason.CERTIFIED

    @property
    def lacking(self) -> int:
        return max(self.target - self.labels, 0)

    @property
    def wanting(self) -> bool:
        """Whether more labels may certify it, or its all-clears."""
        return bool(self.target or (self.certified and self.certificate and self.certificate.findings_needed))


def meters_of(
    questions: QuestionSet | None,
    keys: Sequence[str],
    calibrator: Calibrator | None,
    labels: Mapping[str, int],
    least: int = 0,
) -> list[Meter]:
    """`labels` counts all that there are, and `least` is what an untested question takes."""
    known, meters = questions.questions if questions else {}, []
    newest_first = in_use_for(calibrator.model_sha256) if calibrator else []
    for key in keys:
        title = known[key].title if key in known else ""
        if not (calibrator and key in calibrator.covers):
            meters.append(Meter(key, title, labels.get(key, 0), least, None, False))
            continue
        found = calibrator.certificate(key)
        # Another set may have another question under the same key.
        alike = (c for c in newest_first if c.covers.get(key, {}).get("version") == calibrator.covers[key]["version"])
        first = next((c for c in alike if c.synthetic == calibrator.synthetic), None)
        edited = key in known and not is_made_for(calibrator, known[key])
        target = found.labels + found.labels_needed if found.reason == Reason.TOO_FEW_LABELS else 0
        meters.append(
            Meter(key, title, labels.get(key, found.labels), target, found, first == calibrator and not edited)
        )
    return meters
