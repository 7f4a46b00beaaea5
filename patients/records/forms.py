from typing import Any

from django import forms
from django.db.models import F
from django.db.models.functions import Left
from django.utils.translation import gettext_lazy as _

from patients.models import Document
from patients.records.documents import MAX_REASON
from patients.records.outline import UNDATED, outline_of

CORRECTIONS_OFFERED = 200


class PlaceForm(forms.Form):
    """Which page of a record is wanted: by its number, or by an entry that it holds."""

    page = forms.IntegerField(required=False)
    around = forms.IntegerField(required=False)
    # Into that entry's text.
    offset = forms.IntegerField(required=False)

    def sent(self) -> dict[str, Any]:
        """What cannot be read counts as not given."""
        self.is_valid()
        return dict.fromkeys(self.fields) | self.cleaned_data


class RestoreForm(forms.Form):
    reason = forms.CharField(label=_("Reason"), max_length=MAX_REASON)


class DateForm(forms.Form):
    prefix = "dating"

    date = forms.DateField(label=_("Date"), widget=forms.DateInput({"type": "date"}, format="%Y-%m-%d"))
    reason = forms.CharField(label=_("Where the date is from"), max_length=MAX_REASON, required=False)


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
        listed = Document.objects.filter(pk__in=_likely_corrections(document))
        listed = listed.order_by(F("date").desc(nulls_last=True), "-pk")
        field: Any = self.fields["correction"]
        field.choices = [("", _("No other document"))] + [
            (pk, f"{date or _('Undated')} · {' '.join(start.split())}")
            for pk, date, start in listed.values_list("pk", "date", Left("text", 70))
        ]


def _likely_corrections(document: Document) -> list[int]:
    """In a long record the nearest in time and the last to come, both of its own kind and of any."""
    outline = outline_of(document.patient.current_version())
    others = ~(outline.entries["unread"] | outline.among([document.pk]))
    day, likely = document.date.toordinal() if document.date else UNDATED, set()
    for entries in (outline.entries[others], outline.entries[others & outline.of_kinds([document.kind])]):
        for distance in (abs(entries["day"] - day), -entries["document"]):
            likely.update(entries["document"][distance.argsort()[:CORRECTIONS_OFFERED]].tolist())
    return list(likely)
