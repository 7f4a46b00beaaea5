"""Which care unit a typed name means. Capitals make no difference, and a name that could mean two means none."""

from django.db import IntegrityError, transaction
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients.models import CareUnit, fold_unit_name


def find(name: str) -> CareUnit | None:
    alike = list(CareUnit.objects.filter(folded_name=fold_unit_name(name)).order_by("pk"))
    if exact := next((unit for unit in alike if unit.name == name.strip()), None):
        return exact
    # A script that names a twin, since renamed, must not reach the other one.
    if alike and (renamed := formerly(name)) and renamed not in alike:
        alike.append(renamed)
    if len(alike) > 1:
        names = {"name": name.strip(), "units": ", ".join(unit.name for unit in alike)}
        raise Refusal(_("The name %(name)s could mean several care units: %(units)s. Give one exactly.") % names)
    return alike[0] if alike else None


def find_or_add(name: str) -> CareUnit:
    if unit := find(name):
        return unit
    try:
        with transaction.atomic():
            return CareUnit.objects.create(name=name)
    except IntegrityError:  # added meanwhile
        return CareUnit.objects.get(folded_name=fold_unit_name(name))


def formerly(name: str) -> CareUnit | None:
    return next((unit for unit in CareUnit.objects.all() if name.strip() in unit.former_names), None)


def remember(unit: CareUnit, former: str) -> None:
    """The caller saves the unit."""
    if (holder := formerly(former)) == unit:
        return
    if holder:
        holder.former_names.remove(former)
        holder.save(update_fields=["former_names"])
    unit.former_names.append(former)
