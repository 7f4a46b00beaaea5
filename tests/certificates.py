from dataclasses import asdict

from qa.answers.all_clears import definition_of
from qa.answers.models import Calibrator, SetVersion
from qa.stats.certificate import Certificate
from qa.stats.threshold import Reason


def certifying_all(threshold=0.01):
    """A calibrator that accepts from `threshold` up for every stored question. It is found for no new answer."""
    questions = {key: q for each in SetVersion.objects.all() for key, q in each.question_set.questions.items()}
    scope = {"signature": "", "version": "", "languages": []}
    covers = {key: scope | {"all_clears": definition_of(question)} for key, question in questions.items()}
    certificate = asdict(Certificate(threshold, Reason.CERTIFIED, all_clear_threshold=threshold))
    return Calibrator.objects.create(
        covers=covers | {"": scope},
        certificates=dict.fromkeys([*covers, ""], certificate),
        parameters={},
        outcomes=[],
        synthetic=False,
        max_error=0.05,
        error_confidence=0.95,
    )
