"""Flags on inquiries. Another analyst settles each."""

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients import audit
from patients.audit import Actor
from qa.cohorts import inquiries
from qa.cohorts.models import Doubt, Example, Inquiry
from qa.review.flags import typed_text


def open_doubts(actor: Actor) -> QuerySet[Doubt]:
    found = Doubt.objects.filter(inquiry__in=inquiries.open_to(actor).values("pk"), settled_by=None)
    return found.select_related("inquiry", "raised_by").defer("inquiry__rows", "inquiry__working").order_by("pk")


@transaction.atomic
def raise_doubt(actor: Actor, inquiry: Inquiry, reason: str) -> Doubt:
    if inquiry.is_pending:
        raise Refusal(_("There is no result to flag yet."))
    if not (reason := typed_text(reason, _("A reason takes at most %(most)s characters."))):
        raise Refusal(_("Say what is wrong, so that a colleague knows where to look."))
    audit.record(actor, "flag_cohort_query", subject=inquiry.public_id)
    return inquiry.doubts.get_or_create(raised_by=actor.person, reason=reason, settled_by=None)[0]


@transaction.atomic
def settle(actor: Actor, inquiry: Inquiry, doubt_id: int, *, upheld: bool, comment: str) -> None:
    """A query that is found wrong stops being an example."""
    doubt = inquiry.doubts.filter(pk=doubt_id, settled_by=None)
    if doubt.filter(raised_by=actor.person).exists():
        raise Refusal(_("Someone else settles a flag that you raised."))
    comment = typed_text(comment, _("A comment takes at most %(most)s characters."))
    if not doubt.update(settled_by=actor.person, upheld=upheld, comment=comment):
        raise Refusal(_("That flag has been settled meanwhile."))
    audit.record(actor, "settle_cohort_flag", subject=inquiry.public_id)
    if upheld:
        Example.objects.filter(inquiry=inquiry).delete()
