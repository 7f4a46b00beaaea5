"""Undoes a merge. Both records get a new version, and the versions between stay as they were."""

from collections.abc import Collection
from uuid import UUID

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients import access, audit
from patients.audit import Actor, logs
from patients.duplicates.comparison import open_pair
from patients.duplicates.merging import Unsettled, add_version, checked_reason, locked
from patients.duplicates.models import Merge
from patients.duplicates.parting import Parting
from patients.models import Patient

VIEW = "view_merge"


def open_merge(actor: Actor, kept_id: UUID, other_id: UUID) -> Merge:
    """The latest merge of the two, which may have been undone."""
    kept, other = open_pair(actor, kept_id, other_id, VIEW)
    return Merge.objects.filter(kept=kept, other=other).order_by("pk").last() or access.refuse(actor, VIEW, kept_id)


def obstacle(merge: Merge) -> str:
    """A later merge may rest on this one's documents and names, so they are undone newest first."""
    later = merge.kept.merges.filter(undone_at=None, pk__gt=merge.pk)
    if merge.kept.merged_into_id or later.exists():
        return _("The kept patient has been in another merge since. Undo that one first.")
    return ""


def unmerge(
    actor: Actor,
    kept_id: UUID,
    other_id: UUID,
    reason: str,
    *,
    moved: Collection[int] | None = None,
    version: int | None = None,
) -> Merge:
    """`moved` are the documents that came after the merge and are the other's.

    `version` is that of the kept record that the actor saw. Asked twice, it does nothing more.
    """
    merge, reason = open_merge(actor, kept_id, other_id), checked_reason(reason)
    with transaction.atomic():
        kept, other = locked(actor, merge.kept, merge.other)
        merge.refresh_from_db()
        if merge.undone_at:
            return merge
        merge.kept, merge.other = kept, other
        merge.undone_at, merge.undone_by, merge.undo_reason = timezone.now(), actor.user, reason
        parting = Parting(merge)
        _check(parting, moved, version)
        parting.save(moved or ())
        merge.save()
        _give_up_identity(merge)
        Patient.objects.filter(pk=other.pk).update(merged_into=None)
        Patient.objects.filter(pk__in=merge.gained["merged"]).update(merged_into=other)
        add_version(kept)
        add_version(other)
        for unit in kept.units.filter(pk__in=merge.gained["units"]):
            kept.units.remove(unit)
            audit.record(actor, "remove_from_unit", kept_id, subject=unit.name)
        audit.record(actor, logs.UNMERGE, kept_id, subject=other_id)
        audit.record(actor, "unmerged", other_id, subject=kept_id)
    return merge


def _check(parting: Parting, moved: Collection[int] | None, version: int | None) -> None:
    if why := obstacle(parting.merge):
        raise Refusal(why)
    if version not in (None, parting.merge.kept.current_version().number):
        raise Refusal(_("Nothing was undone: the record has changed since you opened this. Look at it again."))
    undecided = [document.pk for document in parting.undecided]
    if undecided and moved is None:
        message = _("These documents came after the merge: %(numbers)s. Say which of them are the other patient's.")
        raise Unsettled(message % {"numbers": ", ".join(map(str, undecided))})
    if not set(moved or ()) <= set(undecided):
        raise Refusal(_("Only a document that came after the merge can be moved."))


def _give_up_identity(merge: Merge) -> None:
    kept, gained = merge.kept, merge.gained
    # An import since the merge may have made any of the other's names the main one.
    if kept.name in gained["names"]:
        kept.name = gained["former_name"]
    kept.other_names = [each for each in kept.other_names if each not in (kept.name, *gained["names"])]
    if gained["birth_date"]:
        kept.birth_date = None
    if gained["was_synthetic"] and kept.current_version().number == merge.version:
        kept.synthetic = True
    kept.save()
    # With those that imports have added since under other issuers, which would bring the other's notes here.
    for alias in kept.aliases.filter(pk__in=gained["aliases"]):
        kept.aliases.filter(source=alias.source, value=alias.value, pk__gte=alias.pk).delete()
