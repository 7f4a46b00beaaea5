"""A column's answers for a few patients, before it is run over all."""

from django.db.models import QuerySet

from ccqa_core import tasks
from patients import audit
from patients.audit import Actor
from qa.answers.models import Job
from qa.facts.resolver import note_shown, resolve
from qa.pipeline.typed_jobs import Typed, ensure_typed
from qa.registry import batches
from qa.registry.asking import open_to_ask
from qa.registry.lines import Cell
from qa.registry.models import Column, Row

TRIED = 5


def tried_rows(actor: Actor, column: Column) -> list[Row]:
    """From all along the list. They stay the same while the question is adjusted, so that changes can be compared."""
    rows = batches.visible_rows(actor, column.batch).filter(patient__merged_into=None)
    total = rows.count()
    places = {(step * total // TRIED + column.round) % total for step in range(TRIED if total else 0)}
    return [row for place in sorted(places) for row in rows[place : place + 1]]


def ask(actor: Actor, column: Column) -> None:
    """Ahead of tables and behind anyone who waits in a chart, as a summary is."""
    for row in tried_rows(actor, column):
        patient = open_to_ask(actor, column.batch, row.patient.public_id)
        ensure_typed(actor, patient, [column.typed], Job.Priority.SUMMARY)


def stop(actor: Actor, column: Column, kept: Column | None = None) -> None:
    """Drops what still waits for a wording that has been given up."""
    if kept is None or kept.typed != column.typed:
        asked = _jobs(column, tried_rows(actor, column))
        tasks.cancel(asked.filter(asked_by=actor.user, in_batch=False, priority=Job.Priority.SUMMARY))


def cells_of(actor: Actor, column: Column) -> list[Cell]:
    """To show them, call `note_seen`."""
    rows = tried_rows(actor, column)
    found = _jobs(column, rows).select_related("answer", "model", "version").order_by("pk")
    jobs = {job.version.patient_id: job for job in found if Typed.of(job) == column.typed}
    facts = {
        fact.job: fact for fact in resolve([job.answer for job in jobs.values() if hasattr(job, "answer")]).values()
    }
    for row in rows:
        # How the table's own run stands is nothing to this one.
        row.state, row.failure = Row.State.DONE, ""
    return [
        Cell.of_column(column, row, job := jobs.get(row.patient_id), facts.get(job) if job else None) for row in rows
    ]


def note_seen(actor: Actor, column: Column, cells: list[Cell]) -> None:
    audit.record_each(actor, "view_table", (cell.row.patient.public_id for cell in cells), subject=column.batch.subject)
    note_shown(actor, [cell.fact for cell in cells if cell.fact])


def _jobs(column: Column, rows: list[Row]) -> QuerySet[Job]:
    asked = Job.objects.filter(version__patient__in=[row.patient_id for row in rows], purpose=Job.Purpose.CHART)
    return asked.filter(key="", listed=False, text=column.text, expects=column.expects)
