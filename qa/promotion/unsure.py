"""The unlabelled patients that a model is least sure of, and sending them to be labelled."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from django.contrib.humanize.templatetags.humanize import intcomma
from django.db import transaction
from django.db.models import Avg, Exists, Max, OuterRef, Q, QuerySet
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients import access, audit
from patients.audit import Actor
from patients.models import Patient, RecordVersion
from patients.roles import EVALUATES
from qa.answers.language_models.registry import model_named
from qa.answers.models import Answer, Job, LanguageModel
from qa.answers.sets import current_version
from qa.catalog.question_sets import QuestionSet
from qa.evaluation.models import Pick
from qa.facts.set_jobs import ensure_answers
from qa.review.models import GoldLabel, Project, ProjectItem
from qa.review.projects import ProjectPlan, create_project

MAX_SHOWN = 500
MAX_QUEUED = 2000
DOUBTS_NAMED = 3


@dataclass(frozen=True)
class Doubt:
    patient: Patient
    # The mean over the patient's answers. None unless all are calibrated: a raw score is no confidence.
    confidence: float | None
    answers: int
    # Of the least sure answers, the least sure first.
    keys: list[str]


@dataclass(frozen=True)
class Pool:
    """The patients that nobody has labelled or is labelling, and what the model in use has said of them."""

    actor: Actor
    model: LanguageModel
    questions: QuestionSet
    keys: list[str]
    patients: QuerySet[Patient]

    @property
    def jobs(self) -> QuerySet[Job]:
        """About the whole record as it is now, or about one of its tumours."""
        newer = RecordVersion.objects.filter(
            patient=OuterRef("version__patient"), number__gt=OuterRef("version__number")
        )
        return Job.objects.filter(
            ~Exists(newer),
            Q(scope={}) | Q(scope__has_key="tumour", listed=False),
            version__patient__in=self.patients,
            purpose=Job.Purpose.CHART,
            model=self.model,
            question_set=self.questions.name,
            key__in=self.keys,
        )

    def having(self, *statuses: str) -> QuerySet[Patient]:
        return self.patients.filter(pk__in=self.jobs.filter(status__in=statuses).values("version__patient"))

    @property
    def unasked(self) -> QuerySet[Patient]:
        """With those whose questions all failed."""
        return self.patients.exclude(pk__in=self.having(Job.Status.DONE, *Job.PENDING))

    def counts(self) -> dict[str, int]:
        return {
            "unlabelled": self.patients.count(),
            "answered": self.having(Job.Status.DONE).count(),
            "waiting": self.having(*Job.PENDING).count(),
            "unasked": self.unasked.count(),
            "failed": self.unasked.filter(pk__in=self.having(Job.Status.FAILED)).count(),
        }


def open_pool(actor: Actor, questions: QuestionSet, keys: Sequence[str] = ()) -> Pool:
    """With no `keys`, the questions that the site labels, or all. Synthetic patients count only with no real ones."""
    access.require_role(actor, EVALUATES, "view_unsure")
    visible = access.visible_patients(actor)
    labels = GoldLabel.objects.filter(current=True, from_review=False)
    wanted = {questions.question(key).key for key in keys} or set(
        labels.filter(question_set=questions.name, version__patient__in=visible)
        .values_list("key", flat=True)
        .distinct()
    )
    being_labelled = ProjectItem.objects.filter(project__closed_at=None).values("version__patient")
    patients = (
        visible.filter(pick=None, merged_into=None, synthetic=not visible.filter(synthetic=False).exists())
        .exclude(pk__in=labels.values("version__patient"))
        .exclude(pk__in=being_labelled)
    )
    ordered = [key for key in questions.questions if key in wanted] or list(questions.questions)
    return Pool(actor, model_named(), questions, ordered, patients)


def least_sure(pool: Pool, count: int) -> list[Doubt]:
    """By the mean confidence of each patient's newest answers. No answer is told, so that labelling stays blind."""
    _check_count(count, MAX_SHOWN)
    done = pool.jobs.filter(status=Job.Status.DONE)
    newest = done.values("version", "key", "scope").annotate(last=Max("pk")).values("last")
    answers = Answer.objects.filter(job__in=newest, confidence__isnull=False)
    means = answers.values_list("job__version__patient").annotate(mean=Avg("confidence"))
    ranked = dict(means.order_by("mean", "job__version__patient")[:count])
    own = defaultdict(list)
    shown = answers.filter(job__version__patient__in=ranked).order_by("confidence", "pk")
    for patient, key, calibrator in shown.values_list("job__version__patient", "job__key", "calibrator"):
        own[patient].append((key, calibrator))
    patients = pool.patients.in_bulk(ranked)
    audit.record_each(pool.actor, "view_unsure", [each.public_id for each in patients.values()])
    return [
        Doubt(
            patients[pk],
            mean if all(calibrator for _key, calibrator in own[pk]) else None,
            len(own[pk]),
            list(dict.fromkeys(key for key, _calibrator in own[pk]))[:DOUBTS_NAMED],
        )
        for pk, mean in ranked.items()
        if pk in patients
    ]


def queue_answers(pool: Pool, count: int) -> int:
    """For that many patients with no answers, drawn at random, behind clinicians' questions. Returns how many."""
    _check_count(count, MAX_QUEUED)
    version = current_version(pool.questions.name)
    drawn = list(pool.unasked.order_by("?").values_list("public_id", flat=True)[:count])
    for patient in drawn:
        ensure_answers(pool.actor, patient, version, pool.keys)
    return len(drawn)


def start_project(pool: Pool, plan: ProjectPlan) -> Project:
    """Its patients are recorded as picked, for good."""
    patients = list(pool.patients.filter(public_id__in=plan.patients))
    if len(patients) < len(set(plan.patients)):
        raise Refusal(_("Some of these patients have been labelled or picked meanwhile. Choose again."))
    with transaction.atomic():
        project = create_project(pool.actor, replace(plan, question_set=pool.questions.name, keys=pool.keys))
        picks = (Pick(patient=each, model=pool.model, project=project, created_by=pool.actor.user) for each in patients)
        Pick.objects.bulk_create(picks, ignore_conflicts=True)
        audit.record_each(pool.actor, "pick_patient", [each.public_id for each in patients], subject=project.task_name)
    return project


def _check_count(count: int, most: int) -> None:
    if not 1 <= count <= most:
        raise Refusal(_("The number of patients must be from 1 to %(most)s.") % {"most": intcomma(most)})
