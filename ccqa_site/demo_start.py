"""What the demo's start page offers. Only the accounts that `ccqa demo` has made see it."""

import json
from dataclasses import dataclass
from pathlib import Path
from uuid import UUID

from django.conf import settings

from patients import access
from patients.audit import Actor
from patients.roles import ASKS_QUESTIONS

SOURCE = "demo"
# Of its own, as the patients of `SOURCE` have labels and rows in the OMOP database, and this one has neither.
HISTORY_SOURCE = "demo-history"


@dataclass(frozen=True)
class ThingsToTry:
    long_history: UUID
    short_record: UUID


def passwords_file() -> Path:
    return Path(settings.CCQA_HOME, "demo_passwords.json")


def passwords() -> dict[str, str]:
    return json.loads(passwords_file().read_text()) if passwords_file().exists() else {}


def first_patient(actor: Actor, source: str) -> UUID | None:
    """None once someone has tried erasing or merging them, or has taken them out of the actor's care unit."""
    patients = access.visible_patients(actor).filter(source=source, synthetic=True, merged_into=None)
    return patients.order_by("pk").values_list("public_id", flat=True).first()


def things_to_try(actor: Actor) -> ThingsToTry | None:
    if actor.person.username not in passwords() or not actor.person.has_role(ASKS_QUESTIONS):
        return None
    history, short = first_patient(actor, HISTORY_SOURCE), first_patient(actor, SOURCE)
    return ThingsToTry(history, short) if history and short else None
