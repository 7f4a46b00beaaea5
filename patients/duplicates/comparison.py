"""Two patients side by side: whether they may be merged, and who would then see what."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from uuid import UUID

from django.db.models import Count, Max, Min
from django.utils import timezone
from django.utils.translation import gettext as _

from patients import access
from patients.audit import Actor
from patients.duplicates.transfer import Transfer, documents_of
from patients.imports.identity import name_words
from patients.models import CareUnit, Patient
from patients.roles import MERGES_PATIENTS

COMPARE = "compare_patients"


class Side:
    def __init__(self, patient: Patient) -> None:
        self.patient = patient
        self.units = list(patient.units.order_by("name"))
        self.aliases = sorted(set(patient.aliases.values_list("value", flat=True)) - {patient.identifier})
        self.documents = patient.documents.filter(until_version=None)
        self.totals = self.documents.aggregate(count=Count("pk"), first=Min("date"), last=Max("date"))

    def units_not_of(self, other: "Side") -> list[CareUnit]:
        return [unit for unit in self.units if unit not in other.units]


@dataclass
class Comparison:
    kept: Side
    other: Side

    @property
    def obstacle(self) -> str:
        return obstacle(self.kept.patient, self.other.patient)

    @property
    def names_differ(self) -> bool:
        """Names change, but siblings born on one day share a surname too."""
        ours, theirs = _names(self.kept.patient), _names(self.other.patient)
        return bool(ours and theirs) and not any(one <= two or two <= one for one in ours for two in theirs)

    @property
    def gaining_units(self) -> list[CareUnit]:
        """They come to see the other's documents."""
        return self.kept.units_not_of(self.other)

    @property
    def offered_units(self) -> list[CareUnit]:
        """They either come to see the whole record, or lose what they see now."""
        return self.other.units_not_of(self.kept)

    @property
    def emergencies(self) -> int:
        return self.kept.patient.emergencies.filter(ends_at__gt=timezone.now()).count()

    @cached_property
    def transfer(self) -> Transfer:
        return Transfer(documents_of(self.other.patient), self.kept.patient)

    @property
    def state(self) -> str:
        """Changes with anything that the page showed."""
        shown = [
            (side.patient.current_version().pk, side.patient.search_text, [unit.pk for unit in side.units])
            for side in (self.kept, self.other)
        ]
        return hashlib.sha256(repr(shown).encode()).hexdigest()


def open_pair(actor: Actor, kept_id: UUID, other_id: UUID, action: str = COMPARE) -> tuple[Patient, Patient]:
    """By care unit only: the action is none that emergency access allows."""
    access.require_role(actor, MERGES_PATIENTS, action, kept_id)
    return (
        access.open_patient(actor, kept_id, action, subject=other_id),
        access.open_patient(actor, other_id, action, subject=kept_id),
    )


def obstacle(kept: Patient, other: Patient) -> str:
    """Why the two cannot be merged, if they cannot."""
    if kept == other:
        return _("Both are the same patient already.")
    if kept.merged_into_id or other.merged_into_id:
        return _("One of the two has been merged into another patient since. Look the identifiers up again.")
    if kept.birth_date and other.birth_date:
        return "" if kept.birth_date == other.birth_date else _("The birth dates differ. Two people are not merged.")
    ours, theirs = _names(kept), _names(other)
    if ours and theirs and not any(one & two for one in ours for two in theirs):
        return _("The names have nothing in common, and no birth date shows that they are one person.")
    return ""


def _names(patient: Patient) -> list[set[str]]:
    return [words for name in (patient.name, *patient.other_names) if (words := name_words(name))]
