"""A skipped item stays out of the way until the rest of the queue is done."""

from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpRequest

from patients.audit import Actor
from qa.review.claims import Item, claim_first

_KEY = "skipped"
_MOST = 500


def remember_skipped(request: HttpRequest, item_id: UUID) -> None:
    request.session[_KEY] = [*request.session.get(_KEY, []), str(item_id)][-_MOST:]


def claim_unskipped(request: HttpRequest, queue: QuerySet[Item]) -> Item | None:
    found = claim_first(Actor.of(request), queue.exclude(public_id__in=request.session.get(_KEY, [])))
    if found is None:
        request.session.pop(_KEY, None)
    return found
