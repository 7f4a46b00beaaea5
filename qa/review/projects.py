"""A curator's side of annotation: setting a project up, its agreement, and making gold of it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.contrib.humanize.templatetags.humanize import intcomma
from django.db import transaction
from django.db.models import Count, Prefetch, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients import access, audit
from patients.audit import Actor
from patients.models import Grant, User
from patients.roles import ANNOTATES, EVALUATES
from qa.answers.sets import current_version
from qa.catalog.questions import DEFAULT_SET, NOT_APPLICABLE
from qa.facts.models import ShownAnswer
from qa.facts.set_jobs import cells_of
from qa.facts.tumours import tumours_by_patient
from qa.review.gold import LabelTarget, set_gold
from qa.review.models import GoldLabel, Project, ProjectItem, Task
from qa.stats.agreement import kappa, raw_agreement

MAX_TASKS = 100_000


@dataclass(frozen=True)
class ProjectPlan:
    name: str
    patients: Sequence[UUID]
    annotators: Sequence[User]
    design: str = Project.Design.PANEL
    gap_days: int = 0
    question_set: str = DEFAULT_SET
    keys: Sequence[str] = ()


@dataclass(frozen=True)
class Labelled:
    item: ProjectItem
    tasks: list[Task]

    @property
    def values(self) -> list[str]:
        return [task.value for task in self.tasks]

    @property
    def state(self) -> str:
        if not all(self.values):
            return "unfinished"
        if self.item.settled_value:
            return "settled"
        return "agreed" if len(set(self.values)) == 1 else "disagreed"

    @property
    def verdict(self) -> str:
        """Empty for an item that is left out."""
        return {"settled": self.item.settled_value, "agreed": self.values[0]}.get(self.state, "")

    @property
    def gold(self) -> str:
        return "" if self.verdict == NOT_APPLICABLE else self.verdict

    @property
    def unpublished(self) -> bool:
        return (self.verdict, self.item.example) != (self.item.published_value, self.item.published_example)


def create_project(actor: Actor, plan: ProjectPlan) -> Project:
    access.require_role(actor, EVALUATES, "create_project")
    version = current_version(plan.question_set)
    questions = version.question_set
    wanted = {questions.question(key).key for key in plan.keys}
    keys = [key for key in questions.asking_order if key in wanted or not wanted]
    raters = _raters(plan)
    if not (keys and plan.patients):
        raise Refusal(_("A project needs at least one patient and one question."))
    if len(keys) * len(plan.patients) * len(raters) > MAX_TASKS:
        raise Refusal(_("A project takes at most %(most)s labels. Split it.") % {"most": intcomma(MAX_TASKS)})
    patients = [access.open_record(actor, each, "create_project") for each in dict.fromkeys(plan.patients)]
    with transaction.atomic():
        project = Project.objects.create(
            name=plan.name, set_digest=version.digest, design=plan.design, gap_days=plan.gap_days, created_by=actor.user
        )
        frozen = [patient.current_version() for patient in patients]
        tumours = tumours_by_patient([patient.pk for patient in patients])
        drafts = (
            ProjectItem(project=project, version=each, key=key, tumour=scope.tumour)
            for each in frozen
            for scope, key in cells_of(questions, tumours[each.patient_id], keys)
            if key in keys
        )
        items = ProjectItem.objects.bulk_create(drafts, 500)
        tasks = (
            Task(item=item, annotator=user, round=number, opens_at=project.created_at if number == 1 else None)
            for item in items
            for user, number in raters
        )
        Task.objects.bulk_create(tasks, 500)
        grants = (
            Grant(user=user, patient=each, task=project.task_name) for user in set(plan.annotators) for each in patients
        )
        Grant.objects.bulk_create(grants, 500)
    return project


def projects_for(actor: Actor) -> QuerySet[Project]:
    access.require_role(actor, EVALUATES, "view_project")
    foreign = ProjectItem.objects.exclude(version__patient__in=access.readable_patients(actor))
    return Project.objects.exclude(pk__in=foreign.values("project")).order_by("-pk")


def open_project(actor: Actor, project_id: int) -> Project:
    """Gives the project's progress. Its labels need `labelled_items`."""
    project = projects_for(actor).filter(pk=project_id).first()
    return project or access.refuse(actor, "view_project", subject=f"annotation project {project_id}")


def is_blinded(actor: Actor, project: Project) -> bool:
    """A curator who is annotating any of its patients, here or in another project."""
    return project.items.exclude(version__patient__in=access.visible_patients(actor)).exists()


def labelled_items(actor: Actor, project: Project, **only: Any) -> list[Labelled]:
    if is_blinded(actor, project):
        access.refuse(actor, "view_labels", subject=project.task_name)
    tasks = Prefetch("tasks", Task.objects.select_related("annotator").order_by("annotator_id", "round"))
    items = project.items.filter(**only).select_related("version__patient").prefetch_related(tasks).order_by("pk")
    return [Labelled(item, list(item.tasks.all())) for item in items]


def progress_of(project: Project) -> list[dict[str, Any]]:
    tasks = Task.objects.filter(item__project=project).values("annotator__username", "round")
    return [
        dict(row)
        for row in tasks.annotate(total=Count("pk"), done=Count("saved_at")).order_by("annotator__username", "round")
    ]


