from typing import Any

from django import forms

from patients.audit import Actor
from patients.importing import uploaded
from qa.answers.models import LanguageModel
from qa.catalog.questions import DEFAULT_SET, question_set, set_names
from qa.catalog.recipes import Variant, recipe_names
from qa.evaluation.runs import WORDINGS, Plan, patients_listed


def _sets() -> list[tuple[str, str]]:
    return [(name, question_set(name).title) for name in set_names()]


def _models() -> list[tuple[str, str]]:
    return [(m.name, f"{m.name} ({m.quant})") for m in LanguageModel.objects.order_by("-in_use", "name")]


class RunForm(forms.Form):
    model = forms.ChoiceField(choices=_models, help_text="Each quantisation is a model of its own.")
    recipe = forms.ChoiceField(
        required=False, choices=lambda: [("", "The model's own"), *((name, name) for name in recipe_names())]
    )
    question_set = forms.ChoiceField(choices=_sets, initial=DEFAULT_SET)
    mode = forms.ChoiceField(choices=[("choice", "Multiple choice"), ("free", "Free text")])
    wording = forms.ChoiceField(choices=[("both", "Both"), ("1", "The first"), ("2", "The second")])
    scorer = forms.ChoiceField(
        required=False,
        choices=[("", "The recipe's own"), ("mean", "Mean log-probability"), ("sum", "Full probability")],
    )
    patients = forms.FileField(
        required=False, help_text="A CSV with a patient_id column. With none, every labelled patient."
    )
    keys = forms.MultipleChoiceField(
        label="Questions",
        required=False,
        choices=lambda: [(key, f"{key} {each.title}") for key, each in question_set().questions.items()],
        widget=forms.CheckboxSelectMultiple,
        help_text="With none ticked, every question that has labels.",
    )
    guidance = forms.BooleanField(required=False, label="Add each question's guidance")
    example = forms.BooleanField(
        required=False,
        label="Put a worked example first",
        help_text="The record is then read for each question.",
    )
    quotes = forms.BooleanField(required=False, label="Quote passages", help_text="Slower; changes no figure.")
    calibrate = forms.BooleanField(required=False, label="Calibrate on it when it is done")

    def plan(self, actor: Actor) -> Plan:
        data: dict[str, Any] = self.cleaned_data
        return Plan(
            model=data["model"],
            recipe=data["recipe"] or None,
            question_set=data["question_set"],
            keys=data["keys"],
            patients=patients_listed(actor, uploaded(data["patients"])) if data["patients"] else None,
            variant=Variant(
                free_text=data["mode"] == "free",
                wordings=WORDINGS[data["wording"]],
                guidance=data["guidance"],
                scorer=data["scorer"] or None,
                quotes=data["quotes"],
            ),
            with_example=data["example"],
            calibrate_when_done=data["calibrate"],
        )


class LabelsForm(forms.Form):
    file = forms.FileField(help_text="A table with the columns patient_id, question and answer.")
    question_set = forms.ChoiceField(choices=_sets, initial=DEFAULT_SET)
    source = forms.CharField(
        required=False,
        max_length=100,
        help_text="Needed only where several sources have the same identifiers.",
    )


class CalibrateForm(forms.Form):
    max_error = forms.FloatField(label="Accepted error, %", min_value=0.1, max_value=50)
