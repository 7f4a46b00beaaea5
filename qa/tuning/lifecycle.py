"""Starting, finding and cancelling tunings. Nothing here imports PyTorch."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from ccqa_core import tasks
from ccqa_core.errors import Refusal
from patients import access, audit
from patients.audit import Actor
from patients.roles import EVALUATES
from qa.answers.language_models.registry import model_named
from qa.answers.models import LanguageModel
from qa.answers.queue import jobs
from qa.answers.sets import current_version
from qa.catalog.questions import DEFAULT_SET
from qa.engine.gguf_file import parts_of
from qa.evaluation.gold_labels import usable_labels
from qa.review.models import GoldLabel
from qa.tuning.claims import clear_away
from qa.tuning.models import Taught, Tuning

# For each question. With fewer, a third set aside says nothing, and the adapter learns little but the commonest label.
MIN_PATIENTS = 30
DEFAULT_EPOCHS, MAX_EPOCHS = 4, 20
ARCHITECTURES = ("llama", "qwen2", "qwen3")
TOO_FEW = "its question has too few labels"
WRITTEN = "its question has no options to learn"
SYNTHETIC = "the patient is synthetic, and others are real"


@dataclass(frozen=True)
class TuningOptions:
    name: str
    model: str | None = None
    question_set: str = DEFAULT_SET
    keys: Sequence[str] = ()
    patients: Sequence[UUID] | None = None  # None is every labelled patient
    epochs: int = DEFAULT_EPOCHS


def start_tuning(actor: Actor, plan: TuningOptions) -> Tuning:
    access.require_role(actor, EVALUATES, "tune")
    base = model_named(plan.model)
    _check(plan, base)
    version = current_version(plan.question_set)
    usable = usable_labels(actor, version.question_set, plan.keys, plan.patients)
    chosen = [label for label in usable.labels if not version.question_set.questions[label.key].is_written]
    alike = [label for label in chosen if not label.version.patient.synthetic] or chosen
    labels = with_enough(alike, usable.picked, [version.question_set.question(key).key for key in plan.keys])
    left_out = usable.left_out + Counter(
        {
            WRITTEN: len(usable.labels) - len(chosen),
            SYNTHETIC: len(chosen) - len(alike),
            TOO_FEW: len(alike) - len(labels),
        }
    )
    try:
        with transaction.atomic():
            tuning = Tuning.objects.create(
                name=plan.name,
                base=base,
                recipe=base.recipe,
                question_set=plan.question_set,
                set_digest=version.digest,
                max_epochs=plan.epochs,
                left_out=dict(left_out),
                created_by=actor.user,
            )
            taught = (
                Taught(tuning=tuning, label=each, picked=each.version.patient_id in usable.picked) for each in labels
            )
            Taught.objects.bulk_create(taught, 200)
            patients = {label.version.patient.public_id for label in labels}
            audit.record_each(actor, "tune", patients, subject=f"tuning {tuning.pk}")
    except IntegrityError:
        raise Refusal(_("A model named %(name)s is being tuned already.") % {"name": plan.name}) from None
    jobs.wake_worker()
    return tuning


def start_or_find(actor: Actor, plan: TuningOptions) -> Tuning:
    """The same plan, given again after a crash, finds the tuning that it began."""
    begun = visible_tunings(actor).filter(name=plan.name, status__in=Tuning.PENDING).first()
    return begun if begun and _follows(begun, plan) else start_tuning(actor, plan)


def _follows(tuning: Tuning, plan: TuningOptions) -> bool:
    taught = tuning.taught.values_list("label__version__patient__public_id", "label__key")
    patients, keys = {patient for patient, _key in taught}, {key for _patient, key in taught}
    return (
        tuning.base == model_named(plan.model)
        and (tuning.question_set, tuning.max_epochs) == (plan.question_set, plan.epochs)
        and (plan.patients is None or patients <= set(plan.patients))
        and (not plan.keys or keys == {tuning.questions.question(key).key for key in plan.keys})
    )


def with_enough(labels: list[GoldLabel], picked: set[int], demanded: Sequence[str] = ()) -> list[GoldLabel]:
    """Those of the questions that have labels enough. Patients who were picked cannot be set aside, so do not count."""
    counts = Counter(label.key for label in labels if label.version.patient_id not in picked)
    if not counts and not demanded:
        message = _("Tuning needs gold labels of one question for %(least)s patients or more, and these have none.")
        raise Refusal(message % {"least": MIN_PATIENTS})
    for key in demanded or [max(counts, key=counts.__getitem__)]:
        if counts[key] < MIN_PATIENTS:
            message = _(
                "Tuning needs gold labels of a question for %(least)s patients or more. "
                "%(key)s has %(count)s: label %(more)s more."
            )
            figures = {"least": MIN_PATIENTS, "key": key, "count": counts[key], "more": MIN_PATIENTS - counts[key]}
            raise Refusal(message % figures)
    return [label for label in labels if counts[label.key] >= MIN_PATIENTS]


def _check(plan: TuningOptions, base: LanguageModel) -> None:
    if not re.fullmatch(r"\w[\w.+-]{0,99}", plan.name):
        raise Refusal(_("A model's name takes 1 to 100 letters, digits, dots and dashes, and no spaces."))
    if LanguageModel.objects.filter(name=plan.name).exists():
        raise Refusal(_("There is a model named %(name)s already. Give a new name.") % {"name": plan.name})
    if not 1 <= plan.epochs <= MAX_EPOCHS:
        raise Refusal(_("Give 1 to %(most)s epochs.") % {"most": MAX_EPOCHS})
    if base.base:
        message = _("%(name)s is tuned already. Tune its base, %(base)s, on all the labels.")
        raise Refusal(message % {"name": base.name, "base": base.base.name})
    architecture = base.facts.get("self_test", {}).get("architecture")
    if architecture and architecture not in ARCHITECTURES:
        message = _("%(name)s is of the architecture %(its)s. These can be tuned: %(known)s.")
        raise Refusal(message % {"name": base.name, "its": architecture, "known": ", ".join(ARCHITECTURES)})
    if len(parts_of(base.path)) > 1:
        raise Refusal(_("A model in several files cannot be tuned. Join them with llama-gguf-split, and add that."))


def visible_tunings(actor: Actor) -> QuerySet[Tuning]:
    """As with runs, only those who may see all its patients see a tuning."""
    foreign = Taught.objects.exclude(label__version__patient__in=access.visible_patients(actor))
    return Tuning.objects.exclude(pk__in=foreign.values("tuning")).select_related("base", "model", "calibrator")


def open_tuning(actor: Actor, number: int) -> Tuning:
    access.require_role(actor, EVALUATES, "view_tuning")
    tuning = visible_tunings(actor).filter(pk=number).first() if abs(number) < 2**63 else None
    if tuning is None:
        if actor.user is None:
            raise Refusal(f"There is no tuning {number}. List them with: ccqa tunings list")
        access.refuse(actor, "view_tuning", subject=f"tuning {number}")
    return tuning


def cancel_tuning(actor: Actor, tuning: Tuning) -> None:
    """Whoever runs it notices within a step. After a crash nobody does, so what it has kept here is removed now."""
    if not tasks.cancel(Tuning.objects.filter(pk=tuning.pk)):
        raise Refusal(_("Tuning %(number)s has ended already.") % {"number": tuning.pk})
    audit.record(actor, "cancel_tuning", subject=f"tuning {tuning.pk}")
    clear_away()
