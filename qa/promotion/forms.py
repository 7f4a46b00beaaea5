from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from qa.answers.sets import set_choices
from qa.promotion.unsure import MAX_QUEUED, MAX_SHOWN
from qa.review.forms import TeamForm
from qa.review.projects import ProjectPlan

DEFAULT_SHOWN = 20
DEFAULT_QUEUED = 200


class AdviceForm(forms.Form):
    set = forms.ChoiceField(label=_("Question set"), choices=set_choices, required=False)
    keys = forms.CharField(label=_("Questions"), required=False, max_length=2000)
    count = forms.IntegerField(label=_("Patients to list"), required=False, min_value=1, max_value=MAX_SHOWN)


class QueueForm(forms.Form):
    patients = forms.IntegerField(
        label=_("Patients to ask about"), initial=DEFAULT_QUEUED, min_value=1, max_value=MAX_QUEUED
    )


class _PatientsField(forms.MultipleChoiceField):
    """Whether these may be picked is for `start_project` to say."""

    widget = forms.MultipleHiddenInput

    def clean(self, value: Any) -> Any:
        if not value:
            raise forms.ValidationError(_("Tick at least one patient."))
        return [forms.UUIDField().clean(each) for each in value]


class PickForm(TeamForm):
    patient = _PatientsField()

    def plan(self) -> ProjectPlan:
        return self.plan_for(self.cleaned_data["patient"])
