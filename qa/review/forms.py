from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from uuid import UUID

from django import forms
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from patients import access
from patients.audit import Actor
from patients.imports.uploads import uploaded
from patients.models import User
from patients.records.patient_picker import listed_in
from patients.roles import Role
from qa.answers.sets import set_choices
from qa.catalog.questions import DEFAULT_SET
from qa.review.models import Project
from qa.review.projects import ProjectPlan

_ANNOTATORS = User.objects.filter(groups__name=Role.ANNOTATOR, is_active=True).order_by("username")


class TeamForm(forms.Form):
    """What every project needs, however its patients are chosen."""

    name = forms.CharField(label=_("Name"), max_length=100)
    design = forms.ChoiceField(label=_("Design"), choices=Project.Design)
    gap_days = forms.IntegerField(label=_("Least days between rounds"), initial=60, min_value=0, max_value=1000)
    annotators = forms.ModelMultipleChoiceField(
        _ANNOTATORS,
        label=_("Annotators"),
        widget=forms.CheckboxSelectMultiple,
        help_text=_("Until the project is closed they see these records, and no answers about these patients."),
    )

    def plan_for(self, patients: Sequence[UUID]) -> ProjectPlan:
        data: dict[str, Any] = self.cleaned_data
        gap_days = data["gap_days"] if data["design"] == Project.Design.REPEAT else 0
        return ProjectPlan(data["name"], patients, list(data["annotators"]), data["design"], gap_days)


class ProjectForm(TeamForm):
    field_order = ["name", "question_set", "keys", "patients", "sample", "source"]
    question_set = forms.ChoiceField(label=_("Question set"), choices=set_choices, initial=DEFAULT_SET)
    keys = forms.CharField(label=_("Questions"), required=False, help_text=_("Keys, such as CQ3, CQ5. With none, all."))
    patients = forms.FileField(label=_("Patients"), required=False, help_text=_("A CSV with a patient_id column."))
    sample = forms.IntegerField(
        label=_("Or draw patients at random"),
        required=False,
        min_value=1,
        max_value=10_000,
        help_text=_("How many, from your care units."),
    )
    source = forms.CharField(
        label=_("Source"), required=False, max_length=100, help_text=_("Only patients of this source.")
    )

    def clean(self) -> None:
        if not self.errors and bool(self.cleaned_data["patients"]) == bool(self.cleaned_data["sample"]):
            raise forms.ValidationError(_("Give either a file of patients or a number to draw."))

    def plan(self, actor: Actor) -> ProjectPlan:
        data: dict[str, Any] = self.cleaned_data
        if data["patients"]:
            patients = listed_in(actor, uploaded(data["patients"]), data["source"])
        else:
            in_source = {"source": data["source"]} if data["source"] else {}
            pool = access.readable_patients(actor).filter(merged_into=None, **in_source)
            patients = list(pool.order_by("?").values_list("public_id", flat=True)[: data["sample"]])
        keys = data["keys"].replace(",", " ").split()
        return replace(self.plan_for(patients), question_set=data["question_set"], keys=keys)


class HandOverForm(forms.Form):
    leaver = forms.ModelChoiceField(User.objects.none(), label=pgettext_lazy("person", "From"))
    successor = forms.ModelChoiceField(_ANNOTATORS, label=pgettext_lazy("person", "To"))

    def __init__(self, project: Project, *args: Any) -> None:
        super().__init__(*args)
        leaver: Any = self.fields["leaver"]
        leaver.queryset = User.objects.filter(tasks__item__project=project).distinct().order_by("username")
