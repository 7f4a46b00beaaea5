from typing import Any
from uuid import UUID

from django import forms
from django.utils.translation import gettext_lazy as _

from patients.audit import Actor
from patients.imports.uploads import uploaded
from patients.records.patient_picker import listed_or_all
from qa.answers.models import LanguageModel
from qa.answers.sets import set_choices
from qa.catalog.questions import DEFAULT_SET
from qa.catalog.recipes import Variant, recipe_names
from qa.evaluation.adjudication import MAX_SAMPLE
from qa.evaluation.runs import WORDINGS, RunOptions


def _models() -> list[tuple[str, str]]:
    return [(m.name, f"{m.name} ({m.quant})") for m in LanguageModel.objects.order_by("-in_use", "name")]


def source_field() -> forms.CharField:
    hint = _("Needed only where several sources have the same identifiers.")
    return forms.CharField(label=_("Source"), required=False, max_length=100, help_text=hint)


class PatientListForm(forms.Form):
    """For forms with a `patients` file and a `source`, where no file means every patient."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # A browser drops the file from a form that is sent back, and a second try would then take everyone.
        self.fields["patients"].required = "patients" in self.files

    def chosen_patients(self, actor: Actor) -> list[UUID] | None:
        file = self.cleaned_data["patients"]
        return listed_or_all(actor, uploaded(file) if file else None, self.cleaned_data["source"])


class QuestionsForm(forms.Form):
    file = forms.FileField(label=_("Questions"), help_text=_("A JSONL file, with a question on each line."))
    model = forms.ChoiceField(label=_("Model"), choices=_models)
    source = source_field()


class RunForm(PatientListForm):
    model = forms.ChoiceField(
        label=_("Model"), choices=_models, help_text=_("Each quantisation is a model of its own.")
    )
    recipe = forms.ChoiceField(
        label=_("Recipe"),
        required=False,
        choices=lambda: [("", _("The model's own")), *((name, name) for name in recipe_names())],
    )
    question_set = forms.ChoiceField(label=_("Question set"), choices=set_choices, initial=DEFAULT_SET)
    mode = forms.ChoiceField(label=_("Mode"), choices=[("choice", _("Multiple choice")), ("free", _("Free text"))])
    wording = forms.ChoiceField(
        label=_("Wording"), choices=[("both", _("Both")), ("1", _("The first")), ("2", _("The second"))]
    )
    scorer = forms.ChoiceField(
        label=_("Scorer"),
        required=False,
        choices=[("", _("The recipe's own")), ("mean", _("Mean log-probability")), ("sum", _("Full probability"))],
    )
    patients = forms.FileField(
        label=_("Patients"),
        required=False,
        help_text=_("A CSV with a patient_id column. With none, every labelled patient."),
    )
    source = source_field()
    keys = forms.CharField(
        label=_("Questions"),
        required=False,
        help_text=_("Keys, such as CQ3, CQ5. With none, every question that has labels."),
    )
    guidance = forms.BooleanField(required=False, label=_("Add each question's guidance"))
    example = forms.BooleanField(
        required=False,
        label=_("Put a worked example first"),
        help_text=_("The record is then read for each question."),
    )
    quotes = forms.BooleanField(
        required=False,
        label=_("Quote passages"),
        help_text=_("Slower. As in daily use, an answer then needs a passage to be accepted."),
    )
    review_labels = forms.BooleanField(
        required=False, label=_("Also use labels born in review"), help_text=_("They saw a model's answer.")
    )
    adjudicate = forms.BooleanField(required=False, label=_("Send its errors to be judged when it is done"))
    calibrate = forms.BooleanField(required=False, label=_("Calibrate on it when it is done"))

    def plan(self, actor: Actor) -> RunOptions:
        data: dict[str, Any] = self.cleaned_data
        return RunOptions(
            model=data["model"],
            recipe=data["recipe"] or None,
            question_set=data["question_set"],
            keys=data["keys"].replace(",", " ").split(),
            patients=self.chosen_patients(actor),
            variant=Variant(
                free_text=data["mode"] == "free",
                wordings=WORDINGS[data["wording"]],
                guidance=data["guidance"],
                scorer=data["scorer"] or None,
                quotes=data["quotes"],
            ),
            with_example=data["example"],
            review_labels=data["review_labels"],
            adjudicate_when_done=data["adjudicate"],
            calibrate_when_done=data["calibrate"],
        )


class LabelsForm(forms.Form):
    file = forms.FileField(label=_("File"), help_text=_("A table with the columns patient_id, question and answer."))
    question_set = forms.ChoiceField(label=_("Question set"), choices=set_choices, initial=DEFAULT_SET)
    source = source_field()


class CalibrateForm(forms.Form):
    max_error = forms.FloatField(label=_("Accepted error, %"), min_value=0.1, max_value=50)


class SampleForm(forms.Form):
    size = forms.IntegerField(label=_("Answers to draw"), initial=100, min_value=1, max_value=MAX_SAMPLE)
    days = forms.IntegerField(label=_("From the last so many days"), initial=30, min_value=1, max_value=3650)
