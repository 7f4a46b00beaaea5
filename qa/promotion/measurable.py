"""The labels that a model can be measured on, and what stored runs already hold for them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from uuid import UUID

from patients.audit import Actor
from qa.answers.calibrators import in_use_for
from qa.answers.language_models import engines
from qa.answers.models import Job, LanguageModel
from qa.catalog.question_sets import QuestionSet
from qa.catalog.recipes import Variant, recipe
from qa.evaluation.gold_labels import usable_labels
from qa.evaluation.grading import Graded, grade
from qa.evaluation.models import Item, Run
from qa.evaluation.runs import RESERVED, visible_runs
from qa.review.models import GoldLabel

SYNTHETIC = "the record is synthetic, and there are real ones"
# In the place of a question's key.
FREE_QUESTIONS = ""


@dataclass
class Stored:
    """For each patient, the one run that has all their questions: answers may contradict each other only there."""

    items: dict[Run, list[int]] = field(default_factory=dict)
    statuses: Counter[str] = field(default_factory=Counter)
    # Patients whom no run has asked about, and those with a question that failed.
    missing: list[UUID] = field(default_factory=list)
    failed: list[UUID] = field(default_factory=list)

    @property
    def pending(self) -> int:
        return sum(self.statuses[status] for status in Job.PENDING)

    @property
    def answered(self) -> int:
        return self.statuses[Job.Status.DONE]

    @property
    def run_ids(self) -> list[int]:
        return sorted(run.pk for run in self.items)

    def graded(self) -> dict[int, Graded]:
        """By the label's primary key."""
        return {
            each.item.label_id: each
            for run, items in self.items.items()
            for each in grade(run, run.items.filter(pk__in=items))
        }

    def failures(self) -> dict[str, int]:
        items = [pk for own in self.items.values() for pk in own]
        failed = Job.objects.filter(item__in=items, status=Job.Status.FAILED)
        return dict(Counter(failed.values_list("failure", flat=True)))


def measuring_labels(actor: Actor, questions: QuestionSet) -> tuple[list[GoldLabel], Counter[str]]:
    """Of real patients, or of synthetic ones where no real one is labelled; and the others counted by reason."""
    usable = usable_labels(actor, questions)
    labels = [label for label in usable.labels if not label.example]
    kept = [label for label in labels if not label.version.patient.synthetic] or labels
    set_aside = Counter({RESERVED: len(usable.labels) - len(labels), SYNTHETIC: len(labels) - len(kept)})
    return kept, usable.left_out + set_aside


def stored_for(actor: Actor, model: LanguageModel, questions: QuestionSet, labels: Sequence[GoldLabel]) -> Stored:
    """Only runs that asked as a clinician would today."""
    candidates = visible_runs(actor).filter(model=model, recipe=model.recipe, question_set=questions.name)
    runs = {run.pk: run for run in candidates if _asks_as_clinicians_do(run)}
    signatures, wanted = _signatures(model, questions), {label.pk: label for label in labels}
    held: dict[UUID, dict[int, dict[int, str]]] = defaultdict(lambda: defaultdict(dict))
    items = Item.objects.filter(run__in=runs).exclude(job__status=Job.Status.CANCELLED)
    for pk, run, label, status, signature in items.values_list(
        "pk", "run", "label", "job__status", "job__answer__recipe_signature"
    ):
        if label in wanted and signature in (None, signatures[wanted[label].key]):
            held[wanted[label].version.patient.public_id][run][pk] = status

    stored = Stored()
    for patient, count in Counter(label.version.patient.public_id for label in labels).items():
        whole = {run: statuses for run, statuses in held[patient].items() if len(statuses) == count}
        if not whole:
            stored.missing.append(patient)
            continue
        *_rank, best = max((*_worth(statuses.values()), run) for run, statuses in whole.items())
        stored.items.setdefault(runs[best], []).extend(whole[best])
        stored.statuses.update(whole[best].values())
        if Job.Status.FAILED in whole[best].values():
            stored.failed.append(patient)
    return stored


def calibrated_keys(model: LanguageModel, questions: QuestionSet, synthetic: bool) -> set[str]:
    """The questions, as they are asked today, that the model has a calibrator of its own for."""
    signatures = _signatures(model, questions)
    asked = {key: (signatures[key], question.version) for key, question in questions.questions.items()}
    asked[FREE_QUESTIONS] = (engines.method_of(model), "")
    return {
        key
        for calibrator in in_use_for(model.sha256)
        if (calibrator.model_sha256, calibrator.synthetic) == (model.sha256, synthetic)
        for key, scope in calibrator.covers.items()
        if asked.get(key) == (scope["signature"], scope["version"])
    }


def _signatures(model: LanguageModel, questions: QuestionSet) -> dict[str, str]:
    prompts = recipe(model.recipe)
    return {key: prompts.signature(question, Variant()) for key, question in questions.questions.items()}


def _asks_as_clinicians_do(run: Run) -> bool:
    return not run.with_example and replace(Variant.from_dict(run.variant), quotes=True) == Variant(quotes=True)


def _worth(statuses: Iterable[str]) -> tuple[int, int]:
    """An answer is better than a wait, and a wait better than a failure."""
    counts = Counter(statuses)
    return -counts[Job.Status.FAILED], counts[Job.Status.DONE]
