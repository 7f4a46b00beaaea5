"""Question sets as a site has them. Every change is a new version, and what was asked keeps its own."""

import json
from itertools import count
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils.translation import get_language
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from ccqa_core.stored_messages import localised
from patients import access, audit
from patients.audit import Actor
from patients.roles import ASKS_QUESTIONS, EVALUATES
from qa.answers.models import Job, SetVersion, stored_set
from qa.catalog import data
from qa.catalog.data import CatalogError
from qa.catalog.definitions import FORMAT, build_set, builtin_definition, builtin_names
from qa.catalog.question_sets import QuestionSet
from qa.catalog.questions import DEFAULT_SET, common_label


def set_names() -> list[str]:
    names = {*builtin_names(), *SetVersion.objects.values_list("name", flat=True)}
    return sorted(names, key=lambda name: (name != DEFAULT_SET, name))


def current_version(name: str = DEFAULT_SET) -> SetVersion:
    """A built-in set follows the release's file until the site changes it."""
    latest = SetVersion.objects.defer("source").filter(name=name).order_by("number").last()
    if name in builtin_names() and (latest is None or latest.built_in):
        definition = builtin_definition(name)
        if latest is None or latest.digest != _digest(name, latest.number, definition):
            number = latest.number + 1 if latest else 1
            fields = {"source": json.dumps(definition), "digest": _digest(name, number, definition), "built_in": True}
            return SetVersion.objects.get_or_create(name=name, number=number, defaults=fields)[0]
    if latest is None:
        raise CatalogError(f"There is no question set named {name[:50]!r}. Choose from {', '.join(set_names())}.")
    return latest


def current_set(name: str = DEFAULT_SET) -> QuestionSet:
    return current_version(name).question_set


def in_set(text: str, questions: QuestionSet | Job) -> str:
    """A title or an option of a question set, or of a job's. In English it stays as the set spells it."""
    language = get_language() or settings.LANGUAGE_CODE
    if not text or not questions or language == settings.LANGUAGE_CODE:
        return text
    if isinstance(questions, Job):
        if not questions.key:
            return text
        questions = stored_set(questions.set_digest)
    return questions.labels.get(language, {}).get(text) or localised(common_label(text, language))


def set_choices() -> list[tuple[str, str]]:
    return [(each.name, in_set(each.title, each)) for each in map(current_set, set_names())]


@transaction.atomic
def _store(actor: Actor, name: str, definition: dict[str, Any], based_on: int | None) -> SetVersion:
    latest = current_version(name) if name in set_names() else None
    if latest and latest.digest == _digest(name, latest.number, definition):
        return latest
    if based_on is not None and based_on != (latest.number if latest else 0):
        raise Refusal(_("The set %(name)s has been changed or made meanwhile. Open it again.") % {"name": name})
    number = latest.number + 1 if latest else 1
    audit.record(actor, "change_question_set", subject=f"{name} {number}")
    digest = _digest(name, number, definition)
    return SetVersion.objects.create(
        name=name, number=number, source=json.dumps(definition), digest=digest, created_by=actor.user
    )


def save_set(actor: Actor, name: str, definition: dict[str, Any], based_on: int | None = None) -> SetVersion:
    """`based_on` is the version that was edited, or 0 for a new set: another's change is never overwritten."""
    access.require_role(actor, EVALUATES, "change_question_set")
    build_set(name, definition)
    return _store(actor, name, {field: value for field, value in definition.items() if field != "format"}, based_on)


def may_add_to(actor: Actor, name: str) -> bool:
    """A curator adds to any set. Others add to one of which they have made every version."""
    if actor.user is None or actor.user.has_role(EVALUATES):
        return True
    others = SetVersion.objects.filter(name=name).exclude(created_by=actor.user)
    return actor.user.has_role(ASKS_QUESTIONS) and name not in builtin_names() and not others.exists()


def add_question(actor: Actor, name: str, title: str, question: dict[str, Any]) -> tuple[SetVersion, str]:
    """With the key that it is given, which no question of the set has ever had. `title` is for a new set."""
    if not may_add_to(actor, name):
        audit.record(actor, "change_question_set", subject=name, allowed=False)
        raise Refusal(_("Only a curator can add to the set %(name)s.") % {"name": name})
    latest = current_version(name) if name in set_names() else None
    definition: dict[str, Any] = latest.definition if latest else {"title": title, "questions": {}}
    taken = {key for each in SetVersion.objects.filter(name=name) for key in each.definition["questions"]}
    key = next(key for number in count(1) if (key := f"Q{number}") not in taken)
    definition["questions"][key] = question
    build_set(name, definition)
    return _store(actor, name, definition, latest.number if latest else 0), key


def export_set(version: SetVersion) -> str:
    return json.dumps({"format": FORMAT, **version.definition}, ensure_ascii=False, indent=2) + "\n"


def _digest(name: str, number: int, definition: dict[str, Any]) -> str:
    return data.fingerprint([name, number, list(definition["questions"]), definition])
