from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from patients.models import User
from patients.roles import Role
from qa.answers.sets import in_set
from qa.catalog.question_sets import QuestionSet
from qa.evaluation.calibration import MIN_PATIENTS
from qa.validation.validations import BATCH, LOOKS, MOST_IN_BATCH, MOST_LOOKS, Plan


class AnnotatorsForm(forms.Form):
    annotators = forms.ModelMultipleChoiceField(
        User.objects.filter(groups__name=Role.ANNOTATOR, is_active=True).order_by("username"),
        label=_("Annotators"),
        widget=forms.CheckboxSelectMultiple,
        help_text=_("They share the patients, and see no answer about them until the labelling ends."),
        error_messages={"required": _("Choose at least one annotator.")},
    )


class PlanForm(AnnotatorsForm):
    field_order = ["keys", "first", "annotators", "batch", "looks", "source", "listed_only"]
    keys = forms.MultipleChoiceField(
        label=_("Questions"),
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": _("Choose at least one question.")},
    )
    first = forms.ChoiceField(
        label=_("Begin with"),
        widget=forms.RadioSelect,
        initial="random",
        choices=[("random", _("A random sample")), ("labelled", _("The patients who have labels already"))],
        help_text=_("Labels that are there, imported ones too, are used either way."),
    )
    batch = forms.IntegerField(
        label=_("Patients in a sample"),
        initial=BATCH,
        min_value=MIN_PATIENTS,
        max_value=MOST_IN_BATCH,
        help_text=_("Each later sample is as large."),
    )
    looks = forms.IntegerField(
        label=_("Samples at most"),
        initial=LOOKS,
        min_value=1,
        max_value=MOST_LOOKS,
        help_text=_("The questions are tested after each. The more you plan, the stricter each test is."),
    )
    source = forms.CharField(
        label=_("Source"), required=False, max_length=100, help_text=_("Only patients of this source.")
    )
    listed_only = forms.BooleanField(
        label=_("Only patients with a listed tumour that the set is about"),
        required=False,
        help_text=_("Otherwise also those whose tumours are not known."),
    )

    def __init__(self, questions: QuestionSet, *args: Any) -> None:
        super().__init__(*args)
        self.questions = questions
        keys: Any = self.fields["keys"]
        keys.choices = [(key, f"{key} {in_set(each.title, questions)}") for key, each in questions.questions.items()]
        keys.initial = list(questions.questions)
        self.fields["annotators"].required = self.data.get("first") != "labelled"

    def plan(self) -> Plan:
        data: dict[str, Any] = self.cleaned_data
        return Plan(
            question_set=self.questions.name,
            keys=data["keys"],
            annotators=list(data["annotators"]),
            batch=data["batch"],
            looks=data["looks"],
            source=data["source"],
            listed_only=data["listed_only"],
            labelled_first=data["first"] == "labelled",
        )
