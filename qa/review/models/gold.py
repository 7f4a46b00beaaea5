from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from patients.models import RecordVersion, User
from qa.catalog.questions import Question


class GoldLabel(models.Model):
    """The true answer for one version of a record. A change adds a row, so that every earlier one stays."""

    class Origin(models.TextChoices):
        IMPORT = "import", _("Imported")
        SYNTHETIC = "synthetic", _("The generator's truth")
        AGREED = "agreed", _("Annotators agreed")
        SINGLE = "single", _("Labelled by one annotator")
        SETTLED = "settled", _("Settled by a curator")
        MENDED = "mended", _("Mended after adjudication")
        REVIEW = "review", _("Born in review")

    version = models.ForeignKey(RecordVersion, models.CASCADE, related_name="labels")
    question_set = models.CharField(max_length=100)
    key = models.CharField(max_length=20)
    # The question's meaning then. Empty for one that is older than the question's first change of meaning.
    meaning = models.CharField(max_length=20, blank=True)
    # Of a patient with several tumours, the number of the one that it is about.
    tumour = models.PositiveSmallIntegerField(default=0)
    value = models.CharField(max_length=500)
    origin = models.CharField(max_length=20, choices=Origin)
    # Labels born in review have a line of versions of their own, and never displace one made blind.
    from_review = models.BooleanField(default=False)
    number = models.PositiveIntegerField(default=1)
    current = models.BooleanField(default=True)
    example = models.BooleanField(default=False)
    created_by = models.ForeignKey(User, models.PROTECT, null=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["version", "question_set", "key", "tumour", "from_review"],
                condition=models.Q(current=True),
                name="one_current_label",
            )
        ]

    def answers(self, question: Question) -> bool:
        return self.meaning in ("", question.meaning)
