"""Drawing answers for a judge, and the judge's queue. Its order is that of the random ids."""

import datetime as dt
import random
from collections import Counter
from collections.abc import Iterator
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from ccqa_core.messages import joined
from patients import access, audit
from patients.audit import SYSTEM, Actor
from patients.roles import EVALUATES, REVIEWS
from qa.answers.language_models.registry import model_named
from qa.answers.models import Answer, Job
from qa.evaluation.barred import barred_by_reason, nothing_left
from qa.evaluation.calibration import withdraw
from qa.evaluation.grading import Graded, counted_in, grade
from qa.evaluation.models import Adjudication, Judgement
from qa.evaluation.runs import open_run, progress_of
from qa.evaluation.safety import is_shown_broken
from qa.facts.models import Case, Draw
from qa.facts.resolver import fact_of
from qa.review import claims
from qa.review.flags import raise_flag, typed_text
from qa.review.gold import LabelTarget, set_gold
from qa.review.models import GoldLabel
from qa.review.watch import draws

# Right answers are mixed in so that the judge cannot take an item's being there as a sign of error.
RIGHT_PER_SUSPECT = 0.5
LEAST_RIGHT = 5
MAX_SAMPLE = 2000
_AS_DRAWN: dict[str, Draw.Verdict] = {
    Judgement.Verdict.CORRECT: Draw.Verdict.RIGHT,
    Judgement.Verdict.INSIGNIFICANT: Draw.Verdict.WRONG,
    Judgement.Verdict.SIGNIFICANT: Draw.Verdict.WRONG,
    Judgement.Verdict.CANNOT_JUDGE: Draw.Verdict.LAPSED,
}


def adjudicate_run(actor: Actor, run_id: int) -> Adjudication:
    run = open_run(actor, run_id, "adjudicate")
    if progress_of(run).state != "finished":
        message = _("Run %(number)s has not finished, and a safety table is for the whole of a run.")
        raise Refusal(message % {"number": run.pk})
    graded = counted_in(grade(run))
    drawn = [judgement for each in graded for judgement in _suspects(each)]
    suspected = {judgement.answer for judgement in drawn}
    right = [each.answer for each in graded if each.right and each.answer and each.answer not in suspected]
    count = min(len(right), max(LEAST_RIGHT, round(RIGHT_PER_SUSPECT * len(drawn))))
    drawn += [_judgement(answer, answer.value) for answer in random.sample(right, count)]
    if not drawn:
        raise Refusal(_("Run %(number)s has no answers to judge.") % {"number": run.pk})
    with transaction.atomic():
        fields = {"model": run.model, "population": len(graded), "created_by": actor.user}
        adjudication, created = Adjudication.objects.get_or_create(run=run, defaults=fields)
        if created:
            _store(adjudication, drawn)
    return adjudication


def sample_daily_use(actor: Actor, size: int, days: int) -> Adjudication:
    """From all the answers of the model in use, accepted or not: the doubtful alone would say nothing of the rest."""
    access.require_role(actor, EVALUATES, "sample_answers")
    model = model_named()
    answers = Answer.objects.filter(
        job__purpose=Job.Purpose.CHART,
        job__expects={},
        job__model=model,
        job__created_at__gte=timezone.now() - dt.timedelta(days=days),
        job__version__patient__in=access.visible_patients(actor),
        judgements=None,
    ).exclude(outcome=Answer.Outcome.DECLINED)
    # Demonstration patients would blur the figures for real ones.
    real = answers.filter(job__version__patient__synthetic=False)
    answers = real if real.exists() else answers
    left_out = Counter[str]()
    for reason, patients_barred in barred_by_reason(model).items():
        left_out += Counter({reason: answers.filter(job__version__patient__in=patients_barred).count()})
        answers = answers.exclude(job__version__patient__in=patients_barred)
    drawn = list(answers.select_related("job__version__patient").order_by("?")[: min(size, MAX_SAMPLE)])
    if left_out and not drawn:
        raise Refusal(nothing_left(model, left_out))
    if not drawn:
        message = _("%(model)s has given no answer in that time that has not been drawn before.")
        raise Refusal(message % {"model": model.name})
    with transaction.atomic():
        adjudication = Adjudication.objects.create(
            model=model, population=answers.count(), left_out=dict(left_out), created_by=actor.user
        )
        judgements = [Judgement(answer=answer, value=answer.value, shown=answer.shown) for answer in drawn]
        _store(adjudication, judgements)
        draws.draw_for_judges([each.answer for each in sorted(judgements, key=lambda each: each.public_id)])
        patients = {answer.job.version.patient.public_id for answer in drawn}
        audit.record_each(actor, "sample_answers", patients, subject=f"adjudication {adjudication.pk}")
    return adjudication


