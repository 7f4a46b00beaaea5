from typing import Any
from uuid import UUID

from django import forms
from django.utils.translation import gettext_lazy as _

from ccqa_core.errors import Refusal
from patients import access
from patients.audit import Actor
from patients.duplicates.comparison import Comparison
from patients.duplicates.models import MAX_REASON
from patients.importers.limits import MAX_IDENTIFIER, MAX_SOURCE

_UNREMEMBERED = {"autocomplete": "off", "spellcheck": "false"}


def _text(label: Any, length: int, **options: Any) -> forms.CharField:
    return forms.CharField(label=label, max_length=length, widget=forms.TextInput(_UNREMEMBERED), **options)


class PairForm(forms.Form):
    kept = _text(_("Identifier to keep"), MAX_IDENTIFIER)
    kept_source = _text(_("Its source, if needed"), MAX_SOURCE, required=False)
    other = _text(_("The other identifier"), MAX_IDENTIFIER)
    other_source = _text(_("Its source, if needed"), MAX_SOURCE, required=False)

    def patients(self, actor: Actor) -> list[UUID]:
        """Those that were found. The others get an error."""
        found = []
        for name in ("kept", "other"):
            try:
                found.append(access.identify(actor, self.cleaned_data[name], self.cleaned_data[f"{name}_source"]))
            except access.UnknownPatient:
                self.add_error(name, _("No patient in your care units has exactly that identifier."))
            except Refusal:
                self.add_error(name, _("Several patients have that identifier. Give the source, or the record number."))
        return found


class MergeForm(forms.Form):
    add_units = forms.TypedChoiceField(
        label=_("The other patient's care units"),
        choices=[("yes", _("May see the whole merged record")), ("no", _("Lose access to this patient"))],
        coerce=lambda value: value == "yes",
        empty_value=None,
        widget=forms.RadioSelect,
    )
    reason = _text(_("Reason"), MAX_REASON, help_text=_("How you know that they are one person."))
    despite_names = forms.BooleanField(label=_("Both names are this one person's"))
    confirmed = forms.BooleanField(label=_("I have checked that both records are about the same person"))
    state = forms.CharField(widget=forms.HiddenInput)

    def __init__(self, compared: Comparison, data: Any = None) -> None:
        super().__init__(data, initial={"state": compared.state})
        if not compared.offered_units:
            del self.fields["add_units"]
        if not compared.names_differ:
            del self.fields["despite_names"]


class UnmergeForm(forms.Form):
    reason = _text(_("Reason"), MAX_REASON)
    version = forms.IntegerField(widget=forms.HiddenInput)

    def moved(self) -> list[int]:
        """The page has a tick for each document."""
        ticked = self.data.getlist("moved")  # type: ignore[attr-defined]
        return [int(each) for each in ticked if each.isdecimal() and len(each) < 20]
