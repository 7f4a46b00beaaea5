"""A table as it stands now, a line for each patient or tumour. Pages, exports and sign-offs all read them from here."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from django.db.models import Max
from django.utils.translation import get_language, gettext, gettext_lazy

from ccqa_core.errors import Refusal
from patients import audit
from patients.audit import Actor
from patients.models import RecordVersion
from qa.answers.models import Answer, Job, stored_set
from qa.answers.scope import WHOLE_RECORD, Scope
from qa.catalog import data
from qa.catalog.fields import in_english
from qa.catalog.questions import Question, common_label
from qa.facts.fact import Fact, Quote
from qa.facts.models import Tumour
from qa.facts.resolver import note_shown, resolve
from qa.facts.tumours import TumourList, tumours_by_patient
from qa.pipeline.typed_jobs import Typed
from qa.registry.models import Batch, Column, Row, SignOff
from qa.review.verifications import state_of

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
    "tumours_changed": gettext_lazy("The patient's tumours have changed since."),
    "answer_changed": gettext_lazy("An answer has changed since."),
    "answer_doubted": gettext_lazy("An answer has gone to review since."),
}


@dataclass(frozen=True)
class Cell:
    question: Question
    row: Row
    job: Job | None
    fact: Fact | None
    # Of a question that is the table's own.
    column: Column | None = None

    @classmethod
    def of_column(cls, column: Column, row: Row, job: Job | None, fact: Fact | None) -> "Cell":
        """A request for advice is declined, and that is no value."""
        is_declined = fact and fact.answer.outcome == Answer.Outcome.DECLINED
        return cls(column.question, row, job, None if is_declined else fact, column)

    @property
    def answer(self) -> Answer | None:
        return self.fact.answer if self.fact else None

    @property
    def value(self) -> str:
        return self.spelt(self.fact.value) if self.fact else ""

    @property
    def label(self) -> str:
        return self._label(self.value)

    @property
    def code(self) -> str:
        return self.question.codes.get(self.value, "")

    @property
    def model_label(self) -> str:
        return self._label(self.spelt(self.answer.value)) if self.answer else ""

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
        if self.fact or self.job is None:
            return "" if self.fact else self.row.failure
        return self.row.failure or self.job.failure or (self.job.answer.shown if hasattr(self.job, "answer") else "")

    @property
    def quotes(self) -> list[Quote]:
        return self.fact.quotes if self.fact else []

    @property
    def options(self) -> list[tuple[str, str]]:
        """Each with its label."""
        return [(each, self._label(each)) for each in self.question.options]

    @property
    def fingerprint(self) -> str:
        """What stood when it was shown, which a person's word on it must bring along."""
        return state_of(self.fact) if self.fact else ""

    def spelt(self, value: str) -> str:
        return in_english(value) if self.column else value

    def _label(self, value: str) -> str:
        """In the reader's language."""
        language = (get_language() or "en")[:2]
        if self.column:
            has_unit = self.question.number_of(value) is not None
            return f"{value} {self.question.unit}".rstrip() if has_unit else common_label(value, language)
        return stored_set(self.job.set_digest).label(self.job.key, value, language) if self.job else value