def agreement_of(labelled: Sequence[Labelled]) -> dict[str, dict[str, Any]]:
    """By question, and under "" for all together. Pooled over questions, kappa would only flatter."""
    groups = defaultdict(list)
    for each in labelled:
        groups[each.item.key].append(each)
    figures = {}
    for key, group in [*groups.items(), ("", list(labelled))]:
        ratings = [each.values for each in group if each.state != "unfinished"]
        figures[key] = {
            "total": len(group),
            "finished": len(ratings),
            "agreement": raw_agreement(ratings),
            "kappa": kappa(ratings) if key else None,
            "disagreed": sum(len(set(values)) > 1 for values in ratings),
            "settled": sum(each.state == "settled" for each in group),
        }
    return figures


def settle(actor: Actor, project: Project, item_id: int, typed: str, example: bool) -> None:
    """With nothing typed, a disagreement stays left out."""
    (labelled,) = labelled_items(actor, project, pk=item_id)
    item = labelled.item
    access.open_patient(actor, item.version.patient.public_id, "settle_label", subject=project.task_name)
    if labelled.state == "unfinished":
        raise Refusal(_("The annotators have not finished this item."))
    value = typed and item.label_meant(typed)
    item.settled_value = "" if set(labelled.values) == {value} else value
    item.settled_by, item.example = actor.user if item.settled_value else None, example
    item.save()


def publish(actor: Actor, project: Project) -> int:
    """Makes gold labels of what was agreed or settled, and takes back those since left out. Returns how many stand."""
    everything = labelled_items(actor, project)
    with transaction.atomic():
        for each in everything:
            if each.unpublished:
                _publish(actor, each)
        patients = {each.item.version.patient.public_id for each in everything}
        audit.record_each(actor, "publish_labels", patients, subject=project.task_name)
    return sum(bool(each.gold) for each in everything)


def target_of(item: ProjectItem) -> LabelTarget:
    return LabelTarget(item.version, item.project.questions.name, item.question, item.tumour)


def _publish(actor: Actor, labelled: Labelled) -> None:
    item, target = labelled.item, target_of(labelled.item)
    current = target.labels.filter(current=True, from_review=False)
    if labelled.verdict != item.published_value:
        origin = GoldLabel.Origin.SETTLED if labelled.state == "settled" else GoldLabel.Origin.AGREED
        if not labelled.gold:
            # "Does not apply" speaks against any label. Leaving an item out takes back only its own.
            (current if labelled.verdict else current.filter(pk=item.label_id or 0)).update(current=False)
        elif set_gold(actor, target, labelled.gold, origin):
            item.label = current.get()
    if labelled.gold and (item.example or item.published_example):
        current.update(example=item.example)
    item.published_value, item.published_example = labelled.verdict, item.example
    item.save()


@transaction.atomic
def hand_over(actor: Actor, project: Project, leaver: User, successor: User) -> None:
    """Gives an annotator's unlabelled items to someone new to the project."""
    tasks = Task.objects.filter(item__project=project)
    if project.closed_at or project.design == Project.Design.REPEAT:
        raise Refusal(_("Only an open project with several annotators can be handed over."))
    if not successor.has_role(ANNOTATES) or tasks.filter(annotator=successor).exists():
        raise Refusal(_("The successor must be an annotator who is not yet in this project."))
    tasks.filter(annotator=leaver, saved_at=None).update(annotator=successor)
    patients = tasks.filter(annotator=successor).values_list("item__version__patient", flat=True).distinct()
    Grant.objects.bulk_create(Grant(user=successor, patient_id=each, task=project.task_name) for each in patients)
    Grant.objects.filter(user=leaver, task=project.task_name).delete()
    audit.record(actor, "hand_over", subject=f"{project.task_name}, to user {successor.pk}")


def seen_beforehand(project: Project) -> int:
    """How many of its patients' answers one of its annotators had been shown before it began."""
    tasks = Task.objects.filter(item__project=project)
    shown = ShownAnswer.objects.filter(
        user__in=tasks.values("annotator"), answer__job__version__patient__in=tasks.values("item__version__patient")
    )
    return 0 if project.closed_at else shown.values("answer__job__version__patient").distinct().count()


@transaction.atomic
def close_project(actor: Actor, project: Project) -> None:
    """Ends the annotators' access, and with it their blinding."""
    Project.objects.filter(pk=project.pk, closed_at=None).update(closed_at=timezone.now())
    Grant.objects.filter(task=project.task_name).delete()
    audit.record(actor, "close_project", subject=project.task_name)


def _raters(plan: ProjectPlan) -> list[tuple[User, int]]:
    annotators = list(dict.fromkeys(plan.annotators))
    if not all(user.has_role(ANNOTATES) for user in annotators):
        raise Refusal(_("Everyone chosen must have the role annotator."))
    if plan.design == Project.Design.REPEAT:
        if len(annotators) != 1:
            raise Refusal(_("Two blind rounds take exactly one annotator."))
        return [(annotators[0], 1), (annotators[0], 2)]
    if len(annotators) < 2:
        raise Refusal(_("Choose two annotators or more, or let one label in two blind rounds."))
    return [(user, 1) for user in annotators]
