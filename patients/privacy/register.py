"""What each app holds of a patient. An app says so in a module named `personal_data`, which is found at start-up.

A test fails on a model whose keys lead to a patient, until it is registered here.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Any

from django.db.models import Model, QuerySet

from patients.models import Patient

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise


@dataclass(frozen=True)
class PersonalData:
    """Rows about one patient. They go with the patient by their keys, unless `patient_erasing` deals with them."""

    # Its key in the export and in the counts.
    name: str
    title: "StrOrPromise"
    model: type[Model]
    # The lookup from the model to the patient, or a function that finds the rows.
    path: str | Callable[[Patient], QuerySet[Any]]
    # The readable copy's table: headings by lookup. With none, it gives only the number of rows.
    shown: Mapping[str, "StrOrPromise"] = field(default_factory=dict)
    # Fields that are not exported: machinery, and whatever is about someone else.
    omit: Sequence[str] = ()
    # Values that are worked out rather than stored, by the row's primary key. `shown` may name them.
    derived: Callable[[QuerySet[Any]], Mapping[int, Mapping[str, Any]]] | None = None
    # The documents that an exported row is made from. It is withheld where all of them are.
    made_from: Callable[[Mapping[str, Any]], set[int]] | None = None

    def rows(self, patient: Patient) -> QuerySet[Any]:
        """With those of the patients who were merged into this one."""
        person = [patient, *patient.merged.all()]
        if callable(self.path):
            return reduce(or_, map(self.path, person)).order_by("pk")
        return self.model._default_manager.filter(**{f"{self.path}__in": person}).order_by("pk")


registered: dict[str, PersonalData] = {}
# Models that lead to a patient and are not exported, each with the reason.
unexported: dict[type[Model], str] = {}
# Fields in which people type, and so may name a patient whom the row is not about.
typed_fields: list[tuple[type[Model], str]] = []


def register(*held: PersonalData) -> None:
    registered.update({each.name: each for each in held})


def register_unexported(model: type[Model], why: str) -> None:
    unexported[model] = why


def register_typed(model: type[Model], *names: str) -> None:
    typed_fields.extend((model, name) for name in names)
