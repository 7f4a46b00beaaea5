"""A model that did not pass the built-in check can still end its trial on the site's own records."""

from patients.audit import SYSTEM
from qa.answers.language_models.registry import note_passed_evaluation
from qa.catalog.recipes import Variant
from qa.evaluation.grading import grade
from qa.evaluation.models import Run
from qa.inference.model_check import PASS_SHARE

LEAST_ANSWERS, LEAST_PATIENTS, LEAST_QUESTIONS = 100, 20, 4
MOST_FALSE_ALL_CLEARS = 0.05


def vouch_for_model(run: Run) -> None:
    """By the model's own answers, asked as clinicians ask."""
    variant = Variant.from_dict(run.variant)
    if run.recipe != run.model.recipe or run.with_example or variant != Variant(quotes=variant.quotes):
        return
    real = [each for each in grade(run) if not (each.barred or each.item.job.version.patient.synthetic)]
    patients, keys = {each.evidence.patient for each in real}, {each.key for each in real}
    if len(real) < LEAST_ANSWERS or len(patients) < LEAST_PATIENTS or len(keys) < LEAST_QUESTIONS:
        return
    right = sum(each.model_value == each.truth for each in real)
    findings = [each for each in real if each.evidence.question.is_finding(each.truth)]
    cleared = sum(each.evidence.question.misses(each.truth, each.model_value) for each in findings)
    if right >= PASS_SHARE * len(real) and cleared <= MOST_FALSE_ALL_CLEARS * len(findings):
        note_passed_evaluation(SYSTEM, run.model, run.pk)
