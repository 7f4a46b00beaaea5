from functools import cached_property

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from patients.models import RecordVersion, User
from qa.catalog.criteria.computations import Computation
from qa.catalog.criteria.proposing import computation_of
from qa.catalog.data import CatalogError
from qa.catalog.fields import CRITERION
from qa.facts.course import site_vocabulary
from qa.inference.criteria.results import FRESH_DAYS
from qa.pipeline.typed_jobs import Typed
from qa.registry.models.batches import Batch, Row

VERDICT_NAMES = {
    "met": _("Met"),
    "not_met": _("Not met"),
    "not_documented": _("Not documented"),
    "unanswered": _("No answer yet"),
}


class Screen(models.Model):
    """What a batch of the kind SCREEN has beside its rows and its criteria."""

    batch = models.OneToOneField(Batch, models.CASCADE, related_name="screen")
    fresh_days = models.PositiveSmallIntegerField(default=FRESH_DAYS)
    # It runs again on changed records, and tells its maker of new candidates.
    watching = models.BooleanField(default=True)
    # The picker's filters and their `user`, each time that all who match were picked. Those who match later are added.
    filters = models.JSONField(default=list)
    watched_at = models.DateTimeField(null=True)

    @property
    def adds_patients(self) -> bool:
        return self.watching and bool(self.filters)


class Criterion(models.Model):
    """Its meaning never changes, since decisions refer to it. An edit retires it, and makes another."""

    class Way(models.TextChoices):
        READ = "read", _("Read by the model")
        COMPUTED = "computed", _("Computed")
        CHECKED = "checked", _("Computed, to be checked")

    batch = models.ForeignKey(Batch, models.CASCADE, related_name="criteria")
    exclusion = models.BooleanField()
    # Among the inclusions, or among the exclusions.
    number = models.PositiveSmallIntegerField()
    text = models.TextField()
    way = models.CharField(max_length=10, choices=Way, default=Way.READ)
    # Of one that the model reads, it only gives the figures that are shown to it.
    formula = models.TextField(blank=True)
    retired = models.BooleanField(default=False)

    @classmethod
    def in_force(cls, batch: Batch) -> list["Criterion"]:
        return list(batch.criteria.filter(retired=False).order_by("exclusion", "number"))

    @property
    def key(self) -> str:
        return f"{'E' if self.exclusion else 'I'}{self.number}"

    @property
    def meaning(self) -> tuple[bool, str, str, str]:
        return self.exclusion, self.text, self.way, self.formula

    @property
    def typed(self) -> Typed:
        return Typed(
            self.text, {"type": CRITERION, "computation": str(self.computation), "computed": self.way != self.Way.READ}
        )

    @cached_property
    def computation(self) -> Computation:
        """Empty if the site's vocabulary has lost a name of it. The model then reads the criterion."""
        try:
            return computation_of(self.formula, site_vocabulary())
        except CatalogError:
            return Computation()


class Standing(models.Model):
    """How a row of a screen stood when it was last worked out: to rank by, and to tell what is new."""

    class Group(models.IntegerChoices):
        LIKELY = 1, _("Likely")
        POSSIBLE = 2, _("Possible")
        UNLIKELY = 3, _("Unlikely")
        RULED_OUT = 4, _("Ruled out")
        UNANSWERED = 5, _("Not screened")

    row = models.OneToOneField(Row, models.CASCADE, related_name="standing")
    group = models.PositiveSmallIntegerField(choices=Group, default=Group.UNANSWERED)
    against = models.PositiveSmallIntegerField(default=0)
    missing_inclusions = models.PositiveSmallIntegerField(default=0)
    missing_exclusions = models.PositiveSmallIntegerField(default=0)
    # The group that it was last in with every answer current, by which a change is told. Empty before the first.
    known = models.PositiveSmallIntegerField(choices=Group, null=True)
    # It has become a candidate, and the screen's maker has not looked since.
    is_news = models.BooleanField(default=False)

    class Meta:
        indexes = [models.Index(fields=["row"], condition=models.Q(is_news=True), name="new_candidates")]


class Decision(models.Model):
    """What a person decided of a patient, and what they had before them. A later one replaces none."""

    class Outcome(models.TextChoices):
        ELIGIBLE = "eligible", _("Eligible")
        ON_HOLD = "on_hold", _("Needs more information")
        NOT_ELIGIBLE = "not_eligible", _("Not eligible")

    row = models.ForeignKey(Row, models.CASCADE, related_name="decisions")
    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    outcome = models.CharField(max_length=12, choices=Outcome)
    reason = models.TextField(blank=True)
    version = models.ForeignKey(RecordVersion, models.CASCADE, related_name="+")
    # [{"criterion", "key", "verdict", "sure"}], each with the criterion's id and its key at that time.
    verdicts = models.JSONField()
    created_at = models.DateTimeField(default=timezone.now)

    @property
    def answers(self) -> list[tuple[str, str]]:
        """Each criterion's key, with its verdict's name."""
        return [(each["key"], str(VERDICT_NAMES[each["verdict"]])) for each in self.verdicts]
