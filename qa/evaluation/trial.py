"""A model that did not pass the built-in check can still end its trial on the site's own records."""

from patients.audit import SYSTEM
from qa.answers.registry import note_passed_evaluation
from qa.catalog.recipes import Variant
from qa.evaluation.grading import grade
from qa.evaluation.models import Run
from qa.inference.model_check import PASS_SHARE

LEAST_ANSWERS, LEAST_PATIENTS = 100, 20


def vouch_for_model(run: Run) -> None:
    """By the model's own answers, asked as clinicians ask."""
    variant = Variant.from_dict(run.variant)
    if run.recipe != run.model.recipe or run.with_example or variant != Variant(quotes=variant.quotes):
        return
    real = [each for each in grade(run) if not (each.barred or each.item.job.version.patient.synthetic)]
    enough = len(real) >= LEAST_ANSWERS and len({each.evidence.patient for each in real}) >= LEAST_PATIENTS
    if enough and sum(each.model_value == each.truth for each in real) >= PASS_SHARE * len(real):
        note_passed_evaluation(SYSTEM, run.model, run.pk)
