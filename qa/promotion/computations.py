"""What the comparison's page shows, and a learning curve, as computations. Both go by whom their asker may see."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Count, Max, Q, Sum

from ccqa_core.tasks import Claim
from patients import access
from patients.audit import Actor
from patients.models import Document, User
from qa.answers.models import Job, LanguageModel
from qa.answers.sets import current_set, current_version
from qa.evaluation import runs
from qa.evaluation.barred import barred_patients
from qa.evaluation.computations import Work
from qa.evaluation.models import Computation, Item, Run
from qa.evaluation.stored_reports import calibration_of
from qa.facts.models import Tumour
from qa.promotion import curves
from qa.promotion.contests import State, open_contest
from qa.promotion.model_comparison import compare_models
from qa.promotion.models import Recalibration
from qa.promotion.recalibration import offer_for
from qa.review.models import GoldLabel


@dataclass(frozen=True)
class Standing(Work):
    """Where a contest stands, with its figures if it has any."""

    user_id: int
    candidate_id: int
    current_id: int
    set_name: str

    @property
    def actor(self) -> Actor:
        return Actor(User.objects.get(pk=self.user_id))

    @property
    def models(self) -> list[LanguageModel]:
        return [LanguageModel.objects.get(pk=pk) for pk in (self.candidate_id, self.current_id)]

    def inputs(self) -> object:
        actor, models = self.actor, self.models
        labels = GoldLabel.objects.filter(
            current=True, from_review=False, version__patient__in=access.visible_patients(actor)
        )
        tumours = Tumour.objects.filter(patient__in=labels.exclude(tumour=0).values("version__patient"))
        return [
            labels.aggregate(
                Count("pk"),
                Sum("pk"),
                examples=Sum("pk", filter=Q(example=True)),
                synthetic=Sum("pk", filter=Q(version__patient__synthetic=True)),
            ),
            tumours.aggregate(Count("pk"), Sum("revision")),
            # A proposed tumour leaves with its last document.
            Document.objects.filter(patient__in=tumours.values("patient")).aggregate(Count("until_version")),
            current_version(self.set_name).digest,
            [[m.name, m.erased_patients, calibration_of(m), sorted(barred_patients(m).items())] for m in models],
            list(Recalibration.objects.order_by("pk").values_list("pk", "ended")),
            self._runs(actor),
        ]

    def _runs(self, actor: Actor) -> list[object]:
        """How far an unfinished run has come makes no difference, since the page reads that afresh."""
        own = runs.visible_runs(actor).filter(model__in=[self.candidate_id, self.current_id])
        rows = (
            Item.objects.filter(run__in=list(own.values_list("pk", flat=True)))
            .values_list("run")
            .annotate(
                Count("pk"),
                Sum("label"),
                pending=Count("pk", filter=Q(job__status__in=Job.PENDING)),
                ended_at=Max("job__finished_at"),
            )
        )
        return [[*row[:3], "running" if row[3] else row[4]] for row in rows.order_by("run")]

    def is_small(self) -> bool:
        return _is_small(self.candidate_id, self.current_id)

    def compute(self, claim: Claim[Computation]) -> dict[str, Any]:
        candidate, current = self.models
        contest = open_contest(self.actor, candidate.name, self.set_name, current.name)
        offer = offer_for(contest)
        return {
            "state": contest.state,
            "synthetic": contest.synthetic,
            "labels": len(contest.labels),
            "patients": contest.patients,
            "left_out": dict(contest.left_out),
            "missing": [(model.name, len(stored.missing)) for model, stored in contest.sides],
            "runs": [*contest.of_candidate.run_ids, *contest.of_current.run_ids],
            "calibrating_run": contest.recalibration.run_id if contest.recalibration else None,
            "offer": offer and {"questions": offer.keys, "patients": len(offer.patients), "remaining": offer.remaining},
            "calibrated": bool(contest.calibrated_keys(candidate)),
            "failures": [(model.name, *each) for model, stored in contest.sides for each in stored.failures().items()],
            "comparison": compare_models(contest) if contest.state == State.READY else None,
        }


@dataclass(frozen=True)
class Drawing(Work):
    """Done when it is asked for. The curve is kept apart, with its date."""

    user_id: int
    address: str
    model_id: int
    set_name: str

    def inputs(self) -> object:
        return None

    def is_small(self) -> bool:
        return _is_small(self.model_id)

    def compute(self, claim: Claim[Computation]) -> dict[str, Any]:
        actor = Actor(User.objects.get(pk=self.user_id), self.address)
        model = LanguageModel.objects.get(pk=self.model_id)
        return {"curve": curves.draw_curve(actor, model, current_set(self.set_name)).pk}


def _is_small(*model_ids: int) -> bool:
    most = runs.MOST_SMALL_ITEMS
    own = Run.objects.filter(model__in=model_ids).values_list("pk", flat=True)
    return GoldLabel.objects.filter(current=True)[: most + 1].count() <= most and runs.is_small(list(own))
