from typing import Any

from django.db.models import QuerySet
from django.dispatch import receiver
from django.utils.translation import gettext_lazy as _

from patients.duplicates.signals import copies_erasing
from patients.models import Document
from patients.privacy.mentions import ERASED
from patients.privacy.register import PersonalData, register, register_typed
from qa.answers.models import Answer
from qa.facts.models import Case, Flag, ShownAnswer, Tumour, Verification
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


@receiver(copies_erasing)
def _erase_quotes(documents: list[Document], **kwargs: Any) -> None:
    """An answer that quotes them is about the erased patient too, so it goes. Elsewhere only the quote's words do."""
    ids, patients = {each.pk for each in documents}, {each.patient_id for each in documents}

    def blanked(quote: dict[str, Any]) -> dict[str, Any]:
        return quote | {"text": ERASED} if quote["document"] in ids else quote

    for answer in Answer.objects.filter(job__version__patient__in=patients).select_related("job"):
        of_items = [quote for item in answer.items for quote in item.get("quotes", ())]
        if any(quote["document"] in ids for quote in (*answer.passages, *answer.reported, *of_items)):
            answer.job.delete()
        elif not answer.passages:  # the model may have written what it found no passage for
            Answer.objects.filter(pk=answer.pk).update(replies=[])
    for tumour in Tumour.objects.filter(patient__in=patients):
        Tumour.objects.filter(pk=tumour.pk).update(quotes=[blanked(quote) for quote in tumour.quotes])
    marked: list[Verification | Task] = [
        *Verification.objects.filter(answer__job__version__patient__in=patients),
        *Task.objects.filter(item__version__patient__in=patients),
    ]
    for row in marked:
        if row.quote and row.quote["document"] in ids:
            row.quote = blanked(row.quote)
            row.save(update_fields=["quote"])
