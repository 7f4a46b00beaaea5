"""The verdicts and figures of a run of free questions."""

from collections import Counter
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any

from django.db.models import QuerySet

from qa.answers.models import Answer, Job
from qa.evaluation.models import QuestionItem, QuestionRun
from qa.evaluation.runs import progress_of
from qa.inference import grading
from qa.stats.intervals import clopper_pearson
from qa.stats.metrics import reliability


class Verdict(StrEnum):
    RIGHT = "right"
    WRONG = "wrong"
    # An answer where the record has none. It counts as wrong too.
    INVENTED = "invented"
    # "Not documented", or declined, where the record has an answer.
    WITHHELD = "withheld"
    FAILED = "failed"


@dataclass(frozen=True)
class Graded:
    item: QuestionItem

    @property
    def answer(self) -> Answer | None:
        return getattr(self.item.job, "answer", None)

    @property
    def unanswerable(self) -> bool:
        return grading.expects_silence(self.item.expected)

    @cached_property
    def verdict(self) -> Verdict:
        if self.answer is None:
            return Verdict.FAILED
        if self.answer.outcome == Answer.Outcome.DECLINED:
            return Verdict.WITHHELD
        if self.answer.outcome == Answer.Outcome.NOT_DOCUMENTED:
            return Verdict.RIGHT if self.unanswerable else Verdict.WITHHELD
        if self.unanswerable:
            return Verdict.INVENTED
        return Verdict.RIGHT if grading.is_right(self.answer.value, self.item.expected) else Verdict.WRONG

    @cached_property
    def evidence_right(self) -> bool | None:
        """None unless the answer is right, says something, and its evidence is known."""
        if not self.answer or self.verdict != Verdict.RIGHT or self.unanswerable or not self.item.evidence:
            return None
        quotes, expected = self.answer.quotes, self.item.expected
        # Of a list, the passage of each item that was asked for.
        asked_for = [each for each in self.answer.items if any(grading.is_right(each["text"], [e]) for e in expected)]
        known = [grading.is_evidence(quote["text"], self.item.evidence) for quote in quotes]
        return all(known[each["quote"]] for each in asked_for) if asked_for else any(known)


def grade(run: QuestionRun, items: QuerySet[QuestionItem] | None = None) -> list[Graded]:
    ended = (run.items if items is None else items).filter(job__status__in=[Job.Status.DONE, Job.Status.FAILED])
    return [Graded(item) for item in ended.select_related("job__answer", "job__version__patient").order_by("pk")]


def build(run: QuestionRun, graded: list[Graded]) -> dict[str, Any]:
    counts, progress = Counter(each.verdict for each in graded), progress_of(run)
    scored = [
        (e.answer.confidence, e.verdict == Verdict.RIGHT)
        for e in graded
        if e.answer and e.answer.confidence is not None
    ]
    calibration = reliability([score for score, _ in scored], [right for _, right in scored])
    return {
        "run": run.pk,
        "model": run.model.name,
        "recipe": run.recipe,
        "state": progress.state,
        "planned": progress.total,
        "patients": len({each.item.job.version.patient_id for each in graded}),
        "synthetic": any(each.item.job.version.patient.synthetic for each in graded),
        "n": len(graded),
        "right": counts[Verdict.RIGHT],
        "wrong": counts[Verdict.WRONG] + counts[Verdict.INVENTED],
        "withheld": counts[Verdict.WITHHELD],
        "failed": counts[Verdict.FAILED],
        "invented": counts[Verdict.INVENTED],
        "accuracy": counts[Verdict.RIGHT] / len(graded) if graded else None,
        "ci": clopper_pearson(counts[Verdict.RIGHT], len(graded)),
        "unanswerable": sum(each.unanswerable for each in graded),
        "unanswerable_right": sum(each.unanswerable and each.verdict == Verdict.RIGHT for each in graded),
        "with_evidence": sum(each.evidence_right is not None for each in graded),
        "evidence_right": sum(each.evidence_right is True for each in graded),
        "calibrated": sum(bool(each.answer and each.answer.calibrated) for each in graded),
        "ece": calibration and calibration.ece,
        "rejected": run.rejected,
    }
