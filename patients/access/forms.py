from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from patients.access.emergencies import LONGEST_TEXT, SHORTEST_REASON
from patients.models import CareUnit
from patients.roles import Role

WHAT_ROLES_DO = {
    Role.CLINICIAN: _("Clinician: reads and asks about the patients of their units"),
    Role.ANNOTATOR: _("Annotator: labels the records that a project assigns"),
    Role.CURATOR: _("Curator: reads and asks, and runs projects and evaluations"),
    Role.REVIEWER: _("Reviewer: reads records, and decides flagged answers"),
    Role.ANALYST: _("Analyst: counts cohorts, and reads no record"),
    Role.PRIVACY_OFFICER: _("Privacy officer: reads the access log, exports and erases"),
    Role.ADMINISTRATOR: _("Administrator: manages access, and reads no record"),
}


class RightsForm(forms.Form):
    roles = forms.MultipleChoiceField(
        label=_("Roles"), choices=list(WHAT_ROLES_DO.items()), required=False, widget=forms.CheckboxSelectMultiple
    )
    units = forms.MultipleChoiceField(label=_("Care units"), required=False, widget=forms.CheckboxSelectMultiple)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        names = CareUnit.objects.order_by("name").values_list("name", flat=True)
        self.fields["units"].choices = [(name, name) for name in names]  # type: ignore[attr-defined]


class NewUserForm(RightsForm):
    field_order = ["username"]
    username = forms.CharField(
        label=_("User name"),
        max_length=150,
        widget=forms.TextInput({"autocomplete": "off", "spellcheck": "false", "autofocus": True}),
    )


class UnitForm(forms.Form):
    name = forms.CharField(label=_("Name"), max_length=100)


class PlacingForm(forms.Form):
    identifiers = forms.CharField(
        label=_("Identifiers"),
        help_text=_("One on each line, exactly as in the records."),
        widget=forms.Textarea({"rows": 5, "autocomplete": "off", "spellcheck": "false"}),
    )
    source = forms.CharField(
        label=_("Source"), max_length=100, required=False, help_text=_("Only if several sources use an identifier.")
    )


class RevokeForm(forms.Form):
    name = forms.CharField(required=False)
    task = forms.CharField(required=False)
    emergency = forms.IntegerField(required=False)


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


class ConfirmingForm(PatientForm):
    prefix = "confirm"
    field_order = ["username"]
    username = forms.CharField(
        label=_("Your colleague's user name"),
        max_length=150,
        widget=forms.TextInput({"autocomplete": "off", "spellcheck": "false"}),
    )

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.fields["identifier"].widget.attrs["autofocus"] = False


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
