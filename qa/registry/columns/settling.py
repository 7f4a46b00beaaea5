"""Confirming or correcting a cell where it stands, and which cell comes next."""

from dataclasses import replace
from typing import NamedTuple
from uuid import UUID

from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients import access
from patients.audit import Actor
from patients.roles import ASKS_QUESTIONS, VERIFIES, Role
from qa.catalog.fields import ANY
from qa.catalog.questions import common_label
from qa.registry import batches
from qa.registry.columns.arranging import entries_of
from qa.registry.lines import Cell, line_numbered, lines_of
from qa.registry.models import Batch
from qa.review import verifications
from qa.review.verifications import Decision

# A question that people have typed makes no gold label, so whoever may ask it may also settle it.
SETTLES_OWN = VERIFIES | ASKS_QUESTIONS


class Place(NamedTuple):
    """Of a cell in its column."""

    row: int
    tumour: int


def may_settle(actor: Actor, cell: Cell) -> bool:
    if not (cell.fact and actor.person.has_role(_roles(cell))):
        return False
    return not verifications.obstacle(actor.person, cell.fact)


def settle(
    actor: Actor, table: Batch, patient_id: UUID, key: str, decision: Decision, tumour: int | None = None
) -> None:
    """A decision with no value confirms the one that was shown."""
    access.require_role(actor, VERIFIES if key in table.keys else SETTLES_OWN, "verify", patient_id)
    line = line_numbered(lines_of(table, [batches.open_row(actor, table, patient_id, "view_row")]), tumour)
    cell = next((each for each in line.cells if each.question.key == key), None)
    if cell is None or cell.fact is None:
        raise Refusal(_("There is no answer to confirm."))
    if cell.column and cell.column.field.type == ANY and (option := cell.column.field.read(decision.value)):
        # As the model would have written it, so that agreeing with it is no correction.
        in_words = common_label(option, cell.fact.answer.language) if option in cell.question.options else None
        decision = replace(decision, value=in_words or decision.value)
    job_id = cell.fact.job.public_id
    verifications.verify_on_the_spot(
        actor, patient_id, job_id, decision, confirms=not decision.value.strip(), roles=_roles(cell)
    )


def unsure_places(actor: Actor, table: Batch, key: str) -> list[Place]:
    """The least sure first."""
    entries = entries_of(batches.visible_rows(actor, table), key)
    unsure = [(sure, pk, number) for pk, own in entries.items() for number, _value, sure in own if sure is not None]
    return [Place(pk, number) for _sure, pk, number in sorted(unsure)]


def _roles(cell: Cell) -> frozenset[Role]:
    return SETTLES_OWN if cell.column else VERIFIES
