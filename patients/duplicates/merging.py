"""Makes one patient of two. Nothing of the other's is changed or deleted."""

from dataclasses import asdict
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients import access, audit
from patients.access import units
from patients.audit import Actor, logs
from patients.duplicates.comparison import Comparison, Side, open_pair
from patients.duplicates.models import MAX_REASON, Merge
from patients.imports.locks import wait_for_other_imports
from patients.models import Alias, Patient, RecordVersion
from patients.signals import record_changed


class Unsettled(Refusal):
    """The merge needs a decision that was not given."""


def merge_patients(
    actor: Actor,
    kept_id: UUID,
    other_id: UUID,
    reason: str,
    *,
    add_units: bool | None = None,
    despite_names: bool = False,
    state: str | None = None,
) -> Merge:
    """`state` is that of the comparison that the actor saw. Asked twice, it gives the first merge."""
    pair, reason = open_pair(actor, kept_id, other_id), checked_reason(reason)
    with transaction.atomic():
        kept, other = locked(actor, *pair)
        if done := Merge.objects.filter(kept=kept, other=other, undone_at=None).first():
            return done
        compared = Comparison(Side(kept), Side(other))
        _check(compared, add_units, despite_names, state)
        version = kept.current_version().number + 1
        links = compared.transfer.save(version)
        added_units = compared.offered_units if add_units else []
        gained = _take_identity(kept, other) | {
            "units": [unit.pk for unit in added_units],
            "merged": list(other.merged.values_list("pk", flat=True)),
        }
        # Each points straight at the holder of the record, however long the chain of merges.
        Patient.objects.filter(pk__in=[other.pk, *gained["merged"]]).update(merged_into=kept)
        add_version(kept)
        # So that the other's answers and sign-offs show as being about an earlier record.
        add_version(other)
        for unit in added_units:
            units.share(actor, kept, unit)
        audit.record(actor, logs.MERGE, kept_id, subject=other_id)
        audit.record(actor, "merged_away", other_id, subject=kept_id)
        return Merge.objects.create(
            kept=kept,
            other=other,
            user=actor.user,
            reason=reason,
            version=version,
            links=list(map(asdict, links)),
            gained=gained,
        )


def checked_reason(reason: str) -> str:
    reason = " ".join(reason.split())
    if not 0 < len(reason) <= MAX_REASON or not reason.isprintable():
        raise Refusal(_("Give a reason of at most %(limit)d characters.") % {"limit": MAX_REASON})
    return reason


def locked(actor: Actor, kept: Patient, other: Patient) -> tuple[Patient, Patient]:
    """The two as they are now, safe from imports, withdrawals and other merges until the transaction ends."""
    wait_for_other_imports()
    found = Patient.objects.select_for_update().order_by("pk").in_bulk([kept.pk, other.pk])
    for each in (kept, other):
        if each.pk not in found or not access.may_read(actor, each):
            access.refuse(actor, logs.MERGE, each.public_id)
    return found[kept.pk], found[other.pk]


def add_version(patient: Patient) -> None:
    number = patient.current_version().number + 1
    RecordVersion.objects.create(patient=patient, number=number, birth_date=patient.birth_date)
    record_changed.send(Patient, patient=patient)


def _check(compared: Comparison, add_units: bool | None, despite_names: bool, state: str | None) -> None:
    if compared.obstacle:
        raise Refusal(compared.obstacle)
    if state not in (None, compared.state):
        raise Refusal(_("Nothing was merged: one of the two has changed since you opened this. Compare them again."))
    if compared.names_differ and not despite_names:
        raise Unsettled(_("The names differ. Confirm that they are one person's."))
    if compared.offered_units and add_units is None:
        names = ", ".join(unit.name for unit in compared.offered_units)
        raise Unsettled(_("Choose whether these care units may see the merged record: %(units)s.") % {"units": names})


def _take_identity(kept: Patient, other: Patient) -> dict[str, Any]:
    names = {other.name, *other.other_names} - {"", kept.name, *kept.other_names}
    gained = {"names": sorted(names), "birth_date": bool(other.birth_date and not kept.birth_date)}
    before = {"former_name": kept.name, "was_synthetic": kept.synthetic}
    kept.name, kept.birth_date = kept.name or other.name, kept.birth_date or other.birth_date
    kept.other_names = sorted({*kept.other_names, *names} - {kept.name})
    # A real note makes a real patient, as in an import.
    kept.synthetic &= other.synthetic
    kept.save()
    columns = ("source", "issuer", "value")
    theirs = {(other.source, other.issuer, other.identifier), *other.aliases.values_list(*columns)}
    aliases = Alias.objects.bulk_create(
        Alias(patient=kept, source=source, issuer=issuer, value=value)
        for source, issuer, value in sorted(theirs - set(kept.aliases.values_list(*columns)))
    )
    return {**gained, **before, "aliases": [alias.pk for alias in aliases]}
