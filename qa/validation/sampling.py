"""Whom a validation draws from, and the draw."""

import random
from collections.abc import Sequence

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients import access, audit
from patients.audit import Actor
from patients.models import Patient
from qa.evaluation.barred import barred_by_reason
from qa.evaluation.calibration import MIN_PATIENTS
from qa.evaluation.gold_labels import usable_labels
from qa.facts.models import Tumour
from qa.review.models import GoldLabel
from qa.validation.models import DrawnPatient, Validation


def candidates(actor: Actor, validation: Validation) -> QuerySet[Patient]:
    """Real and synthetic ones. A tumour that is only possible keeps a patient in, but rules nobody out."""
    found = access.visible_patients(actor).filter(merged_into=None)
    if validation.source:
        found = found.filter(source=validation.source)
    for barred in barred_by_reason(validation.model).values():
        found = found.exclude(pk__in=barred)
    listed = Tumour.objects.filter(state__in=[Tumour.State.PROPOSED, Tumour.State.CONFIRMED])
    sites = validation.questions.summary.sites
    if validation.listed_only:
        return found.filter(pk__in=(listed.filter(site__in=sites) if sites else listed).values("patient"))
    if not sites:
        return found
    own = (listed | Tumour.objects.filter(state=Tumour.State.POSSIBLE)).filter(site__in=sites)
    return found.filter(Q(pk__in=own.values("patient")) | ~Q(pk__in=listed.values("patient")))


def labelled_among(patients: QuerySet[Patient], validation: Validation) -> QuerySet[Patient]:
    """Quick, and so without asking whether each label still stands."""
    questions = validation.questions
    labels = GoldLabel.objects.filter(
        current=True,
        from_review=False,
        key__in=validation.keys,
        question_set__in=[questions.name, questions.labels_from],
    )
    return patients.filter(pk__in=labels.values("version__patient"))


def check_enough(count: int, validation: Validation) -> None:
    if count >= MIN_PATIENTS:
        return
    if validation.labelled_first:
        message = _("A validation needs %(least)s patients or more. Those who fit and have labels: %(count)s.")
    else:
        message = _("A validation needs %(least)s patients or more. Those who fit, in your care units: %(count)s.")
    raise Refusal(message % {"least": MIN_PATIENTS, "count": count})


def in_batches(first: Sequence[int], rest: Sequence[int], size: int, looks: int) -> list[list[int]]:
    """`first`, if there are any, and then random batches of the rest, for as long as they last."""
    batches = [list(first)] if first else []
    drawn = random.SystemRandom().sample(rest, min(len(rest), size * (looks - len(batches))))
    return batches + [drawn[at : at + size] for at in range(0, len(drawn), size)]


def draw(actor: Actor, validation: Validation) -> None:
    """For every look at once. A size that was chosen after a result would spoil the test."""
    pool = dict(candidates(actor, validation).filter(synthetic=validation.synthetic).values_list("pk", "public_id"))
    first = set()
    if validation.labelled_first:
        labels = usable_labels(actor, validation.questions, validation.live_keys, by_tumour=True).labels
        first = {label.version.patient_id for label in labels} & pool.keys()
    check_enough(len(first if validation.labelled_first else pool), validation)
    batches = in_batches(sorted(first), sorted(pool.keys() - first), validation.batch, validation.planned_looks)
    for number, batch in enumerate(batches, 1):
        look, _created = validation.looks.update_or_create(number=number, defaults={"size": len(batch)})
        DrawnPatient.objects.bulk_create((DrawnPatient(look=look, patient_id=pk) for pk in batch), 500)
    validation.population, validation.planned_looks = len(pool), len(batches)
    validation.save(update_fields=["population", "planned_looks"])
    drawn = (pool[pk] for batch in batches for pk in batch)
    audit.record_each(actor, "draw_for_validation", drawn, subject=validation.subject)
