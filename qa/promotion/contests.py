"""A candidate against the model in use: who may be compared on, and the runs that are still needed."""

from collections import Counter
from dataclasses import dataclass
from enum import StrEnum

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from ccqa_core.stored_messages import localised
from patients import access, audit
from patients.audit import Actor
from patients.models import Patient
from patients.roles import EVALUATES
from qa.answers.language_models.registry import model_named
from qa.answers.models import Calibrator, Job, LanguageModel
from qa.answers.sets import current_set
from qa.catalog.question_sets import QuestionSet
from qa.catalog.questions import DEFAULT_SET
from qa.evaluation.barred import LEARNT_FROM, barred_patients, same_people
from qa.evaluation.runs import RunOptions, start_run, visible_runs
from qa.promotion.measurable import Stored, calibrated_keys, measuring_labels, stored_for
from qa.promotion.models import Recalibration
from qa.review.models import GoldLabel
from qa.tuning.models import Tuning

CALIBRATED_ON = "one of the models is calibrated on the patient"
TUNED_ON = "one of the models was tuned on the patient"


class State(StrEnum):
    EMPTY = "empty"
    RUNNING = "running"
    UNFITTED = "unfitted"  # the run to calibrate on has finished
    MISSING = "missing"
    FAILED = "failed"
    READY = "ready"


@dataclass(frozen=True)
class Contest:
    candidate: LanguageModel
    current: LanguageModel
    questions: QuestionSet
    # Every label that could measure a model, and those of the patients that neither has seen.
    pool: list[GoldLabel]
    labels: list[GoldLabel]
    left_out: Counter[str]
    of_candidate: Stored
    of_current: Stored
    recalibration: Recalibration | None

    @property
    def sides(self) -> list[tuple[LanguageModel, Stored]]:
        return [(self.candidate, self.of_candidate), (self.current, self.of_current)]

    @property
    def synthetic(self) -> bool:
        return bool(self.pool) and self.pool[0].version.patient.synthetic

    @property
    def patients(self) -> int:
        return len({label.version.patient_id for label in self.labels})

    @property
    def state(self) -> State:
        if not self.labels:
            return State.EMPTY
        if self.progress[0] < self.progress[1]:
            return State.RUNNING
        if self.recalibration:
            return State.UNFITTED
        if self.of_candidate.missing or self.of_current.missing:
            return State.MISSING
        # Against a model that answered nothing, any other would seem better.
        return State.READY if self.of_candidate.answered and self.of_current.answered else State.FAILED

    @property
    def progress(self) -> tuple[int, int]:
        """Questions ended, and questions asked."""
        statuses = self.of_candidate.statuses + self.of_current.statuses
        if self.recalibration:
            statuses.update(self.recalibration.run.jobs.values_list("status", flat=True))
        return statuses.total() - sum(statuses[each] for each in Job.PENDING), statuses.total()

    def calibrated_keys(self, model: LanguageModel) -> set[str]:
        return calibrated_keys(model, self.questions, self.synthetic)


def contenders(
    actor: Actor, name: str, set_name: str | None = None, against: str | None = None
) -> tuple[LanguageModel, LanguageModel, QuestionSet]:
    """The candidate, the model in use unless another is named, and the questions."""
    access.require_role(actor, EVALUATES, "compare_models")
    candidate, current = model_named(name), model_named(against)
    if candidate == current:
        raise Refusal(_("%(model)s is the model in use. Choose another to compare with it.") % {"model": name})
    return candidate, current, current_set(set_name or own_set(candidate))


def open_contest(actor: Actor, name: str, set_name: str | None = None, against: str | None = None) -> Contest:
    """It loads every label, but reads no record."""
    candidate, current, questions = contenders(actor, name, set_name, against)
    pool, left_out = measuring_labels(actor, questions)
    recalibration = recalibrations(actor, candidate).filter(ended=False).first()
    seen = _seen(candidate, current, recalibration)
    labels = [label for label in pool if label.version.patient_id not in seen]
    left_out.update(seen[label.version.patient_id] for label in pool if label.version.patient_id in seen)
    of_candidate, of_current = (stored_for(actor, model, questions, labels) for model in (candidate, current))
    return Contest(candidate, current, questions, pool, labels, left_out, of_candidate, of_current, recalibration)


def start_missing(actor: Actor, contest: Contest) -> None:
    """What failed is tried again."""
    if not contest.labels:
        raise Refusal(nobody_left(contest))
    for model, stored in contest.sides:
        if patients := stored.missing + ([] if stored.pending else stored.failed):
            start_run(actor, RunOptions(model.name, question_set=contest.questions.name, patients=patients))
    audit.record(actor, "compare_models", subject=f"model {contest.candidate.pk} with {contest.current.pk}")


def nobody_left(contest: Contest) -> str:
    because = _("%(count)s because %(reason)s")
    reasons = "; ".join(because % {"count": n, "reason": localised(why)} for why, n in contest.left_out.items())
    message = _("There is no labelled patient that neither model has seen. Label some more, drawn at random.")
    return f"{message} {_('Left out: %(reasons)s.') % {'reasons': reasons}}" if reasons else message


def own_set(model: LanguageModel) -> str:
    """The question set that the model was tuned for."""
    return Tuning.objects.filter(model=model).values_list("question_set", flat=True).first() or DEFAULT_SET


def recalibrations(actor: Actor, model: LanguageModel) -> QuerySet[Recalibration]:
    """Newest first. One whose run was cancelled waits for nothing."""
    runs = visible_runs(actor).filter(model=model).exclude(items__job__status=Job.Status.CANCELLED)
    return Recalibration.objects.filter(run__in=runs).select_related("run").order_by("-pk")


def _seen(candidate: LanguageModel, current: LanguageModel, recalibration: Recalibration | None) -> dict[int, str]:
    fitted = Calibrator.objects.filter(
        in_use=True, kind=Calibrator.Kind.OPTIONS, model_sha256__in=[candidate.sha256, current.sha256]
    )
    calibrated = list(same_people(Patient.objects.filter(calibrators__in=fitted)).values_list("pk", flat=True))
    if recalibration:
        calibrated += recalibration.run.jobs.values_list("version__patient", flat=True)
    barred = barred_patients(current) | barred_patients(candidate)
    return dict.fromkeys(calibrated, CALIBRATED_ON) | {
        patient: TUNED_ON if reason == LEARNT_FROM else reason for patient, reason in barred.items()
    }
