"""Starting, stopping and resuming evaluation runs. Their questions wait in the same queue as a clinician's."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet, Sum
from django.db.models.functions import Length
from django.utils.translation import gettext as _

from ccqa_core import tasks
from ccqa_core.errors import Refusal
from ccqa_core.tasks import Progress
from patients import access, audit
from patients.audit import Actor
from patients.models import Patient
from patients.roles import EVALUATES
from qa.answers.language_models.registry import model_named
from qa.answers.models import Job, LanguageModel
from qa.answers.queue import jobs
from qa.answers.scope import Scope
from qa.answers.sets import current_version
from qa.catalog.question_sets import QuestionSet
from qa.catalog.questions import DEFAULT_SET
from qa.catalog.recipes import Variant, recipe
from qa.evaluation.barred import barred_by_reason, without_barred
from qa.evaluation.gold_labels import usable_labels
from qa.evaluation.models import FollowUp, Item, QuestionRun, Run
from qa.evaluation.reused_jobs import saved_reusing
from qa.facts.tumours import TumourList, tumours_by_patient
from qa.review.models import GoldLabel, ProjectItem

WORDINGS = {"both": (1, 2), "1": (1,), "2": (2,)}
RELABELLED = "its label was withdrawn, or is now for a later version of the record"
RESERVED = "the item is reserved as a worked example"
USED_AS_EXAMPLE = "the patient is a worked example"
# Up to these, a request or a worker grades a run on the spot. Each item's record is searched once.
MOST_SMALL_ITEMS = 200
MOST_SMALL_CHARACTERS = 2_000_000

# A question about a record version, or a tumour in it.
Subject = GoldLabel | ProjectItem


@dataclass(frozen=True)
class RunOptions:
    model: str | None = None
    recipe: str | None = None
    question_set: str = DEFAULT_SET
    keys: Sequence[str] = ()
    patients: Sequence[UUID] | None = None  # None is every labelled patient
    variant: Variant = field(default_factory=lambda: Variant(quotes=False))
    with_example: bool = False
    review_labels: bool = False
    calibrate_when_done: bool = False
    max_error: float | None = None
    error_confidence: float | None = None
    keeps_labels: bool = False
    adjudicate_when_done: bool = False


def start_run(actor: Actor, plan: RunOptions) -> Run:
    run = _draft(actor, plan)
    labels, examples, left_out = _choose_labels(actor, plan, run.model, run.questions)
    run.left_out = dict(left_out)
    return _start(actor, run, plan, labels, examples)


def start_run_on(
    actor: Actor, plan: RunOptions, labels: Sequence[GoldLabel], left_out: Counter[str], asked: QuerySet[Job]
) -> Run:
    """On exactly these labels. What is among the `asked` jobs, as this run would ask it, is not asked again."""
    run = _draft(actor, plan)
    run.left_out = dict(left_out)
    return _start(actor, run, plan, labels, {}, asked)


def ask_ahead(actor: Actor, plan: RunOptions, subjects: Collection[Subject], purpose: str) -> list[Job]:
    """The jobs of a run whose labels are still being made. No page shows their answers until a run takes them."""
    run = _draft(actor, plan)
    tumours = tumours_by_patient({each.version.patient_id for each in subjects if each.tumour})
    queued = Job.objects.bulk_create(
        (_job(run, each, None, tumours[each.version.patient_id]) for each in subjects), 200
    )
    audit.record_each(actor, "evaluate", {each.version.patient.public_id for each in subjects}, subject=purpose)
    transaction.on_commit(jobs.wake_worker)
    return queued


def _draft(actor: Actor, plan: RunOptions) -> Run:
    access.require_role(actor, EVALUATES, "evaluate")
    model = model_named(plan.model)
    recipe_name = recipe(plan.recipe or model.recipe).name
    if plan.variant.free_text and plan.calibrate_when_done:
        raise Refusal(_("A free-text run has no option scores to calibrate."))
    return Run(
        model=model,
        recipe=recipe_name,
        variant=asdict(plan.variant),
        question_set=plan.question_set,
        set_digest=current_version(plan.question_set).digest,
        with_example=plan.with_example,
        max_error=plan.max_error,
        error_confidence=plan.error_confidence,
        keeps_labels=plan.keeps_labels,
        created_by=actor.user,
    )


@transaction.atomic
def _start(
    actor: Actor,
    run: Run,
    plan: RunOptions,
    labels: Sequence[GoldLabel],
    examples: Mapping[str, GoldLabel],
    asked: QuerySet[Job] | None = None,
) -> Run:
    run.save()
    steps = {
        FollowUp.Step.ADJUDICATE: plan.adjudicate_when_done,
        FollowUp.Step.CALIBRATE: plan.calibrate_when_done,
        FollowUp.Step.VOUCH: run.model.trial,
    }
    FollowUp.objects.bulk_create(FollowUp(run=run, step=step) for step, wanted in steps.items() if wanted)
    tumours = tumours_by_patient({label.version.patient_id for label in labels if label.tumour})
    drafts = [_job(run, label, examples.get(label.key), tumours[label.version.patient_id]) for label in labels]
    queued = Job.objects.bulk_create(drafts, 200) if asked is None else saved_reusing(drafts, asked)
    Item.objects.bulk_create(
        (Item(run=run, job=job, label=label) for job, label in zip(queued, labels, strict=True)), 200
    )
    used = {label.version.patient.public_id for label in [*labels, *examples.values()]}
    audit.record_each(actor, "evaluate", used, subject=f"run {run.pk}")
    transaction.on_commit(lambda: jobs.wake_worker(queued[0].pk))
    return run


def visible_runs(actor: Actor) -> QuerySet[Run]:
    """A run is about its patients, so it is seen only by those who may see them all."""
    # From the patients, so that it costs nothing where the actor may see everyone.
    hidden = Patient.objects.exclude(pk__in=access.visible_patients(actor))
    foreign = Item.objects.filter(job__version__patient__in=hidden)
    return Run.objects.exclude(pk__in=foreign.values("run")).select_related("model")


def is_small(run_ids: Collection[int]) -> bool:
    items = Item.objects.filter(run__in=run_ids)
    if items[: MOST_SMALL_ITEMS + 1].count() > MOST_SMALL_ITEMS:
        return False
    return items.aggregate(total=Sum("job__answer__record_characters", default=0))["total"] <= MOST_SMALL_CHARACTERS


def open_run(actor: Actor, run_id: int, action: str = "") -> Run:
    """With an `action`, each of the run's patients is audited."""
    access.require_role(actor, EVALUATES, action or "view_run")
    run = visible_runs(actor).filter(pk=run_id).first() if abs(run_id) < 2**63 else None
    if run is None:
        if actor.user is None:
            raise Refusal(f"There is no run {run_id}. List them with: ccqa runs list")
        access.refuse(actor, action or "view_run", subject=f"run {run_id}")
    if action:
        patients = run.jobs.values_list("version__patient__public_id", flat=True).distinct()
        audit.record_each(actor, action, patients, subject=f"run {run.pk}")
    return run


