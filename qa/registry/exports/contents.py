"""What every format says of a patient and of an answer, under the same names."""

import datetime as dt
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients import audit
from patients.audit import Actor
from qa.catalog.questions import Question
from qa.registry.batches import visible_rows
from qa.registry.lines import Cell, Line, lines_of, shown_lines
from qa.registry.models import Batch

CHUNK = 100

PATIENT_COLUMNS = (
    "patient_id", "source", "synthetic", "record_version", "record_changed", "parts", "unread_documents",
    "several_cancers", "sign_off", "signed_by", "signed_at", "lapsed_because",
)  # fmt: skip
TUMOUR_COLUMNS = ("tumour", "tumour_site", "tumour_side", "tumour_diagnosed", "tumour_confirmed")
ANSWER_COLUMNS = (
    "answer", "status", "confidence", "evidence", "evidence_date", "verified_by", "verified_at", "model_answer",
    "model", "notes",
)  # fmt: skip


@dataclass(frozen=True)
class Contents:
    actor: Actor
    table: Batch
    signed_only: bool
    only: Collection[int] | None

    @cached_property
    def questions(self) -> list[Question]:
        return self.table.questions

    @cached_property
    def tumour_columns(self) -> tuple[str, ...]:
        """They come last, and only where some patient has a line for a tumour."""
        return TUMOUR_COLUMNS if visible_rows(self.actor, self.table).exclude(tumours=[]).exists() else ()

    @cached_property
    def coded_keys(self) -> list[str]:
        """Their codes come after all other columns, so that none of those moves."""
        return [question.key for question in self.questions if question.codes]

    def lines(self) -> Iterator[Line]:
        audit.record(self.actor, "export_table", subject=self.table.subject)
        last = 0
        while rows := list(visible_rows(self.actor, self.table).filter(pk__gt=last)[:CHUNK]):
            last = rows[-1].pk
            rows = [row for row in rows if self.only is None or row.pk in self.only]
            if self.signed_only:
                # Sifted first, so that the log names only the patients who are in the file.
                rows = list(dict.fromkeys(line.row for line in lines_of(self.table, rows) if line.valid_sign_off))
            for line in shown_lines(self.actor, self.table, rows, "export_table"):
                if [cell.question for cell in line.cells] != self.questions:
                    raise Refusal(_("The table's columns changed while it was being exported. Export it again."))
                if line.valid_sign_off or not self.signed_only:
                    yield line


def patient_facts(line: Line) -> dict[str, Any]:
    patient, signed = line.row.patient, line.valid_sign_off
    return {
        "patient_id": patient.identifier,
        "source": patient.source,
        "synthetic": patient.synthetic,
        "record_version": line.version and line.version.number,
        "record_changed": line.outdated,
        "parts": line.parts if line.answers else None,
        "unread_documents": line.unread if line.answers else None,
        "several_cancers": line.several_cancers,
        "sign_off": line.signing_state,
        "signed_by": signed and signed.user.username,
        "signed_at": signed and moment(signed.created_at),
        "lapsed_because": line.lapse,
    }


def tumour_facts(line: Line) -> dict[str, Any]:
    tumour = line.tumour
    values = (tumour.number, tumour.site, tumour.side, tumour.diagnosed, tumour.confirmed) if tumour else (None,) * 5
    return dict(zip(TUMOUR_COLUMNS, values, strict=True))


def answer_facts(cell: Cell) -> dict[str, Any]:
    answer, quotes = cell.answer, cell.quotes
    verified, confidence = (cell.fact.verification, cell.fact.confidence) if cell.fact else (None, None)
    return {
        "answer": cell.value,
        "status": cell.state,
        # Never 1: no model is certain.
        "confidence": None if confidence is None else min(round(confidence, 3), 0.999),
        "evidence": " | ".join(quote["text"] for quote in quotes),
        "evidence_date": " | ".join(quote["date"] or "undated" for quote in quotes),
        "verified_by": verified and verified.reviewer.username,
        "verified_at": verified and moment(verified.created_at),
        "model_answer": answer and cell.spelt(answer.value),
        "model": answer and answer.job.model.name + (" (trial)" if answer.job.model.trial else ""),
        "notes": " ".join(_notes(cell)),
    }


def moment(when: dt.datetime) -> str:
    return timezone.localtime(when).isoformat(timespec="seconds")


def _notes(cell: Cell) -> Iterator[str]:
    if (fact := cell.fact) is None:
        yield cell.failure
        return
    yield from (f"Disputed by {flag.raised_by}: {flag.reason}" for flag in fact.disputes)
    yield from (reason["message"] for reason in fact.reasons)
    if fact.excluded_by:
        yield f"Follows from the answer to {fact.excluded_by}."
    if fact.inputs:
        yield f"Computed from {', '.join(each.job.key for each in fact.inputs)}."
    if fact.answer.parts > 1:
        yield f"The record was read in {fact.answer.parts} parts."
    if fact.answer.unread:
        yield f"Documents that could not be read: {fact.answer.unread}."
