from django.urls import reverse
from django.utils import timezone

from patients.audit import SYSTEM
from qa.evaluation import follow_ups
from qa.review.models import Task
from qa.validation import validations
from qa.validation.standing import Standing
from tests import factories

REPORT = "The carcinoma is in the {} breast, and the margins are clear."


def unlabelled(count, prefix="U", **columns):
    """Every other one is left-sided, which the `study`'s model reads right."""
    rows = [{"patient_id": f"{prefix}{n:03}", "text": REPORT.format(("left", "right")[n % 2])} for n in range(count)]
    factories.load([row | columns for row in rows])


def label_all(look, wrong=0):
    """As careful annotators would, but for the first so many patients who are labelled once."""
    tasks = Task.objects.filter(item__project=look.project).select_related("item__version__patient").order_by("pk")
    for task in tasks:
        side = int(task.item.version.patient.identifier[-1]) % 2
        if wrong and task.item.tasks.count() == 1:
            side, wrong = 1 - side, wrong - 1
        Task.objects.filter(pk=task.pk).update(value=("Left", "Right")[side], saved_at=timezone.now())


def work():
    """All that a worker would do."""
    follow_ups.work_here()
    factories.drain()
    follow_ups.work_here()


def start(actor=SYSTEM, **plan):
    validation = validations.start(actor, validations.Plan(**{"keys": ["CQ3"]} | plan))
    work()
    return validation


def standing(validation, actor=SYSTEM):
    validation.refresh_from_db()
    return Standing(actor, validation)


def finish_look(validation, actor=SYSTEM, wrong=0):
    look = validation.latest_look
    label_all(look, wrong)
    validations.certify(actor, validation, look.number)
    work()
    return standing(validation, actor)


def address(validation):
    return reverse("validation", args=[validation.pk])