def cancel_run(actor: Actor, run: Run) -> None:
    tasks.cancel(run.jobs)
    audit.record(actor, "cancel_run", subject=f"run {run.pk}")


def resume_run(actor: Actor, run: Run) -> None:
    """Asks again whatever was cancelled or failed. What was answered is kept."""
    if hasattr(run, "adjudication"):
        message = _("Run %(number)s has been sent to be judged, so it cannot change. Start a new run.")
        raise Refusal(message % {"number": run.pk})
    tasks.resume(run.jobs)
    run.follow_ups.exclude(asked_by=None).exclude(status=FollowUp.Status.RUNNING).delete()  # for the run as it was
    tasks.resume(run.follow_ups.all())
    audit.record(actor, "resume_run", subject=f"run {run.pk}")
    jobs.wake_worker()


def changed_labels(run: Run) -> list[tuple[Item, GoldLabel | None]]:
    """The items whose patient now has a different gold label for the question, with that label, or none at all."""
    if run.keeps_labels:
        return []
    labels = GoldLabel.objects.filter(current=True, version__patient__in=run.jobs.values("version__patient"))
    newest = {_subject(label): label for label in labels.select_related("version").order_by("version__number")}
    items = run.items.select_related("label__version")
    return [
        (item, now)
        for item in items
        if (now := newest.get(_subject(item.label))) is None or now.value != item.label.value
    ]


def _subject(label: GoldLabel) -> tuple[int, int, str, str, bool]:
    return label.version.patient_id, label.tumour, label.question_set, label.key, label.from_review


