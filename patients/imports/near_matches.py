"""Rows that wait until a person says whether they are a stored patient's."""

from collections.abc import Mapping
from uuid import UUID

from django.db import transaction
from django.utils.translation import gettext as _
from pydantic import ConfigDict, TypeAdapter

from ccqa_core import tasks
from ccqa_core.errors import Refusal
from patients import access, audit
from patients.audit import Actor
from patients.importers.rows import Row
from patients.imports import identity
from patients.imports.models import NearMatch
from patients.imports.summaries import open_run
from patients.models import ImportRun, Patient

REASON = (
    "A stored patient has nearly this identifier, or has it in another source. Choose whether that is the same person."
)
_ROWS = TypeAdapter(list[Row], config=ConfigDict(ser_json_bytes="base64", val_json_bytes="base64"))


def hold(run: ImportRun, patient: Patient, rows: list[Row]) -> NearMatch:
    person = identity.most_telling(rows)
    return NearMatch.objects.create(
        run=run,
        patient=patient,
        identifier=person.identifier,
        name=person.name,
        birth_date=person.birth_date,
        row_count=len(rows),
        rows=_ROWS.dump_json(rows).decode(),
    )


def rows_of(match: NearMatch) -> list[Row]:
    return _ROWS.validate_json(match.rows)


@transaction.atomic
def decide(actor: Actor, run_id: UUID, decisions: Mapping[int, str]) -> ImportRun:
    """By the ids of near matches. A worker then stores their rows."""
    run = open_run(actor, run_id, "decide_near_match", lock=True)
    if run.work == ImportRun.Work.UNDO or (run.is_pending and run.work != ImportRun.Work.DECISIONS):
        raise Refusal(_("Near matches can be decided only when the import has ended, and has not been undone."))
    waiting = list(run.near_matches.filter(pk__in=decisions, decision="").select_related("patient").defer("rows"))
    for match in waiting:
        match.decision, match.decided_by = NearMatch.Decision(decisions[match.pk]), actor.user
        if match.decision == NearMatch.Decision.SAME and not access.may_read(actor, identity.kept(match.patient)):
            raise Refusal(_("Only someone who may read the stored patient can say that it is the same person."))
        match.save(update_fields=["decision", "decided_by"])
        audit.record(actor, "decide_near_match", match.patient.public_id, subject=f"{run.public_id} {match.decision}")
    if waiting:
        tasks.requeue(ImportRun.objects.filter(pk=run.pk), work=ImportRun.Work.DECISIONS, crashes=0)
    return run
