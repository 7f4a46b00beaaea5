"""Runs of free questions with known answers. They are asked as a clinician's are, but give way to all other work."""

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from ccqa_core import tasks
from ccqa_core.errors import Refusal
from patients import access, audit
from patients.audit import Actor
from patients.importers.files import InputFile
from patients.models import RecordVersion
from patients.roles import EVALUATES
from qa.answers.language_models.registry import model_named
from qa.answers.models import Job
from qa.answers.queue import jobs
from qa.catalog.recipes import recipe
from qa.evaluation.models import QuestionItem, QuestionRun
from qa.evaluation.question_file import read_questions


def start(
    actor: Actor,
    file: InputFile,
    model_name: str | None = None,
    recipe_name: str | None = None,
    source: str | None = None,
) -> QuestionRun:
    access.require_role(actor, EVALUATES, "evaluate")
    model = model_named(model_name)
    recipe_name = recipe(recipe_name or model.recipe).name
    lines, rejected = read_questions(file)
    versions: dict[str, RecordVersion] = {}
    for line in lines:
        try:
            if line.identifier not in versions:
                patient = access.open_patient(actor, access.identify(actor, line.identifier, source), "evaluate")
                versions[line.identifier] = patient.current_version()
        except Refusal as refusal:
            rejected.append({"where": line.where, "reason": str(refusal)})
    if not (lines := [line for line in lines if line.identifier in versions]):
        raise Refusal(_("No question can be asked. At %(where)s: %(reason)s") % rejected[0])
    shared = {"model": model, "recipe": recipe_name}
    with transaction.atomic():
        run = QuestionRun.objects.create(rejected=rejected, created_by=actor.user, **shared)
        queued = Job.objects.bulk_create(
            Job(
                version=versions[line.identifier],
                text=line.question,
                asked_by=actor.user,
                purpose=Job.Purpose.EVALUATION,
                priority=Job.Priority.BATCH,
                **shared,
            )
            for line in lines
        )
        QuestionItem.objects.bulk_create(
            QuestionItem(run=run, job=job, expected=line.expected, evidence=line.evidence)
            for job, line in zip(queued, lines, strict=True)
        )
        transaction.on_commit(lambda: jobs.wake_worker(queued[0].pk))
    return run


def visible(actor: Actor) -> QuerySet[QuestionRun]:
    """A run is about its patients, so it is seen only by those who may see them all."""
    foreign = QuestionItem.objects.exclude(job__version__patient__in=access.visible_patients(actor))
    return QuestionRun.objects.exclude(pk__in=foreign.values("run")).select_related("model")


def open_run(actor: Actor, run_id: int) -> QuestionRun:
    access.require_role(actor, EVALUATES, "view_run")
    run = visible(actor).filter(pk=run_id).first() if abs(run_id) < 2**63 else None
    return run or access.refuse(actor, "view_run", subject=f"free-question run {run_id}")


def cancel(actor: Actor, run: QuestionRun) -> None:
    tasks.cancel(run.jobs)
    audit.record(actor, "cancel_run", subject=f"free-question run {run.pk}")
