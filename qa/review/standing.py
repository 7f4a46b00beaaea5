"""What people have said about a model's answers. A verified value is shown in place of the model's, never under it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from django.dispatch import receiver

from patients.audit import Actor
from qa.answers.abstraction.summaries import verified_value_wanted
from qa.answers.models import Answer, Job
from qa.answers.pipeline.free_answers import wording_wanted
from qa.review.models import Case, Flag, Sighting, Verification


@dataclass(frozen=True)
class Standing:
    answer: Answer
    # Of this question about this patient, however often it was asked; the newest last.
    history: list[Verification] = field(default_factory=list)
    doubts: list[Flag] = field(default_factory=list)
    queued: bool = False

    @property
    def verification(self) -> Verification | None:
        return self.history[-1] if self.history else None

    @property
    def value(self) -> str:
        return self.verification.value if self.verification else self.answer.value

    @property
    def verified_earlier(self) -> bool:
        """Verified on a version of the record older than the one that this answer read."""
        verified = self.verification
        return bool(verified and verified.answer.job.version.number < self.answer.job.version.number)

    @property
    def in_conflict(self) -> bool:
        """The record has changed since the verification, and the model now answers otherwise."""
        return self.verified_earlier and self.value != self.answer.value

    @property
    def needs_review(self) -> bool:
        return bool(self.doubts) or (self.in_conflict if self.verification else self.answer.needs_review)


def subject_of(job: Job) -> tuple[object, ...]:
    """Equal for two jobs that ask the same of the same patient."""
    asked = (
        (job.question_set, job.key, job.standard_question.meaning)
        if job.key
        else (job.text.casefold().strip(" ?."), job.follows_id)
    )
    return job.version.patient_id, job.asked_of, *asked


def standings_of(answers: Sequence[Answer]) -> dict[Answer, Standing]:
    patients = {answer.job.version.patient_id for answer in answers}
    verified = Verification.objects.filter(answer__job__version__patient__in=patients)
    history = defaultdict(list)
    for each in verified.select_related("answer__job__version", "reviewer").order_by(
        "answer__job__version__number", "pk"
    ):
        history[subject_of(each.answer.job)].append(each)
    cases = Case.objects.filter(answer__job__version__patient__in=patients, closed_at=None)
    queued = set(cases.values_list("answer", flat=True))
    # Asking again does not shake off a dispute.
    doubts = defaultdict(list)
    disputes = Flag.objects.filter(case__in=cases).exclude(raised_by=None)
    for flag in disputes.select_related("case__answer__job__version", "raised_by").order_by("pk"):
        doubts[subject_of(flag.case.answer.job)].append(flag)
    return {
        answer: Standing(answer, history[subject := subject_of(answer.job)], doubts[subject], answer.pk in queued)
        for answer in answers
    }


def standing_of(answer: Answer) -> Standing:
    return standings_of([answer])[answer]


@receiver(wording_wanted)
def _standing_wording(answer: Answer, **_: object) -> str | None:
    standing = standing_of(answer)
    return answer.job.label(standing.value) if standing.verification else None


@receiver(verified_value_wanted)
def _standing_value(answer: Answer, **_: object) -> str | None:
    standing = standing_of(answer)
    return standing.value if standing.verification else None


def note_shown(actor: Actor, standings: Sequence[Standing]) -> None:
    """Whatever shows or exports an answer calls this, so that the user is told if it is corrected."""
    if user := actor.user:
        sightings = [Sighting(answer=each.answer, user=user, verification=each.verification) for each in standings]
        Sighting.objects.bulk_create(sightings, ignore_conflicts=True)
