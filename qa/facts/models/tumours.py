from django.db import models
from django.utils.translation import get_language
from django.utils.translation import gettext_lazy as _

from patients.models import Patient, User
from qa.catalog.sites import Primary


class Tumour(models.Model):
    """A primary tumour, as the model proposed it or a person gave it. A row is never deleted, nor its number reused."""

    class State(models.TextChoices):
        PROPOSED = "proposed", _("Not confirmed")
        CONFIRMED = "confirmed", _("Confirmed")
        # The model is unsure. It counts as a tumour only if a person says so.
        POSSIBLE = "possible", _("Possible")
        REJECTED = "rejected", _("Not a primary tumour")
        MERGED = "merged", _("Merged")
        # The model no longer finds it, and nobody had decided on it.
        LAPSED = "lapsed", _("No longer found")

    UNDECIDED = (State.PROPOSED, State.POSSIBLE, State.LAPSED)

    patient = models.ForeignKey(Patient, models.CASCADE, related_name="tumours")
    number = models.PositiveSmallIntegerField()
    site = models.CharField(max_length=30)
    side = models.CharField(max_length=10, blank=True)
    # An ISO date, month or year.
    diagnosed = models.CharField(max_length=10, blank=True)
    quotes = models.JSONField(default=list)
    state = models.CharField(max_length=10, choices=State)
    merged_into = models.PositiveSmallIntegerField(default=0)
    # The model's [site, side], by which the next search knows it whatever a person has changed.
    found_as = models.JSONField(default=list)
    # The first version of the record that tells of it.
    since_version = models.PositiveIntegerField(default=1)
    # Before a person added it, or while they had it set aside. What was asked then is not about it.
    unlisted_from = models.DateTimeField(null=True)
    unlisted_until = models.DateTimeField(null=True)
    # Alike in all of a patient's rows. It rises when answers must be asked for other tumours than before.
    revision = models.PositiveIntegerField(default=0)
    decided_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    decided_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["patient", "number"], name="one_tumour_a_number")]

    @property
    def primary(self) -> Primary:
        return Primary(self.site, self.side, self.diagnosed, self.number)

    @property
    def name(self) -> str:
        return self.primary.name("fi" if get_language() == "fi" else "en")

    @property
    def confirmed(self) -> bool:
        return self.state == self.State.CONFIRMED

    @property
    def set_aside(self) -> bool:
        return self.state in (self.State.REJECTED, self.State.MERGED)
