"""The work of a look, done in the background: sending its patients out, and starting its run."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from ccqa_core import tasks
from ccqa_core.errors import Refusal
from ccqa_core.tasks import Claim
from patients import access
from patients.audit import Actor
from patients.models import Patient
from qa.answers.models import Job
from qa.catalog.question_sets import QuestionSet
from qa.catalog.recipes import Variant
from qa.evaluation import runs
from qa.evaluation.computations import Work
from qa.evaluation.gold_labels import sifted, usable_labels
from qa.evaluation.models import Computation
from qa.facts.set_jobs import cells_of
from qa.facts.tumours import tumours_by_patient
from qa.review import projects
from qa.review.gold import before_mending
from qa.review.models import GoldLabel, Project
from qa.validation import sampling
from qa.validation.models import AskedAhead, Look, Validation

Stage = Look.Stage


@dataclass(frozen=True)
class LookStep(Work):
    """Takes a look on from a stage. It is all or nothing, and a second time does nothing."""

    look_id: int
    stage: str

    def inputs(self) -> object:
        return None

    def is_small(self) -> bool:
        most, keys = runs.MOST_SMALL_ITEMS, Look.objects.get(pk=self.look_id).validation.keys
        return Patient.objects.all()[: most + 1].count() * len(keys) <= most

    def compute(self, claim: Claim[Computation]) -> dict[str, Any]:
        take_step(self.look_id, self.stage)
        return {}


def take_step(look_id: int, stage: str) -> None:
    look = Look.objects.get(pk=look_id)
    drawn = Patient.objects.filter(draws__look__validation=look.validation_id)
    if drawn.exclude(pk__in=access.readable_patients(look.actor)).exists():
        access.refuse(look.actor, "view_validation", subject=look.validation.subject)
    with transaction.atomic():
        validation = Validation.objects.select_for_update().get(pk=look.validation_id)
        look = validation.looks.get(pk=look_id)
        if look.stage != stage or validation.ended_at:
            return
        if not validation.live_keys:
            raise Refusal(_("Its questions are no longer in the set."))
        if look.stage == Stage.STARTING:
            _send_out(look.actor, validation, look)
        if look.stage == Stage.PUBLISHING:
            _start_run(look.actor, validation, look)
        look.save(update_fields=["stage", "project", "run"])


def _send_out(actor: Actor, validation: Validation, look: Look) -> None:
    """Patients who have their labels already go to the model alone."""
    if validation.population is None:
        sampling.draw(actor, validation)
    questions, keys, patients = validation.questions, validation.live_keys, _patients(look)
    labels = usable_labels(actor, questions, patients=patients, by_tumour=True).labels
    complete, annotators = _fully_labelled(labels, questions, keys), list(look.annotators.all())
    unlabelled = [each for each in patients if each not in complete]
    if not (unlabelled and annotators):
        look.stage = Stage.PUBLISHING
        return
    name = _("Validation %(number)s, sample %(look)s") % {"number": validation.pk, "look": look.number}
    plan = projects.ProjectPlan(
        name, unlabelled, annotators, Project.Design.SINGLE, projects.SAMPLE_GAP_DAYS, questions.name, keys
    )
    look.project, look.stage = projects.create_project(actor, plan), Stage.LABELLING
    subjects: list[runs.Subject] = [*look.project.items.select_related("version__patient").order_by("pk")]
    subjects += [each for each in labels if each.key in keys and each.version.patient.public_id in complete]
    queued = runs.ask_ahead(actor, _run_options(validation), subjects, validation.subject)
    AskedAhead.objects.bulk_create((AskedAhead(look=look, job=job) for job in queued), 500)


def _start_run(actor: Actor, validation: Validation, look: Look) -> None:
    if look.project:
        projects.close_project(actor, look.project)
    if Patient.objects.filter(draws__look=look).exclude(pk__in=access.visible_patients(actor)).exists():
        raise Refusal(_("You are annotating some of these patients in another project. Close that one first."))
    if look.project:
        projects.publish(actor, look.project)
    labels, left_out = _labels_so_far(actor, validation, look)
    if not labels:
        raise Refusal(_("None of these patients has a label for these questions. Import some, or end the validation."))
    look.run = runs.start_run_on(actor, _run_options(validation), labels, left_out, _asked_in(validation))
    look.stage = Stage.RUN
    tasks.cancel(Job.objects.filter(asked_ahead__look=look, item=None))


def _labels_so_far(actor: Actor, validation: Validation, look: Look) -> tuple[list[GoldLabel], Counter[str]]:
    """As first labelled. An earlier look's stay as that one had them, whatever has been done to them since."""
    questions, keys = validation.questions, validation.live_keys
    new = usable_labels(actor, questions, keys, _patients(look), by_tumour=True)
    labels, left_out = [before_mending(label) for label in _by_tumour_first(new.labels)], new.left_out
    if (before := validation.looks.filter(number=look.number - 1).first()) and before.run:
        labels += [
            item.label
            for item in before.run.items.filter(label__key__in=keys).select_related("label__version__patient")
        ]
        left_out += before.run.left_out
    usable = sifted(labels, questions, keys, by_tumour=True)
    kept = [label for label in usable.labels if not label.example]
    return kept, left_out + usable.left_out + Counter({runs.RESERVED: len(usable.labels) - len(kept)})


def _patients(look: Look) -> list[UUID]:
    """One who has been merged into another since the draw no longer has a record to label."""
    drawn = Patient.objects.filter(draws__look=look)
    if look.stage == Stage.STARTING:
        drawn = drawn.filter(merged_into=None)
    return list(drawn.order_by("draws__pk").values_list("public_id", flat=True))


def _fully_labelled(labels: Sequence[GoldLabel], questions: QuestionSet, keys: Sequence[str]) -> set[UUID]:
    """Of a patient with several tumours, each must be."""
    tumours = tumours_by_patient({label.version.patient_id for label in labels})
    answers: dict[Patient, dict[int, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
    for label in labels:
        patient = label.version.patient
        answers[patient][label.tumour if tumours[patient.pk].several else 0][label.key] = label.value
    return {
        patient.public_id
        for patient, own in answers.items()
        if all(
            key in own[scope.tumour] or questions.excluded_by(key, own[0] | own[scope.tumour])
            for scope, key in cells_of(questions, tumours[patient.pk], keys)
            if key in keys
        )
    }


def _by_tumour_first(labels: Sequence[GoldLabel]) -> list[GoldLabel]:
    """A label of the whole record gives way to those of its tumours, as it may be of either."""
    apart = {(label.version.patient_id, label.key) for label in labels if label.tumour}
    return [label for label in labels if label.tumour or (label.version.patient_id, label.key) not in apart]


def _asked_in(validation: Validation) -> QuerySet[Job]:
    return Job.objects.filter(Q(asked_ahead__look__validation=validation) | Q(item__run__look__validation=validation))


def _run_options(validation: Validation) -> runs.RunOptions:
    """With passages, as clinicians ask."""
    return runs.RunOptions(
        model=validation.model.name,
        question_set=validation.question_set,
        variant=Variant(),
        calibrate_when_done=True,
        max_error=validation.max_error,
        error_confidence=validation.look_confidence,
        keeps_labels=True,
    )
