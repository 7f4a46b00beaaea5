"""Which gold labels stand for a question set. Evaluation and tuning choose among the same ones."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from patients import access
from patients.audit import Actor
from qa.catalog.question_sets import QuestionSet
from qa.evaluation.models import Pick
from qa.facts.tumours import tumours_by_patient
from qa.review.models import GoldLabel

NOT_AN_OPTION = "the label is not an option in this question set"
OTHER_MEANING = "the meaning of its question has changed"
TUMOUR_GONE = "its tumour is no longer listed"
OF_ONE_TUMOUR = "the label is about one tumour of several"
BORN_IN_REVIEW = "the label was born in review, and saw a model's answer"


@dataclass(frozen=True)
class UsableLabels:
    # One for each patient, tumour and question, by record version and then in the order of the keys.
    labels: list[GoldLabel]
    # The others, counted by reason.
    left_out: Counter[str]
    # Primary keys of the patients who were picked for being hard. They may teach a model, but not measure one.
    picked: set[int]


def usable_labels(
    actor: Actor,
    questions: QuestionSet,
    keys: Sequence[str] = (),
    patients: Sequence[UUID] | None = None,
    *,
    review_labels: bool = False,
    by_tumour: bool = False,
) -> UsableLabels:
    """With no `keys`, every question; with no `patients`, all whom the actor may see. The caller audits their use."""
    keys = [questions.question(key).key for key in keys] or list(questions.questions)
    stored = GoldLabel.objects.filter(
        current=True,
        key__in=keys,
        question_set__in=[questions.name, questions.labels_from],
        version__patient__in=access.visible_patients(actor),
    ).select_related("version__patient")
    listed = None if patients is None else set(patients)
    # Later entries win: a label not born in review, then the set's own, then the newest version of the record.
    ranked = sorted(
        (label for label in stored if listed is None or label.version.patient.public_id in listed),
        key=lambda label: (not label.from_review, label.question_set == questions.name, label.version.number),
    )
    tumours = tumours_by_patient({label.version.patient_id for label in ranked if label.tumour})
    by_subject = {}
    for label in ranked:
        own = tumours[label.version.patient_id]
        only = not own.several and own.numbered(label.tumour)
        by_subject[label.version.patient_id, 0 if only else label.tumour, label.key] = label
    return sifted(list(by_subject.values()), questions, keys, review_labels=review_labels, by_tumour=by_tumour)


def sifted(
    newest: Sequence[GoldLabel],
    questions: QuestionSet,
    keys: Sequence[str],
    *,
    review_labels: bool = False,
    by_tumour: bool = False,
) -> UsableLabels:
    """Of one label for each subject, current or not, those that fit today's questions and tumours."""
    tumours = tumours_by_patient({label.version.patient_id for label in newest if label.tumour})

    def objection(label: GoldLabel) -> str:
        if label.from_review and not review_labels:
            return BORN_IN_REVIEW
        if label.question_set == questions.name and not label.answers(questions.question(label.key)):
            return OTHER_MEANING
        if label.tumour and not tumours[label.version.patient_id].numbered(label.tumour):
            return TUMOUR_GONE
        if label.tumour and not by_tumour:
            return OF_ONE_TUMOUR
        return "" if questions.question(label.key).option_named(label.value) else NOT_AN_OPTION

    labels = [label for label in newest if not objection(label)]
    labels.sort(key=lambda label: (label.version_id, label.tumour, keys.index(label.key)))
    for label in labels:  # an option may have been renamed since
        label.value = questions.question(label.key).option_named(label.value) or label.value
    picked = set(Pick.objects.values_list("patient", flat=True)) & {label.version.patient_id for label in labels}
    return UsableLabels(labels, Counter(filter(None, map(objection, newest))), picked)
