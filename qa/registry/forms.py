import datetime as dt
from contextlib import suppress
from typing import Any
from uuid import UUID

from django import forms
from django.http import QueryDict
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from ccqa_core.errors import Refusal
from patients import access
from patients.audit import Actor
from patients.imports.uploads import uploaded
from patients.models import CareUnit, Document
from patients.records import patient_picker
from qa.answers.scope import kind_name
from qa.answers.sets import set_choices
from qa.registry.batches import MAX_NAME_LENGTH

# No set can have these names.
BY_TUMOURS, NO_SET = "by_tumours", "no_set"


def _day_input() -> forms.DateInput:
    return forms.DateInput({"type": "date"}, format="%Y-%m-%d")


class TableForm(forms.Form):
    name = forms.CharField(label=_("Name of the table"), max_length=MAX_NAME_LENGTH)
    question_set = forms.ChoiceField(
        label=_("Question set"),
        choices=lambda: [
            *set_choices(),
            (BY_TUMOURS, _("The one that the patients' tumours choose")),
            (NO_SET, _("None: I will type my own questions")),
        ],
    )
    settled_here = forms.BooleanField(
        label=_("Settle unsure answers in the table"),
        help_text=_("Otherwise each goes to the review queue. Those to your own questions never do."),
        initial=True,
        required=False,
    )


class ClinicForm(forms.Form):
    name = forms.CharField(label=_("Name of the list"), max_length=MAX_NAME_LENGTH, initial=_("Clinic"))
    day = forms.DateField(
        label=_("Day of the clinic"), widget=_day_input(), initial=lambda: timezone.localdate() + dt.timedelta(days=1)
    )


class FilterForm(forms.Form):
    search = forms.CharField(label=_("Name, identifier or birth date"), max_length=200, required=False)
    unit = forms.ModelChoiceField(CareUnit.objects.none(), label=_("Care unit"), empty_label=_("Any"), required=False)
    source = forms.ChoiceField(label=_("Source"), required=False)
    kind = forms.ChoiceField(label=_("Kind of entry"), required=False)
    since = forms.DateField(label=_("Dated from"), widget=_day_input(), required=False)
    until = forms.DateField(label=_("Dated until"), widget=_day_input(), required=False)

    def __init__(self, actor: Actor, data: QueryDict) -> None:
        super().__init__(data)
        fields: Any = self.fields
        patients = access.visible_patients(actor)
        sources = patients.order_by("source").values_list("source", flat=True).distinct()
        kinds = Document.objects.filter(patient__in=patients).order_by("kind").values_list("kind", flat=True)
        fields["unit"].queryset = CareUnit.objects.filter(members=actor.user).order_by("name")
        fields["unit"].label_from_instance = lambda unit: unit.name
        fields["source"].choices = [("", _("Any")), *((each, each) for each in sources)]
        fields["kind"].choices = [("", _("Any")), *((each, kind_name(each)) for each in kinds.distinct())]
        fields["search"].widget.attrs["autocomplete"] = "off"

    def filters(self) -> patient_picker.Filters:
        if not self.is_valid():
            name, errors = next(iter(self.errors.items()))
            raise Refusal(f"{self[name].label}: {errors[0]}")
        chosen = patient_picker.Filters(**self.cleaned_data)
        if chosen.since and chosen.until and chosen.since > chosen.until:
            raise Refusal(_("The period ends before it starts."))
        return chosen


class PickForm(forms.Form):
    """Everything is posted, which keeps names and identifiers out of addresses."""

    way = forms.ChoiceField(
        label=_("Pick patients"),
        choices=[("tick", _("Tick them")), ("filter", _("All who match filters")), ("list", _("From a list"))],
        widget=forms.RadioSelect,
    )
    identifiers = forms.CharField(
        label=_("Paste identifiers"),
        help_text=_("One a line, or with commas between them."),
        widget=forms.Textarea({"rows": 8, "autocomplete": "off", "spellcheck": "false"}),
        required=False,
    )
    file = forms.FileField(
        label=_("Or upload a list"),
        help_text=_("Identifiers alone, or a table with a patient_id column."),
        required=False,
    )
    without_unknown = forms.BooleanField(label=_("Go on without those who are not found"), required=False)

    def __init__(self, actor: Actor, data: QueryDict, files: Any = None) -> None:
        super().__init__(data.copy(), files)
        self.actor = actor
        self.filter_form = FilterForm(actor, data)
        self.some_unknown = False
        # Those on other pages of the search come in one field, since a request may have only a thousand.
        self.ticked: list[UUID] = []
        for each in dict.fromkeys([*data.get("ticked_elsewhere", "").split(), *data.getlist("ticked")]):
            with suppress(ValueError):
                self.ticked.append(UUID(each))

    def patients(self) -> list[int]:
        way = self.cleaned_data["way"]
        if way == "filter":
            return list(patient_picker.matching(self.actor, self.filter_form.filters()).values_list("pk", flat=True))
        if way == "list":
            found = patient_picker.find(self.actor, self._listed(), self.data.get("source", "").replace("\0", ""))
            self.some_unknown = bool(found.unknown and found.patients)
            return found.complete(self.cleaned_data["without_unknown"])
        visible = dict(access.visible_patients(self.actor).values_list("public_id", "pk"))
        return [visible.get(each) or access.refuse(self.actor, "pick_patients", each) for each in self.ticked]

    def _listed(self) -> list[str]:
        listed = patient_picker.identifiers_in_text(self.cleaned_data["identifiers"])
        if file := self.cleaned_data["file"]:
            listed += patient_picker.identifiers_in_file(uploaded(file))
            # A browser forgets the file if the page comes back with a refusal.
            self.data["identifiers"] = "\n".join(listed)  # type: ignore[index]
        return listed