def regrade_run(actor: Actor, run: Run) -> None:
    """A label of a later version may rest on notes that the run never read, so its item is left out."""
    changed = changed_labels(run)  # slow, and so before the transaction
    with transaction.atomic():
        _relabel(Run.objects.select_for_update().get(pk=run.pk), changed)
        audit.record(actor, "regrade_run", subject=f"run {run.pk}")
    run.refresh_from_db(fields=["left_out"])


def _relabel(run: Run, changed: list[tuple[Item, GoldLabel | None]]) -> None:
    for item, label in changed:
        if label and label.version_id == item.label.version_id:
            run.items.filter(pk=item.pk).update(label=label)
        else:
            tasks.cancel(Job.objects.filter(pk=item.job_id))
            if item.delete()[0]:
                run.left_out[RELABELLED] = run.left_out.get(RELABELLED, 0) + 1
    run.save(update_fields=["left_out"])


CHANGES = {"cancel": cancel_run, "resume": resume_run, "regrade": regrade_run}


def left_out_of(run: Run) -> dict[str, int]:
    """Labels by reason: those never asked about, and those whose patient has been barred since."""
    left_out, rest = Counter(run.left_out), run.jobs
    for reason, patients in barred_by_reason(run.model).items():
        left_out += Counter({reason: rest.filter(version__patient__in=patients).count()})
        rest = rest.exclude(version__patient__in=patients)
    return dict(left_out)


def progress_of(run: Run | QuestionRun) -> Progress:
    return Progress.of(run.jobs)


def _choose_labels(
    actor: Actor, plan: RunOptions, model: LanguageModel, questions: QuestionSet
) -> tuple[list[GoldLabel], dict[str, GoldLabel], Counter[str]]:
    asked = usable_labels(actor, questions, plan.keys, plan.patients, review_labels=plan.review_labels, by_tumour=True)
    allowed, barred = without_barred(model, asked.labels, lambda label: label.version.patient_id)
    labels = [label for label in allowed if not label.example]
    examples = {}
    if plan.with_example:
        everyone = usable_labels(actor, questions, plan.keys, review_labels=plan.review_labels)
        scored = [label for label in everyone.labels if not questions.questions[label.key].is_written]
        examples = _examples(scored, labels)
    example_patients = {label.version.patient_id for label in examples.values()}
    kept = [label for label in labels if label.version.patient_id not in example_patients]
    if not kept:
        raise Refusal(_("There are no gold labels for these patients and questions. See: ccqa import_labels"))
    set_aside = Counter({RESERVED: len(allowed) - len(labels), USED_AS_EXAMPLE: len(labels) - len(kept)})
    return kept, examples, asked.left_out + barred + set_aside


def _examples(usable: list[GoldLabel], evaluated: list[GoldLabel]) -> dict[str, GoldLabel]:
    """By question, a short labelled record from outside the run, or else one that is then left out of it."""
    inside = {label.version.patient_id for label in evaluated}
    kinds = {label.version.patient.synthetic for label in evaluated}
    sizes = GoldLabel.objects.filter(current=True).annotate(size=Sum(Length("version__patient__documents__text")))
    length = dict(sizes.values_list("pk", "size"))

    def preference(label: GoldLabel) -> tuple[int, ...]:
        patient = label.version.patient
        return (
            not label.example,
            patient.synthetic not in kinds,
            patient.pk in inside,
            label.value == "Unknown",
            length[label.pk],
            label.pk,
        )

    return {
        key: min((label for label in usable if label.key == key), key=preference)
        for key in {label.key for label in evaluated} & {label.key for label in usable}
    }


def _job(run: Run, label: Subject, example: GoldLabel | None, tumours: TumourList) -> Job:
    scope, listed = tumours.put_to_model(Scope(tumour=label.tumour))
    return Job(
        scope=scope.as_dict(),
        tumours=listed,
        version=label.version,
        asked_by=run.created_by,
        purpose=Job.Purpose.EVALUATION,
        priority=Job.Priority.BATCH,
        question_set=run.question_set,
        set_digest=run.set_digest,
        key=label.key,
        text=run.questions.question(label.key).wordings[0],
        model=run.model,
        recipe=run.recipe,
        variant=run.variant,
        example_version=example.version if example else None,
        example_answer=example.value if example else "",
    )
