"""Queries that analysts have checked, kept as examples for later questions."""

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients import access, audit
from patients.audit import Actor
from patients.roles import ASKS_COHORTS
from qa.cohorts import inquiries
from qa.cohorts.generation import drafts
from qa.cohorts.models import Example, Inquiry


def saved(actor: Actor) -> QuerySet[Example]:
    access.require_role(actor, ASKS_COHORTS, "view_cohort_examples")
    return Example.objects.select_related("inquiry", "saved_by").defer("inquiry__rows").order_by("-pk")


def in_dialect(dialect: str) -> list[drafts.Example]:
    """One that is under a flag is not used until the flag is settled."""
    doubted = Inquiry.objects.filter(doubts__isnull=False, doubts__settled_by=None)
    usable = Example.objects.filter(inquiry__dialect=dialect).exclude(inquiry__in=doubted).order_by("-pk")
    return [drafts.Example(question, sql, dialect) for question, sql in usable.values_list("question", "inquiry__sql")]


def why_not(inquiry: Inquiry) -> str:
    """Why it cannot be an example, or nothing."""
    if inquiry.status != Inquiry.Status.DONE:
        return _("Only a query that has run can be an example.")
    if inquiry.patient_level:
        return _("Every analyst sees the examples, so only a query over everyone can be one.")
    if any(doubt.upheld or not doubt.settled_by_id for doubt in inquiry.doubts.all()):
        return _("A query that is under a flag, or was found wrong, cannot be an example.")
    return ""


@transaction.atomic
def save_example(actor: Actor, inquiry: Inquiry, question: str) -> Example:
    """It replaces an earlier example for the same question."""
    if reason := why_not(inquiry):
        raise Refusal(reason)
    if not (question := inquiries.clean_question(question)):
        raise Refusal(_("Give the question that this query answers."))
    Example.objects.filter(question__iexact=question, inquiry__dialect=inquiry.dialect).delete()
    audit.record(actor, "save_cohort_example", subject=inquiry.public_id)
    fields = {"question": question, "saved_by": actor.person}
    return Example.objects.update_or_create(inquiry=inquiry, defaults=fields)[0]


def remove_example(actor: Actor, example_id: int) -> None:
    for example in saved(actor).filter(pk=example_id):
        audit.record(actor, "remove_cohort_example", subject=example.inquiry.public_id)
        example.delete()
