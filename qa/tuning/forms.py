from django import forms
from django.utils.translation import gettext_lazy as _

from patients.audit import Actor
from qa.answers.models import LanguageModel
from qa.answers.sets import set_choices
from qa.catalog.questions import DEFAULT_SET
from qa.evaluation.forms import PatientListForm, source_field
from qa.tuning.lifecycle import DEFAULT_EPOCHS, MAX_EPOCHS, TuningOptions


def _bases() -> list[tuple[str, str]]:
    return [(each.name, each.name) for each in LanguageModel.objects.filter(base=None).order_by("-in_use", "name")]


class TuningForm(PatientListForm):
    name = forms.CharField(label=_("Name of the tuned model"), max_length=100)
    model = forms.ChoiceField(label=_("Base model"), choices=_bases)
    question_set = forms.ChoiceField(label=_("Question set"), choices=set_choices, initial=DEFAULT_SET)
    patients = forms.FileField(
        label=_("Patients"),
        required=False,
        help_text=_(
            "A CSV with a patient_id column. With none, every labelled patient: "
            "then others must be labelled before the model can be measured."
        ),
    )
    source = source_field()
    keys = forms.CharField(
        label=_("Questions"),
        required=False,
        help_text=_("Keys, such as CQ3, CQ5. With none, every question that has labels enough."),
    )
    epochs = forms.IntegerField(
        label=_("Epochs at most"),
        initial=DEFAULT_EPOCHS,
        min_value=1,
        max_value=MAX_EPOCHS,
        help_text=_("It stops sooner if the loss on patients set aside no longer falls."),
    )

    def plan(self, actor: Actor) -> TuningOptions:
        data = self.cleaned_data
        return TuningOptions(
            name=data["name"],
            model=data["model"],
            question_set=data["question_set"],
            keys=data["keys"].replace(",", " ").split(),
            patients=self.chosen_patients(actor),
            epochs=data["epochs"],
        )
