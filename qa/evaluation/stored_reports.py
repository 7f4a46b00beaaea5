"""A run's report, its graded items and the comparison of runs, as computations."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.db.models import Count, Max, Q, Sum

from ccqa_core.errors import Refusal
from ccqa_core.tasks import Claim
from patients.models import Patient
from qa.answers.models import Calibrator, Job, LanguageModel
from qa.answers.sets import current_version
from qa.catalog.questions import Question
from qa.evaluation import computations
from qa.evaluation.barred import barred_by_reason, same_people
from qa.evaluation.computations import Work
from qa.evaluation.grading import Graded, counted_in, grade
from qa.evaluation.models import Computation, GradedItem, Run
from qa.evaluation.report import build_report, watched_questions
from qa.evaluation.run_comparison import compare
from qa.evaluation.runs import MOST_SMALL_ITEMS, is_small
from qa.evaluation.safety import safety_table
from qa.review.models import GoldLabel

# The figures of a large run that is going on are worked out again at each of so many steps, and not at every answer.
PROGRESS_STEPS = 10
# Written in short transactions, since on SQLite every other writer waits.
_ROWS_AT_ONCE = 500


@dataclass(frozen=True)
class RunReport(Work):
    run_id: int

    def inputs(self) -> object:
        return inputs_of(self.run_id)

    def is_small(self) -> bool:
        return is_small([self.run_id])

    def compute(self, claim: Claim[Computation]) -> dict[str, Any]:
        run = Run.objects.get(pk=self.run_id)
        graded = grade(run)
        report = build_report(run, graded)
        _keep_items(claim, graded, watched_questions(run))
        # A message keeps its translation as a value, but not as a key.
        return {"report": report, "failures": list(report["failures"].items()), "items": len(graded)}


@dataclass(frozen=True)
class RunComparison(Work):
    run_ids: list[int]

    def inputs(self) -> object:
        return list(map(inputs_of, self.run_ids))

    def is_small(self) -> bool:
        return is_small(self.run_ids)

    def compute(self, claim: Claim[Computation]) -> dict[str, Any]:
        return compare([Run.objects.get(pk=pk) for pk in self.run_ids])


def finished_report(run: Run) -> Computation:
    task = computations.waited_for(RunReport(run.pk))
    if task.failure:
        raise Refusal(task.failure)
    return task


def report_in(task: Computation, run: Run) -> dict[str, Any]:
    """With what is read afresh: the names, in the reader's language, and the judges' verdicts."""
    afresh = {"model": run.model.name, "description": run.description, "safety": safety_table(run)}
    return task.figures["report"] | afresh | {"failures": dict(task.figures["failures"])}


def inputs_of(run_id: int) -> list[object]:
    """Rows are only added or deleted, so a count and a sum of keys tell whether they are the same."""
    run = Run.objects.select_related("model").get(pk=run_id)
    items = run.items.aggregate(
        count=Count("pk"),
        labels=Sum("label"),
        synthetic=Sum("pk", filter=Q(job__version__patient__synthetic=True)),
        pending=Count("pk", filter=Q(job__status__in=Job.PENDING)),
        cancelled=Count("pk", filter=Q(job__status=Job.Status.CANCELLED)),
        ended_at=Max("job__finished_at"),
    )
    if items["pending"] and items["count"] > MOST_SMALL_ITEMS:
        items |= {"pending": f"step {items['pending'] * PROGRESS_STEPS // items['count']}", "ended_at": None}
    patients = run.jobs.values("version__patient")
    labels = GoldLabel.objects.filter(current=True, version__patient__in=patients)
    barred = [each.filter(pk__in=patients) for each in barred_by_reason(run.model).values() if each.exists()]
    return [
        items,
        sorted(run.left_out.items()),
        labels.aggregate(Count("pk"), Sum("pk")),
        [list(each.order_by("pk").values_list("pk", flat=True)) for each in barred],
        current_version(run.question_set).digest,
        calibration_of(run.model),
    ]


def calibration_of(model: LanguageModel) -> list[object]:
    in_use = Calibrator.objects.filter(in_use=True, model_sha256=model.sha256).order_by("pk")
    fitted_on = {
        pk: same_people(Patient.objects.filter(calibrators=pk)).aggregate(Count("pk"), Sum("pk"))
        for pk in in_use.values_list("pk", flat=True)
    }
    stopped = [sorted(stops) for stops in in_use.values_list("stops", flat=True)]
    return [model.sha256, model.recipe, model.judges_passages, fitted_on, stopped]


def _keep_items(claim: Claim[Computation], graded: Sequence[Graded], questions: Mapping[str, Question]) -> None:
    counted = {each.item.pk for each in counted_in(list(graded))}
    rows = [
        GradedItem(
            computation=claim.task,
            item_id=each.item.pk,
            key=each.key,
            truth=each.truth,
            value=each.value or "",
            right=each.right,
            failed=each.answer is None,
            confidence=each.answer.confidence if each.answer else None,
            calibrated=bool(each.answer and each.answer.calibrated),
            accepted=each.accepted,
            cleared=questions[each.key].misses(each.truth, each.value),
            counted=each.item.pk in counted,
            model_value=each.model_value or "",
            model_confidence=each.model_confidence,
            characters=each.characters,
        )
        for each in graded
    ]
    # An empty first batch clears what an earlier attempt left.
    for batch in [[], *(rows[at : at + _ROWS_AT_ONCE] for at in range(0, len(rows), _ROWS_AT_ONCE))]:
        with transaction.atomic():
            if not claim.held().select_for_update().exists():
                return  # an erasure has discarded it, or another process has taken it
            if batch:
                GradedItem.objects.bulk_create(batch)
            else:
                claim.task.graded.all().delete()
