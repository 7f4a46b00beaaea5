from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from uuid import UUID

from django import forms
from django.utils.text import format_lazy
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
from qa.review.projects import DOUBLED_PERCENT, ROUND_GAP_DAYS, SAMPLE_GAP_DAYS, ProjectPlan, gap_for

_ANNOTATORS = User.objects.filter(groups__name=Role.ANNOTATOR, is_active=True).order_by("username")


class TeamForm(forms.Form):
    """What every project needs, however its patients are chosen."""

    name = forms.CharField(label=_("Name"), max_length=100)
    design = forms.ChoiceField(label=_("Design"), choices=Project.Design, initial=Project.Design.SINGLE)
    doubled_percent = forms.IntegerField(
        label=_("Labelled twice, %"),
        required=False,
        initial=DOUBLED_PERCENT,
        min_value=1,
        max_value=100,
        help_text=_("In one pass, the patients are shared out, and this share of them measures the agreement."),
    )
    gap_days = forms.IntegerField(
        label=_("Least days between rounds"),
        required=False,
        min_value=0,
        max_value=1000,
        help_text=format_lazy(
            _("For a lone annotator. With none, {sample} in one pass and {rounds} in two blind rounds."),
            sample=SAMPLE_GAP_DAYS,
            rounds=ROUND_GAP_DAYS,
        ),
    )
    annotators = forms.ModelMultipleChoiceField(
        _ANNOTATORS,
        label=_("Annotators"),
        widget=forms.CheckboxSelectMultiple,
        help_text=_("Until the project is closed they see these records, and no answers about these patients."),
    )

    def plan_for(self, patients: Sequence[UUID]) -> ProjectPlan:
        data: dict[str, Any] = self.cleaned_data
        return ProjectPlan(
            data["name"],
            patients,
            list(data["annotators"]),
            data["design"],
            gap_for(data["design"], data["gap_days"]),
            doubled_percent=data["doubled_percent"] or DOUBLED_PERCENT,
        )


class PatientsForm(forms.Form):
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

    def chosen(self, actor: Actor, project: Project | None = None) -> Sequence[UUID]:
        """Those who are in the project already are not drawn."""
        data: dict[str, Any] = self.cleaned_data
        if data["patients"]:
            return listed_in(actor, uploaded(data["patients"]), data["source"])
        in_source = {"source": data["source"]} if data["source"] else {}
        pool = access.readable_patients(actor).filter(merged_into=None, **in_source)
        if project:
            pool = pool.exclude(pk__in=project.items.values("version__patient"))
        return list(pool.order_by("?").values_list("public_id", flat=True)[: data["sample"]])


class ProjectForm(TeamForm, PatientsForm):
    field_order = ["name", "question_set", "keys", "patients", "sample", "source"]
    question_set = forms.ChoiceField(label=_("Question set"), choices=set_choices, initial=DEFAULT_SET)
    keys = forms.CharField(label=_("Questions"), required=False, help_text=_("Keys, such as CQ3, CQ5. With none, all."))

    def plan(self, actor: Actor) -> ProjectPlan:
        data: dict[str, Any] = self.cleaned_data
        keys = data["keys"].replace(",", " ").split()
        return replace(self.plan_for(self.chosen(actor)), question_set=data["question_set"], keys=keys)


class HandOverForm(forms.Form):
    leaver = forms.ModelChoiceField(User.objects.none(), label=pgettext_lazy("person", "From"))
    successor = forms.ModelChoiceField(_ANNOTATORS, label=pgettext_lazy("person", "To"))

    def __init__(self, project: Project, *args: Any) -> None:
        super().__init__(*args)
        leaver: Any = self.fields["leaver"]
        leaver.queryset = project.annotators.order_by("username")
