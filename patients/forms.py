from typing import Any

from django import forms
from django.db.models import F
from django.db.models.functions import Left
from django.utils.translation import gettext_lazy as _

from patients.audit import Actor
from patients.documents import MAX_REASON
from patients.models import DEFAULT_SOURCE, CareUnit, Document


class _SeveralFilesInput(forms.FileInput):
    allow_multiple_selected = True


class _SeveralFiles(forms.FileField):
    widget = _SeveralFilesInput

    def clean(self, data: Any, initial: Any = None) -> list[Any]:
        clean_one = super().clean
        return [clean_one(file, initial) for file in data or [None]]


class UploadForm(forms.Form):
    # An empty file is taken in, so that it is reported beside the others rather than stopping them all.
    uploads = _SeveralFiles(
        label="Files", allow_empty_file=True, error_messages={"required": "Choose at least one file."}
    )
    source = forms.CharField(
        max_length=100,
        initial=DEFAULT_SOURCE,
        help_text="The system that the identifiers come from. Keep it the same for later extracts.",
    )
    unit = forms.ModelChoiceField(
        CareUnit.objects.none(),
        label="Care unit",
        empty_label=None,
        help_text="Its members can see the patients.",
    )

    def __init__(self, actor: Actor, *args: Any) -> None:
        super().__init__(*args)
        field: Any = self.fields["unit"]
        field.queryset = CareUnit.objects.filter(members=actor.user).order_by("name")
        field.label_from_instance = lambda unit: unit.name


class RestoreForm(forms.Form):
    reason = forms.CharField(label=_("Reason"), max_length=MAX_REASON)


class WithdrawForm(forms.Form):
    reason = forms.CharField(
        label=_("Reason"), max_length=MAX_REASON, help_text=_("For example: filed under the wrong patient.")
    )
    correction = forms.TypedChoiceField(
        label=_("Corrected by"),
        coerce=int,
        empty_value=None,
        required=False,
        help_text=_("If another document in the record takes its place."),
    )

    def __init__(self, document: Document, *args: Any) -> None:
        super().__init__(*args)
        others = document.patient.documents.filter(until_version=None, unread=False).exclude(pk=document.pk)
        listed = others.order_by(F("date").desc(nulls_last=True), "-pk").values_list("pk", "date", Left("text", 70))
        field: Any = self.fields["correction"]
        field.choices = [("", _("No other document"))] + [
            (pk, f"{date or _('Undated')} · {' '.join(start.split())}") for pk, date, start in listed
        ]
