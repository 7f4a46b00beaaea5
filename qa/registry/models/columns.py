from functools import cached_property
from itertools import count

from django.db import models
from django.utils import timezone

from qa.answers.models import Answer
from qa.catalog.fields import Field
from qa.catalog.questions import Question
from qa.pipeline.typed_jobs import Typed
from qa.registry.models.batches import Batch, Row


class Column(models.Model):
    """A question that a person has typed into a table. It is a free question, and has a type if they gave it one."""

    batch = models.ForeignKey(Batch, models.CASCADE, related_name="columns")
    number = models.PositiveSmallIntegerField()
    title = models.CharField(max_length=100, blank=True)
    text = models.TextField()
    expects = models.JSONField(default=dict)
    # It is being tried on a few patients. When it is run, it takes the place of any other with its number.
    draft = models.BooleanField(default=False)
    # How many times others have been asked for, in place of those few.
    round = models.PositiveSmallIntegerField(default=0)
    # Since when it has been this question. An earlier sign-off is of another, whatever the answers.
    since = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["batch", "number", "draft"], name="one_column_a_number")]

    @classmethod
    def next_number(cls, batch: Batch) -> int:
        """Its key must be none of the set's."""
        last = batch.columns.aggregate(last=models.Max("number"))["last"] or 0
        return next(number for number in count(last + 1) if f"Q{number}" not in batch.question_set.questions)

    @property
    def key(self) -> str:
        return f"Q{self.number}"

    @property
    def field(self) -> Field:
        return Field.from_dict(self.expects)

    @property
    def typed(self) -> Typed:
        return Typed(self.text, self.expects)

    @cached_property
    def question(self) -> Question:
        return self.field.question(self.key, self.title or self.text, self.text)


class SampledCell(models.Model):
    """A cell that chance picked, to tell how often its column is right. They are checked in the order of their ids."""

    row = models.ForeignKey(Row, models.CASCADE, related_name="sampled")
    key = models.CharField(max_length=20)
    # Of the row's line.
    tumour = models.PositiveSmallIntegerField(default=0)
    answer = models.ForeignKey(Answer, models.CASCADE, related_name="+")
    # How many rows the table had. Those that came later had no chance.
    among = models.PositiveIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["row", "key", "answer"], name="a_cell_is_drawn_once")]
