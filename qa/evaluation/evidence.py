"""A run's stored scores, brought up to date with the catalog, so that grading needs no model."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

from django.db.models import QuerySet

from patients.records.text import Record
from patients.records.versions import load_record
from qa.answers.models import Answer, Job
from qa.answers.pipeline.assessment import stored_observation
from qa.answers.sets import current_set
from qa.catalog.measures import implied_options
from qa.catalog.mentions import count_mentions, numbers_stated
from qa.catalog.questions import Question
from qa.catalog.recipes import Variant, recipe
from qa.evaluation.models import Item, Run
from qa.stats.calibration import Observation


@dataclass(frozen=True)
class Evidence:
    """`answer` is None for a failed item, and `observation` for a free-text one too."""

    item: Item
    question: Question
    record: Record
    answer: Answer | None
    observation: Observation | None
    # Whether the prompts would be the same today. If not, no calibrator can be fitted on the scores.
    current: bool

    @property
    def patient(self) -> str:
        return str(self.item.job.version.patient_id)

    def counted(self) -> Observation:
        """The question with no trace of the model: even the candidate numbers come from the record."""
        question, text = self.question, self.record.body
        options = (*numbers_stated(question, text), *question.options)
        scores = ((0.0,) * len(options),)
        if self.current and self.observation and self.observation.options == options:
            return replace(self.observation, scores=scores, unexplored=0.0)
        blank = Observation(
            question.key, options, scores, (0,) * len(options), question.silent_option, question.is_numeric
        )
        return recounted(blank, question, self.record)


def evidence_of(run: Run, items: QuerySet[Item] | None = None) -> Iterator[Evidence]:
    """For each item that has ended in an answer or a failure."""
    record_of = cache(load_record)
    today, variant = current_set(run.question_set).questions, Variant.from_dict(run.variant)
    signatures = {
        key: recipe(run.recipe).signature(today[key], variant, run.with_example)
        for key in set(run.jobs.values_list("key", flat=True)) & today.keys()
    }
    ended = (run.items if items is None else items).filter(job__status__in=[Job.Status.DONE, Job.Status.FAILED])
    for item in ended.select_related("label", "job__answer", "job__model", "job__version__patient").order_by("pk"):
        record, question = record_of(item.job.version), item.job.standard_question
        answer = getattr(item.job, "answer", None)
        if answer is None or not answer.scores:
            yield Evidence(item, question, record, answer, None, False)
            continue
        current = answer.recipe_signature == signatures.get(question.key)
        question = today[question.key] if current else question
        observation = stored_observation(answer.scores)
        if answer.question_version != question.version and current:
            observation = recounted(observation, question, record)
            answer.question_version = question.version  # in memory only
        yield Evidence(item, question, record, answer, observation, current)


def recounted(observation: Observation, question: Question, record: Record) -> Observation:
    mentions = tuple(count_mentions(question, observation.options, record.body))
    return replace(observation, mentions=mentions, implied=implied_options(question, record.body))
