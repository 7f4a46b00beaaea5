from typing import Any

from django import forms

from patients.audit import Actor
from patients.importing import uploaded
from patients.lists import patients_listed
from qa.answers.models import LanguageModel
from qa.answers.sets import set_choices
from qa.catalog.questions import DEFAULT_SET
from qa.catalog.recipes import Variant, recipe_names
from qa.evaluation.adjudicating import MAX_SAMPLE
from qa.evaluation.runs import WORDINGS, Plan


def _models() -> list[tuple[str, str]]:
    return [(m.name, f"{m.name} ({m.quant})") for m in LanguageModel.objects.order_by("-in_use", "name")]


class RunForm(forms.Form):
    model = forms.ChoiceField(choices=_models, help_text="Each quantisation is a model of its own.")
    recipe = forms.ChoiceField(
        required=False, choices=lambda: [("", "The model's own"), *((name, name) for name in recipe_names())]
    )
    question_set = forms.ChoiceField(choices=set_choices, initial=DEFAULT_SET)
    mode = forms.ChoiceField(choices=[("choice", "Multiple choice"), ("free", "Free text")])
    wording = forms.ChoiceField(choices=[("both", "Both"), ("1", "The first"), ("2", "The second")])
    scorer = forms.ChoiceField(
        required=False,
        choices=[("", "The recipe's own"), ("mean", "Mean log-probability"), ("sum", "Full probability")],
    )
    patients = forms.FileField(
        required=False, help_text="A CSV with a patient_id column. With none, every labelled patient."
    )
    keys = forms.CharField(
        label="Questions",
        required=False,
        help_text="Keys, such as CQ3, CQ5. With none, every question that has labels.",
    )
    guidance = forms.BooleanField(required=False, label="Add each question's guidance")
    example = forms.BooleanField(
        required=False,
        label="Put a worked example first",
        help_text="The record is then read for each question.",
    )
    quotes = forms.BooleanField(required=False, label="Quote passages", help_text="Slower; changes no figure.")
    review_labels = forms.BooleanField(
        required=False, label="Also use labels born in review", help_text="They saw a model's answer."
    )
    adjudicate = forms.BooleanField(required=False, label="Send its errors to be judged when it is done")
    calibrate = forms.BooleanField(required=False, label="Calibrate on it when it is done")

    def plan(self, actor: Actor) -> Plan:
        data: dict[str, Any] = self.cleaned_data
        return Plan(
            model=data["model"],
            recipe=data["recipe"] or None,
            question_set=data["question_set"],
            keys=data["keys"].replace(",", " ").split(),
            patients=patients_listed(actor, uploaded(data["patients"])) if data["patients"] else None,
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
    file = forms.FileField(help_text="A table with the columns patient_id, question and answer.")
    question_set = forms.ChoiceField(choices=set_choices, initial=DEFAULT_SET)
    source = forms.CharField(
        required=False,
        max_length=100,
        help_text="Needed only where several sources have the same identifiers.",
    )


class CalibrateForm(forms.Form):
    max_error = forms.FloatField(label="Accepted error, %", min_value=0.1, max_value=50)


class SampleForm(forms.Form):
    size = forms.IntegerField(label="Answers to draw", initial=100, min_value=1, max_value=MAX_SAMPLE)
    days = forms.IntegerField(label="From the last so many days", initial=30, min_value=1, max_value=3650)
