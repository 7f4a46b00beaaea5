"""The questions that a set once had, and putting one back."""

from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients.audit import Actor
from qa.answers import sets
from qa.answers.models import SetVersion


def removed_from(version: SetVersion) -> dict[str, SetVersion]:
    """By key, the last version that had the question."""
    present = version.definition["questions"]
    found: dict[str, SetVersion] = {}
    for earlier in SetVersion.objects.filter(name=version.name, number__lt=version.number).order_by("number"):
        found |= {key: earlier for key in earlier.definition["questions"] if key not in present}
    return found


def put_back(actor: Actor, version: SetVersion, key: str) -> None:
    """As it was and where it stood, so that its labels, verifications and calibration hold again."""
    definition = version.definition
    if key in definition["questions"]:
        return  # a second click
    if not (last := removed_from(version).get(key)):
        raise Refusal(_("The set never had such a question."))
    then, questions = last.definition["questions"], list(definition["questions"].items())
    before = list(then)[: list(then).index(key)]
    at = max((place for place, (each, _stored) in enumerate(questions, 1) if each in before), default=0)
    questions.insert(at, (key, then[key]))
    sets.save_set(actor, version.name, definition | {"questions": dict(questions)}, version.number)
