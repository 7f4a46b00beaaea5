"""Turns a tuning's labels into lessons, through the same recipe and chat template as a clinician's question."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from django.db import transaction

from patients.records.versions import load_record
from qa.answers.language_models.adapters import as_taught
from qa.catalog.recipes import Variant, recipe
from qa.engine.reader import LlamaReader
from qa.inference.context import Context
from qa.inference.standard import choice_for
from qa.review.models import GoldLabel
from qa.tuning.learning.lessons import Exercise, Lesson
from qa.tuning.lifecycle import TOO_FEW, with_enough
from qa.tuning.models import Tuning

TOO_LONG = "the record is too long to be read at once"


@dataclass(frozen=True)
class Syllabus:
    tuning: Tuning
    reader: LlamaReader

    @cached_property
    def labels(self) -> dict[int, GoldLabel]:
        taught = self.tuning.taught.select_related("label__version__patient").order_by("label__version", "pk")
        return {each.label_id: each.label for each in taught}

    def context(self, label: GoldLabel) -> Context:
        return Context(load_record(label.version), recipe(self.tuning.recipe), self.reader)

    def lessons(self) -> list[Lesson]:
        """A record that the engine would read in parts is never cut to fit: it is left out, and counted."""
        picked = set(self.tuning.taught.filter(picked=True).values_list("label__version__patient", flat=True))
        by_version = [list(own) for _, own in groupby(self.labels.values(), lambda label: label.version_id)]
        lessons = [self._lesson(own, picked) for own in by_version]
        fitting = [label for own, lesson in zip(by_version, lessons, strict=True) if lesson for label in own]
        if len(fitting) == len(self.labels):
            return list(filter(None, lessons))
        self._leave_out(lessons.count(None), fitting, picked)
        return self.lessons()

    def _leave_out(self, records: int, fitting: list[GoldLabel], picked: set[int]) -> None:
        tuning, before = self.tuning, Counter(self.tuning.left_out)
        own = Tuning.objects.filter(pk=tuning.pk)
        before[TOO_LONG] += len(self.labels) - len(fitting)
        own.update(records_too_long=tuning.records_too_long + records, left_out=dict(before))
        kept = {label.pk for label in with_enough(fitting, picked)}
        with transaction.atomic():
            own.update(left_out=dict(before + Counter({TOO_FEW: len(fitting) - len(kept)})))
            for gone in self.labels.keys() - kept:
                tuning.taught.filter(label=self.labels.pop(gone)).delete()

    def _lesson(self, labels: list[GoldLabel], picked: set[int]) -> Lesson | None:
        context, exercises = self.context(labels[0]), []
        for label in labels:
            question = self.tuning.questions.question(label.key)
            choice = choice_for(context.recipe, question, Variant(), context.record.body)
            exercises.append(Exercise(label.pk, label.key, as_taught(choice), question.option_named(label.value) or ""))
        reading = context.reading_of(context.record)
        if self.reader.spare(reading, [prompt for each in exercises for prompt in each.choice.wordings]) < 0:
            return None
        version = labels[0].version
        record = self.reader.chat.prefix(reading)
        return Lesson(version.pk, version.patient_id, record, tuple(exercises), version.patient_id in picked)
