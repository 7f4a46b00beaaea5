from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from patients.audit.logs import Period


class LogForm(forms.Form):
    """Goes in the URL, so it holds nothing of a patient."""

    name = forms.CharField(label=_("User name"), max_length=150, required=False)
    since = forms.DateField(label=_("From"), required=False, widget=forms.TextInput({"type": "date"}))
    until = forms.DateField(label=_("Until"), required=False, widget=forms.TextInput({"type": "date"}))
    # The last row of the page before. Page numbers would slip, as each look adds rows.
    before = forms.IntegerField(required=False)

    def clean(self) -> dict[str, Any]:
        since, until = self.cleaned_data.get("since"), self.cleaned_data.get("until")
        if since and until and since > until:
            raise forms.ValidationError(_("The period ends before it begins."))
        return self.cleaned_data

    @property
    def period(self) -> Period:
        return Period(self.cleaned_data["since"], self.cleaned_data["until"])


class HeadForm(forms.Form):
    head = forms.RegexField(
        r"^[0-9]{1,18}:[0-9a-f]{64}$",
        label=_("A head that you noted down earlier"),
        required=False,
        strip=True,
        help_text=_("Optional. It shows whether everything up to that row is still there."),
        error_messages={"invalid": _("A head is a number, a colon and 64 characters.")},
        widget=forms.TextInput({"autocomplete": "off", "spellcheck": "false"}),
    )
