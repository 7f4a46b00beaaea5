from typing import Any

from django.db.models import Count, F, QuerySet
from django.db.models.functions import Greatest
from django.dispatch import receiver
from django.utils.translation import gettext_lazy as _

from patients.models import Patient
from patients.privacy.mentions import ERASED
from patients.privacy.register import PersonalData, register, register_typed, register_unexported
from patients.signals import patient_erasing
from qa.answers.models import Answer, Job
from qa.evaluation.models import Adjudication, Computation, GradedItem, Item, Judgement, Pick, QuestionItem, Run
from qa.evaluation.stored_reports import RunReport

PATIENT_ERASED = "the patient has been erased"
EXAMPLE_ERASED = "its worked example was erased before it was answered"

register(
    PersonalData("run_items", _("Items in evaluation runs"), Item, "job__version__patient"),
    PersonalData(
        "question_items",
        _("Free questions in evaluation runs"),
        QuestionItem,
        "job__version__patient",
        {"job__text": _("Question"), "expected": _("The right answer")},
    ),
    PersonalData(
        "judgements",
        _("Judgements"),
        Judgement,
        "answer__job__version__patient",
        {"answer__job__text": _("Question"), "shown": _("Answer"), "verdict": _("Verdict"), "comment": _("Comment")},
    ),
    PersonalData("picks", _("Picked for labelling"), Pick, "patient"),
)
register_typed(Judgement, "comment")
register_unexported(GradedItem, "It is worked out from the answer and the label, which are exported.")


@receiver(patient_erasing)
def _discard_figures(patient: Patient, **kwargs: Any) -> None:
    """A report lists labels and answers, which may be text. One that is being made then has nowhere to be stored."""
    own = Item.objects.filter(job__version__patient__in=[patient, *patient.merged.all()])
    for run_id in set(own.values_list("run", flat=True)):
        RunReport(run_id).computations.delete()
    Computation.objects.exclude(kind=RunReport.__name__).delete()


@receiver(patient_erasing)
def _leave_out(patient: Patient, **kwargs: Any) -> None:
    _count_as_left_out(Item.objects.filter(job__version__patient=patient), PATIENT_ERASED)
    taught = Job.objects.filter(example_version__patient=patient).exclude(version__patient=patient)
    # Asked without its example, a question would no longer be what its run measures.
    unanswered = taught.exclude(status=Job.Status.DONE)
    _count_as_left_out(Item.objects.filter(job__in=unanswered), EXAMPLE_ERASED)
    unanswered.delete()
    # A reply in the model's own words may repeat the example.
    replied = Answer.objects.filter(job__in=taught).exclude(replies=[])
    Judgement.objects.filter(answer__in=replied).update(shown=F("value"))
    for pk, named in replied.values_list("pk", "wording_answers"):
        Answer.objects.filter(pk=pk).update(replies=[option or ERASED for option in named])
    taught.update(example_answer=ERASED)


def _count_as_left_out(items: QuerySet[Item], reason: str) -> None:
    counts = dict(items.values_list("run").annotate(Count("pk")).order_by())
    for run in Run.objects.select_for_update().filter(pk__in=counts):
        run.left_out[reason] = run.left_out.get(reason, 0) + counts[run.pk]
        run.save(update_fields=["left_out"])
        Adjudication.objects.filter(run=run).update(population=Greatest(F("population") - counts[run.pk], 0))
