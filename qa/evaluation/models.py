from django.db import models
from django.db.models import QuerySet
from django.utils import timezone

from patients.models import User
from qa.answers.models import Answer, Calibrator, Job, LanguageModel, stored_set
from qa.catalog.questions import QuestionSet
from qa.catalog.recipes import Variant
from qa.review.models import Claimable, GoldLabel


class Run(models.Model):
    """One model, asked one way, against gold labels. Its state is that of its jobs."""

    model = models.ForeignKey(LanguageModel, models.PROTECT)
    recipe = models.CharField(max_length=100)
    variant = models.JSONField()
    question_set = models.CharField(max_length=100)
    set_digest = models.CharField(max_length=20)
    with_example = models.BooleanField(default=False)
    # Labels that were not asked about, counted by reason.
    left_out = models.JSONField(default=dict)
    calibrate_when_done = models.BooleanField(default=False)
    max_error = models.FloatField(null=True)  # for that calibration, in place of the site's
    adjudicate_when_done = models.BooleanField(default=False)
    calibrators = models.ManyToManyField(Calibrator, related_name="runs")
    created_by = models.ForeignKey(User, models.PROTECT, null=True)
    created_at = models.DateTimeField(default=timezone.now)

    @property
    def jobs(self) -> QuerySet[Job]:
        return Job.objects.filter(item__run=self)

    @property
    def questions(self) -> QuestionSet:
        return stored_set(self.set_digest)

    @property
    def description(self) -> str:
        variant = Variant.from_dict(self.variant)
        parts = [
            f"recipe {self.recipe}",
            "free text" if variant.free_text else "multiple choice",
            f"wording {variant.wordings[0]}" if len(variant.wordings) == 1 else "",
            "with guidance" if variant.guidance else "",
            "with a worked example" if self.with_example else "",
            f"scorer {variant.scorer}" if variant.scorer else "",
            f"set {self.question_set}, version {self.questions.number}",
        ]
        return ", ".join(filter(None, parts))


class Item(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="items")
    job = models.OneToOneField(Job, models.CASCADE, related_name="item")
    label = models.ForeignKey(GoldLabel, models.CASCADE, related_name="+")


class Adjudication(models.Model):
    """Answers for a blind judge: a run's errors with right answers mixed in, or a random sample of daily use."""

    run = models.OneToOneField(Run, models.CASCADE, null=True, related_name="adjudication")
    model = models.ForeignKey(LanguageModel, models.PROTECT)
    # What the judgements were drawn from: the run's items, or the answers of the period.
    population = models.PositiveIntegerField()
    created_by = models.ForeignKey(User, models.PROTECT, null=True)
    created_at = models.DateTimeField(default=timezone.now)


class Judgement(Claimable):
    class Verdict(models.TextChoices):
        CORRECT = "correct", "Correct"
        INSIGNIFICANT = "insignificant", "Clinically insignificant error"
        SIGNIFICANT = "significant", "Clinically significant error"
        CANNOT_JUDGE = "cannot_judge", "Cannot judge"

    adjudication = models.ForeignKey(Adjudication, models.CASCADE, related_name="judgements")
    answer = models.ForeignKey(Answer, models.CASCADE, related_name="judgements")
    # What is judged: the answer as it was shown, or the reply to the wording that went wrong.
    value = models.TextField()
    shown = models.TextField()
    graded_wrong = models.BooleanField(default=False)
    split_pair = models.BooleanField(default=False)
    verdict = models.CharField(max_length=20, choices=Verdict, blank=True)
    comment = models.TextField(blank=True)
