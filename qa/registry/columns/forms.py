from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from patients.audit import Actor
from qa.answers import sets
from qa.catalog.fields import ANY
from qa.pipeline.submission import MAX_QUESTION_LENGTH
from qa.registry.columns import editing
from qa.registry.models import Column

TYPE_NAMES = {
    ANY: _("Whatever the question asks for"),
    "yes_no": _("Yes or no"),
    "choice": _("One of some options"),
    "number": _("A number"),
    "date": _("A date"),
    "text": _("A few words"),
    "list": _("A list"),
    "code": _("One of some staging codes"),
    "ratio": _("A ratio, such as 2/14"),
}


class ColumnForm(forms.Form):
    text = forms.CharField(
        label=_("Question"),
        help_text=_("About one patient, as you would ask a colleague who has read the record."),
        widget=forms.Textarea({"rows": 3, "autocomplete": "off", "autofocus": True, "maxlength": MAX_QUESTION_LENGTH}),
    )
    kind = forms.ChoiceField(label=_("Type of answer"), choices=list(TYPE_NAMES.items()), required=False)
    options = forms.CharField(
        label=_("Options"),
        help_text=_("One a line. Not documented is always among them."),
        widget=forms.Textarea({"rows": 4, "autocomplete": "off"}),
        required=False,
    )
    unit = forms.CharField(
        label=_("Unit"),
        help_text=_("Such as mm or %. A figure in another unit is left out."),
        max_length=editing.MAX_UNIT_LENGTH,
        required=False,
    )
    title = forms.CharField(
        label=_("Heading of the column"),
        help_text=_("With none, the question is its heading."),
        max_length=editing.MAX_TITLE_LENGTH,
        required=False,
    )

    @classmethod
    def initial_of(cls, column: Column) -> dict[str, Any]:
        field = column.field
        own = {"kind": field.type, "options": "\n".join(field.options), "unit": field.unit}
        return {"text": column.text, "title": column.title} | own

    def column(self) -> Column:
        return editing.new_column(**self.cleaned_data | {"options": self.cleaned_data["options"].splitlines()})


class SetForm(forms.Form):
    set_name = forms.ChoiceField(label=_("Question set"), required=False)
    new_title = forms.CharField(label=_("Name of a new set"), max_length=editing.MAX_TITLE_LENGTH, required=False)

    def __init__(self, actor: Actor, *args: Any) -> None:
        super().__init__(*args)
        own = [(name, title) for name, title in sets.set_choices() if sets.may_add_to(actor, name)]
        self.fields["set_name"].choices = [("", _("A new set")), *own]  # type: ignore[attr-defined]
