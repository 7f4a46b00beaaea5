"""Taking and finishing queue items, as conditional updates, so that two people never hold or save the same one."""

import datetime as dt
from typing import Any, TypeVar

from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients.audit import Actor
from qa.facts.models import Claimable

CLAIM = dt.timedelta(minutes=15)

Item = TypeVar("Item", bound=Claimable)


def _free_for(actor: Actor) -> Q:
    return Q(closed_at=None) & (Q(claimed_by=None) | Q(claimed_by=actor.user) | Q(claimed_until__lt=timezone.now()))


def _row(item: Claimable) -> QuerySet[Any]:
    return type(item)._default_manager.filter(pk=item.pk)


def claim(actor: Actor, item: Claimable) -> bool:
    return bool(_row(item).filter(_free_for(actor)).update(claimed_by=actor.user, claimed_until=timezone.now() + CLAIM))


def claim_first(actor: Actor, queue: QuerySet[Item]) -> Item | None:
    while item := queue.filter(_free_for(actor)).first():
        if claim(actor, item):
            return item
    return None


def release(actor: Actor, item: Claimable) -> None:
    _row(item).filter(claimed_by=actor.user, closed_at=None).update(claimed_by=None, claimed_until=None)


def holds(actor: Actor, item: Claimable) -> bool:
    """A claim that has expired still holds until someone else takes the item."""
    return item.closed_at is None and actor.user is not None and item.claimed_by_id == actor.user.pk


def finish(actor: Actor, item: Claimable, **fields: Any) -> bool:
    """False if the actor has finished it already, as after a double Enter."""
    own = _row(item).filter(claimed_by=actor.user)
    if own.filter(closed_at=None).update(closed_at=timezone.now(), **fields):
        return True
    if not own.exists():
        raise Refusal(_("Nothing was saved: someone else has taken or finished this item."))
    return False


def differs_from_saved() -> Refusal:
    return Refusal(_("You have saved this item already, and that stands. This change was not saved."))
