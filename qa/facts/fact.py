"""An answer with all that bears on it, and the value, status and evidence that follow."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any

from patients.models import RecordVersion
from qa.answers.assessment import OF_CERTIFICATE, Reasons, conflict_reasons, review_reason
from qa.answers.models import Answer, Job, stored_set
from qa.answers.scope import Scope
from qa.catalog.questions import NOT_APPLICABLE
from qa.facts.models import Flag, Verification
from qa.facts.tumours import TumourList

Quote = dict[str, Any]

CONTRADICTION, RECORD_CHANGED, DOCUMENT_REMOVED = "contradiction", "record_changed", "document_removed"
INPUT_DOUBTED, TUMOUR_GONE, TUMOURS_CHANGED = "input_doubted", "tumour_gone", "tumours_changed"
# Reasons that no review of the answer itself would mend.
NOT_FOR_REVIEW = (DOCUMENT_REMOVED, INPUT_DOUBTED, TUMOUR_GONE, TUMOURS_CHANGED)


class Status(StrEnum):
    DISPUTED = "disputed"
    NEEDS_REVIEW = "needs_review"
    ACCEPTED = "accepted"
    VERIFIED = "verified"
    CORRECTED = "corrected"
    VERIFIED_EARLIER = "verified_earlier"
    NOT_APPLICABLE = "not_applicable"


@dataclass(frozen=True)
class Fact:
    answer: Answer
    # The number of the record's latest version.
    current_version: int
    # Of this question about this patient, however often it was asked; the newest last.
    history: Sequence[Verification] = ()
    disputes: Sequence[Flag] = ()
    # Documents that have been superseded or withdrawn. A withdrawn one may be another patient's.
    removed: frozenset[int] = frozenset()
    tumours: TumourList = field(default_factory=TumourList)
    calibrator_withdrawn: bool = False
    # Why its question's certificate does not accept it today, whatever that said when the answer was made.
    uncertified: Reasons = field(default_factory=list)
    # The share of wrong answers that the site allows.
    max_error: float = 1.0
    # As a therapy is, and a grade is not.
    changing: bool = False
    # What people have said of this question under another tumour, or none, which may be this one.
    verified_elsewhere: Sequence[str] = ()
    disputed_elsewhere: bool = False
    # The messages of the set's rules that this and other facts break together.
    contradictions: Sequence[str] = ()
    # The key of the question whose settled value means that this one does not apply.
    excluded_by: str = ""
    # The value that the set's rules give, and the facts that it is computed from.
    derived: str = ""
    inputs: Sequence["Fact"] = ()

    @property
    def job(self) -> Job:
        return self.answer.job

    @cached_property
    def subject(self) -> Scope:
        return self.tumours.subject_of(self.job)

    @cached_property
    def verification(self) -> Verification | None:
        """The one in force."""
        if self.excluded_by or not self.history or self._option_gone:
            return None
        last = self.history[-1]
        if last.answer.job.version.number >= self.job.version.number:
            return last
        if any(quote["document"] in self.removed for quote in _basis(last)):
            return None
        return None if self.changing and self._is_news(last) else last

    @property
    def verified_here(self) -> bool:
        """By someone who had before them all that the model read."""
        return bool(self.verification and self.verification.answer.job.version.number >= self.job.version.number)

    @property
    def value(self) -> str:
        if self.excluded_by:
            return NOT_APPLICABLE
        return self.verification.value if self.verification else self.derived or self.answer.value

    @property
    def shown(self) -> str:
        return self.job.label(self.value) if self.verification or self.derived else self.answer.shown

    @property
    def outdated(self) -> bool:
        return self.job.version.number < self.current_version

    @property
    def verified_earlier(self) -> bool:
        return bool(self.verification and self.verification.answer.job.version.number < self.current_version)

    @property
    def in_conflict(self) -> bool:
        """The record has changed since the last verification, and the model now answers otherwise."""
        if self.excluded_by or self.derived or not self.history:
            return False
        last = self.history[-1]
        return last.answer.job.version.number < self.job.version.number and last.value != self.answer.value

    @cached_property
    def reasons(self) -> Reasons:
        """Why it needs review, disputes aside."""
        if self.excluded_by:
            return []
        if self.subject.tumour and not self.tumours.numbered(self.subject.tumour):
            return [review_reason(TUMOUR_GONE, "The tumour that this is about is no longer listed.")]
        if self.derived:
            return self._input_reasons()
        found = [] if self.verification else [*self._answer_reasons(), *self._tumour_reasons()]
        if self.calibrator_withdrawn and not self.verification:
            found.append(review_reason("calibrator_withdrawn", "Its calibrator has been withdrawn."))
        if self._option_gone:
            found.append(review_reason("option_gone", "What a person verified is not one of the question's options."))
        if not self.history and (self.disputed_elsewhere or set(self.verified_elsewhere) - {self.value}):
            message = "A person has verified another answer, or disputed one, that may be about the same tumour."
            found.append(review_reason("decided_otherwise", message))
        found += [review_reason(CONTRADICTION, message) for message in self.contradictions]
        if self.in_conflict:
            message = "The record has changed since a person verified this, and the model now answers otherwise."
            found.append(review_reason(RECORD_CHANGED, message))
        if self.evidence_gone:
            message = "A passage is left out: its document has been superseded or withdrawn."
            found.append(review_reason(DOCUMENT_REMOVED, message))
        return found

    @property
    def needs_review(self) -> bool:
        return bool(self.disputes or self.reasons)

    @property
    def status(self) -> Status:
        if self.needs_review:
            return Status.DISPUTED if self.disputes else Status.NEEDS_REVIEW
        if self.derived and all(each.settled for each in self.inputs):
            return Status.VERIFIED
        if self.verification is None:
            return Status.NOT_APPLICABLE if self.excluded_by else Status.ACCEPTED
        if self.verified_earlier:
            return Status.VERIFIED_EARLIER
        return Status.VERIFIED if self.value == self.answer.value else Status.CORRECTED

    @property
    def settled(self) -> bool:
        """A person's word that nothing has overtaken."""
        return self.status in (Status.VERIFIED, Status.CORRECTED)

    @property
    def calibrated(self) -> bool:
        """The model's figure says nothing of a value that was put in its place."""
        if self.derived:
            return self.confidence is not None
        return self.answer.calibrated and not self.calibrator_withdrawn and self.is_the_models

    @property
    def recalibrated(self) -> bool:
        """Its calibrator has been withdrawn, or has taken its acceptance back."""
        return self.calibrator_withdrawn or bool(self.uncertified and not self.answer.needs_review)

    @property
    def is_the_models(self) -> bool:
        return not self.derived and self.value == self.answer.value

    @property
    def unvouched(self) -> bool:
        """Calibrated, but the labels hold too few such cases for its figure to be called a confidence."""
        unlike = any(each["code"] == "unlike_the_labels" for each in self.answer.review_reasons)
        return unlike and not self.derived and self.calibrated

    @property
    def confidence(self) -> float | None:
        """Never a raw score. A derived value is right if its inputs are, so its figure is the least that can hold."""
        if self.derived:
            figures = [each.confidence for each in self.inputs if not each.settled]
            doubts = [1 - figure for figure in figures if figure is not None]
            return max(0.0, 1 - sum(doubts)) if figures and len(doubts) == len(figures) else None
        return self.answer.confidence if self.calibrated and not (self.unvouched or self.evidence_gone) else None

    @property
    def quotes(self) -> list[Quote]:
        return self._in_record(self._evidence)

    @property
    def marked_quote(self) -> Quote | None:
        """The evidence, where it is a verification's and not this answer's own."""
        quote = next(iter(self.quotes), None)
        return quote if self.verification and (self.verification.quote or quote not in self.answer.quotes) else None

    @property
    def quoted_version(self) -> RecordVersion:
        return (self.verification.answer if self.verification and self.marked_quote else self.answer).job.version

    @property
    def conflicts(self) -> list[Quote]:
        """A person's word settles them."""
        return [] if self.verification or not self.is_the_models else self._in_record(self.answer.conflicts)

    @property
    def reported(self) -> list[Quote]:
        """Where pathology reports differ, what each states."""
        stated = [] if self.excluded_by else self._in_record(self.answer.reported)
        return stated if len(stated) > 1 else []

    @property
    def evidence_gone(self) -> bool:
        return len(self.quotes) < len(self._evidence)

    @cached_property
    def _evidence(self) -> list[Quote]:
        if self.derived:
            return [quote for each in self.inputs for quote in each.quotes[:1]]
        own = self.answer.quotes if self.value == self.answer.value else []
        if self.verification and (self.verification.quote or not own):
            return _basis(self.verification)[:1]
        return own

    @cached_property
    def _option_gone(self) -> bool:
        last = self.history[-1] if self.history else None
        if last is None or last.answer.job.set_digest == self.job.set_digest or last.value == NOT_APPLICABLE:
            return False
        return self.job.standard_question.option_named(last.value) is None

    def _input_reasons(self) -> Reasons:
        """Answers that each keep the promise can break it together."""
        if any(each.needs_review for each in self.inputs):
            return [review_reason(INPUT_DOUBTED, "It is computed from an answer that needs review.")]
        if self.confidence is not None and 1 - self.confidence > self.max_error:
            message = "The answers that it is computed from are too doubtful together. Verify the least sure of them."
            return [review_reason(INPUT_DOUBTED, message)]
        return []

    def _answer_reasons(self) -> Reasons:
        stored = self.answer.review_reasons or conflict_reasons(self.answer)
        if not self.uncertified:
            return stored
        return [*self.uncertified, *(each for each in stored if each["code"] not in OF_CERTIFICATE)]

    def _tumour_reasons(self) -> Reasons:
        if self.job.tumours and self.job.tumours != self.tumours.as_asked:
            return [review_reason(TUMOURS_CHANGED, "The patient's tumours have changed since this was asked.")]
        if not self.job.key or self.job.tumours or self.job.asked_of.side:
            return []
        layout = stored_set(self.job.set_digest).summary
        mixed = self.tumours.apart(layout) or self.tumours.may_mix(layout)
        if self.job.key in (*layout.of_patient, *layout.not_sided) or not mixed:
            return []
        return [review_reason("several_tumours", "The record may tell of several tumours, and this may be of either.")]

    def _in_record(self, quotes: Sequence[Quote]) -> list[Quote]:
        return [quote for quote in quotes if quote["document"] not in self.removed]

    def _is_news(self, last: Verification) -> bool:
        """Silence is none. Nor is the error that was corrected, drawn from the same documents."""
        if self.answer.value == last.value:
            return True
        if self.answer.outcome == Answer.Outcome.NOT_DOCUMENTED:
            return False
        known = {quote["document"] for quote in last.answer.quotes}
        return self.answer.value != last.answer.value or any(q["document"] not in known for q in self.answer.quotes)


def _basis(verification: Verification) -> list[Quote]:
    """The passage that was marked, or else those of the answer that was confirmed."""
    if verification.quote:
        return [verification.quote]
    return verification.answer.quotes if verification.value == verification.answer.value else []