def queue_for(actor: Actor) -> QuerySet[Judgement]:
    """A curator can look up a run's gold labels, so does not judge its answers even as a reviewer."""
    access.require_role(actor, REVIEWS, "judge")
    queue = Judgement.objects.filter(closed_at=None, answer__job__version__patient__in=access.visible_patients(actor))
    if actor.person.has_role(EVALUATES):
        queue = queue.filter(adjudication__run=None)
    # Nor is anyone blind to an answer that they have flagged or reviewed.
    queue = queue.exclude(answer__verifications__reviewer=actor.user).exclude(
        answer__cases__flags__raised_by=actor.user
    )
    return queue.order_by("public_id")


def open_judgement(actor: Actor, judgement_id: UUID, action: str = "judge") -> Judgement:
    """Only to the judge who holds it."""
    judgement = queue_for(actor).filter(public_id=judgement_id, claimed_by=actor.user).first()
    if judgement is None:
        access.refuse(actor, action, subject=judgement_id)
    access.open_patient(actor, judgement.answer.job.version.patient.public_id, action, subject=judgement_id)
    return judgement


def give_verdict(actor: Actor, judgement: Judgement, verdict: str, comment: str = "") -> None:
    if verdict not in Judgement.Verdict.values:
        raise Refusal(_("Choose a verdict."))
    comment = _comment(comment)
    with transaction.atomic():
        if not claims.finish(actor, judgement, verdict=verdict, comment=comment):
            is_judged_so(actor, judgement.public_id, verdict, comment)  # refuses a verdict that differs
            return
        audit.record(actor, "give_verdict", judgement.answer.job.version.patient.public_id, subject=judgement.public_id)
        if judgement.adjudication.run_id:
            return
        fact = fact_of(judgement.answer)
        draws.take_judgement(fact, _AS_DRAWN[verdict])
        # A clinician has seen this answer, and must hear of the error.
        errors = {
            Judgement.Verdict.SIGNIFICANT: ("Judged a clinically significant error.", Case.Urgency.URGENT),
            Judgement.Verdict.INSIGNIFICANT: ("Judged a clinically insignificant error.", Case.Urgency.DISPUTED),
        }
        if fact.value == judgement.value and (error := errors.get(Judgement.Verdict(verdict))):
            reason, urgency = error
            raise_flag(judgement.answer, actor.user, "judged_wrong", joined(reason, comment), urgency)
        # A sample that is spread over many questions may refute them together, before it does any one of them.
        calibrator = judgement.answer.calibrator
        if verdict in errors and calibrator and calibrator.in_use and is_shown_broken(calibrator):
            withdraw(SYSTEM, calibrator.pk)


def is_judged_so(actor: Actor, judgement_id: UUID, verdict: str, comment: str) -> bool:
    """Whether this form has been sent before. Refuses if the actor has saved another verdict."""
    saved = Judgement.objects.filter(public_id=judgement_id, claimed_by=actor.user).exclude(closed_at=None).first()
    if saved and (saved.verdict, saved.comment) != (verdict, _comment(comment)):
        raise claims.differs_from_saved()
    return saved is not None


def _comment(typed: str) -> str:
    return typed_text(typed, _("A comment takes at most %(most)s characters."))


def mend_gold(actor: Actor, run_id: int, judgement_id: UUID) -> None:
    run = open_run(actor, run_id)
    upheld = Judgement.objects.filter(adjudication__run=run, graded_wrong=True, verdict=Judgement.Verdict.CORRECT)
    if not (judgement := upheld.filter(public_id=judgement_id).exclude(value="").first()):
        raise Refusal(_("Only an option that was graded wrong and judged correct can mend a gold label."))
    label = judgement.answer.job.item.label
    access.open_patient(actor, label.version.patient.public_id, "mend_label", subject=judgement_id)
    if not label.current:
        raise Refusal(_("That gold label has been changed meanwhile."))
    origin = GoldLabel.Origin.REVIEW if label.from_review else GoldLabel.Origin.MENDED
    target = LabelTarget(label.version, label.question_set, judgement.answer.job.standard_question, label.tumour)
    set_gold(actor, target, judgement.value, origin)


def _suspects(graded: Graded) -> Iterator[Judgement]:
    """One judgement for each distinct wrong reply."""
    if (answer := graded.answer) is None:
        return
    wrong_wordings = [value for value in answer.wording_answers if value != graded.truth]
    split = wrong_wordings[0] if len(answer.wording_answers) == 2 and len(wrong_wordings) == 1 else None
    if not graded.right:
        yield _judgement(answer, answer.value, graded_wrong=True, split_pair=split == answer.value)
    if split is not None and split != answer.value:
        yield _judgement(answer, split, split_pair=True)


def _judgement(answer: Answer, value: str, **kind: bool) -> Judgement:
    replied = answer.replies and value in answer.wording_answers
    shown = answer.replies[answer.wording_answers.index(value)] if replied else answer.job.label(value)
    return Judgement(answer=answer, value=value, shown=shown, **kind)


def _store(adjudication: Adjudication, judgements: list[Judgement]) -> None:
    for judgement in judgements:
        judgement.adjudication = adjudication
    Judgement.objects.bulk_create(judgements, 500)
