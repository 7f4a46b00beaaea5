"""What a curator does with a validation. Each step only says what is wanted, and `steps` does the work."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from ccqa_core import tasks
from ccqa_core.errors import Refusal
from patients import access, audit
from patients.audit import Actor
from patients.models import Patient, User
from patients.roles import ANNOTATES, EVALUATES
from qa.answers.language_models.registry import model_named
from qa.answers.models import Job, LanguageModel
from qa.answers.sets import current_set
from qa.catalog.questions import DEFAULT_SET
from qa.evaluation import computations, runs
from qa.evaluation.calibration import MIN_PATIENTS
from qa.evaluation.models import Computation, FollowUp, Run
from qa.review import projects
from qa.review.models import Task
from qa.validation import sampling
from qa.validation.models import DrawnPatient, Look, Validation
from qa.validation.steps import LookStep

Stage = Look.Stage
BATCH, MOST_IN_BATCH = 200, 2000
LOOKS, MOST_LOOKS = 3, 5


@dataclass(frozen=True)
class Plan:
    question_set: str = DEFAULT_SET
    keys: Sequence[str] = ()  # with none, all
    annotators: Sequence[User] = ()  # with none, only the labels that are there count
    batch: int = BATCH
    looks: int = LOOKS
    source: str = ""
    listed_only: bool = False
    labelled_first: bool = False


def start(actor: Actor, plan: Plan) -> Validation:
    """Of the model in use, at the site's limit. A second click joins the first."""
    access.require_role(actor, EVALUATES, "start_validation")
    if not (MIN_PATIENTS <= plan.batch <= MOST_IN_BATCH and 1 <= plan.looks <= MOST_LOOKS):
        message = _("A sample takes %(least)s to %(most)s patients, and a validation at most %(looks)s samples.")
        raise Refusal(message % {"least": MIN_PATIENTS, "most": MOST_IN_BATCH, "looks": MOST_LOOKS})
    _check_annotators(plan.annotators)
    questions = current_set(plan.question_set)
    wanted = {questions.question(key).key for key in plan.keys}
    validation = Validation(
        model=model_named(),
        question_set=questions.name,
        keys=[key for key in questions.questions if key in wanted or not wanted],
        source=plan.source,
        listed_only=plan.listed_only,
        labelled_first=plan.labelled_first,
        batch=plan.batch,
        planned_looks=plan.looks,
        max_error=settings.CCQA_MAX_ERROR,
        error_confidence=settings.CCQA_ERROR_CONFIDENCE,
        created_by=actor.user,
    )
    pool = sampling.candidates(actor, validation)
    pool = sampling.labelled_among(pool, validation) if plan.labelled_first else pool
    # Synthetic patients say nothing about real ones.
    validation.synthetic = not pool.filter(synthetic=False).exists()
    sampling.check_enough(pool.filter(synthetic=validation.synthetic)[:MIN_PATIENTS].count(), validation)
    with transaction.atomic():
        LanguageModel.objects.select_for_update().get(pk=validation.model_id)
        if same := _under_way(actor, validation):
            return same
        validation.save()
        look = validation.looks.create(number=1)
        _order(actor, look, Stage.STARTING, () if plan.labelled_first else plan.annotators)
        audit.record(actor, "start_validation", subject=validation.subject)
    step_of(look)
    return validation


def visible_validations(actor: Actor) -> QuerySet[Validation]:
    """Also to a curator who annotates in one: its page has no label and no answer."""
    access.require_role(actor, EVALUATES, "view_validation")
    hidden = Patient.objects.exclude(pk__in=access.readable_patients(actor))
    foreign = DrawnPatient.objects.filter(patient__in=hidden).values("look__validation")
    return Validation.objects.exclude(pk__in=foreign).select_related("model").order_by("-pk")


def open_validation(actor: Actor, validation_id: int) -> Validation:
    found = visible_validations(actor).filter(pk=validation_id).first()
    return found or access.refuse(actor, "view_validation", subject=f"validation {validation_id}")


def step_of(look: Look) -> Computation | None:
    """The work that the look waits for, begun if need be. None once it waits for none."""
    if look.stage not in (Stage.STARTING, Stage.PUBLISHING) or look.validation.ended_at:
        return None
    task = computations.current(LookStep(look.pk, look.stage))
    look.refresh_from_db()
    return None if task.ready else task


