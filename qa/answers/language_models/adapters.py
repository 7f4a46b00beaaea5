"""Which questions a tuned model's adapter acts on, and how they are then scored."""

from dataclasses import replace
from pathlib import Path

from qa.answers.models import Job
from qa.catalog.questions import Question
from qa.catalog.recipes import Recipe, Variant
from qa.engine.requests import Choice

# Within the folder of models.
ADAPTERS_FOLDER = "tuned"


def as_taught(choice: Choice) -> Choice:
    """So an adapter learns only to tell the options apart. With a clause to end, N0 takes no credit for N0(i+)."""
    return replace(choice, scorer="forced", ending="clause")


def taught_prompts(recipe: Recipe, question: Question) -> dict[str, str]:
    return {"signature": recipe.prompt_signature(question, Variant())}


def adapter_for(job: Job, recipe: Recipe) -> Path | None:
    """None unless the job's prompts are among those that were learnt: any other is the base model's to answer."""
    question, variant = job.standard_question, job.recipe_variant
    if job.model.tuned_for.get(job.key) != taught_prompts(recipe, question) or job.example_answer or variant.free_text:
        return None
    if job.asked_of.side or job.asked_of.tumour:
        return None
    asked = recipe.choice(question, variant).wordings
    return job.model.path if set(asked) <= set(recipe.choice(question, Variant()).wordings) else None
