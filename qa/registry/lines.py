"""A table's rows as they stand now. Pages, exports and sign-offs all read them from here."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import Max
from django.utils.translation import get_language, gettext_lazy

from patients import audit
from patients.audit import Actor
from patients.models import Document, RecordVersion
from qa.answers.models import Answer, Job, stored_set
from qa.catalog import data
from qa.catalog.questions import Question
from qa.registry.models import Batch, Row, SignOff
from qa.review.models import Verification
from qa.review.standing import Standing, note_shown, standings_of

CELL_STATES = {
    "waiting": gettext_lazy("Waiting"),
    "not_asked": gettext_lazy("Not asked"),
    "failed": gettext_lazy("Failed"),
    "disputed": gettext_lazy("Disputed"),
    "needs_review": gettext_lazy("Needs review"),
    "accepted": gettext_lazy("Accepted without review"),
    "verified": gettext_lazy("Verified"),
    "corrected": gettext_lazy("Corrected"),
    "verified_earlier": gettext_lazy("Verified on an earlier record"),
}
LAPSES = {
    "record_changed": gettext_lazy("The record has changed since."),
    "answer_changed": gettext_lazy("An answer has changed since."),
    "answer_doubted": gettext_lazy("An answer has gone to review since."),
}


@dataclass(frozen=True)
class Cell:
    question: Question
    row: Row
    job: Job | None
    standing: Standing | None
    # Documents that have been superseded or withdrawn. A withdrawn one may be another patient's.
    ended_documents: frozenset[int]

    @property
    def answer(self) -> Answer | None:
        return self.standing.answer if self.standing else None

    @property
    def verification(self) -> Verification | None:
        return self.standing.verification if self.standing else None

    @property
    def value(self) -> str:
        return self.standing.value if self.standing else ""

    @property
    def label(self) -> str:
        return self._label(self.value)

    @property
    def model_label(self) -> str:
        return self._label(self.answer.value) if self.answer else ""

    @cached_property
    def state(self) -> str:
        if (standing := self.standing) is None:
            if self.row.state == Row.State.WAITING or (self.job and self.job.is_pending):
                return "waiting"
            return "failed" if self.failure else "not_asked"
        if standing.doubts:
            return "disputed"
        if standing.needs_review or standing.queued:
            return "needs_review"
        if standing.verification is None:
            return "accepted"
        if standing.verified_earlier:
            return "verified_earlier"
        return "verified" if self.value == standing.answer.value else "corrected"

    @property
    def state_name(self) -> str:
        return str(CELL_STATES[self.state])

    @property
    def doubtful(self) -> bool:
        return self.state in ("disputed", "needs_review")

    @property
    def failure(self) -> str:
        return "" if self.standing else self.row.failure or (self.job.failure if self.job else "")

    @property
    def confidence(self) -> float | None:
        """Only a calibrated figure, and only for the value that it was worked out for."""
        answer = self.answer
        if answer is None or not answer.calibrated or answer.value != self.value:
            return None
        unvouched = any(reason["code"] == "unlike_the_labels" for reason in answer.review_reasons)
        return None if unvouched else answer.confidence

    @property
    def quotes(self) -> list[dict[str, Any]]:
        return [quote for quote in self._all_quotes if quote["document"] not in self.ended_documents]

    @property
    def conflicts(self) -> list[dict[str, Any]]:
        found = self.answer.conflicts if self.answer and not self.verification else []
        return [quote for quote in found if quote["document"] not in self.ended_documents]

    @property
    def evidence_gone(self) -> bool:
        return len(self.quotes) < len(self._all_quotes)

    @property
    def quoted_version(self) -> RecordVersion | None:
        if self.verification and self.verification.quote:
            return self.verification.answer.job.version
        return self.job.version if self.job else None

    @property
    def _all_quotes(self) -> list[dict[str, Any]]:
        if self.verification and self.verification.quote:
            return [self.verification.quote]
        # The model's passage is no evidence for a value that a reviewer put in its place.
        return self.answer.quotes if self.answer and self.answer.value == self.value else []

    def _label(self, value: str) -> str:
        """In the reader's language."""
        if self.job is None:
            return value
        return stored_set(self.job.set_digest).label(self.job.key, value, (get_language() or "en")[:2])


