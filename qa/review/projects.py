"""A curator's side of annotation: setting a project up, its agreement, and making gold of it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Count, Exists, OuterRef, Prefetch, QuerySet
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
from qa.review import assignments
from qa.review.gold import LabelTarget, set_gold
from qa.review.models import GoldLabel, Project, ProjectItem, Task
from qa.stats.agreement import kappa, raw_agreement

DOUBLED_PERCENT = 20
# Least days before a lone annotator labels a patient again: in one pass, and in two whole rounds.
SAMPLE_GAP_DAYS, ROUND_GAP_DAYS = 3, 60


@dataclass(frozen=True)
class ProjectPlan:
    name: str
    patients: Sequence[UUID]
    annotators: Sequence[User]
    design: str = Project.Design.PANEL
    gap_days: int = 0
    question_set: str = DEFAULT_SET
    keys: Sequence[str] = ()
    doubled_percent: int = DOUBLED_PERCENT


@dataclass(frozen=True)
class Labelled:
    item: ProjectItem
    tasks: list[Task]

    @property
    def values(self) -> list[str]:
        return [task.value for task in self.tasks]

    @property
    def doubled(self) -> bool:
        return len(self.tasks) > 1

    @property
    def state(self) -> str:
        if not all(self.values):
            return "unfinished"
        if self.item.settled_value:
            return "settled"
        if not self.doubled:
            return "single"
        return "agreed" if len(set(self.values)) == 1 else "disagreed"

    @property
    def verdict(self) -> str:
        """Empty for an item that is left out."""
        if self.state in ("agreed", "single"):
            return self.values[0]
        return self.item.settled_value if self.state == "settled" else ""

    @property
    def gold(self) -> str:
        return "" if self.verdict == NOT_APPLICABLE else self.verdict

    @property
    def unpublished(self) -> bool:
        return (self.verdict, self.item.example) != (self.item.published_value, self.item.published_example)


def gap_for(design: str, days: int | None) -> int:
    """The least days between rounds, from those asked for, if any."""
    if design == Project.Design.PANEL:
        return 0
    return days if days is not None else SAMPLE_GAP_DAYS if design == Project.Design.SINGLE else ROUND_GAP_DAYS


def create_project(actor: Actor, plan: ProjectPlan) -> Project:
    access.require_role(actor, EVALUATES, "create_project")
    version = current_version(plan.question_set)
    questions = version.question_set
    wanted = {questions.question(key).key for key in plan.keys}
    keys = [key for key in questions.asking_order if key in wanted or not wanted]
    if not (keys and plan.patients):
        raise Refusal(_("A project needs at least one patient and one question."))
    if not all(user.has_role(ANNOTATES) for user in plan.annotators):
        raise Refusal(_("Everyone chosen must have the role annotator."))
    if not 1 <= plan.doubled_percent <= 100:
        raise Refusal(_("Between 1 and 100 patients in a hundred can be labelled twice."))
    project = Project(
        name=plan.name,
        set_digest=version.digest,
        design=plan.design,
        gap_days=plan.gap_days,
        doubled_percent=plan.doubled_percent if plan.design == Project.Design.SINGLE else 100,
        keys=keys,
        created_by=actor.user,
    )
    team = list(dict.fromkeys(plan.annotators))
    assignments.check_room(project, team, len(plan.patients))
    patients = [access.open_record(actor, each, "create_project") for each in dict.fromkeys(plan.patients)]
    with transaction.atomic():
        project.save()
        project.annotators.set(team)
        assignments.assign(project, team, patients)
    return project


def add_patients(actor: Actor, project: Project, patient_ids: Sequence[UUID]) -> int:
    """Their records are frozen as they are now. Returns how many were not in the project already."""
    access.require_role(actor, EVALUATES, "create_project")
    _hold_open(project)
    present = project.items.values_list("version__patient__public_id", flat=True).distinct()
    wanted, team = set(patient_ids) - set(present), assignments.team_of(project)
    assignments.check_room(project, team, len(wanted))
    patients = [
        access.open_record(actor, each, "create_project", subject=project.task_name)
        for each in dict.fromkeys(patient_ids)
        if each in wanted
    ]
    with transaction.atomic():
        _hold_open(project)
        added_meanwhile = set(present.all())
        new = [patient for patient in patients if patient.public_id not in added_meanwhile]
        assignments.assign(project, team, new)
    return len(new)


def _hold_open(project: Project) -> None:
    """A write, so that changes to who labels what take turns."""
    if not Project.objects.filter(pk=project.pk, closed_at=None).update(closed_at=None):
        raise Refusal(_("The project is closed."))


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
    """Of the items that are labelled more than once: by question, and under "" for all together.

    Pooled over questions, kappa would only flatter.
    """
    groups = defaultdict(list)
    for each in labelled:
        groups[each.item.key].append(each)
    figures = {}
    for key, group in [*groups.items(), ("", list(labelled))]:
        doubled = [each for each in group if each.doubled]
        finished = [each for each in doubled if each.state != "unfinished"]
        ratings = [each.values for each in finished]
        figures[key] = {
            "total": len(doubled),
            "finished": len(ratings),
            "agreement": raw_agreement(ratings),
            "kappa": _kappa(finished) if key else None,
            "disagreed": sum(len(set(values)) > 1 for values in ratings),
            "settled": sum(each.state == "settled" for each in doubled),
        }
    return figures


def _kappa(finished: Sequence[Labelled]) -> float | None:
    ratings = [each.values for each in finished]
    if len({tuple(task.annotator_id for task in each.tasks) for each in finished}) > 1:
        # Where the raters vary, nobody is the first. Cohen's over both orders is Fleiss's.
        ratings += [values[::-1] for values in ratings]
    return kappa(ratings)


def settle(actor: Actor, project: Project, item_id: int, typed: str, example: bool) -> None:
    """With nothing typed, a disagreement stays left out."""
    (labelled,) = labelled_items(actor, project, pk=item_id)
    item = labelled.item
    access.open_patient(actor, item.version.patient.public_id, "settle_label", subject=project.task_name)
    if labelled.state == "unfinished":
        raise Refusal(_("The annotators have not finished this item."))
    mark_settled(actor, labelled, typed and item.label_meant(typed), example)


def mark_settled(actor: Actor, labelled: Labelled, value: str, example: bool) -> None:
    item = labelled.item
    item.settled_value = "" if set(labelled.values) == {value} else value
    item.settled_by, item.example = actor.user if item.settled_value else None, example
    item.save(update_fields=["settled_value", "settled_by", "example"])


def publish(actor: Actor, project: Project) -> int:
    """Makes gold labels of the verdicts, and takes back those since left out. Returns how many stand."""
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
        if not labelled.gold:
            # "Does not apply" speaks against any label. Leaving an item out takes back only its own.
            (current if labelled.verdict else current.filter(pk=item.label_id or 0)).update(current=False)
        elif set_gold(actor, target, labelled.gold, GoldLabel.Origin(labelled.state)):
            item.label = current.get()
    if labelled.gold and (item.example or item.published_example):
        current.update(example=item.example)
    item.published_value, item.published_example = labelled.verdict, item.example
    item.save()


@transaction.atomic
def hand_over(actor: Actor, project: Project, leaver: User, successor: User) -> None:
    """Gives an annotator's unlabelled items to someone new to the project or, in one pass, to any other."""
    if project.design == Project.Design.REPEAT:
        raise Refusal(_("Two blind rounds are one annotator's, and cannot be handed over."))
    _hold_open(project)
    if project.design == Project.Design.SINGLE:
        if not successor.has_role(ANNOTATES) or successor == leaver:
            raise Refusal(_("The successor must be another annotator."))
    elif not successor.has_role(ANNOTATES) or successor.tasks.filter(item__project=project).exists():
        raise Refusal(_("The successor must be an annotator who is not yet in this project."))
    assignments.reassign(project, leaver, successor)
    audit.record(actor, "hand_over", subject=f"{project.task_name}, to user {successor.pk}")


def seen_beforehand(project: Project) -> int:
    """About how many of its patients someone who labels them had been shown answers."""
    tasks = Task.objects.filter(item__project=project)
    own = tasks.filter(annotator=OuterRef("user"), item__version__patient=OuterRef("answer__job__version__patient"))
    shown = ShownAnswer.objects.filter(Exists(own), user__in=tasks.values("annotator"))
    return 0 if project.closed_at else shown.values("answer__job__version__patient").distinct().count()


@transaction.atomic
def close_project(actor: Actor, project: Project) -> None:
    """Ends the annotators' access, and with it their blinding."""
    Project.objects.filter(pk=project.pk, closed_at=None).update(closed_at=timezone.now())
    Grant.objects.filter(task=project.task_name).delete()
    Task.objects.filter(item__project=project, draft__isnull=False).update(draft=None)
    audit.record(actor, "close_project", subject=project.task_name)