def certify(actor: Actor, validation: Validation, number: int) -> None:
    """Ends the labelling of a look, publishes its labels, and tests the questions."""
    with transaction.atomic():
        look = _held(validation)
        if (look.number, look.stage) != (number, Stage.LABELLING):
            return
        if Task.objects.filter(item__project=look.project, item__project__closed_at=None, saved_at=None).exists():
            raise Refusal(_("The annotators have not finished. To go on without the rest, close their project."))
        _order(actor, look, Stage.PUBLISHING)
        audit.record(actor, "certify", subject=validation.subject)
    step_of(look)


def draw_more(actor: Actor, validation: Validation, number: int, annotators: Sequence[User]) -> None:
    """Begins the look of that number, which must be the next."""
    _check_annotators(annotators)
    with transaction.atomic():
        latest = _held(validation)
        if number <= latest.number:
            return
        if not is_over(latest):
            raise Refusal(_("The last sample has not been tested yet."))
        if not (look := validation.looks.filter(number=latest.number + 1).first()):
            raise Refusal(_("Every planned sample has been drawn."))
        _order(actor, look, Stage.STARTING, annotators)
        audit.record(actor, "draw_more", subject=validation.subject)
    step_of(look)


def is_over(look: Look) -> bool:
    """Whether its test has been made, or could not be."""
    failed = FollowUp.objects.filter(run=look.run_id or 0, step=FollowUp.Step.CALIBRATE, status=FollowUp.Status.FAILED)
    return bool(look.calibrator) or failed.exists()


def try_again(actor: Actor, validation: Validation) -> None:
    """After a step that failed, or a run that was cancelled."""
    with transaction.atomic():
        look = _held(validation)
        if look.run is None:
            _order(actor, look, look.stage)
            LookStep(look.pk, look.stage).computations.filter(status=Computation.Status.FAILED).delete()
        elif not look.calibrator:
            runs.resume_run(actor, look.run)
            # Calibrating by hand on the run's page takes the place of the planned step, and may set another limit.
            Run.objects.filter(pk=look.run.pk).update(max_error=validation.max_error)
            look.run.follow_ups.get_or_create(step=FollowUp.Step.CALIBRATE)
    step_of(look)


@transaction.atomic
def end(actor: Actor, validation: Validation) -> None:
    """Its certificates and published labels stay."""
    if not Validation.objects.filter(pk=validation.pk, ended_at=None).update(ended_at=timezone.now()):
        return
    look = validation.latest_look
    if look.project and not look.project.closed_at:
        projects.close_project(actor, look.project)
    tasks.cancel(Job.objects.filter(pk__in=look.jobs))
    tasks.cancel(FollowUp.objects.filter(run=look.run, status=FollowUp.Status.QUEUED))
    audit.record(actor, "end_validation", subject=validation.subject)


def _held(validation: Validation) -> Look:
    if Validation.objects.select_for_update().get(pk=validation.pk).ended_at:
        raise Refusal(_("This validation has been ended."))
    return validation.latest_look


def _order(actor: Actor, look: Look, stage: str, annotators: Sequence[User] = ()) -> None:
    look.stage, look.asked_by, look.asked_from = stage, actor.user, actor.address
    look.save(update_fields=["stage", "asked_by", "asked_from"])
    look.annotators.add(*annotators)


def _check_annotators(annotators: Sequence[User]) -> None:
    if not all(user.has_role(ANNOTATES) for user in annotators):
        raise Refusal(_("Everyone chosen must have the role annotator."))


def _under_way(actor: Actor, new: Validation) -> Validation | None:
    """The same one, if it has just been started. Refuses another that shares a question with one at work."""
    alike = visible_validations(actor).filter(
        model=new.model, question_set=new.question_set, synthetic=new.synthetic, source=new.source, ended_at=None
    )
    for other in alike:
        if set(other.keys).isdisjoint(new.keys) or is_over(look := other.latest_look):
            continue
        fields = ("keys", "batch", "listed_only", "labelled_first", "created_by_id")
        if look.number == 1 and all(getattr(other, name) == getattr(new, name) for name in fields):
            return other
        message = _("Validation %(number)s is at work on some of these questions. Finish it or end it first.")
        raise Refusal(message % {"number": other.pk})
    return None