@dataclass(frozen=True)
class Line:
    table: Batch
    row: Row
    cells: list[Cell]
    current_version: int
    sign_off: SignOff | None

    @cached_property
    def answers(self) -> list[Answer]:
        return [cell.answer for cell in self.cells if cell.answer]

    @property
    def version(self) -> RecordVersion | None:
        return next((cell.job.version for cell in self.cells if cell.job), None)

    @property
    def outdated(self) -> bool:
        return self.version is not None and self.version.number < self.current_version

    @property
    def complete(self) -> bool:
        return len(self.answers) == len(self.cells)

    @property
    def doubtful(self) -> int:
        return sum(cell.doubtful for cell in self.cells)

    @property
    def parts(self) -> int:
        return max([1, *(answer.parts for answer in self.answers)])

    @property
    def unread(self) -> int:
        return max((answer.unread for answer in self.answers), default=0)

    @property
    def several_cancers(self) -> bool:
        both_sides = self.table.asks.question_set.summary.both_sides
        return self.row.several_cancers or any(self.values.get(key) == value for key, value in both_sides.items())

    @property
    def values(self) -> dict[str, str]:
        return {cell.question.key: cell.value for cell in self.cells}

    @property
    def fingerprint(self) -> str:
        """What a page showed, so that nobody signs what they have not seen."""
        return data.fingerprint([self.version and self.version.pk, self.values])

    @cached_property
    def changed_keys(self) -> list[str]:
        """Since the sign-off. An answer that was changed and changed back counts too."""
        if (signed := self.sign_off) is None:
            return []
        changed = []
        for cell in self.cells:
            history = cell.standing.history if cell.standing else []
            since = {each.value for each in history if each.created_at > signed.created_at}
            if {cell.value, *since} != {signed.answers.get(cell.question.key)}:
                changed.append(cell.question.key)
        return changed

    @cached_property
    def lapse(self) -> str:
        if self.sign_off is None:
            return ""
        if self.sign_off.version.number < self.current_version:
            return "record_changed"
        if self.changed_keys:
            return "answer_changed"
        return "answer_doubted" if self.doubtful else ""

    @property
    def lapse_reason(self) -> str:
        return str(LAPSES.get(self.lapse, ""))

    @property
    def valid_sign_off(self) -> SignOff | None:
        return None if self.lapse else self.sign_off

    @property
    def signing_state(self) -> str:
        return "lapsed" if self.lapse else "signed" if self.sign_off else "unsigned"


def lines_of(table: Batch, rows: Sequence[Row]) -> list[Line]:
    """In a fixed number of queries. To show them, use `shown_lines`."""
    links = dict(Row.jobs.through.objects.filter(row__in=rows).values_list("job", "row"))
    found = Job.objects.filter(pk__in=links).select_related("answer", "model", "version").defer("answer__scores")
    jobs: dict[int, dict[str, Job]] = defaultdict(dict)
    for job in found:
        jobs[links[job.pk]][job.key] = job
    answers = [job.answer for own in jobs.values() for job in own.values() if hasattr(job, "answer")]
    standings = {answer.job_id: standing for answer, standing in standings_of(answers).items()}

    patients = [row.patient_id for row in rows]
    versions = RecordVersion.objects.filter(patient__in=patients).values_list("patient").annotate(Max("number"))
    current = defaultdict(int, versions)
    gone = Document.objects.filter(patient__in=patients).exclude(until_version=None)
    ended = frozenset(gone.values_list("pk", flat=True))
    signed = SignOff.objects.filter(row__in=rows, ended_at=None).select_related("user", "version")
    sign_offs = {each.row_id: each for each in signed}

    def cell(row: Row, question: Question) -> Cell:
        job = jobs[row.pk].get(question.key)
        return Cell(question, row, job, standings.get(job.pk) if job else None, ended)

    questions = table.questions
    return [
        Line(table, row, [cell(row, each) for each in questions], current[row.patient_id], sign_offs.get(row.pk))
        for row in rows
    ]


def shown_lines(actor: Actor, table: Batch, rows: Sequence[Row], action: str = "") -> list[Line]:
    """`rows` come from `visible_rows`. Give no `action` for one from `open_row`, which has been audited."""
    if action:
        audit.record_each(actor, action, (row.patient.public_id for row in rows), subject=table.subject)
    lines = lines_of(table, rows)
    note_shown(actor, [cell.standing for line in lines for cell in line.cells if cell.standing])
    return lines
