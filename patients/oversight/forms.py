from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from patients.oversight.emergencies import LONGEST_TEXT, SHORTEST_REASON
from patients.oversight.logs import Period


class PatientForm(forms.Form):
    identifier = forms.CharField(
        label=_("Identifier"),
        max_length=200,
        help_text=_("The whole identifier, exactly as in the record."),
        widget=forms.TextInput({"autocomplete": "off", "spellcheck": "false", "autofocus": True}),
    )
    source = forms.CharField(
        label=_("Source"), max_length=100, required=False, help_text=_("Only if several sources use an identifier.")
    )


class EmergencyForm(PatientForm):
    reason = forms.CharField(
        label=_("Reason"),
        min_length=SHORTEST_REASON,
        max_length=LONGEST_TEXT,
        help_text=_("Why care cannot wait. A privacy officer reads this, and the patient may ask to."),
        widget=forms.Textarea({"rows": 3, "autocomplete": "off"}),
    )


class ReviewForm(forms.Form):
    verdict = forms.ChoiceField(
        label=_("Verdict"),
        choices=[("justified", _("Justified")), ("not-justified", _("Not justified"))],
        widget=forms.RadioSelect,
    )
    note = forms.CharField(
        label=_("Comment"),
        required=False,
        max_length=LONGEST_TEXT,
        help_text=_("Needed if it was not justified. A verdict cannot be changed."),
        widget=forms.Textarea({"rows": 2}),
    )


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
