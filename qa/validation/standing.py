"""Where a validation stands, and so what its page offers next."""

from collections import Counter
from functools import cached_property

from django.db.models import Count, F, Max, Min, Q, TextChoices
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from ccqa_core.tasks import Progress
from patients.audit import Actor
from qa.answers.calibrators import in_use_for
from qa.answers.models import Calibrator
from qa.answers.queue.jobs import live_workers
from qa.catalog.questions import NOT_APPLICABLE
from qa.evaluation.models import FollowUp, Item
from qa.review import projects
from qa.review.models import ProjectItem, Task
from qa.stats.threshold import fewest
from qa.validation import validations
from qa.validation.meters import Meter, meters_of
from qa.validation.models import Look, Validation

Stage = Look.Stage


class State(TextChoices):
    DRAWING = "drawing", _("Drawing the sample")
    LABELLING = "labelling", _("With the annotators")
    BLINDED = "blinded", _("Its project is to be closed")
    SETTLING = "settling", _("Disagreements to settle")
    LABELLED = "labelled", _("Ready to be tested")
    PUBLISHING = "publishing", _("Publishing the labels")
    TESTING = "testing", _("Testing the questions")
    FAILED = "failed", _("It could not go on")
    TESTED = "tested", _("Tested")
    ENDED = "ended", _("Ended")


class Standing:
    STEPS = (_("Draw a sample"), _("Have it labelled"), _("Test the questions"), _("Read the report"))

    def __init__(self, actor: Actor, validation: Validation) -> None:
        self.actor, self.validation, self.look = actor, validation, validation.latest_look
        self.task = validations.step_of(self.look)
        if validation.population is None:  # a small draw has just been made
            validation.refresh_from_db()
        self.questions = validation.questions

    @cached_property
    def state(self) -> State:
        look = self.look
        if self.validation.ended_at:
            return State.ENDED
        if look.calibrator:
            return State.TESTED
        if self.failure:
            return State.FAILED
        if look.stage != Stage.LABELLING:
            return {Stage.STARTING: State.DRAWING, Stage.PUBLISHING: State.PUBLISHING}.get(
                Stage(look.stage), State.TESTING
            )
        if look.project and not look.project.closed_at and self.tasks["done"] < self.tasks["total"]:
            return State.LABELLING
        if look.project and projects.is_blinded(self.actor, look.project):
            return State.BLINDED
        return State.SETTLING if self.disagreements else State.LABELLED

    @property
    def step(self) -> int:
        """The place in `STEPS`, from 1."""
        if self.state in (State.TESTED, State.LABELLED):
            return 4 if self.state == State.TESTED else 3
        return {Stage.STARTING: 1, Stage.LABELLING: 2}.get(Stage(self.look.stage), 3)

    @property
    def is_waiting(self) -> bool:
        return self.state in (State.DRAWING, State.LABELLING, State.PUBLISHING, State.TESTING)

    @property
    def unattended(self) -> bool:
        return bool(self.state != State.LABELLING or self.answers.pending) and not live_workers().exists()

    @cached_property
    def failure(self) -> str:
        if not (run := self.look.run):
            return self.task.failure if self.task else ""
        test = run.follow_ups.filter(step=FollowUp.Step.CALIBRATE).first()
        if test and test.failure:
            return test.failure
        if test and test.is_pending and self.answers.state != "cancelled":
            return ""
        return gettext("Its run was stopped before the questions had been tested as planned.")

    @cached_property
    def tasks(self) -> dict[str, int]:
        own = Task.objects.filter(item__project=self.look.project_id or 0)
        return own.aggregate(total=Count("pk"), done=Count("saved_at"))

    @cached_property
    def answers(self) -> Progress:
        return Progress.of(self.look.jobs)

    @cached_property
    def disagreements(self) -> int:
        items = ProjectItem.objects.filter(project=self.look.project_id or 0, settled_value="")
        ends = items.annotate(low=Min("tasks__value"), high=Max("tasks__value"))
        return ends.exclude(low="").exclude(low=F("high")).count()

    @cached_property
    def calibrator(self) -> Calibrator | None:
        """Of the latest look that has been tested."""
        return next(filter(None, (look.calibrator for look in self.validation.looks.reverse())), None)

    @cached_property
    def meters(self) -> list[Meter]:
        validation = self.validation
        least = fewest(0, validation.max_error, validation.look_confidence)
        labels = self._labels()
        if tested := self.look.calibrator:  # its certificates count only those that the model answered
            labels = Counter({key: count for key, count in labels.items() if key not in tested.covers})
        return meters_of(self.questions, validation.live_keys, self.calibrator, labels, least)

    @cached_property
    def certified(self) -> list[str]:
        meters = meters_of(self.questions, self.validation.live_keys, self.calibrator, {})
        return [each.key for each in meters if each.certified]

    @property
    def wanting(self) -> bool:
        return any(each.wanting for each in self.meters)

    @property
    def too_small(self) -> int:
        """The labels that a question takes at the least, if all the samples together have fewer patients."""
        least = fewest(0, self.validation.max_error, self.validation.look_confidence)
        planned = sum(look.size for look in self.validation.looks.all())
        return least if 0 < planned < least else 0

    @cached_property
    def following(self) -> Look | None:
        """The look that may be begun now."""
        if self.validation.ended_at or not validations.is_over(self.look):
            return None
        return self.validation.looks.filter(number=self.look.number + 1).first()

    @property
    def may_end(self) -> bool:
        return self.state != State.ENDED and (self.state != State.TESTED or self.following is not None)

    @property
    def displaced(self) -> list[str]:
        """The questions that an older calibrator would accept, were this one not in its place."""
        if not (own := self.calibrator):
            return []
        older = [each for each in in_use_for(own.model_sha256) if each.pk < own.pk and each.synthetic == own.synthetic]
        lost = [each.key for each in self.meters if each.serving and not each.certified]
        return [key for key in lost if any(key in each.certified_keys for each in older)]

    def _labels(self) -> Counter[str]:
        """Those of the latest run, and those that the annotators have made since."""
        labels = Counter[str]()
        if tested := self.validation.looks.exclude(run=None).last():
            labels.update(
                dict(Item.objects.filter(run=tested.run_id).values_list("job__key").annotate(Count("pk")).order_by())
            )
        if self.look.project_id and not self.look.run_id:
            made = Task.objects.filter(~Q(value__in=["", NOT_APPLICABLE]), item__project=self.look.project_id)
            labels.update(dict(made.values_list("item__key").annotate(Count("item", distinct=True)).order_by()))
        return labels
