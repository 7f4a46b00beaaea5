"""A table's rows as they stand now. Pages, exports and sign-offs all read them from here."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from django.db.models import Max
from django.utils.translation import get_language, gettext_lazy

from patients import audit
from patients.audit import Actor
from patients.models import RecordVersion
from qa.answers.models import Answer, Job, stored_set
from qa.catalog import data
from qa.catalog.questions import Question
from qa.registry.models import Batch, Row, SignOff
from qa.review.facts import Fact, note_shown, resolve
from qa.review.facts.fact import Quote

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
    "not_applicable": gettext_lazy("Follows from another answer"),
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
    fact: Fact | None

    @property
    def answer(self) -> Answer | None:
        return self.fact.answer if self.fact else None

    @property
    def value(self) -> str:
        return self.fact.value if self.fact else ""

    @property
    def label(self) -> str:
        return self._label(self.value)

    @property
    def model_label(self) -> str:
        return self._label(self.answer.value) if self.answer else ""

    @cached_property
    def state(self) -> str:
        if self.fact:
            return self.fact.status.value
        if self.row.state == Row.State.WAITING or (self.job and self.job.is_pending):
            return "waiting"
        return "failed" if self.failure else "not_asked"

    @property
    def state_name(self) -> str:
        return str(CELL_STATES[self.state])

    @property
    def doubtful(self) -> bool:
        return self.state in ("disputed", "needs_review")

    @property
    def failure(self) -> str:
        return "" if self.fact else self.row.failure or (self.job.failure if self.job else "")

    @property
    def quotes(self) -> list[Quote]:
        return self.fact.quotes if self.fact else []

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
    def recalibrated(self) -> bool:
        return any(cell.fact.calibrator_withdrawn and cell.doubtful for cell in self.cells if cell.fact)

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
            history = cell.fact.history if cell.fact else []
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
    facts = {answer.job_id: fact for answer, fact in resolve(answers).items()}

    patients = [row.patient_id for row in rows]
    versions = RecordVersion.objects.filter(patient__in=patients).values_list("patient").annotate(Max("number"))
    current = defaultdict(int, versions)
    signed = SignOff.objects.filter(row__in=rows, ended_at=None).select_related("user", "version")
    sign_offs = {each.row_id: each for each in signed}

    def cell(row: Row, question: Question) -> Cell:
        job = jobs[row.pk].get(question.key)
        return Cell(question, row, job, facts.get(job.pk) if job else None)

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
    note_shown(actor, [cell.fact for line in lines for cell in line.cells if cell.fact])
    return lines
