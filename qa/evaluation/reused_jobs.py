"""Lets a run take over what has been asked already, so that the model reads no record twice for it."""

import json
from collections.abc import Sequence

from django.db.models import QuerySet

from qa.answers.assessment import stored_observation
from qa.answers.language_models import engines
from qa.answers.models import Answer, Job
from qa.catalog.recipes import recipe
from qa.inference.readings import reading_of

_ASKED_BY = ("version_id", "key", "scope", "tumours", "set_digest", "model_id", "recipe", "variant")


def saved_reusing(drafts: Sequence[Job], asked: QuerySet[Job]) -> list[Job]:
    """A job for each draft. One that is in no run serves as it is, and another run's answer is copied."""
    usable = asked.filter(status__in=[*Job.PENDING, Job.Status.DONE]).select_related("item", "answer", "model")
    known = {_asking(job): job for job in usable.order_by("pk") if _holds(job)}
    chosen, copied = [], []
    for draft in drafts:
        earlier = known.pop(_asking(draft), None)
        if earlier and not hasattr(earlier, "item"):
            chosen.append(earlier)
            continue
        if earlier and hasattr(earlier, "answer"):
            draft.status, draft.finished_at = Job.Status.DONE, earlier.finished_at
            copied.append((draft, earlier.answer))
        chosen.append(draft)
    Job.objects.bulk_create([job for job in chosen if job.pk is None], 200)
    Answer.objects.bulk_create((answer.repeated_for(job) for job, answer in copied), 200)
    return chosen


def _holds(job: Job) -> bool:
    """An upgrade may have changed the prompts since it was answered."""
    if not hasattr(job, "answer"):
        return True
    question = job.standard_question
    if question.is_written:
        return job.answer.recipe_signature == engines.method_of(job.model, job.recipe)
    if job.answer.recipe_signature != recipe(job.recipe).signature(question, job.recipe_variant):
        return False
    scores = job.answer.scores
    return not scores or stored_observation(scores).reading == reading_of(question, job.model.judges_passages)


def _asking(job: Job) -> str:
    return json.dumps([getattr(job, name) for name in _ASKED_BY], sort_keys=True)