@dataclass(frozen=True)
class Line:
    table: Batch
    row: Row
    cells: list[Cell]
    current_version: int
    sign_off: SignOff | None
    tumours: TumourList
    # 0 where the patient has one line.
    number: int

    @property
    def tumour(self) -> Tumour | None:
        return next((each for each in self.tumours.rows if each.number == self.number), None)

    @property
    def tumours_changed(self) -> bool:
        return self.version is not None and self.tumours.revision > self.row.tumours_revision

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
        return 0 < len(self.answers) == len(self.cells)

    @property
    def recalibrated(self) -> bool:
        return any(cell.fact.recalibrated and cell.doubtful for cell in self.cells if cell.fact)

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
        return self.may_mix or self.tumours.several

    @property
    def may_mix(self) -> bool:
        """Whether the line may hold answers about a tumour that has no line of its own."""
        layout = self.table.question_set.summary
        if self.number:
            return self.tumours_changed
        both_sides = any(self.values.get(key) == value for key, value in layout.both_sides.items())
        return both_sides or self.tumours.may_mix(layout) or (self.row.several_cancers and not self.tumours.rows)

    @property
    def values(self) -> dict[str, str]:
        return {cell.question.key: cell.value for cell in self.cells}

    @property
    def fingerprint(self) -> str:
        """What a page showed, so that nobody signs what they have not seen."""
        return data.fingerprint([self.version and self.version.pk, self.number, self.values])

    @cached_property
    def changed_keys(self) -> list[str]:
        """Since the sign-off. An answer that was changed and changed back counts too."""
        if (signed := self.sign_off) is None:
            return []
        changed = []
        for cell in self.cells:
            history = cell.fact.history if cell.fact else []
            since = {cell.spelt(each.value) for each in history if each.created_at > signed.created_at}
            is_another = cell.column and cell.column.since > signed.created_at
            if is_another or {cell.value, *since} != {signed.answers.get(cell.question.key)}:
                changed.append(cell.question.key)
        return changed

    @cached_property
    def lapse(self) -> str:
        if self.sign_off is None:
            return ""
        if self.sign_off.version.number < self.current_version:
            return "record_changed"
        if self.tumours_changed:
            return "tumours_changed"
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
    found = Job.objects.filter(pk__in=links, purpose=Job.Purpose.CHART)
    jobs: dict[int, dict[tuple[Scope, str], Job]] = defaultdict(dict)
    for job in found.select_related("answer", "model", "version").defer("answer__scores"):
        jobs[links[job.pk]][job.asked_of, job.key or Typed.of(job).key] = job
    answers = [job.answer for own in jobs.values() for job in own.values() if hasattr(job, "answer")]
    facts = {answer.job_id: fact for answer, fact in resolve(answers).items()}

    patients = [row.patient_id for row in rows]
    versions = RecordVersion.objects.filter(patient__in=patients).values_list("patient").annotate(Max("number"))
    current = defaultdict(int, versions)
    signed = SignOff.objects.filter(row__in=rows, ended_at=None).select_related("user", "version")
    sign_offs = {(each.row_id, each.tumour): each for each in signed}
    tumours, questions = tumours_by_patient(patients), list(map(table.question_set.question, table.keys))
    columns = table.running_columns

    def line(row: Row, number: int) -> Line:
        cells = []
        for question in questions:
            job = jobs[row.pk].get((Scope(tumour=number), question.key)) or jobs[row.pk].get(
                (WHOLE_RECORD, question.key)
            )
            cells.append(Cell(question, row, job, facts.get(job.pk) if job else None))
        for column in columns:
            job = jobs[row.pk].get((WHOLE_RECORD, column.typed.key))
            cells.append(Cell.of_column(column, row, job, facts.get(job.pk) if job else None))
        signed = sign_offs.get((row.pk, number))
        return Line(table, row, cells, current[row.patient_id], signed, tumours[row.patient_id], number)

    return [line(row, number) for row in rows for number in row.tumours or [0]]


def line_numbered(lines: Sequence[Line], number: int | None) -> Line:
    """Of one row's lines. With no number, the first."""
    if found := next((each for each in lines if number in (None, each.number)), None):
        return found
    raise Refusal(gettext("The patient's tumours have changed, and the table no longer has that row."))


def shown_lines(actor: Actor, table: Batch, rows: Sequence[Row], action: str = "") -> list[Line]:
    """`rows` come from `visible_rows`. Give no `action` for one from `open_row`, which has been audited."""
    if action:
        audit.record_each(actor, action, (row.patient.public_id for row in rows), subject=table.subject)
    lines = lines_of(table, rows)
    note_shown(actor, [cell.fact for line in lines for cell in line.cells if cell.fact])
    return lines
