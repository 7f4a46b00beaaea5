"""Who labels which of a project's patients, and in which round."""

import datetime as dt
import math
import random
from collections import Counter
from collections.abc import Iterable, Sequence

from django.contrib.humanize.templatetags.humanize import intcomma
from django.db.models import Count, Max, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients.models import Grant, Patient, User
from patients.roles import ANNOTATES
from qa.facts.set_jobs import cells_of
from qa.facts.tumours import tumours_by_patient
from qa.review.models import Project, ProjectItem, Task

MAX_TASKS = 100_000

# An annotator, and the round in which they label a patient.
Rater = tuple[User, int]


def team_of(project: Project) -> list[User]:
    """Without those who have lost the role, or whose access to the project an administrator has revoked."""
    granted = Grant.objects.filter(task=project.task_name).values("user")
    revoked = _tasks(project).exclude(annotator__in=granted).values("annotator")
    members = project.annotators.filter(is_active=True).exclude(pk__in=revoked).order_by("pk")
    return [user for user in members if user.has_role(ANNOTATES)]


def check_room(project: Project, team: Sequence[User], patients: int) -> None:
    """Refuses a team that the design cannot work with, and more patients than a project takes."""
    if not team:
        raise Refusal(_("A project needs at least one annotator."))
    if project.design == Project.Design.REPEAT and len(team) != 1:
        raise Refusal(_("Two blind rounds take exactly one annotator."))
    if project.design == Project.Design.PANEL and len(team) < 2:
        raise Refusal(_("Choose two annotators or more, or let one label in two blind rounds."))
    raters = len(team) if project.design == Project.Design.PANEL else 1 + project.doubled_percent / 100
    if (_tasks(project).count() if project.pk else 0) + len(project.keys) * patients * raters > MAX_TASKS:
        raise Refusal(_("A project takes at most %(most)s labels. Split it.") % {"most": intcomma(MAX_TASKS)})


def assign(project: Project, team: Sequence[User], patients: Sequence[Patient]) -> None:
    """Makes the patients' items, with their annotators' tasks and access."""
    raters = dict(zip((patient.pk for patient in patients), _raters(project, team, len(patients)), strict=True))
    tumours, now = tumours_by_patient(list(raters)), timezone.now()
    frozen = [patient.current_version() for patient in patients]
    drafts = (
        ProjectItem(project=project, version=each, key=key, tumour=scope.tumour)
        for each in frozen
        for scope, key in cells_of(project.questions, tumours[each.patient_id], project.keys)
        if key in project.keys
    )
    tasks = (
        Task(item=item, annotator=user, round=number, opens_at=now if number == 1 else None)
        for item in ProjectItem.objects.bulk_create(drafts, 500)
        for user, number in raters[item.version.patient_id]
    )
    Task.objects.bulk_create(tasks, 500)
    _grant(project, {(user, patient) for patient, own in raters.items() for user, _round in own})


def share_out(team: Sequence[User], loads: Counter[int], patients: int, doubled: int) -> list[list[Rater]]:
    """Each patient goes to whoever has fewest, by `loads` of user ids. Those labelled twice are a random sample."""
    draw, loads = random.SystemRandom(), loads.copy()
    twice, shared = set(draw.sample(range(patients), doubled)), []
    for place in range(patients):
        first, *others = sorted(team, key=lambda user: (loads[user.pk], draw.random()))
        raters = [(first, 1)]
        if place in twice:
            raters.append((others[0], 1) if others else (first, 2))
        loads.update(user.pk for user, _round in raters)
        shared.append(raters)
    return shared


def reassign(project: Project, leaver: User, successor: User) -> None:
    """What the successor labels already becomes their second round. The leaver's drafts are not theirs to see."""
    left, own = _tasks(project).filter(annotator=leaver, saved_at=None), _tasks(project).filter(annotator=successor)
    patients = dict(left.values_list("item__version", "item__version__patient").distinct())
    left.filter(item__in=own.values("item")).update(round=2)
    left.filter(round=2).update(opens_at=None)
    left.update(annotator=successor, draft=None)
    for version in list(own.filter(opens_at=None).values_list("item__version", flat=True).distinct()):
        schedule_second_round(project, successor.pk, version)
    _grant(project, ((successor, patient) for patient in patients.values()))
    Grant.objects.filter(user=leaver, task=project.task_name).delete()
    project.annotators.remove(leaver)
    project.annotators.add(successor)


def schedule_second_round(project: Project, annotator_id: int, version_id: int) -> None:
    """It opens when the gap has passed since the annotator's last first-round label of the patient."""
    own = _tasks(project).filter(annotator=annotator_id, item__version=version_id)
    first = own.filter(round=1).aggregate(total=Count("pk"), done=Count("saved_at"), last=Max("saved_at"))
    opens_at = first["last"] + dt.timedelta(days=project.gap_days) if first["last"] else timezone.now()
    own.filter(round=2, saved_at=None).update(opens_at=opens_at if first["done"] == first["total"] else None)


def _raters(project: Project, team: Sequence[User], patients: int) -> list[list[Rater]]:
    if project.design == Project.Design.PANEL:
        return [[(user, 1) for user in team]] * patients
    if project.design == Project.Design.REPEAT:
        return [[(team[0], 1), (team[0], 2)]] * patients
    given = _tasks(project).values_list("annotator", "item__version", "round").distinct()
    doubled = project.items.annotate(labels=Count("tasks")).filter(labels__gt=1).values_list("version", flat=True)
    # The share holds for the whole project, however few are added at a time.
    wanted = math.ceil((len({version for _user, version, _round in given}) + patients) * project.doubled_percent / 100)
    loads = Counter(user for user, _version, _round in given)
    return share_out(team, loads, patients, min(max(wanted - len(set(doubled)), 0), patients))


def _tasks(project: Project) -> QuerySet[Task]:
    return Task.objects.filter(item__project=project)


def _grant(project: Project, pairs: Iterable[tuple[User, int]]) -> None:
    grants = (Grant(user=user, patient_id=patient, task=project.task_name) for user, patient in pairs)
    Grant.objects.bulk_create(grants, 500, ignore_conflicts=True)
