"""A run's stored scores, brought up to date with the catalog, so that grading needs no model."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property

from django.db.models import QuerySet

from patients.records.text import Record
from patients.records.versions import load_record
from qa.answers.assessment import stored_observation
from qa.answers.language_models import engines
from qa.answers.models import Answer, Job
from qa.answers.sets import current_set
from qa.catalog.mentions import numbers_stated
from qa.catalog.questions import Question, squeeze
from qa.catalog.recipes import Variant, recipe
from qa.evaluation.models import Item, Run
from qa.inference import sections
from qa.inference.clues import with_clues
from qa.inference.readings import reading_of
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

    @cached_property
    def text(self) -> str:
        return _counted_text(self.item.job, self.record)

    def counted(self) -> Observation:
        """The question with no trace of the model: even the candidate numbers come from the record."""
        question, text = self.question, self.text
        options = (*numbers_stated(question, text), *question.options)
        scores = ((0.0,) * len(options),)
        if self.current and self.observation and self.observation.options == options:
            return replace(self.observation, scores=scores, unexplored=0.0, named="", derived=(), turned_down=())
        blank = Observation(
            question.key, options, scores, (0,) * len(options), question.silent_option, question.is_open
        )
        return with_clues(blank, question, text)


def evidence_of(run: Run, items: QuerySet[Item] | None = None) -> Iterator[Evidence]:
    """For each item that has ended in an answer or a failure."""
    record_of = cache(load_record)
    today, variant = current_set(run.question_set).questions, Variant.from_dict(run.variant)
    ended = (run.items if items is None else items).filter(job__status__in=[Job.Status.DONE, Job.Status.FAILED])
    signatures = {
        key: engines.method_of(run.model, run.recipe)
        if today[key].is_written
        else recipe(run.recipe).signature(today[key], variant, run.with_example)
        for key in set(ended.values_list("job__key", flat=True)) & today.keys()
    }
    for item in ended.select_related("label", "job__answer", "job__model", "job__version__patient").order_by("pk"):
        record, question = record_of(item.job.version), item.job.standard_question
        answer = getattr(item.job, "answer", None)
        item.label.value = _truth(item, answer)  # in memory only
        if answer is None or not answer.scores:
            yield Evidence(item, question, record, answer, None, False)
            continue
        current = answer.recipe_signature == signatures.get(question.key)
        observation = stored_observation(answer.scores)
        if current and question.is_written:
            current = question.version == today[question.key].version
        elif current:
            current = observation.reading == reading_of(today[question.key], run.model.judges_passages)
        question = today[question.key] if current else question
        if answer.question_version != question.version and current:
            observation = with_clues(observation, question, _counted_text(item.job, record))
            answer.question_version = question.version  # in memory only
        yield Evidence(item, question, record, answer, observation, current)


def _truth(item: Item, answer: Answer | None) -> str:
    """As the run's version of the question spells it. A text is right whatever its case and spacing."""
    question, value = item.job.standard_question, item.label.value
    if question.is_written and answer and squeeze(answer.value) == squeeze(value):
        return answer.value
    return question.option_named(value) or value


def _counted_text(job: Job, record: Record) -> str:
    return sections.subject_text(record, sections.bearing(record, "", job.asked_of.tumour, job.primaries))
