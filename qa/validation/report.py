"""The figures of the validation report. They are counts and shares, and hold no patient's text."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Count, Max, Q, QuerySet, Sum

from ccqa_core.tasks import Claim
from patients.audit import SYSTEM
from patients.models import Patient
from qa.answers.models import Calibrator, Job
from qa.evaluation.models import Computation, Run
from qa.evaluation.runs import left_out_of
from qa.inference.standard import raw_probabilities
from qa.review import projects
from qa.review.gold import before_mending
from qa.review.models import GoldLabel, Project, ProjectItem
from qa.stats import subgroups
from qa.stats.calibration import Example, cross_fit
from qa.stats.intervals import clopper_pearson
from qa.validation.cross_fitting import CalibratorWork, CrossFitted, cross_fitted
from qa.validation.doubts import current_labels, is_disputed, line_of
from qa.validation.models import LabelCheck, Look


@dataclass(frozen=True)
class _Graded:
    answer: CrossFitted
    # The label as it was first made, and as it stands today.
    first: str
    now: str
    model_alone: str
    without_model: str


@dataclass(frozen=True)
class ValidationReport(CalibratorWork):
    def inputs(self) -> object:
        if not (run := self.run):
            return None
        return [
            super().inputs(),
            _labels_beside(run).filter(current=True).aggregate(Count("pk"), Sum("pk")),
            LabelCheck.objects.filter(label__in=run.items.values("label")).count(),
            _annotated(run).aggregate(Count("settled_by"), Count("tasks__saved_at"), Max("tasks__saved_at")),
        ]

    def compute(self, claim: Claim[Computation]) -> dict[str, Any]:
        calibrator, run = self.calibrator, self.run
        if not (run and (answers := cross_fitted(calibrator, run))):
            return {}
        graded, by_key = _graded(run, answers), defaultdict(list)
        for each in graded:
            by_key[each.answer.item.job.key].append(each)
        disputed = [each.item.label_id for each in answers if is_disputed(each)]
        return {
            "as_certified": answers[0].accepted is not None,
            "all": _figures(graded),
            "per_question": {key: _figures(own) for key, own in by_key.items()},
            "subgroups": subgroups.by_subgroup(map(_outcome, graded)),
            "origins": Counter(each.item.label.origin for each in answers).most_common(),
            "disputed": len(disputed),
            "checked": len(set(disputed) & set(LabelCheck.objects.values_list("label", flat=True))),
            "unanswered": run.jobs.exclude(status=Job.Status.DONE).count(),
            "left_out": list(left_out_of(run).items()),
            **_annotation(run),
            **_tested_before(calibrator, run),
        }


def _labels_beside(run: Run) -> QuerySet[GoldLabel]:
    return GoldLabel.objects.filter(version__in=run.jobs.values("version"))


def _annotated(run: Run) -> QuerySet[ProjectItem]:
    """What was put to annotators, in the projects that made the run's labels."""
    made = Project.objects.filter(items__label__in=_labels_beside(run).filter(question_set=run.question_set))
    planned = Look.objects.filter(validation__looks__run=run, run__lte=run.pk).values("project")
    items = ProjectItem.objects.filter(key__in=run.jobs.values("key"))
    return items.filter(Q(project__in=planned) | Q(project__in=made, version__in=run.jobs.values("version")))


def _graded(run: Run, answers: Sequence[CrossFitted]) -> list[_Graded]:
    """The answers stay as they were. Only what they are held against changes."""
    today = current_labels(_labels_beside(run))
    examples = [Example(each.evidence.counted(), each.item.label.value, each.evidence.patient) for each in answers]
    graded = []
    for each, counted in zip(answers, cross_fit(examples, use_model=False), strict=True):
        label, question = each.item.label, each.item.job.standard_question
        first, now = (
            label.value if other.pk == label.pk else question.option_named(other.value) or other.value
            for other in (before_mending(label), today.get(line_of(label), label))
        )
        raw = raw_probabilities(each.observation)
        graded.append(_Graded(each, first, now, max(raw, key=raw.__getitem__), counted.answer))
    return graded


def _figures(graded: Sequence[_Graded]) -> dict[str, Any]:
    accepted = [each for each in graded if each.answer.accepted]
    return {
        "n": len(graded),
        "right": share_of([each.answer.value == each.first for each in graded]),
        "model_alone": share_of([each.model_alone == each.first for each in graded]),
        "without_model": share_of([each.without_model == each.first for each in graded]),
        "wrong_accepted": share_of([each.answer.value != each.first for each in accepted]),
        "mended": sum(each.now != each.first for each in graded),
        "right_mended": share_of([each.answer.value == each.now for each in graded]),
        "wrong_accepted_mended": share_of([each.answer.value != each.now for each in accepted]),
    }


def share_of(events: Sequence[bool]) -> dict[str, Any] | None:
    return _share(sum(events), len(events))


def _share(count: int, n: int) -> dict[str, Any] | None:
    return {"count": count, "share": count / n, "ci": list(clopper_pearson(count, n))} if n else None


def _outcome(graded: _Graded) -> subgroups.Outcome:
    evidence, patient = graded.answer.evidence, graded.answer.item.job.version.patient
    language = evidence.answer.record_language if evidence.answer else subgroups.NOT_KNOWN
    written = evidence.record.entries[-1].date if evidence.record.entries else None
    traits = subgroups.traits_of(patient.source, language, evidence.record.birth_date, written)
    return subgroups.Outcome(traits, patient.pk, graded.answer.value == graded.first, bool(graded.answer.accepted))


def _annotation(run: Run) -> dict[str, Any]:
    items = _annotated(run)
    labelled = [
        each
        for project in Project.objects.filter(pk__in=items.values("project"))
        for each in projects.labelled_items(SYSTEM, project, pk__in=items.values("pk"))
    ]
    tested = set(run.items.values_list("label__version", "label__tumour", "label__key"))
    states = Counter(each.state for each in labelled)
    return {
        "agreement": {
            key: own | {"agreed": _share(own["finished"] - own["disagreed"], own["finished"])}
            for key, own in projects.agreement_of(labelled).items()
            if own["finished"]
        },
        "annotators": len({task.annotator_id for each in labelled for task in each.tasks if task.value}),
        "unsettled": states["disagreed"],
        "unlabelled": states["unfinished"],
        "late": sum(
            each.state == "settled"
            and bool(each.gold)
            and (each.item.version_id, each.item.tumour, each.item.key) not in tested
            for each in labelled
        ),
    }


def _tested_before(calibrator: Calibrator, run: Run) -> dict[str, int]:
    """Tests of the same questions that no plan shared the confidence with."""
    alike = Calibrator.objects.filter(
        pk__lt=calibrator.pk, model_sha256=calibrator.model_sha256, synthetic=calibrator.synthetic
    )
    if look := Look.tested_by(calibrator, run):
        alike = alike.exclude(pk__in=[each.calibrator.pk for each in look.validation.looks.all() if each.calibrator])
    earlier = [pk for pk, covers in alike.values_list("pk", "covers") if covers.keys() & calibrator.covers.keys()]
    again = calibrator.patients.filter(pk__in=Patient.objects.filter(calibrators__in=earlier))
    return {"earlier_tests": len(earlier), "tested_again": again.count()}
