"""Learning curves by question, from a model's stored scores. No model runs for them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients import access, audit
from patients.audit import Actor
from patients.roles import EVALUATES
from qa.answers.models import LanguageModel
from qa.catalog.question_sets import QuestionSet
from qa.evaluation.barred import barred_patients
from qa.evaluation.evidence import Evidence, evidence_of
from qa.evaluation.measures import mcnemar
from qa.evaluation.models import Pick, Run
from qa.evaluation.runs import visible_runs
from qa.promotion.measurable import measuring_labels, stored_for
from qa.promotion.models import Curve
from qa.review.models import GoldLabel
from qa.stats.calibration import Example
from qa.stats.intervals import clopper_pearson
from qa.stats.learning import Step, learning_steps
from qa.tuning.held_out import held_out_evidence
from qa.tuning.models import Tuning

# Two steps, the first fitted on eight patients.
MIN_PATIENTS = 20
# More would make the fits slow, and the curve little surer.
MAX_PATIENTS = 1000


def draw_curve(actor: Actor, model: LanguageModel, questions: QuestionSet) -> Curve:
    access.require_role(actor, EVALUATES, "draw_learning_curve")
    labels, left_out = measuring_labels(actor, questions)
    evidence = _enough(model, _scores(actor, model, questions, labels))
    barred, used = barred_patients(model), {each.item.label for each in evidence}
    left_out.update(filter(None, (barred.get(label.version.patient_id) for label in labels if label not in used)))
    steps = learning_steps([Example(e.observation, e.item.label.value, e.patient) for e in evidence if e.observation])
    counted = learning_steps([Example(e.counted(), e.item.label.value, e.patient) for e in evidence], use_model=False)
    per_question = {
        key: {"title": question.title, **_question(key, at, steps, counted)}
        for key, question in questions.questions.items()
        if (at := [number for number, each in enumerate(evidence) if each.question.key == key])
    }
    patients = {each.item.job.version.patient.public_id for each in evidence}
    figures = {
        "model": model.name,
        "question_set": questions.name,
        "runs": sorted({each.item.run_id for each in evidence if each.item.pk}),
        "n": len(evidence),
        "cross_fitted": sum(not each.item.pk for each in evidence),
        "patients": len(patients),
        "synthetic": labels[0].version.patient.synthetic,
        "left_out": dict(left_out),
        "per_question": per_question,
    }
    curve = Curve.objects.create(model=model, question_set=questions.name, figures=figures)
    audit.record_each(actor, "draw_learning_curve", patients, subject=f"curve {curve.pk}")
    return curve


def last_curve(actor: Actor, model: LanguageModel, questions: QuestionSet) -> Curve | None:
    """The newest of those whose patients the actor may all see."""
    access.require_role(actor, EVALUATES, "view_learning_curve")
    visible = set(visible_runs(actor).filter(model=model).values_list("pk", flat=True))
    curves = Curve.objects.filter(model=model, question_set=questions.name).order_by("-pk")
    if not _sees_its_patients(actor, model):
        curves = curves.filter(figures__cross_fitted=0)
    return next((curve for curve in curves.iterator() if visible.issuperset(curve.figures["runs"])), None)


def is_stale(actor: Actor, curve: Curve) -> bool:
    """Whether it would have more to go on, or other labels, if it were drawn again."""
    later_runs = visible_runs(actor).filter(model=curve.model, items__job__finished_at__gt=curve.created_at)
    later_labels = GoldLabel.objects.filter(
        created_at__gt=curve.created_at, from_review=False, version__patient__in=access.visible_patients(actor)
    )
    return later_runs.exists() or later_labels.exists()


def by_gain(per_question: dict[str, dict[str, Any]]) -> list[tuple[str, dict[str, Any]]]:
    """The questions that the last doubling helped most come first, and then the least accurate."""
    return sorted(per_question.items(), key=lambda item: (-item[1]["gain"], item[1]["points"][-1]["accuracy"]))


def own_curve(actor: Actor, model: LanguageModel) -> Tuning | None:
    """The tuning that made the model, if it trained on fewer patients too."""
    tuning = Tuning.objects.filter(model=model).first()
    return tuning if tuning and tuning.curve and _sees_its_patients(actor, model) else None


def _sees_its_patients(actor: Actor, model: LanguageModel) -> bool:
    return not model.learnt_from.exclude(pk__in=access.visible_patients(actor)).exists()


def _scores(actor: Actor, model: LanguageModel, questions: QuestionSet, labels: list[GoldLabel]) -> list[Evidence]:
    """From runs; and for the patients that the model learnt from, by adapters that had them set aside."""
    barred, picked = barred_patients(model), set(Pick.objects.values_list("patient", flat=True))
    drawn = set(sorted({label.version.patient.public_id for label in labels})[:MAX_PATIENTS])
    labels = [e for e in labels if e.version.patient.public_id in drawn and e.version.patient_id not in picked]
    items: dict[Run, list[int]] = defaultdict(list)
    # Question by question, since a run of only some questions serves here too.
    for key in dict.fromkeys(label.key for label in labels):
        own = [label for label in labels if label.key == key and label.version.patient_id not in barred]
        for run, found in stored_for(actor, model, questions, own).items.items():
            items[run] += found
    evidence = [each for run, found in items.items() for each in evidence_of(run, run.items.filter(pk__in=found))]
    if _sees_its_patients(actor, model):
        wanted = set(labels)
        evidence += [each for each in held_out_evidence(model) if each.item.label in wanted]
    return [each for each in evidence if each.observation]


def _enough(model: LanguageModel, evidence: list[Evidence]) -> list[Evidence]:
    counts = Counter(each.question.key for each in evidence)
    if (most := max(counts.values(), default=0)) < MIN_PATIENTS:
        message = _(
            "A learning curve needs a question that %(model)s has answered for %(least)s labelled patients or more "
            "in an evaluation, and the most so far is %(most)s. Label more, or start a run."
        )
        raise Refusal(message % {"model": model.name, "least": MIN_PATIENTS, "most": most})
    return [each for each in evidence if counts[each.question.key] >= MIN_PATIENTS]


def _question(key: str, at: Sequence[int], steps: Sequence[Step], counted: Sequence[Step]) -> dict[str, Any]:
    right = [[step.right[number] for number in at] for step in steps]
    points = [
        {
            "patients": round(step.labels[key]),
            "accuracy": sum(hits) / len(at),
            "ci": list(clopper_pearson(sum(hits), len(at))),
            "without_model": sum(twin.right[number] for number in at) / len(at),
        }
        for step, twin, hits in zip(steps, counted, right, strict=True)
    ]
    return {
        "n": len(at),
        "points": points,
        "gain": (sum(right[-1]) - sum(right[-2])) / len(at),
        "last_doubling": mcnemar(right[-1], right[-2]),
    }
