from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from patients.privacy.register import PersonalData, register, register_typed
from qa.answers.models import Answer
from qa.facts.models import Case, Flag, ShownAnswer, Verification
from qa.facts.resolver import resolve
from qa.review.models import GoldLabel, Notice, Project, ProjectItem, Task

_OF_ANSWER = "answer__job__version__patient"


def _facts(answers: QuerySet[Answer]) -> dict[int, dict[str, Any]]:
    return {
        answer.pk: {
            "verified_value": fact.value if fact.verification else None,
            "needs_review": fact.needs_review,
        }
        for answer, fact in resolve(list(answers.select_related("job__version"))).items()
    }


register(
    PersonalData(
        "answers",
        _("Answers"),
        Answer,
        "job__version__patient",
        {
            "job__text": _("Question"),
            "verified_value": _("Verified answer"),
            "shown": _("The model's answer"),
            "quotes": _("Quotes"),
            "needs_review": _("Needs review"),
        },
        derived=_facts,
    ),
    PersonalData("review_cases", _("Cases in review"), Case, _OF_ANSWER),
    PersonalData(
        "flags",
        _("Flags"),
        Flag,
        f"case__{_OF_ANSWER}",
        {"created_at": _("When"), "case__answer__job__text": _("Question"), "reason": _("Reason")},
    ),
    PersonalData(
        "verifications",
        _("Reviews"),
        Verification,
        _OF_ANSWER,
        {"created_at": _("When"), "answer__job__text": _("Question"), "value": _("Answer"), "comment": _("Comment")},
    ),
    PersonalData("sightings", _("Who has been shown which answer"), ShownAnswer, _OF_ANSWER),
    PersonalData("notices", _("Notices"), Notice, f"verification__{_OF_ANSWER}"),
    PersonalData("annotation_items", _("Items to annotate"), ProjectItem, "version__patient"),
    PersonalData(
        "annotations",
        _("Annotations"),
        Task,
        "item__version__patient",
        {"saved_at": _("When"), "item__key": _("Question"), "value": _("Answer"), "quote": _("Quotes")},
    ),
    PersonalData(
        "gold_labels",
        _("Gold labels"),
        GoldLabel,
        "version__patient",
        {"created_at": _("When"), "key": _("Question"), "value": _("Answer"), "origin": _("Origin")},
    ),
)
register_typed(Flag, "reason")
register_typed(Verification, "comment")
register_typed(Project, "name")
