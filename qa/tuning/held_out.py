"""A tuned model's cross-fitted scores: each patient's are by an adapter that had that patient set aside."""

from functools import cache

from django.db.models import QuerySet

from patients.records.versions import load_record
from qa.answers.assessment import stored_observation
from qa.answers.language_models.adapters import taught_prompts
from qa.answers.models import Answer, Job, LanguageModel
from qa.answers.sets import current_set
from qa.catalog.language import record_language
from qa.catalog.recipes import Variant, recipe
from qa.evaluation.evidence import Evidence
from qa.evaluation.models import Item
from qa.inference.clues import with_clues
from qa.tuning.models import Taught


def held_out_evidence(model: LanguageModel) -> list[Evidence]:
    return evidence_in(Taught.objects.filter(tuning__model=model), model)


def evidence_in(rows: QuerySet[Taught], model: LanguageModel) -> list[Evidence]:
    """As the unsaved items of a run, for the labels and the prompts that still stand."""
    rows = rows.filter(scores__isnull=False, label__current=True)
    record_of, questions_of, evidence = cache(load_record), cache(current_set), []
    for taught in rows.select_related("tuning", "label__version__patient").order_by("pk"):
        tuning, label = taught.tuning, taught.label
        question = questions_of(tuning.question_set).questions.get(label.key)
        if not question or taught_prompts(recipe(tuning.recipe), question) != model.tuned_for[label.key]:
            continue
        record = record_of(label.version)
        job = Job(version=label.version, key=label.key, set_digest=tuning.set_digest, model=model, recipe=tuning.recipe)
        answer = Answer(
            job=job,
            model_sha256=model.sha256,
            recipe_signature=recipe(tuning.recipe).signature(question, Variant()),
            question_version=question.version,
            record_language=record_language(record.body),
            record_characters=len(record.text),
        )
        observation = with_clues(stored_observation(taught.scores or {}), question, record.body)
        evidence.append(Evidence(Item(job=job, label=label), question, record, answer, observation, current=True))
    return evidence
