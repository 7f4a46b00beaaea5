"""Care units, and which patients belong to them. Nothing here gives a patient's name or record."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from django.contrib.humanize.templatetags.humanize import intcomma
from django.db import IntegrityError, transaction
from django.db.models import Count, Q, QuerySet
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients import access, audit
from patients.access import accounts, unit_names
from patients.audit import Actor, Basis
from patients.models import CareUnit, Patient, fold_unit_name
from patients.roles import ADMINISTERS, IMPORTS_RECORDS, READS_RECORDS

MOST_IDENTIFIERS = 2000


@dataclass
class Placing:
    """What became of each identifier."""

    changed: int = 0
    unchanged: int = 0
    unknown: list[str] = field(default_factory=list)
    ambiguous: list[str] = field(default_factory=list)
    # Those who were removed from their only unit, so that nobody can now read their record.
    in_no_unit: int = 0


def all_units(actor: Actor) -> QuerySet[Any]:
    access.require_role(actor, ADMINISTERS, "view_units")
    count = Count("patients", filter=Q(patients__merged_into=None))
    return CareUnit.objects.annotate(patient_count=count).order_by("name").prefetch_related("members")


def patients_in_no_unit() -> int:
    return Patient.objects.filter(units=None, merged_into=None).count()


def named(name: str) -> CareUnit:
    if unit := unit_names.find(name):
        return unit
    raise Refusal(f"There is no care unit named {name}.")


def once_named(name: str) -> CareUnit:
    """For single sign-on's map of groups, which follows a unit through its renaming."""
    exact = CareUnit.objects.filter(name=name).first()
    return exact or unit_names.formerly(name) or unit_names.find_or_add(name)


def twins() -> list[str]:
    """Names that differ by case alone."""
    shared = CareUnit.objects.values("folded_name").annotate(count=Count("pk")).filter(count__gt=1)
    found = CareUnit.objects.filter(folded_name__in=shared.values("folded_name"))
    return list(found.order_by("folded_name", "pk").values_list("name", flat=True))


def add_unit(actor: Actor, name: str) -> CareUnit:
    access.require_role(actor, ADMINISTERS, "add_unit")
    return _save_as(actor, CareUnit(), name, "add_unit")


def rename_unit(actor: Actor, unit: CareUnit, name: str) -> CareUnit:
    access.require_role(actor, ADMINISTERS, "rename_unit")
    return _save_as(actor, CareUnit.objects.get(pk=unit.pk), name, "rename_unit")


def place_patients(
    actor: Actor, unit: CareUnit, identifiers: Iterable[str], source: str | None = None, *, remove: bool = False
) -> Placing:
    action = "remove_from_unit" if remove else "add_to_unit"
    access.require_role(actor, ADMINISTERS, action)
    if not remove and actor.user and actor.user.has_role(READS_RECORDS) and unit in actor.user.units.all():
        audit.record(actor, action, subject=unit.name, allowed=False)
        raise Refusal(_("You read the records of this unit, so another administrator must add patients to it."))
    placing = Placing()
    found = _identified(identifiers, source, placing)
    with transaction.atomic():
        patients = Patient.objects.filter(public_id__in=found)
        moving = list(patients.filter(units=unit) if remove else patients.exclude(units=unit))
        (unit.patients.remove if remove else unit.patients.add)(*moving)
        moved = {patient.public_id for patient in moving}
        # Their earlier answers would otherwise stay open to the unit.
        merged = list(unit.patients.filter(merged_into__in=patients)) if remove else []
        unit.patients.remove(*merged)
        logged = moved | {patient.public_id for patient in merged}
        audit.record_each(actor, action, logged, subject=unit.name, basis=Basis.ADMINISTRATION)
        # The reply tells who is a patient here, and of which unit, even where nothing changes.
        audit.record_each(actor, "find_patient", found - moved, subject=unit.name, basis=Basis.ADMINISTRATION)
        if missed := len(placing.unknown) + len(placing.ambiguous):
            audit.record(actor, action, subject=f"{missed} not found", allowed=False)
    placing.changed, placing.unchanged = len(moving), len(found) - len(moving)
    placing.in_no_unit = patients.filter(units=None).count()
    return placing


def share(actor: Actor, patient: Patient, unit: CareUnit) -> bool:
    """Opens a record that the actor reads to another unit, as an import or a merge may. Whether that is new."""
    access.require_role(actor, IMPORTS_RECORDS, "add_to_unit", patient.public_id)
    if not access.may_read(actor, patient):
        access.refuse(actor, "add_to_unit", patient.public_id, unit.name)
    if patient.units.filter(pk=unit.pk).exists():
        return False
    with transaction.atomic():
        patient.units.add(unit)
        audit.record(actor, "add_to_unit", patient.public_id, subject=unit.name)
    return True


def _identified(identifiers: Iterable[str], source: str | None, placing: Placing) -> set[UUID]:
    wanted = list(dict.fromkeys(filter(None, map(str.strip, identifiers))))
    if not 0 < len(wanted) <= MOST_IDENTIFIERS:
        raise Refusal(_("Give 1 to %(most)s identifiers, one on each line.") % {"most": intcomma(MOST_IDENTIFIERS)})
    found = set()
    for identifier in wanted:
        try:
            found.add(access.identify_among(Patient.objects.all(), identifier, source))
        except access.UnknownPatient:
            placing.unknown.append(identifier)
        except Refusal:
            placing.ambiguous.append(identifier)
    return found


def _save_as(actor: Actor, unit: CareUnit, name: str, action: str) -> CareUnit:
    former, unit.name = unit.name, accounts.unit_name(name)
    if unit.name == former:
        return unit
    if other := CareUnit.objects.filter(folded_name=fold_unit_name(unit.name)).exclude(pk=unit.pk).first():
        raise Refusal(_("There is a care unit named %(name)s already.") % {"name": other.name})
    unit.twin = 0
    try:
        with transaction.atomic():
            if former:
                unit_names.remember(unit, former)
            unit.save()
            audit.record(actor, action, subject=f"{former[:48]} → {unit.name}" if former else unit.name)
    except IntegrityError:
        raise Refusal(_("There is a care unit of that name already.")) from None
    return unit
