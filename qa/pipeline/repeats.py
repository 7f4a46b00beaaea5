"""An answer that the same model has given to the same question on the same record is not computed again."""

from django.conf import settings
from django.utils import timezone

from qa.answers import calibrators
from qa.answers.assessment import assess, evidence_reasons, stored_observation
from qa.answers.language_models import engines
from qa.answers.models import Answer, Calibrator, Job
from qa.catalog.language import question_language
from qa.catalog.recipes import recipe
from qa.pipeline.standard_answers import name_answer


def repeated_answer(job: Job) -> Answer | None:
    """Unsaved, and with the first one's timings. None where the model is needed."""
    is_written = job.key and job.standard_question.is_written
    if job.follows_id or job.expects or is_written or not (earlier := _earlier(job)):
        return None
    answer = earlier.repeated_for(job)
    answer.job = job
    answer.review_reasons = list(earlier.review_reasons)
    calibrator = calibrators.find(answer)
    if not job.key:
        same = calibrator.pk if isinstance(calibrator, Calibrator) else None
        stopped = isinstance(calibrator, Calibrator) and calibrator.stops
        return answer if same == earlier.calibrator_id and not stopped else None
    if answer.scores:
        assess(stored_observation(answer.scores), calibrator).write_to(answer)
    answer.language = job.language
    name_answer(answer)
    checked_alike = earlier.job.recipe_variant.quotes and answer.method == engines.method_of(job.model, job.recipe)
    if not job.recipe_variant.quotes:
        answer.quotes, answer.conflicts, answer.reported = [], [], []
    elif answer.value != earlier.value or not checked_alike:
        return None  # the quote must be for the answer shown, and found as it would be now
    elif answer.scores:
        answer.review_reasons += evidence_reasons(answer)
    return answer


def _earlier(job: Job) -> Answer | None:
    prompts = recipe(job.recipe)
    alike = Answer.objects.filter(
        job__version=job.version_id,
        job__key=job.key,
        job__scope=job.scope,
        job__tumours=job.tumours,
        job__follows=None,
        job__example_version=job.example_version_id,
        job__example_answer=job.example_answer,
        model_sha256=job.model.sha256,
        timings__max_context=settings.CCQA_MAX_CONTEXT,
    )
    if job.key:
        question = job.standard_question
        signature = prompts.signature(question, job.recipe_variant, bool(job.example_answer))
        alike = alike.filter(question_version=question.version, recipe_signature=signature)
    else:
        language = question_language(job.text, job.language)
        alike = alike.filter(
            job__text=job.text,
            job__expects={},
            job__insisted=job.insisted,
            language=language,
            method=engines.method_of(job.model, job.recipe),
        )
        # The prompt holds the day.
        alike = alike.filter(job__finished_at__date=timezone.localdate())
    return alike.select_related("job").order_by("pk").last()
